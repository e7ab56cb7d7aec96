import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from filelock import FileLock, Timeout

from beacon_adapters.sources.kit.source import Source, Store
from beacon_index.history import repair
from beacon_index.history.feed import Position
from beacon_index.model import Cursor, UserError
from beacon_index.sqlite.errors import Unwritable, unwritable
from beacon_tui.ingest.active import MOST_ACTIVE, ActiveStores
from beacon_tui.ingest.discovery import Discovery, Found
from beacon_tui.ingest.exclusions import exclusions_of
from beacon_tui.ingest.progress import Progress
from beacon_tui.ingest.projects.grouping import update_projects, visit_imported
from beacon_tui.ingest.retention import apply_retention
from beacon_tui.ingest.tasks import Task, bundled
from beacon_tui.ingest.waiting import Goal
from beacon_tui.results import files as results
from beacon_tui.workspace import Workspace

if TYPE_CHECKING:
    from beacon_index.search.schema import PreparedTexts
    from beacon_tui.ingest.batch import Batch
    from beacon_tui.ingest.commit import HistoryChange

BATCH_BYTES = 16_000_000
_FIRST_BATCH_BYTES = 1_000_000
"""Small, so that the newest session shows early, however long it is."""
_COMMIT_SECONDS = 0.25
_INDEX_SECONDS = 2.0
_SALVAGED_AT_ONCE = 20
_EVIDENCE = "evidence"


class _Backlog(NamedTuple):
    modified: float
    size: int
    task: Task


