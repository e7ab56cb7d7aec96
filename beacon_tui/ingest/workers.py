"""Runs reading tasks: in this process when there is little to do, else in several.

The readers are imported late, so that workers start, and lower their priority, before that cost.
"""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from beacon_tui.ingest.batch import Batch
    from beacon_tui.ingest.tasks import Task
    from beacon_tui.redaction import Redactor

_WORTH_A_POOL = 24_000_000
_WORTH_A_WORKER = 12_000_000
"""Starting a worker takes about as long as reading this many bytes."""
_NICENESS = 5
"""The screens and the single writer get a core before the workers do."""
_redactor: Redactor


class Readers:
    """Hands back each bundle's batches as soon as they are ready."""

    def __init__(self, redactor: Redactor, backlog: int) -> None:
        self._redactor = redactor
        self._running: dict[Future[list[Batch]], Sequence[Task]] = {}
        self._own: list[Sequence[Task]] = []
        self._pool = None
        self._room = 1
        # The newest session is read here while the workers start, so that it is shown early.
        self._keeps_next = backlog >= _WORTH_A_WORKER
        if backlog >= _WORTH_A_POOL:
            workers = max(min(_cores(), backlog // _WORTH_A_WORKER), 1)
            context = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(
                workers, context, _start_worker, (redactor.own_patterns,)
            )
            self._room = workers * 4

    @property
    def has_room(self) -> bool:
        return len(self._running) + len(self._own) < self._room

    @property
    def is_busy(self) -> bool:
        return bool(self._running or self._own)

    def start(self, tasks: Sequence[Task]) -> None:
        is_kept, self._keeps_next = self._keeps_next, False
        with suppress(BrokenProcessPool):
            if self._pool and not is_kept:
                self._running[self._pool.submit(_read, tasks)] = tasks
                return
        self._own.append(tasks)

    def next(self) -> list[tuple[Task, Batch]]:
        if self._own:
            tasks = self._own.pop(0)
        else:
            wait(self._running, return_when=FIRST_COMPLETED)
            future = next(future for future in self._running if future.done())
            tasks = self._running.pop(future)
            # If the system has killed a worker, for its memory say, this process reads the rest.
            with suppress(BrokenProcessPool):
                return list(zip(tasks, future.result(), strict=True))
        from beacon_tui.ingest.batch import read_batches

        return list(zip(tasks, read_batches(tasks, self._redactor), strict=True))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _cores() -> int:
    """Those that this process may use. Windows can wait for no more than 61 workers."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, 61)


def _start_worker(own_patterns: Sequence[str]) -> None:
    global _redactor
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(AttributeError, OSError):  # Windows has no `nice`.
        os.nice(_NICENESS)
    # Parsed records hold no reference cycles, so garbage is collected less often.
    gc.set_threshold(100_000)
    from beacon_tui.redaction import Redactor

    _redactor = Redactor(own_patterns)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _read(tasks: Sequence[Task]) -> list[Batch]:
    from beacon_tui.ingest.batch import read_batches

    return read_batches(tasks, _redactor)
