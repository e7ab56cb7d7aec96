"""The stores written last, which are checked on a timer.

macOS reports no change to a file until its writer closes it, and Codex keeps its file open.
"""

from collections.abc import Iterable
from contextlib import suppress
from heapq import nlargest
from pathlib import Path

from beacon_adapters.sources.kit.source import Source

MOST_ACTIVE = 24


class ActiveStores:
    def __init__(self) -> None:
        self._marks: dict[tuple[Source, Path], tuple[str, int] | None] = {}
        """How each looked when it was last read or checked, the most recently read last."""

    def begin_with(self, stores: Iterable[tuple[Source, Path]]) -> None:
        for source, path in reversed(nlargest(MOST_ACTIVE, stores, key=_written_at)):
            self.reading(source, path)

    def reading(self, source: Source, path: Path) -> None:
        """Call before the read, so that what is written during it counts as a change."""
        self._marks.pop((source, path), None)
        self._marks[source, path] = _mark(source, path)
        if len(self._marks) > MOST_ACTIVE:
            del self._marks[next(iter(self._marks))]

    def changed_sources(self) -> list[Source]:
        """Those with a store that has changed, or has a new neighbour, since it was looked at."""
        before, self._marks = self._marks, {store: _mark(*store) for store in self._marks}
        changed = (store[0] for store, mark in self._marks.items() if mark != before[store])
        return list(dict.fromkeys(changed))


def _mark(source: Source, path: Path) -> tuple[str, int] | None:
    with suppress(OSError):
        return source.stamp(path), path.parent.stat().st_mtime_ns
    return None


def _written_at(store: tuple[Source, Path]) -> float:
    source, path = store
    with suppress(OSError):
        return max(
            (file.stat().st_mtime for file in source.files(path) if file.exists()), default=0
        )
    return 0
