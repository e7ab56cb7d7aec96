"""Where a period's time went, and what lessons did about it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from typing import Literal, NamedTuple

from beacon_index.lessons.records import Subject
from beacon_index.model import SECOND, Failure, Lesson, Trace, trace_id
from beacon_index.model.failures import count_sessions
from beacon_index.model.times import day_of
from beacon_index.text.symptoms import named_in
from beacon_tui.analysis.causes.items import Item, cost_of
from beacon_tui.analysis.drafts.drafting import short_error
from beacon_tui.lessons.review.causes import causes_in, regrouping_of
from beacon_tui.lessons.review.judged import Judged
from beacon_tui.sessions.digest.scope import Period, Scope
from beacon_tui.workspace import Workspace

WEEKS = 12
LessonState = Literal["approved", "none", "declined"]


class Cause(NamedTuple):
    """`failures` are those in the period, and the cost is theirs."""

    item: Item
    failures: list[Failure]
    seconds: int
    tokens: int
    state: LessonState
    lesson: Lesson | None

    @property
    def sessions(self) -> int:
        return count_sessions(self.failures)

    @property
    def title(self) -> str:
        if self.lesson:
            return self.lesson.content.title
        item = self.item
        rule = f"{named_in(item.error)}: " if item.clue.kind == "rule" else ""
        return rule + short_error(item.error) or item.best.part or item.best.command


class Effect(NamedTuple):
    """A stop, a delivery or a repeat. `trace` is None if its session is not in the history."""

    at: int
    lesson: Lesson
    trace: Trace | None
    event_id: str = ""
    overridden: bool = False


class Week(NamedTuple):
    monday: date
    repeats: list[Failure]
    stops: int


class Mistakes(NamedTuple):
    causes: list[Cause]
    """The costliest first."""
    stops: list[Effect]
    deliveries: list[Effect]
    got_through: list[Effect]
    weeks: list[Week]
    traces: dict[str, Trace]

    @property
    def seconds(self) -> int:
        return seconds_lost(failure for cause in self.causes for failure in cause.failures)


def read_mistakes(workspace: Workspace, scope: Scope) -> Mistakes:
    known, judged, period = causes_in(workspace), Judged(workspace), scope.period
    start, end, records = period.start, period.end, workspace.lessons.records
    monday = period.last - timedelta(period.last.weekday() + 7 * (WEEKS - 1))
    charted = Period(monday, period.last).start
    lessons = _Lessons(workspace)
    causes, through, repeats = list[Cause](), list[Effect](), list[Failure]()
    for item in filter(is_mistake, known.items(regrouping_of(workspace))):
        in_scope = [one for one in item.found if scope.covers(known.traces[one.failure.trace_id])]
        if not any(min(start, charted) <= one.failure.timestamp < end for one in in_scope):
            continue
        verdicts = [(one.failure, list(judged.about(one, item))) for one in in_scope]
        if not (item.is_promising or any(_approved(subjects) for _, subjects in verdicts)):
            continue
        again = _first_in_each_session(item.occurrences)[1:]
        repeats += (one for one in again if scope.covers(known.traces[one.trace_id]))
        if within := [one for one in verdicts if start <= one[0].timestamp < end]:
            causes.append(_cause(item, within, lessons))
            through += _got_through(within, lessons, known.traces)
    causes.sort(key=lambda one: (-one.seconds, -one.tokens, -len(one.failures), one.item.id))
    stops = list(_stops(workspace, scope, min(start, charted), lessons))
    deliveries = []
    for lesson_id, use in records.uses_between(start, end):
        trace = workspace.history.find_trace(trace_id(use.harness, use.session_id))
        project_id = trace.project.id if trace else use.project_id
        if scope.admits(project_id, use.harness) and (lesson := lessons.get(lesson_id)):
            deliveries.append(Effect(use.at, lesson, trace))
    return Mistakes(
        causes,
        [stop for stop in stops if stop.at >= start],
        deliveries,
        sorted(through, key=lambda effect: effect.at),
        _weeks(monday, [one for one in repeats if charted <= one.timestamp < end], stops),
        known.traces,
    )


def is_mistake(item: Item) -> bool:
    """Not a routine that works, nor something that the user said."""
    return item.best.kind != "workflow" and not item.best.is_the_users


def seconds_lost(failures: Iterable[Failure]) -> int:
    """From each failure to its fix. Time in which one session had several open counts once."""
    total, reached = 0, dict[str, int]()
    for failure in sorted(failures, key=lambda failure: failure.timestamp):
        start = max(failure.timestamp, reached.get(failure.trace_id, 0))
        reached[failure.trace_id] = max(failure.timestamp + failure.seconds * SECOND, start)
        total += reached[failure.trace_id] - start
    return total // SECOND


class _Lessons:
    def __init__(self, workspace: Workspace) -> None:
        self._records = workspace.lessons.records
        self._read: dict[str, Lesson | None] = {}

    def get(self, lesson_id: str) -> Lesson | None:
        if lesson_id not in self._read:
            self._read[lesson_id] = next(iter(self._records.without_evidence([lesson_id])), None)
        return self._read[lesson_id]


def _approved(subjects: Iterable[Subject]) -> str:
    return min((subject.id for subject in subjects if subject.state == "approved"), default="")


def _first_in_each_session(failures: Iterable[Failure]) -> list[Failure]:
    """Oldest first."""
    firsts: dict[str, Failure] = {}
    for failure in sorted(failures, key=lambda failure: failure.timestamp):
        firsts.setdefault(failure.trace_id, failure)
    return list(firsts.values())


def _cause(item: Item, within: Sequence[tuple[Failure, list[Subject]]], lessons: _Lessons) -> Cause:
    failures = sorted((failure for failure, _ in within), key=lambda failure: failure.timestamp)
    subjects = [subject for _, some in within for subject in some]
    lesson = lessons.get(_approved(subjects))
    was_declined = any(subject.state != "candidate" for subject in subjects)
    state: LessonState = "approved" if lesson else "declined" if was_declined else "none"
    return Cause(item, failures, *cost_of(failures), state, lesson)


def _got_through(
    within: Sequence[tuple[Failure, list[Subject]]], lessons: _Lessons, traces: dict[str, Trace]
) -> Iterator[Effect]:
    """Each session's first failure after the cause had a lesson."""
    seen = set()
    for failure, subjects in sorted(within, key=lambda one: one[0].timestamp):
        lesson = lessons.get(_approved(subjects))
        if lesson and lesson.approved_at <= failure.timestamp and failure.trace_id not in seen:
            seen.add(failure.trace_id)
            yield Effect(failure.timestamp, lesson, traces[failure.trace_id], failure.event_id)


