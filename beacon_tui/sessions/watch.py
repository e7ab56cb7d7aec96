"""The recently active sessions, and what in each deserves a look."""

import threading
from typing import NamedTuple

from beacon_index.history import History
from beacon_index.history.paging import last_lines
from beacon_index.history.periods import DatedAction, risks_in
from beacon_index.model import SECOND, Failure, Lesson, Line, Trace
from beacon_tui.analysis.lenses.risks import ROUTINE
from beacon_tui.lessons.retrieval.recall import answering
from beacon_tui.sessions.activity import repeating
from beacon_tui.workspace import Workspace

RECENT = 1800 * SECOND
_LAST_EVENTS = 300
_FAILURES_ASKED_ABOUT = 5


class LiveSession(NamedTuple):
    """`lines` are its last events, and the rest concerns only those."""

    trace: Trace
    lines: list[Line]
    failures: list[Failure]
    repeats: list[Failure]
    answered: tuple[Failure, Lesson] | None
    risks: list[DatedAction]


def alarming_risks(history: History, trace_id: str) -> dict[str, DatedAction]:
    """By event id, oldest first."""
    return {key: one for key, one in risks_in(history, trace_id).items() if one.name not in ROUTINE}


class Watch:
    """Reads a session again only when it, or the lessons, have changed."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = threading.Lock()
        self._known: dict[tuple[str, int], LiveSession] = {}
        self._answers: dict[tuple[str, str], Lesson | None] = {}
        self._decision = -1

    def traces(self) -> list[Trace]:
        """Most recently active first."""
        return self._workspace.history.traces(since=self._workspace.clock() - RECENT)

    def sessions(self) -> list[LiveSession]:
        history, lessons = self._workspace.history, self._workspace.lessons
        with self._lock:
            if lessons.revision != self._decision:
                self._decision, self._known, self._answers = lessons.revision, {}, {}
            keyed = (((t.id, history.trace_revision(t.id)), t) for t in self.traces())
            self._known = {key: self._known.get(key) or self._read(t) for key, t in keyed}
            return list(self._known.values())

    def _read(self, trace: Trace) -> LiveSession:
        history = self._workspace.history
        lines = last_lines(history, trace.id, _LAST_EVENTS)
        ids = {line.id for line in lines}
        failures = [
            failure
            for failure in history.failures(trace.id, kinds=("command", "hidden"))
            if failure.event_id in ids
        ]
        failed = [failure for failure in failures if failure.verdict != "harmless"]
        asked = reversed(failed[-_FAILURES_ASKED_ABOUT:])
        answered = ((one, lesson) for one in asked if (lesson := self._answer(trace, one)))
        risks = [one for one in alarming_risks(history, trace.id).values() if one.event_id in ids]
        return LiveSession(trace, lines, failures, repeating(failures), next(answered, None), risks)

    def _answer(self, trace: Trace, failure: Failure) -> Lesson | None:
        key, workspace = (trace.id, failure.event_id), self._workspace
        if key not in self._answers:
            event = workspace.history.event(*key)
            if event is None:
                return None
            projects = [trace.project.id]
            self._answers[key] = answering(workspace.lessons, event.command, event.output, projects)
        lesson = self._answers[key]
        if lesson and failure.timestamp <= lesson.approved_at:
            # Do not suggest a lesson to the session that it was drafted from.
            return None if [one.trace_id for one in lesson.evidence[:1]] == [trace.id] else lesson
        return lesson
