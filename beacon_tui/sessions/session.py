"""One session as it leaves the history: redacted again, with what an outline of it needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from pydantic import BaseModel

from beacon_index.model import Event, Failure, Trace, one_line
from beacon_index.text.diffs import mended
from beacon_tui.analysis.edits.changes import FileChange, file_changes
from beacon_tui.analysis.failures.finding import EVENT_TYPES_READ, find_failures
from beacon_tui.analysis.shell.commits import Commit, commits_made
from beacon_tui.redaction import Redactor
from beacon_tui.workspace import Workspace

M = TypeVar("M", bound=BaseModel)
_NOT_TEXT = frozenset("id type outcome call_id agent harness parent_id origins sighting".split())


@dataclass
class SharedSession:
    trace: Trace
    events: list[Event]
    findings: list[Failure]

    @cached_property
    def prompts(self) -> list[Event]:
        return [event for event in self.events if event.type == "user_message" and event.text]

    @property
    def title(self) -> str:
        """Not the summary's prompt, which may have been cut in the middle of a secret."""
        first = self.prompts[0].text if self.prompts else ""
        return one_line(self.trace.name or first or self.trace.session_id, 100)

    @cached_property
    def changes(self) -> list[FileChange]:
        return file_changes(self.events, self.trace.cwd)

    @cached_property
    def commits(self) -> list[Commit]:
        return commits_made(self.events)

    @cached_property
    def failures(self) -> list[Failure]:
        return [f for f in self.findings if f.kind == "command" and f.verdict != "harmless"]


def load_session(workspace: Workspace, trace_id: str) -> SharedSession:
    """The user may have added patterns since the session was read."""
    history, redactor = workspace.history, workspace.redactor
    trace = history.trace(trace_id)
    stored = history.events(trace.id)
    events = [redacted_event(event, redactor) for event in stored]
    findings = history.failures(trace.id, kinds=None)
    if events != stored:
        # A finding quotes shortened lines, and no pattern knows half of a secret.
        links = {found.event_id: found.fix_event_id for found in findings if found.by_hand}
        findings = find_failures(trace.id, [e for e in events if e.type in EVENT_TYPES_READ], links)
    return SharedSession(redacted(trace, redactor), events, findings)


def redacted(model: M, redactor: Redactor) -> M:
    fields = model.model_dump(exclude=set(_NOT_TEXT), exclude_defaults=True)
    changed = {
        name: safe for name, value in fields.items() if (safe := redactor.value(value)) != value
    }
    return model.model_validate(model.model_dump() | changed) if changed else model


def redacted_event(event: Event, redactor: Redactor) -> Event:
    safe = redacted(event, redactor)
    safe.redacted |= safe is not event
    if safe.diff != event.diff:
        safe.diff = mended(safe.diff, safe.path)
    return safe
