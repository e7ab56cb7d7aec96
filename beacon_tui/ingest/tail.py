"""Keeps the history current for as long as a process runs."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

import watchfiles

from beacon_adapters.sources.kit.source import Source
from beacon_tui.ingest.ingestor import Ingestor, Progress

_TICK_MS = 500
# Notifications can be lost, on a network drive or when their queue overflows.
_RESCAN_SECONDS = 20
_READER_POLL_SECONDS = 0.2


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
    for sources in _changed_sources(ingestor, stop):
        if sources:
            with closing(ingestor.steps(sources)) as steps:
                for progress in steps:
                    yield Status("importing", progress)
                    if stop.is_set():
                        return
        yield Status("current")


def _changed_sources(ingestor: Ingestor, stop: threading.Event) -> Iterator[Sequence[Source]]:
    everything = ingestor.sources
    polling = None
    while not stop.is_set():
        roots = _existing_roots(ingestor)
        yield everything
        if not roots:
            while not stop.wait(_TICK_MS / 1000) and not _existing_roots(ingestor):
                yield []
            continue
        # The first rescan covers the gap between the scan above and the start of watching.
        rescan_at = 0.0
        try:
            for changes in watchfiles.watch(
                *{root for root, _ in roots},
                watch_filter=None,
                debounce=100,
                step=10,
                stop_event=stop,
                rust_timeout=_TICK_MS,
                yield_on_timeout=True,
                force_polling=polling,
                ignore_permission_denied=True,
            ):
                # A folder that is made anew can get its old inode back, but not its watch.
                gone = {Path(path) for kind, path in changes if kind == watchfiles.Change.deleted}
                if _existing_roots(ingestor) != roots or any(root in gone for root, _ in roots):
                    break
                if time.monotonic() >= rescan_at:
                    rescan_at = time.monotonic() + _RESCAN_SECONDS
                    yield everything
                else:
                    paths = [Path(path) for _, path in changes]
                    hit = {
                        source
                        for (root, _), source in roots.items()
                        if any(path.is_relative_to(root) for path in paths)
                    }
                    yield list(hit)
        except FileNotFoundError:
            continue
        except (OSError, RuntimeError):
            if polling:
                raise
            polling = True  # The system has run out of watches.


def _existing_roots(ingestor: Ingestor) -> dict[tuple[Path, int], Source]:
    """Keyed by inode too, since a folder that was made anew needs a new watch."""
    roots = {}
    for source in ingestor.sources:
        for root in source.roots(ingestor.workspace.places.home):
            try:
                roots[root.resolve(), root.stat().st_ino] = source
            except OSError:
                continue
    return roots