class _Replaced(Exception):
    """The history was replaced during a read, so the cursors in hand are no longer valid."""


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
        self._identity = ""
        self.active = ActiveStores()

    @property
    def history_was_replaced(self) -> bool:
        """Whether the history has been repaired, or its index discarded, since the last read."""
        return self._history.identity != self._identity

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Hold the ingest lock if it is free. The system frees it when its holder dies."""
        self.workspace.check_writable()
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            yield False
            return
        except OSError as error:
            raise unwritable(self.workspace.places.history, error.strerror, error.errno) from error
        try:
            yield True
        finally:
            try:
                self.workspace.search.release()
            finally:
                self._lock.release()

    def catch_up(self) -> bool:
        """False if another process is ingesting, or if nothing can be stored, which is told."""
        try:
            return self._catch_up()
        except Unwritable as error:
            self.workspace.tell(str(error))
            return False

    def _catch_up(self) -> bool:
        with self.turn() as ours:
            if ours:
                self.workspace.was_current = not list(self.steps(self.sources))
            return ours

    def wait_until_current(self, patience: float = 10) -> bool:
        """Read what exists now, or wait until another process has. False if it stalls."""
        if self._catch_up():
            return True
        changed = (
            (source, store)
            for source, found in self._found(self.sources)
            for store in self._changed(source, found)
        )
        goal, revision, since = Goal(self.workspace, changed), -1, 0.0
        while not (goal.is_reached() or self._catch_up()):
            if self._history.revision != revision:
                revision, since = self._history.revision, time.monotonic()
            elif time.monotonic() - since > patience:
                return False
            time.sleep(0.05)
        return True

    def find_active(self) -> None:
        """From then on, each store that is read joins them."""
        stores = self._found(self.sources)
        self.active.begin_with((source, x.store.path) for source, found in stores for x in found)

    def steps(self, sources: Sequence[Source]) -> Generator[Progress, None, None]:
        """Read what is new, newest store first, yielding after each commit. Needs the lock."""
        may_mend = True
        while True:
            try:
                self.workspace.mend()
                if self.history_was_replaced:
                    self._identity, sources = self._history.identity, self.sources
                yield from self._steps(sources)
                return
            except _Replaced:
                continue
            except (Unwritable, UserError):
                raise
            except Exception:
                # Damage can raise any error: a bad page, a block that does not unpack, a lost row.
                if not (
                    may_mend and (self.workspace.mend(thorough=True) or self.history_was_replaced)
                ):
                    raise
                may_mend = False

    def _steps(self, sources: Sequence[Source]) -> Iterator[Progress]:
        while salvaged := repair.underived(self._history.db, _SALVAGED_AT_ONCE):
            with self._changing() as change:
                for trace_id in salvaged:
                    repair.mark_derived(self._history.db, trace_id)
                    writer = change.writer(trace_id)
                    writer.regroups_whole = True
                    writer.reconsider()
            yield Progress(0, 0)
        visit_imported(self.workspace)
        if self._history.exclusions != self._exclusions.digest:
            with self._changing() as change:
                change.apply_exclusions()
            results.discard(self.workspace.places.history)
        backlog = [item for found in self._found(sources) for item in self._backlog(*found)]
        backlog.sort(key=lambda item: item.modified, reverse=True)
        total = sum(item.size for item in backlog)
        for item in reversed(backlog[:MOST_ACTIVE]):
            self.active.reading(item.task.source, item.task.store.path)
        if backlog:
            yield Progress(0, total)
            yield from self._read(backlog, total)
        update_projects(self.workspace)
        self._index()
        if apply_retention(self.workspace):
            self._index()

    def _index(self, prepared: "PreparedTexts | None" = None) -> None:
        """The index comes last, since other processes take it as the sign that all is done."""
        self._join_evidence()
        self.workspace.search.catch_up(prepared)

    def _join_evidence(self) -> None:
        feed, revision = self._history.feed, self._history.revision
        if (since := feed.cursor(_EVIDENCE).revision) == revision:
            return
        # Agents can read a lesson's evidence, and nobody has reviewed a teammate's text.
        if self.workspace.lessons.count("approved") and not self.workspace.places.teammate:
            from beacon_tui.lessons.review.queue import join_occurrences

            join_occurrences(self.workspace, self._history.changed_traces(since))
        feed.advance(_EVIDENCE, Position(revision))

    def _changing(self) -> "AbstractContextManager[HistoryChange]":
        # Most runs find nothing new, and need not load the analysis.
        from beacon_tui.ingest.commit import changing

        return changing(self.workspace)

    def _found(self, sources: Sequence[Source]) -> Iterator[tuple[Source, list[Found]]]:
        covers = self._exclusions.covers_path
        for source, found in self.discovery.stores(sources).items():
            yield source, [one for one in found if not covers(str(one.store.path))]

    def _read(self, backlog: list[_Backlog], total: int) -> Iterator[Progress]:
        from beacon_tui.ingest.workers import Readers

        tasks = [(item.task, item.size) for item in backlog]
        newest, size = tasks[0]
        tasks[0] = newest._replace(budget=min(newest.budget, _FIRST_BATCH_BYTES)), size
        waiting = deque(bundled(tasks))
        left = {item.task.store: item.size for item in backlog}
        ends = {item.task.store: item.task.cursor.offset + item.size for item in backlog}
        ready: list[tuple[Task, Batch]] = []
        texts: PreparedTexts = {}
        done, commit_due, index_due = 0, _every(_COMMIT_SECONDS), _every(_INDEX_SECONDS)
        with Readers(self.workspace.redactor, total) as readers:
            while waiting or readers.is_busy:
                while waiting and readers.has_room:
                    readers.start(waiting.popleft())
                for task, batch in readers.next():
                    if batch.replaced:
                        task = task._replace(row=self._history.stores.replace(task.row))
                    is_done = batch.finished or _has_outgrown(
                        task.store, batch.cursor, ends[task.store]
                    )
                    if not is_done:
                        rest = task._replace(cursor=batch.cursor, budget=self._batch_bytes)
                        waiting.appendleft([rest])
                    read = left[task.store] if is_done else min(task.budget, left[task.store])
                    left[task.store] -= read
                    done += read
                    ready.append((task, batch))
                    texts |= batch.texts
                if commit_due() or not (waiting or readers.is_busy):
                    with self._changing() as change:
                        if self.history_was_replaced:
                            raise _Replaced
                        change.add(ready, has_more=bool(waiting or readers.is_busy))
                    ready.clear()
                    yield Progress(done, total)
                    if index_due():
                        self._index(texts)
                        texts.clear()
        if texts:
            self._index(texts)

    def _backlog(self, source: Source, found: list[Found]) -> Iterator[_Backlog]:
        listing = [(store.key, str(store.path), machine) for store, machine in found]
        if (relabelled := self._history.stores.register(source.name, listing)) is not None:
            with self._changing() as change:
                for trace_id in {t for row in relabelled for t in self._history.traces_from(row)}:
                    change.writer(trace_id)
        for store in self._changed(source, found):
            record = self._history.stores.find(store.key)
            task = Task(source, store, record.row, record.cursor, self._batch_bytes)
            # A newer reader starts over, unless the file is unreadable: then the old events stay.
            if record.cursor.version not in (0, source.version) and os.access(store.path, os.R_OK):
                task = task._replace(cursor=Cursor())
                if source.still_holds(store, record.cursor):
                    with self._changing() as change:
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
        """The stores that may have changed since they were last read."""
        stamps = self._history.stores.stamps(source.name, source.version)
        for store, _ in found:
            with suppress(OSError):
                if stamps.get(store.key) == source.stamp(store.path):
                    continue
            yield store


def _has_outgrown(store: Store, cursor: Cursor, end: int) -> bool:
    """Whether all that it had is read, and it has more. That is left to the next pass."""
    with suppress(OSError):
        return end <= cursor.offset < store.path.stat().st_size
    return False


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
