"""How far another process has to get before all that existed when we began has been read."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from beacon_adapters.sources.kit.source import Source, Store
from beacon_index.model import Cursor
from beacon_tui.workspace import Workspace


@dataclass
class _Unread:
    source: Source
    store: Store
    stamp: str
    size: int
    first: Cursor
    later_stamps: set[str] = field(default_factory=set)

    def is_read(self, cursor: Cursor) -> bool:
        try:
            stamp = self.source.stamp(self.store.path)
        except OSError:
            return True
        if cursor.stamp in (self.stamp, stamp) and cursor.version in (0, self.source.version):
            return True
        # One read may have been under way when we began. The one after it has seen everything.
        self.later_stamps |= {cursor.stamp} - {"", self.first.stamp}
        has_passed = self.first.offset < self.size <= cursor.offset and stamp != self.stamp
        return has_passed or len(self.later_stamps) > 1


class Goal:
    """A store that grows faster than it is read is never up to date, so this is fixed at first."""

    def __init__(self, workspace: Workspace, changed: Iterable[tuple[Source, Store]]) -> None:
        self._workspace, self._stores = workspace, workspace.history.stores
        self._unread: list[_Unread] = []
        self._revision: int | None = None
        for source, store in changed:
            with suppress(OSError):
                if os.access(store.path, os.R_OK):
                    stamp, size = source.stamp(store.path), store.path.stat().st_size
                    cursor = self._stores.cursor(store.key)
                    self._unread.append(_Unread(source, store, stamp, size, cursor))

    def is_reached(self) -> bool:
        # One store at a time, since a first import has thousands.
        while self._unread:
            last = self._unread[-1]
            if not last.is_read(self._stores.cursor(last.store.key)):
                return False
            self._unread.pop()
        if self._revision is None:
            self._revision = self._workspace.history.revision
        return self._workspace.search.has_reached(self._revision)
