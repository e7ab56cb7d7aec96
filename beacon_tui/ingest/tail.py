"""Keeps the history current for as long as a process runs."""

import platform
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from watchfiles import Change
from watchfiles._rust_notify import RustNotify

from beacon_adapters.sources.kit.source import Source
from beacon_tui.ingest.discovery import Discovery, Root
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.ingest.progress import Status

_TICK_SECONDS = 1.0
_BACKUP_SECONDS = 60
# Notifications can be lost, on a network drive or when their queue overflows.
_RESCAN_SECONDS = 20
# With many stores, rescans are spaced out so that they take no more of the time than this.
_RESCAN_SHARE = 0.002
# Waking up is all that waiting costs, so the pace is brisk only for a while after a change.
_BRISK_MS, _CALM_MS = 8, 50
_BRISK_SECONDS = 30
_GATHER_MS = 50
_POLLING_MS = 300

_Changes = set[tuple[int, str]]


def follow(ingestor: Ingestor, stop: threading.Event) -> Iterator[Status]:
    """Ingest and tail whenever the lock is free, yielding after each commit and each tick."""
    history, brisk_until = ingestor.workspace.history, 0.0
    while not stop.is_set():
        with ingestor.turn() as ours:
            if ours:
                yield from _tail(ingestor, stop)
                return
        ingestor.workspace.mend()
        revision, tick_at = history.revision, time.monotonic() + _TICK_SECONDS
        yield Status("reading")
        while (now := time.monotonic()) < tick_at:
            if stop.wait((_BRISK_MS if now < brisk_until else _CALM_MS) * 2 / 1000):
                return
            if history.revision != revision:
                brisk_until = now + _BRISK_SECONDS
                break


def _tail(ingestor: Ingestor, stop: threading.Event) -> Iterator[Status]:
    workspace, revision, backup_at = ingestor.workspace, None, 0.0
    history = workspace.history
    with closing(_changed_sources(ingestor.discovery, stop)) as changed:
        for sources in changed:
            workspace.mend()
            # Another process may have had a session forgotten, or a store repaired.
            is_asked = ingestor.history_was_replaced or workspace.search.is_doubted
            if sources or is_asked or history.revision != revision:
                revision = history.revision
                with closing(ingestor.steps(sources)) as steps:
                    for progress in steps:
                        yield Status("importing", progress)
                        if stop.is_set():
                            return
            yield Status("current")
            if not sources and time.monotonic() >= backup_at:
                backup_at = time.monotonic() + _BACKUP_SECONDS
                workspace.back_up_if_due()


def _changed_sources(
    discovery: Discovery, stop: threading.Event
) -> Generator[Sequence[Source], None, None]:
    """The sources to look at again, as changes come; none at all at each tick."""
    while not stop.is_set():
        possible = list(discovery.roots())
        existing = _existing(possible)
        roots = [root._replace(path=root.path.resolve()) for root in existing]
        yield discovery.sources
        with closing(_Watchers(roots, stop)) as watchers:
            tick_at, rescan_at = time.monotonic(), time.monotonic() + _RESCAN_SECONDS
            while True:
                changes = watchers.take(max(tick_at - time.monotonic(), 0))
                if stop.is_set():
                    return
                paths = {Path(path): kind for kind, path in changes or ()}
                # A folder that is made anew can get its old inode back, but not its watch.
                if any(paths.get(root.path) == Change.deleted for root in roots):
                    break
                if changes is None or time.monotonic() >= rescan_at:
                    began = time.thread_time()
                    yield discovery.sources
                    rescan_at = time.monotonic() + _rescan_wait(time.thread_time() - began)
                    possible = list(discovery.roots())
                elif paths:
                    hit = (r for r in roots if any(p.is_relative_to(r.path) for p in paths))
                    yield list(dict.fromkeys(source for root in hit for source in root.sources))
                if time.monotonic() >= tick_at:
                    tick_at = time.monotonic() + _TICK_SECONDS
                    if _existing(possible) != existing:
                        break
                    yield []


def _rescan_wait(cost: float) -> float:
    return min(max(cost / _RESCAN_SHARE, _RESCAN_SECONDS), 6 * _RESCAN_SECONDS)


def _existing(roots: Sequence[Root]) -> dict[Root, int]:
    """Each root that exists now, with its inode."""
    inodes = {}
    for root in roots:
        with suppress(OSError):
            inodes[root] = root.path.stat().st_ino
    return inodes


class _Watchers:
    """One thread for the folders watched in depth, and one for the others."""

    def __init__(self, roots: Sequence[Root], stop: threading.Event) -> None:
        self._queue: SimpleQueue[_Changes | None] = SimpleQueue()
        self._stop, self._is_closed = stop, False
        self._threads = []
        for recursive in (True, False):
            if paths := {str(root.path) for root in roots if root.recursive == recursive}:
                thread = threading.Thread(target=self._watch, args=(paths, recursive), daemon=True)
                self._threads.append(thread)
                thread.start()

    def take(self, seconds: float) -> _Changes | None:
        """Wait for what has changed since the last call. None means that anything may have."""
        if not self._threads:
            self._stop.wait(seconds)
            return set()
        try:
            batches = [self._queue.get(timeout=seconds)]
        except Empty:
            return set()
        while not self._queue.empty():
            batches.append(self._queue.get())
        return None if None in batches else {change for batch in batches for change in batch or ()}

    def close(self) -> None:
        self._is_closed = True
        for thread in self._threads:
            thread.join()

    def is_set(self) -> bool:
        """Whether to stop, as watchfiles asks it."""
        return self._is_closed or self._stop.is_set()

    def _watch(self, paths: set[str], recursive: bool) -> None:
        # Windows drives send no notifications under WSL. Polling is also for when the system
        # has run out of watches; after that, only rescans remain.
        for polling in ("microsoft" in platform.release().lower(), True):
            with (
                suppress(OSError, RuntimeError),
                # The documented backend, since `watchfiles.watch` cannot change its pace.
                RustNotify(list(paths), False, polling, _POLLING_MS, recursive, True) as watcher,
            ):
                # What happened before the watch began has not been reported.
                self._queue.put(None)
                step, timeout = _CALM_MS, 0
                while not self.is_set():
                    changes = watcher.watch(_GATHER_MS, step, timeout, self)
                    if isinstance(changes, str):
                        step, timeout = _CALM_MS, 0
                    else:
                        step, timeout = _BRISK_MS, _BRISK_SECONDS * 1000
                        self._queue.put(changes)
                self._queue.put(set())
                return
