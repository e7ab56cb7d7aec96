import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from filelock import FileLock, Timeout

from beacon_adapters.sources.kit.source import Source, Store
from beacon_index.model import Cursor
from beacon_tui.ingest.batch import Batch, Task
from beacon_tui.ingest.commit import changing
from beacon_tui.ingest.discovery import Discovery, Found
from beacon_tui.ingest.exclusions import exclusions_of
from beacon_tui.ingest.upkeep import apply_retention
from beacon_tui.ingest.workers import Readers
from beacon_tui.memory.queue import join_occurrences
from beacon_tui.workspace import Workspace

BATCH_BYTES = 8_000_000
_COMMIT_SECONDS = 0.25
_INDEX_SECONDS = 2.0


class Progress(NamedTuple):
    """Bytes read, of those that were waiting."""

    done: int
    total: int


class _Backlog(NamedTuple):
    modified: float
    size: int
    task: Task


class Ingestor:
    """Brings the history and the index up to date. One process at a time may."""

    def __init__(self, workspace: Workspace, batch_bytes: int = BATCH_BYTES) -> None:
        self.workspace = workspace
        self.discovery = Discovery(workspace)
        self.sources = self.discovery.sources
        self._exclusions = exclusions_of(workspace)
        self._history = workspace.history
        self._batch_bytes = batch_bytes
        self._lock = FileLock(workspace.places.history / "ingest.lock")

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Hold the ingest lock if it is free. The system frees it when its holder dies."""
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            try:
                self.workspace.search.release()
            finally:
                self._lock.release()

    def catch_up(self) -> bool:
        """False if another process is ingesting."""
        with self.turn() as ours:
            if ours:
                for _ in self.steps(self.sources):
                    pass
            return ours

    def wait_until_current(self, patience: float = 10) -> bool:
        """Catch up, or wait for whoever is ingesting. False if they stall for too long."""
        revision, since = -1, 0.0
        while not self.catch_up() and self._is_behind():
            if self._history.revision != revision:
                revision, since = self._history.revision, time.monotonic()
            elif time.monotonic() - since > patience:
                return False
            time.sleep(0.05)
        return True

    def steps(self, sources: Sequence[Source]) -> Generator[Progress, None, None]:
        """Read what is new, newest store first, yielding after each commit. Needs the lock."""
        if self._history.exclusions != self._exclusions.digest:
            with changing(self.workspace) as change:
                change.apply_exclusions()
        backlog = [item for found in self._found(sources) for item in self._backlog(*found)]
        backlog.sort(key=lambda item: item.modified, reverse=True)
        total = sum(item.size for item in backlog)
        if backlog:
            revision = self._history.revision
            yield Progress(0, total)
            yield from self._read(backlog, total)
            join_occurrences(self.workspace, self._history.changed_traces(revision))
        self.workspace.search.catch_up()
        if apply_retention(self.workspace):
            self.workspace.search.catch_up()

    def _found(self, sources: Sequence[Source]) -> Iterator[tuple[Source, list[Found]]]:
        covers = self._exclusions.covers_path
        for source, found in self.discovery.stores(sources).items():
            yield source, [one for one in found if not covers(str(one.store.path))]

    def _read(self, backlog: list[_Backlog], total: int) -> Iterator[Progress]:
        waiting = deque(item.task for item in backlog)
        left = {item.task.store: item.size for item in backlog}
        ready: list[tuple[Task, Batch]] = []
        done, commit_due, index_due = 0, _every(_COMMIT_SECONDS), _every(_INDEX_SECONDS)
        with Readers(self.workspace.redactor, total) as readers:
            while waiting or readers.is_busy:
                while waiting and readers.has_room:
                    readers.start(waiting.popleft())
                task, batch = readers.next()
                if batch.replaced:
                    task = task._replace(row=self._history.stores.replace(task.row))
                if not batch.finished:
                    waiting.appendleft(task._replace(cursor=batch.cursor))
                read = left[task.store] if batch.finished else min(task.budget, left[task.store])
                left[task.store] -= read
                done += read
                ready.append((task, batch))
                if commit_due() or not (waiting or readers.is_busy):
                    with changing(self.workspace) as change:
                        change.add(ready)
                    ready.clear()
                    yield Progress(done, total)
                    if index_due():
                        self.workspace.search.catch_up()

    def _backlog(self, source: Source, found: list[Found]) -> Iterator[_Backlog]:
        listing = [(store.key, str(store.path), machine) for store, machine in found]
        if (relabelled := self._history.stores.register(source.name, listing)) is not None:
            with changing(self.workspace) as change:
                for trace_id in {t for row in relabelled for t in self._history.traces_from(row)}:
                    change.writer(trace_id)
        for store in self._changed(source, found):
            record = self._history.stores.find(store.key)
            task = Task(source, store, record.row, record.cursor, self._batch_bytes)
            # What cannot be read again is kept as the older version read it.
            if record.cursor.version not in (0, source.version) and os.access(store.path, os.R_OK):
                task = task._replace(cursor=Cursor())
                with changing(self.workspace) as change:
                    change.reread(task)
            try:
                if source.stamp(store.path) != task.cursor.stamp:
                    stat = store.path.stat()
                    yield _Backlog(stat.st_mtime, max(stat.st_size - task.cursor.offset, 0), task)
            except OSError:
                # Reading it records why it cannot be read, and once is enough.
                if not task.cursor.error:
                    yield _Backlog(0, 0, task)

    def _changed(self, source: Source, found: list[Found]) -> Iterator[Store]:
        """The stores that are not known to be as they were when last read."""
        stamps = self._history.stores.stamps(source.name, source.version)
        for store, _ in found:
            with suppress(OSError):
                if stamps.get(store.key) == source.stamp(store.path):
                    continue
            yield store

    def _is_behind(self) -> bool:
        changed = (one for found in self._found(self.sources) for one in self._changed(*found))
        readable = any(os.access(store.path, os.R_OK) for store in changed)
        return readable or self.workspace.search.is_behind


def _every(seconds: float) -> Callable[[], bool]:
    """A test that passes at once, and then whenever `seconds` have gone by."""
    last = -seconds

    def is_due() -> bool:
        nonlocal last
        if time.monotonic() - last < seconds:
            return False
        last = time.monotonic()
        return True

    return is_due
