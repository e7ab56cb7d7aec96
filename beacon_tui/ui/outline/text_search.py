"""Searching the whole text of one trace's events, a batch at a time."""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from unicodedata import normalize

from beacon_index.history import History
from beacon_index.model import Line
from beacon_tui.ui.event_text import whole_text
from beacon_tui.ui.outline.catalogue import shared_start

_BATCH = 250


class TextSearch:
    """Text is matched as typed, in any case unless it has a capital."""

    def __init__(self, text: str, lines: Sequence[Line], start: int) -> None:
        """The search begins at the position `start`, so that the nearest hits come first."""
        self.text = text
        spellings = dict.fromkeys([text, normalize("NFC", text), normalize("NFD", text)])
        either = "|".join(map(re.escape, spellings))
        self.pattern = re.compile(either, re.IGNORECASE if text == text.lower() else 0)
        self.hits: list[int] = []
        self.pending = deque([*_batches(start, len(lines)), *_batches(0, start)])
        self._lines = lines

    @property
    def share_done(self) -> float:
        return 1 - sum(map(len, self.pending)) / max(len(self._lines), 1)

    def number_of(self, position: int) -> int:
        """Which hit this is, from 1; 0 if it is none."""
        at = bisect_left(self.hits, position)
        return at + 1 if self.hits[at : at + 1] == [position] else 0

    def follow(self, lines: Sequence[Line]) -> None:
        """The trace has changed. Everything from the first change on is searched again."""
        same, self._lines = shared_start(self._lines, lines), lines
        del self.hits[bisect_left(self.hits, same) :]
        kept = (range(batch.start, min(batch.stop, same)) for batch in self.pending)
        self.pending = deque([*filter(None, kept), *_batches(same, len(lines))])

    def search(self, history: History, trace_id: str, batch: range) -> list[int]:
        """Changes nothing, so any thread may call it."""
        lines = self._lines[batch.start : batch.stop]
        wanted = {line.id: at for at, line in enumerate(lines, batch.start)}
        return sorted(
            wanted[event.id]
            for event in history.events(trace_id, wanted)
            if event.id in wanted and self.pattern.search(whole_text(event))
        )

    def found(self, hits: list[int]) -> None:
        """These are the hits of the first pending batch."""
        at = bisect_left(self.hits, self.pending.popleft().start)
        self.hits[at:at] = hits


def _batches(start: int, stop: int) -> list[range]:
    return [range(at, min(at + _BATCH, stop)) for at in range(start, stop, _BATCH)]
