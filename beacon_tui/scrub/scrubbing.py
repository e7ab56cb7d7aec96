"""Finds what a scrub would change, and then changes it.

Each store changes in one step, and every step can be run again, so a second scrub finishes one that
was killed.
"""

import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from beacon_adapters.atomic import write_atomically
from beacon_index.model import UserError, digest
from beacon_index.model.text import counted
from beacon_index.sqlite import errors
from beacon_index.sqlite.database import lock_of
from beacon_tui.ingest.commit import changing
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.redaction import RULES_VERSION
from beacon_tui.results import files as results
from beacon_tui.scrub import copies, tables
from beacon_tui.scrub.eraser import SHORTEST_VALUE, Eraser
from beacon_tui.scrub.exports import rename_shared_files, update_exports
from beacon_tui.workspace import Workspace

_CHECKED = "scrubbed"
"""A file that says by which rules the data directory was last found clean."""
_POSITION = "workstation.json"


@dataclass
class Survey:
    eraser: Eraser
    found: dict[str, int] = field(default_factory=dict)
    """For each file that has any, how many of its texts hold a secret."""
    blocks: dict[int, int] = field(default_factory=dict)
    rewritable: list[Path] = field(default_factory=list)
    unreadable: list[Path] = field(default_factory=list)
    """Damaged copies. They can be neither searched nor rewritten, so a scrub deletes them."""


def survey(workspace: Workspace, named: Sequence[str] = ()) -> Survey:
    """Changes nothing. `named` are values that the user knows to have leaked."""
    if any(len(value) < SHORTEST_VALUE for value in named):
        raise UserError(
            f"A value under {SHORTEST_VALUE} characters would mask harmless text too; "
            "give it with its name, as in PIN=1234."
        )
    data, history = workspace.places.data, workspace.history.db
    result = Survey(eraser := Eraser(workspace.redactor, named))
    with history.snapshot():
        result.blocks = tables.secrets_by_block(history.connection, eraser)
        # The other tables are derived from the events.
        names = tables.count_secrets(history.connection, eraser, ["traces"])
    counts = {history.path: sum(result.blocks.values()) or names}
    for path in (workspace.lessons.db.path, *_smaller_stores(data)):
        with closing(sqlite3.connect(path)) as db:
            counts[path] = tables.count_secrets(db, eraser)
    for path in copies.copies_in(data):
        count = copies.count_secrets(path, eraser)
        (result.unreadable if count is None else result.rewritable).append(path)
        counts[path] = count or 0
    result.found = {str(path.relative_to(data)): n for path, n in counts.items() if n}
    return result


def scrub(workspace: Workspace, found: Survey) -> list[str]:
    """Returns a sentence for each place where a secret may remain."""
    eraser, data = found.eraser.with_learned(), workspace.places.data
    (data / _CHECKED).unlink(missing_ok=True)
    # The history and the backups go last: while they hold a secret beside its name, a second
    # scrub can learn it again, and so find it where it stands alone.
    problems = rename_shared_files(workspace, eraser)
    _scrub_lessons(workspace, eraser)
    problems += update_exports(workspace, eraser)
    _scrub_position(data / _POSITION, eraser)
    for path in (workspace.lessons.db.path, *_smaller_stores(data)):
        problems += _scrub_and_compact(path, eraser)
    _scrub_history(workspace, eraser, found)
    results.discard(data)
    with lock_of(workspace.lessons.db.path):
        copies.discard_unfinished(data)
        for path in copies.copies_in(data):
            if path in found.unreadable:
                _delete(path)
            else:
                copies.rewrite(path, eraser, data)
    if not Ingestor(workspace).wait_until_current():
        problems.append("Another process has yet to rebuild the search index; close it and retry.")
    try:
        workspace.history.removal.compact()
    except UserError as error:
        problems.append(str(error))
    problems += [
        f"{path} still holds one, as part of an id or a path." for path in _holding(data, eraser)
    ]
    if not problems:
        _note_clean(workspace)
    return problems


