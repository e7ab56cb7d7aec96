"""What a history has already paid for: its worst recurring mistakes, before any has a lesson."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from beacon_index.model import Failure
from beacon_index.model.text import counted, duration
from beacon_tui.analysis.causes.guarding import Successes, record_of
from beacon_tui.analysis.shell.guards import read_guards
from beacon_tui.lessons import wording
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.sessions.digest.mistakes import is_mistake, seconds_lost

_MOST = 5


class PaidFor(NamedTuple):
    """Each session counts once, however many of the mistakes it made."""

    entries: list[Entry]
    sessions: int
    seconds: int
    stopped: int
    """The sessions in which a draft's guard matches a call that failed from its cause."""

    def __str__(self) -> str:
        count = len(self.entries)
        these = f"These {count} mistakes" if count > 1 else "This mistake"
        cost = f" and cost {duration(self.seconds * 1000)}" * (self.seconds >= 10)
        guards = f"; guards would have stopped a failing call in {self.stopped:,} of them"
        met = f"{these} recurred in {counted(self.sessions, 'session')}"
        return f"{met}{cost}{guards * bool(self.stopped)}."


def paid_for(queue: Iterable[Entry]) -> PaidFor | None:
    """From the best of the inbox's items that recur and can be approved as they stand."""
    entries = [entry for entry, _ in zip(filter(_is_ready, queue), range(_MOST), strict=False)]
    failures = [one for entry in entries if entry.item for one in entry.item.occurrences]
    sessions = {failure.trace_id for failure in failures}
    stopped = {failure.trace_id for entry in entries for failure in _stopped_by(entry)}
    return (
        PaidFor(entries, len(sessions), seconds_lost(failures), len(stopped)) if entries else None
    )


def _is_ready(entry: Entry) -> bool:
    item = entry.item
    recurs = item and is_mistake(item) and item.is_promising and item.traces[1:]
    return bool(recurs) and not (entry.later or wording.objection(entry.content))


def _stopped_by(entry: Entry) -> Iterator[Failure]:
    try:
        guards = read_guards(entry.content.guard)
    except ValueError:
        return  # A draft is saved as it was typed.
    for failure in entry.item.occurrences if entry.item else ():
        applies = entry.content.harness in ("", failure.trace_id.split(":")[1])
        if applies and record_of(guards, [failure], Successes()).failures:
            yield failure