def _stops(workspace: Workspace, scope: Scope, start: int, lessons: _Lessons) -> Iterator[Effect]:
    """A call that several lessons stopped together counts once."""
    history, seen = workspace.history, set()
    for lesson_id, stop in workspace.lessons.records.stops_between(start, scope.period.end):
        session, lesson = trace_id(stop.harness, stop.session_id), lessons.get(lesson_id)
        if lesson is None or (session, stop.at) in seen:
            continue
        seen.add((session, stop.at))
        trace = history.find_trace(session)
        if scope.admits((trace or lesson).project.id, stop.harness):
            call = history.call(session, stop.call_id) if stop.at >= scope.period.start else None
            yield Effect(stop.at, lesson, trace, call.id if call else "", bool(stop.overridden_at))


def _weeks(monday: date, repeats: Sequence[Failure], stops: Sequence[Effect]) -> list[Week]:
    def week_of(moment: int) -> int:
        return (day_of(moment) - monday).days // 7

    stopped = Counter(week_of(stop.at) for stop in stops)
    weeks = [Week(monday + timedelta(7 * number), [], stopped[number]) for number in range(WEEKS)]
    for failure in sorted(repeats, key=lambda failure: failure.timestamp):
        weeks[week_of(failure.timestamp)].repeats.append(failure)
    return weeks