def offer(workspace: Workspace) -> list[str]:
    """For the doctor. The stores are searched only until they are found clean by today's rules."""
    data, checked = workspace.places.data, ""
    with suppress(OSError):
        checked = (data / _CHECKED).read_text(encoding="utf-8", errors="replace")
    if checked == _rules(workspace):
        return []
    try:
        found = survey(workspace).found
    except copies.UNREADABLE:
        return []  # The doctor reports damage in its own words.
    if found:
        return [
            f"Today's rules find secrets in {counted(sum(found.values()), 'text')} stored earlier; "
            "`beacon-tui scrub` takes them out."
        ]
    # An upgrade reads sessions again, but their old text lingers in free pages and in the index.
    was_upgraded = any(data.glob("lessons.db.v*.bak")) and workspace.history.totals()[0]
    if was_upgraded and not checked.startswith(f"{RULES_VERSION} "):
        return [
            "An earlier version, which masked fewer secrets, stored this history; "
            "`beacon-tui scrub` clears what is left of its text."
        ]
    _note_clean(workspace)
    return []


def check_again(workspace: Workspace) -> None:
    """After something was stored without passing the rules."""
    (workspace.places.data / _CHECKED).unlink(missing_ok=True)


def _rules(workspace: Workspace) -> str:
    return f"{RULES_VERSION} {digest(*workspace.redactor.own_patterns)}\n"


def _note_clean(workspace: Workspace) -> None:
    with suppress(OSError):
        write_atomically(workspace.places.data / _CHECKED, _rules(workspace), mode=0o600)


def _smaller_stores(data: Path) -> list[Path]:
    return sorted(path for path in data.glob("*.db") if path.stem not in ("lessons", "history"))


def _scrub_lessons(workspace: Workspace, eraser: Eraser) -> None:
    """A served lesson gets a new revision, which is what makes its exported copies follow."""
    store = workspace.lessons
    with store.db.transaction():
        before = {lesson.id: lesson for lesson in store.select(["approved"])}
        tables.scrub_tables(store.db.connection, eraser)
        for lesson in store.select(["approved"]):
            if lesson != before[lesson.id]:
                store.record("edit", [lesson], workspace.clock(), undoable=False)
                if (draft := store.draft(lesson.id)) and draft.revision == lesson.revision:
                    draft.revision += 1
                    store.save_draft(lesson.id, draft)


def _scrub_history(workspace: Workspace, eraser: Eraser, found: Survey) -> None:
    history = workspace.history
    with changing(workspace) as change:
        traces = tables.scrub_blocks(history.db.connection, eraser, found.blocks)
        tables.scrub_tables(history.db.connection, eraser)
        for trace_id in traces:
            change.writer(trace_id).reconsider()
        # Even if no event changed: the index keeps deleted documents until it merges them away.
        history.invalidate_index()


def _scrub_and_compact(path: Path, eraser: Eraser) -> list[str]:
    """Old bytes linger in free pages and in the write-ahead log until it is compacted."""
    with closing(sqlite3.connect(path, timeout=30)) as db:
        with db:
            tables.scrub_tables(db, eraser)
        db.execute("VACUUM")
        (is_held,) = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[:1]
    return [f"Another process is holding {path.name} open; close it and run this again."] * is_held


def _scrub_position(path: Path, eraser: Eraser) -> None:
    """It can hold the last search."""
    with suppress(FileNotFoundError):
        text = path.read_text(encoding="utf-8", errors="replace")
        if (scrubbed := eraser.stored("position", text)) != text:
            write_atomically(path, scrubbed)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        errors.discard(path)
    if path.parent.parent.name == errors.ASIDE:
        with suppress(OSError):  # Not empty.
            path.parent.rmdir()


def _holding(data: Path, eraser: Eraser) -> Iterator[Path]:
    """A last look at the databases' own bytes."""
    for path in (*sorted(data.glob("*.db")), *copies.copies_in(data)):
        # Through SQLite, since closing a plain file would drop this process's locks on it.
        with closing(sqlite3.connect(path)) as db:
            if eraser.is_in(db.serialize()):
                yield path
