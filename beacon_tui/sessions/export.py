"""A trace as a file to give to somebody."""

import re
from pathlib import Path

from beacon_adapters.atomic import write_atomically
from beacon_adapters.sources.exported import export_lines
from beacon_index.checkout.projects import absolute
from beacon_index.model import Trace, UserError
from beacon_tui.sessions.markdown import as_markdown
from beacon_tui.sessions.page import as_html
from beacon_tui.sessions.session import SharedSession, load_session
from beacon_tui.workspace import Workspace

SUFFIXES = {"markdown": ".md", "html": ".html", "jsonl": ".jsonl"}
_FORMATS = {"md": "markdown", "htm": "html", "ndjson": "jsonl"} | {name: name for name in SUFFIXES}


def choose_format(named: str | None, output: Path | None) -> str:
    """The one named, else the one that the file's ending implies, else Markdown."""
    if named is None:
        return _FORMATS.get(output.suffix[1:].lower() if output else "", "markdown")
    if named.lower() not in _FORMATS:
        raise UserError(f"{named} is not a format; give markdown, html or jsonl.")
    return _FORMATS[named.lower()]


def suggested_name(trace: Trace) -> str:
    return re.sub(r"[^\w-]+", "-", f"{trace.project.name}-{trace.session_id[-8:]}").strip("-")


def render(workspace: Workspace, trace_id: str, form: str) -> str:
    writer = {"markdown": as_markdown, "html": as_html, "jsonl": _as_jsonl}[form]
    return writer(load_session(workspace, trace_id))


def save(workspace: Workspace, trace_id: str, form: str, output: Path) -> Path:
    path = Path(absolute(str(output)))
    try:
        _refuse_to_destroy(workspace, path.resolve())
        write_atomically(path, render(workspace, trace_id, form))
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}; name another file.") from error
    return path


def _refuse_to_destroy(workspace: Workspace, path: Path) -> None:
    stores = {store.path.resolve() for store in workspace.history.stores.present()}
    if path in stores | {workspace.history.db.path, workspace.lessons.db.path}:
        raise UserError(f"{path} is where sessions or lessons are kept; name another file.")


def _as_jsonl(session: SharedSession) -> str:
    commits = [commit._asdict() for commit in session.commits]
    lines = export_lines(session.trace, session.events, {"commits": commits})
    return "".join(f"{line}\n" for line in lines)
