from collections.abc import Mapping
from typing import NamedTuple

from beacon_index.history import History, paging
from beacon_index.history.periods import DatedAction
from beacon_index.model import Failure, Line, Trace
from beacon_tui.sessions.watch import alarming_risks
from beacon_tui.ui.outline.folding import Arrangement, Outline

GLIMPSE = 400
"""A trace with more events than this is first shown in part."""


class Loaded(NamedTuple):
    """A trace as the timeline needs it."""

    trace: Trace
    lines: list[Line]
    failures: list[Failure]
    revision: int
    outline: Outline = Outline()
    """Laid out on the reading thread, to keep that work off the main one."""
    skipped: int | None = None
    """In a glimpse, how many events come before `lines`."""
    risks: Mapping[str, DatedAction] = {}

    @property
    def is_whole(self) -> bool:
        return self.skipped is None


def load(
    history: History,
    trace_id: str,
    before: Loaded | None = None,
    arrangement: Arrangement | None = None,
) -> Loaded:
    """Given what was loaded `before`, this reads and lays out only what has changed."""
    with history.db.snapshot():
        revision, trace = history.trace_revision(trace_id), history.trace(trace_id)
        if before and before.is_whole and before.trace.id == trace.id:
            outline = before.outline
            lines = paging.lines_since(
                history, trace.id, before.lines, before.revision, trace.events
            )
        else:
            outline, lines = Outline(), history.lines(trace.id)
        failures = history.failures(trace.id, kinds=None)
        risks = alarming_risks(history, trace.id)
    outline = outline.arranged(arrangement or outline.arrangement).with_events(lines, failures)
    return Loaded(trace, lines, failures, revision, outline, risks=risks)


def glimpse(history: History, trace_id: str, *, around: str = "", end: bool = False) -> Loaded:
    """A few screenfuls of a long trace, without its failures: something to paint at once."""
    with history.db.snapshot():
        trace = history.trace(trace_id)
        if around:
            skipped, lines = paging.lines_around(history, trace.id, around, GLIMPSE)
        elif end:
            lines = paging.last_lines(history, trace.id, GLIMPSE)
            skipped = trace.events - len(lines)
        else:
            skipped, lines = 0, paging.first_lines(history, trace.id, GLIMPSE)
    failures: list[Failure] = []
    return Loaded(trace, lines, failures, 0, Outline().with_events(lines, failures), skipped)
