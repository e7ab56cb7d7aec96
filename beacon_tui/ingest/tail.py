"""Keeps the history current for as long as a process runs."""

import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Literal, NamedTuple

import watchfiles

from beacon_adapters.sources.kit.source import Source
from beacon_tui.ingest.discovery import Discovery, Root
from beacon_tui.ingest.ingestor import Ingestor, Progress

_TICK_SECONDS = 0.5
_STOP_SECONDS = 0.05
# Notifications can be lost, on a network drive or when their queue overflows.
_RESCAN_SECONDS = 20
_READER_POLL_SECONDS = 0.2

_Changes = set[tuple[watchfiles.Change, str]]


class Status(NamedTuple):
    """`reading` means that another process is the one ingesting."""

    role: Literal["importing", "current", "reading"]
    progress: Progress | None = None


def follow(ingestor: Ingestor, stop: threading.Event) -> Iterator[Status]:
    """Ingest and tail whenever the lock is free, yielding after each commit and each tick."""
    while not stop.is_set():
        with ingestor.turn() as ours:
            if ours:
                yield from _tail(ingestor, stop)
                return
        yield Status("reading")
        stop.wait(_READER_POLL_SECONDS)


def _tail(ingestor: Ingestor, stop: threading.Event) -> Iterator[Status]:
    history, revision = ingestor.workspace.history, None
    with closing(_changed_sources(ingestor.discovery, stop)) as changed:
        for sources in changed:
            # Another process may have had a session forgotten, or asked for a new index.
            if sources or history.revision != revision:
                revision = history.revision
                with closing(ingestor.steps(sources)) as steps:
                    for progress in steps:
                        yield Status("importing", progress)
                        if stop.is_set():
                            return
            yield Status("current")


def _changed_sources(
    discovery: Discovery, stop: threading.Event
) -> Generator[Sequence[Source], None, None]:
    """The sources to look at again, as changes come; none at all at each tick."""
    while not stop.is_set():
        roots = _existing(discovery)
        yield discovery.sources
        with closing(_Watchers(list(roots))) as watchers:
            tick_at, rescan_at = time.monotonic(), time.monotonic() + _RESCAN_SECONDS
            while not stop.is_set():
                changes = watchers.take()
                paths = {Path(path): kind for kind, path in changes or ()}
                # A folder that is made anew can get its old inode back, but not its watch.
                if any(paths.get(root.path) == watchfiles.Change.deleted for root in roots):
                    break
                if changes is None or time.monotonic() >= rescan_at:
                    rescan_at = time.monotonic() + _RESCAN_SECONDS
                    yield discovery.sources
                elif paths:
                    hit = (r for r in roots if any(p.is_relative_to(r.path) for p in paths))
                    yield list(dict.fromkeys(source for root in hit for source in root.sources))
                if time.monotonic() >= tick_at:
                    tick_at = time.monotonic() + _TICK_SECONDS
                    if _existing(discovery) != roots:
                        break
                    yield []


def _existing(discovery: Discovery) -> dict[Root, int]:
    """Each root that exists now, with its inode."""
    roots = {}
    for root in discovery.roots():
        with suppress(OSError):
            inode = root.path.stat().st_ino
            roots[root._replace(path=root.path.resolve())] = inode
    return roots


class _Watchers:
    """One thread for the folders watched in depth, and one for the others."""

    def __init__(self, roots: Sequence[Root]) -> None:
        self._queue: SimpleQueue[_Changes | None] = SimpleQueue()
        self._stop = threading.Event()
        self._threads = []
        for recursive in (True, False):
            if paths := {root.path for root in roots if root.recursive == recursive}:
                thread = threading.Thread(target=self._watch, args=(paths, recursive), daemon=True)
                self._threads.append(thread)
                thread.start()

    def take(self) -> _Changes | None:
        """What has changed since the last call. None means that anything may have."""
        try:
            batches = [self._queue.get(timeout=_STOP_SECONDS)]
        except Empty:
            return set()
        while not self._queue.empty():
            batches.append(self._queue.get())
        return None if None in batches else {change for batch in batches for change in batch or ()}

    def close(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def _watch(self, paths: set[Path], recursive: bool) -> None:
        # Polling is for when the system has run out of watches; after that, only rescans remain.
        for polling in (None, True):
            with suppress(OSError, RuntimeError):
                watching = watchfiles.watch(
                    *paths,
                    watch_filter=None,
                    debounce=100,
                    step=10,
                    stop_event=self._stop,
                    rust_timeout=int(_TICK_SECONDS * 1000),
                    yield_on_timeout=True,
                    force_polling=polling,
                    recursive=recursive,
                    ignore_permission_denied=True,
                )
                for count, changes in enumerate(watching):
                    if count == 0:
                        # What happened before the watch began has not been reported.
                        self._queue.put(None)
                    elif changes:
                        self._queue.put(changes)
                return
