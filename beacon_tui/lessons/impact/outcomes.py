"""What became of a lesson in one session, and what such sessions add up to."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from functools import lru_cache
from statistics import median
from typing import Literal, NamedTuple

from beacon_index.grouping import grouped
from beacon_index.history import History
from beacon_index.model import SECOND, Failure, Line
from beacon_index.model.times import day_of
from beacon_tui.analysis.shell.commands import purposeful

Outcome = Literal["avoided", "fix_used", "despite_delivery", "never_arrived", "nothing_seen"]
WORDS: dict[Outcome, str] = {
    "avoided": "Failure avoided in {sessions}",
    "fix_used": "Failed again in {sessions}; its fix was used",
    "despite_delivery": "Failed again in {sessions} that had the lesson",
    "never_arrived": "Failed again in {sessions} not seen to get the lesson",
    "nothing_seen": "Given to {sessions}; no effect seen yet",
}
# Some logs date a command by its end, which is also when the hook answers it.
_SAME_MOMENT = 5 * SECOND
_SESSIONS_KEPT = 256
_COLUMNS = 24
_BARS = "·▁▂▃▄▅▆▇█"


class Arrival(NamedTuple):
    at: int
    road: str
    trigger: str = ""
    event_id: str = ""


class Run(NamedTuple):
    """A command that did what the lesson says, and succeeded."""

    at: int
    event_id: str
    command: str


def judge(
    arrival: Arrival | None, failures: Sequence[Failure], runs: Sequence[Run]
) -> tuple[Outcome, Run | None]:
    """The outcome, and the run that shows it. `arrival` is the session's first; all are in order.

    A remedy that an agent finds by itself is no credit to the lesson.
    """
    if arrival is None:
        return "never_arrived", None
    known = known_from(arrival, failures)
    since = max(known, failures[-1].timestamp) if failures else known
    if run := next((run for run in runs if run.at > since), None):
        return "fix_used" if failures else "avoided", run
    return "despite_delivery" if since > known else "nothing_seen", None


def known_from(arrival: Arrival, failures: Sequence[Failure]) -> int:
    """When the agent got the lesson. A hook's answer is dated no earlier than its failure."""
    answers = failures and (arrival.road, arrival.trigger) == ("hook", "failure")
    if answers and 0 < failures[0].timestamp - arrival.at <= _SAME_MOMENT:
        return failures[0].timestamp
    return arrival.at


def by_session(failures: Iterable[Failure]) -> dict[str, list[Failure]]:
    return grouped((failure.trace_id, failure) for failure in failures)


class SessionCommands:
    """The commands of the sessions that were last asked about, read again when they change."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._cached = lru_cache(_SESSIONS_KEPT)(self._read)

    def of(self, session: str) -> list[Line]:
        return self._cached(session, self._history.trace_revision(session))

    def attempts(self, failures: Iterable[Failure]) -> list[int | None]:
        sessions = by_session(failures).items()
        return [count for name, own in sessions for count in attempts(own, self.of(name))]

    def _read(self, session: str, _revision: int) -> list[Line]:
        return self._history.commands(session)


def attempts(failures: Iterable[Failure], commands: Sequence[Line]) -> list[int | None]:
    """For each recovery in a session, the commands run after the first failure, the fix included.

    Commands that only look are no attempt. None stands for failures that were never fixed.
    """
    places = {line.id: place for place, line in enumerate(commands)}
    firsts: dict[str | None, int] = {}
    for failure in failures:
        if failure.event_id in places and failure.verdict != "harmless":
            firsts.setdefault(failure.fix_event_id, places[failure.event_id])
    return [
        1 + sum(map(_works, commands[first + 1 : places[fix]])) if fix in places else None
        for fix, first in firsts.items()
    ]


def _works(line: Line) -> bool:
    return any(step.role == "work" for step in purposeful(line.title))


class Recovery(NamedTuple):
    fixed: int
    median_attempts: float | None
    never_fixed: int

    @classmethod
    def of(cls, counts: Sequence[int | None]) -> "Recovery":
        fixed = [count for count in counts if count is not None]
        return cls(len(fixed), median(fixed) if fixed else None, len(counts) - len(fixed))

    def __str__(self) -> str:
        among = f" (median of {self.fixed} fixes)" * (self.fixed > 1)
        parts = [f"{self.median_attempts:g}{among}"] if self.fixed else []
        parts += [f"{self.never_fixed} never fixed"] if self.never_fixed else []
        return ", ".join(parts) or "none seen"


class Chart(NamedTuple):
    """Counts in equal periods of whole days, the last of which ends today."""

    first_day: date
    days: int
    series: dict[str, list[int]]

    @classmethod
    def of(cls, moments: dict[str, list[int]], now: int) -> "Chart":
        today = day_of(now)
        ages = {
            name: [max((today - day_of(at)).days, 0) for at in times if at]
            for name, times in moments.items()
        }
        days = max((age for series in ages.values() for age in series), default=0) // _COLUMNS + 1
        counts = {name: Counter(age // days for age in series) for name, series in ages.items()}
        return cls(
            today - timedelta(days * _COLUMNS - 1),
            days,
            {name: [count[n] for n in reversed(range(_COLUMNS))] for name, count in counts.items()},
        )

    def bars(self, name: str) -> str:
        """All series are drawn to one scale, and no count is too small to show."""
        most = max(4, *(count for counts in self.series.values() for count in counts))
        return "".join(_BARS[-(-count * 8 // most)] for count in self.series[name])

    def axis(self, approved_at: int = 0) -> str:
        """The first day and the last, around a mark under the period of the approval."""
        column = (day_of(approved_at) - self.first_day).days // self.days if approved_at else -1
        first = f"{self.first_day.day} {self.first_day:%b}"
        left = first if not 0 <= column <= len(first) else ""
        if 0 <= column < _COLUMNS:
            left = f"{left.ljust(column)}▲ approved"
        has_room = len(left) + len(" today") <= _COLUMNS
        return left + "today".rjust(_COLUMNS - len(left)) * has_room
