"""Keeps the history current for as long as a process runs."""

import platform
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue

from watchfiles import Change, watch

from beacon_adapters.sources.kit.source import Source
from beacon_tui.ingest.discovery import Root
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.ingest.progress import Status

_TICK_SECONDS = 1.0
_BACKUP_SECONDS = 60
# Notifications can be lost, on a network drive or when their queue overflows.
_RESCAN_SECONDS = 20
# With many stores, rescans are spaced out to use at most this share of a core.
_RESCAN_SHARE = 0.002
# Each look for changes costs CPU, so we look often only for a while after a change.
_ACTIVE_MS, _IDLE_MS = 8, 50
_ACTIVE_SECONDS = 30
_DEBOUNCE_MS = 50

_Changes = set[tuple[Change, str]]


def follow(ingestor: Ingestor, stop: threading.Event) -> Iterator[Status]:
    """Ingest and tail whenever the lock is free, yielding after each commit and each tick."""
    history, active_until = ingestor.workspace.history, 0.0
    while not stop.is_set():
        with ingestor.turn() as ours:
            if ours:
                yield from _tail(ingestor, stop)
                return
        ingestor.workspace.mend()
        revision, tick_at = history.revision, time.monotonic() + _TICK_SECONDS
        yield Status("reading")
        while (now := time.monotonic()) < tick_at:
            if stop.wait((_ACTIVE_MS if now < active_until else _IDLE_MS) * 2 / 1000):
                return
            if history.revision != revision:
                active_until = now + _ACTIVE_SECONDS
                break


def _tail(ingestor: Ingestor, stop: threading.Event) -> Iterator[Status]:
    workspace, revision, backup_at = ingestor.workspace, None, 0.0
    history = workspace.history
    ingestor.find_active()
    with closing(_changed_sources(ingestor, stop)) as changed:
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
    ingestor: Ingestor, stop: threading.Event
) -> Generator[Sequence[Source], None, None]:
    """Yield the sources that may have changed, and an empty list at each tick."""
    discovery = ingestor.discovery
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
                # A folder that is deleted and made again may keep its inode, but not its watch.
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
                    if unreported := ingestor.active.changed_sources():
                        yield unreported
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
    """One thread for the folders that are watched recursively, and one for the others."""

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

    def _watch(self, paths: set[str], recursive: bool) -> None:
        # Windows drives send no notifications under WSL. Polling is also for when the system
        # has run out of watches; after that, only rescans remain.
        for polling in ("microsoft" in platform.release().lower(), True):
            pace = _Pace(self._queue, lambda: self._is_closed or self._stop.is_set())
            with suppress(OSError, RuntimeError, UnicodeError):
                for changes in watch(
                    *paths,
                    watch_filter=None,
                    debounce=_DEBOUNCE_MS,
                    step=0,  # `pace` does the waiting.
                    stop_event=pace,
                    rust_timeout=0,
                    force_polling=polling,
                    recursive=recursive,
                    ignore_permission_denied=True,
                ):
                    pace.active_until = time.monotonic() + _ACTIVE_SECONDS
                    self._queue.put(changes)
                self._queue.put(set())  # Wakes `take`.
                return


@dataclass
class _Pace:
    """A stop event. `watch` asks it before each look, so by waiting here it sets the pace."""

    queue: SimpleQueue[_Changes | None]
    should_stop: Callable[[], bool]
    active_until: float = 0
    has_begun: bool = False

    def is_set(self) -> bool:
        if not self.has_begun:
            self.has_begun = True
            self.queue.put(None)  # What happened before the watch began has not been reported.
        time.sleep((_ACTIVE_MS if time.monotonic() < self.active_until else _IDLE_MS) / 1000)
        return self.should_stop()
