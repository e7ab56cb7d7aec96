"""What the sessions after a lesson's approval show of it. Only what was observed is counted."""

import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

from beacon_index.lessons.records import Check, Records, Use
from beacon_index.model import SECOND, Failure, Lesson, Trace
from beacon_index.model.traces import trace_id
from beacon_tui.lessons.impact import advice
from beacon_tui.lessons.impact.matching import matching_failures
from beacon_tui.lessons.impact.outcomes import (
    WORDS,
    Arrival,
    Chart,
    Outcome,
    Run,
    SessionCommands,
    by_session,
    judge,
)
from beacon_tui.workspace import Workspace

_SERVING_TOOLS = ("search_memory", "get_memory", "find_fix")
_SERVED_ID = re.compile(r"\bid\W{1,8}(memory_[\w-]+)")
# A call can wait for the user's permission before the server sees it.
_CALL_TAKES = 600 * SECOND
_CHECK_FOLLOWS = 120 * SECOND


class SessionOutcome(NamedTuple):
    """A session after the approval in which the lesson arrived, or its failure did."""

    trace_id: str
    trace: Trace | None
    """None if the session is not in the history."""
    outcome: Outcome
    arrival: Arrival | None
    failures: list[Failure]
    run: Run | None
    withheld: bool

    @property
    def harness(self) -> str:
        return self.trace_id.split(":")[1]

    @property
    def at(self) -> int:
        """When the outcome was settled."""
        if self.run:
            return self.run.at
        if self.arrival and self.outcome == "nothing_seen":
            return self.arrival.at
        return self.failures[-1].timestamp


@dataclass
class Worth:
    """What was observed of one lesson, or of several, where a session counts for each."""

    visits: list[SessionOutcome] = field(default_factory=list)
    unplaced: list[Use] = field(default_factory=list)
    """Deliveries that no session in the history shows."""
    failures: list[Failure] = field(default_factory=list)
    """Before the approval too."""
    attempts_before: list[int | None] = field(default_factory=list)
    attempts_after: list[int | None] = field(default_factory=list)
    last_used: int = 0
    stops: int = 0

    @classmethod
    def total(cls, parts: Iterable["Worth"]) -> "Worth":
        whole = cls()
        for part in parts:
            whole.visits += part.visits
            whole.unplaced += part.unplaced
            whole.failures += part.failures
            whole.attempts_before += part.attempts_before
            whole.attempts_after += part.attempts_after
            whole.stops += part.stops
            whole.last_used = max(whole.last_used, part.last_used)
        whole.failures = list({(f.trace_id, f.event_id): f for f in whole.failures}.values())
        return whole

    @property
    def counts(self) -> dict[Outcome, int]:
        counts = Counter(visit.outcome for visit in self.visits)
        return {outcome: counts[outcome] for outcome in WORDS}

    @property
    def deliveries(self) -> list[int]:
        return [x.arrival.at for x in self.visits if x.arrival] + [x.at for x in self.unplaced]

    def chart(self, now: int) -> Chart:
        failed = [failure.timestamp for failure in self.failures]
        followed = [visit.run.at for visit in self.visits if visit.run]
        return Chart.of({"failed": failed, "delivered": self.deliveries, "followed": followed}, now)


