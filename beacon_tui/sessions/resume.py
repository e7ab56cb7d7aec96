"""How to carry a session on: in its own harness where that still can, else from a brief."""

import os
import shlex
import shutil
import signal
import subprocess
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from beacon_adapters.harnesses.resume import Launcher, launcher_for
from beacon_adapters.sources import all_sources
from beacon_index.model import Event, UserError
from beacon_tui.ingest.inspect import raw_records
from beacon_tui.sessions.brief import hand_off
from beacon_tui.sessions.session import load_session
from beacon_tui.workspace import Workspace

_RECORDS_TRIED = 5


class ResumePlan(NamedTuple):
    trace_id: str
    harness: str
    argv: list[str]
    directory: Path
    brief: str = ""
    """Empty where the harness continues the session itself."""
    reason: str = ""
    """Why it starts from a brief."""

    @property
    def command(self) -> str:
        """For people to read. No shell is ever given it."""
        return f"{shlex.join(self.argv[:-1])} BRIEF" if self.brief else shlex.join(self.argv)


def plan(workspace: Workspace, trace_id: str, to: str | None = None) -> ResumePlan:
    trace = workspace.history.trace(trace_id)
    if workspace.places.teammate and not trace.has_text:
        raise UserError(
            f"{trace.machine} sent metadata only, so there is nothing to continue from."
        )
    launcher = launcher_for(to or trace.harness)
    is_here = not trace.machine and os.path.isabs(trace.cwd) and os.path.isdir(trace.cwd)  # noqa: PTH112, PTH117
    directory = Path(trace.cwd) if is_here else Path.cwd()
    session = load_session(workspace, trace.id)
    argv = launcher.resuming(trace.session_id)
    if to:
        reason = f"A new {launcher.name} session was asked for."
    elif trace.machine:
        reason = f"The session is from {trace.machine}."
    elif not _is_kept(workspace, launcher, session.events):
        reason = f"No copy of the session that {launcher.name} can continue is on this machine."
    elif not is_here:
        reason = "The session's directory is gone, or was not recorded."
    elif argv is None:
        reason = "The session's id is not safe on a command line."
    else:
        return ResumePlan(trace.id, launcher.harness, argv, directory)
    brief = hand_off(session)
    return ResumePlan(
        trace.id, launcher.harness, launcher.starting(brief), directory, brief, reason
    )


def program_for(chosen: ResumePlan) -> str:
    name = chosen.argv[0]
    found = shutil.which(name)
    if found is None:
        raise UserError(f"`{name}` is not on the PATH; install it, or choose another harness.")
    if chosen.brief and found.lower().endswith((".cmd", ".bat")):
        raise UserError(
            f"{found} would pass the brief through cmd.exe; "
            "print it with `beacon-tui resume --dry-run` and paste it."
        )
    return str(Path(found).absolute())


def run(chosen: ResumePlan) -> int:
    """Gives the terminal to the harness until it ends, and returns its exit status."""
    argv = [program_for(chosen), *chosen.argv[1:]]
    # Some harnesses trust PWD over the directory that they were started in.
    environment = os.environ | {"PWD": str(chosen.directory)}
    # Ctrl+C is the harness's to answer. Unlike ignoring it, a handler is not inherited.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        status = subprocess.run(argv, cwd=chosen.directory, env=environment, check=False).returncode
    except OSError as error:
        raise UserError(f"{argv[0]} did not start: {error.strerror}; check it.") from error
    finally:
        signal.signal(signal.SIGINT, before)
    return status if status >= 0 else 128 - status


def _is_kept(workspace: Workspace, launcher: Launcher, events: list[Event]) -> bool:
    """Whether the session's own records are still where its harness looks for them."""
    sources = [source for source in all_sources() if launcher.resumes_from(source.name)]
    roots = [root for source in sources for root in source.roots(workspace.places.home)]
    own = (event for event in reversed(events) if not event.agent and event.sighting is None)
    return any(
        record is not None and any(map(path.is_relative_to, roots))
        for event in islice(own, _RECORDS_TRIED)
        for path, record in raw_records(workspace, event)
    )