class ImpactLedger:
    """Keep one for as long as lessons are asked about: it reads again only what has changed."""

    def __init__(self, workspace: Workspace) -> None:
        self._history, self._lessons = workspace.history, workspace.lessons
        self.records = Records(workspace.lessons.db)
        self._lock = threading.Lock()
        self._revision = -1
        self._calls: dict[str, dict[tuple[str, str], Arrival]] = {}
        self._commands = SessionCommands(self._history)

    def worth(self, lesson: Lesson) -> Worth:
        if not lesson.approved_at:
            return Worth()
        projects = self._lessons.project_map.ids_of(lesson.project.id, lesson.project.path)
        matches = matching_failures(
            self._history, lesson.content, lesson.errors, lesson.covers, projects
        )
        failures = [match.failure for match in matches]
        before = [x for x in failures if x.timestamp < lesson.approved_at]
        after = [
            x for x in failures[len(before) :] if lesson.is_live or x.timestamp < lesson.closed_at
        ]
        uses = self.records.uses(lesson.id)
        arrivals, unplaced = self._arrivals(lesson, uses)
        return Worth(
            list(self._visits(lesson, arrivals, before, by_session(after))),
            unplaced,
            before + after,
            self._commands.attempts(before),
            self._commands.attempts(after),
            max([0, *(use.at for use in uses), *(one.at for one in arrivals.values())]),
            len(self.records.stops(lesson.id)),
        )

    def calls(self) -> dict[str, dict[tuple[str, str], Arrival]]:
        """By memory id, then by trace and event: the MCP calls whose result names that lesson."""
        history = self._history
        with self._lock, history.db.snapshot():
            if (revision := history.revision) != self._revision:
                for session, ids in history.calls_of(_SERVING_TOOLS, self._revision).items():
                    for event in history.events(session, ids):
                        arrival = Arrival(event.timestamp, "mcp", event_id=event.id)
                        for served in _SERVED_ID.findall(event.output):
                            known = self._calls.get(served, {})
                            self._calls[served] = known | {(session, event.id): arrival}
                self._revision = revision
            return self._calls

    def _arrivals(self, lesson: Lesson, uses: list[Use]) -> tuple[dict[str, Arrival], list[Use]]:
        """The first delivery in each session, and the deliveries whose session is unknown."""
        unplaced = [use for use in uses if not use.session_id]
        found = []
        for (session, _), call in self.calls().get(lesson.memory_id, {}).items():
            if call.at >= lesson.approved_at and self._history.find_trace(session):
                found.append((call, session))
                same = min(unplaced, key=lambda use: abs(use.at - call.at), default=None)
                if same and abs(same.at - call.at) <= _CALL_TAKES:
                    unplaced.remove(same)
        for use in uses:
            if use.session_id:
                named = trace_id(use.harness, use.session_id)
                # A sub-agent's session is part of its parent's.
                trace = self._history.find_trace(named)
                found.append((Arrival(use.at, use.road, use.trigger), trace.id if trace else named))
        return {session: arrival for arrival, session in sorted(found, reverse=True)}, unplaced

    def _visits(
        self,
        lesson: Lesson,
        arrivals: dict[str, Arrival],
        before: list[Failure],
        failed: dict[str, list[Failure]],
    ) -> Iterator[SessionOutcome]:
        remedies = advice.remedies(lesson.content, _went_wrong(lesson, before)) if arrivals else []
        checks = self.records.checks(lesson.id) if failed else []
        for session in arrivals | failed:
            arrival, failures = arrivals.get(session), failed.get(session, [])
            trace = self._history.find_trace(session)
            runs = self._runs(session, arrival.at, remedies) if arrival and remedies else []
            outcome, run = judge(arrival, failures, runs)
            withheld = bool(trace and not arrival and _was_stale(checks, trace, failures[0]))
            yield SessionOutcome(session, trace, outcome, arrival, failures, run, withheld)

    def _runs(self, session: str, since: int, remedies: list[advice.Remedy]) -> list[Run]:
        clues = {clue for remedy in remedies for clue in remedy.clues}
        likely = [
            line.id
            for line in self._commands.of(session)
            if line.timestamp > since and line.outcome == "ok"
            if line.title.endswith("…") or any(clue in line.title.lower() for clue in clues)
        ]
        if not likely:
            return []
        # A pipe can hide a failure behind an exit code of 0.
        hidden = {one.event_id for one in self._history.failures(session, kinds=["hidden"])}
        return [
            Run(event.timestamp, event.id, event.command)
            for event in self._history.events(session, likely)
            if event.id not in hidden and advice.follows(event.command, remedies)
        ]


def _went_wrong(lesson: Lesson, before: Sequence[Failure]) -> list[str]:
    """The evidence counts too, since the sessions behind a lesson may be gone, or a teammate's."""
    cited = [event for one in lesson.evidence for event in one.events[:1]]
    return [
        *(x.command for x in cited if x.outcome == "failed" and x.timestamp < lesson.approved_at),
        *(failure.part for failure in before),
    ]


def _was_stale(checks: Sequence[Check], trace: Trace, failure: Failure) -> bool:
    here = [
        check
        for check in checks
        if check.at <= failure.timestamp + _CHECK_FOLLOWS
        and PurePath(trace.cwd).is_relative_to(check.checkout)
    ]
    return bool(here and here[-1].gone)
