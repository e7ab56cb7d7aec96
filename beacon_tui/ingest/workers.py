"""Runs reading tasks: in this process when there is little to do, else in several."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import Self

from beacon_tui.ingest.batch import Batch, Task, read_batch
from beacon_tui.redaction import Redactor

_WORTH_A_POOL = 24_000_000
_MOST_WORKERS = 4
_redactor: Redactor


class Readers:
    """Hands back batches in the order in which their tasks were given."""

    def __init__(self, redactor: Redactor, backlog: int) -> None:
        self._redactor = redactor
        self._running: deque[tuple[Task, Future[Batch] | None]] = deque()
        self._pool = None
        self._room = 1
        if backlog >= _WORTH_A_POOL:
            workers = min(os.cpu_count() or 1, _MOST_WORKERS)
            context = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(
                workers, context, _start_worker, (redactor.own_patterns,)
            )
            self._room = workers * 2

    @property
    def has_room(self) -> bool:
        return len(self._running) < self._room

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def start(self, task: Task) -> None:
        future = None
        with suppress(BrokenProcessPool):
            future = self._pool.submit(_read, task) if self._pool else None
        self._running.append((task, future))

    def next(self) -> tuple[Task, Batch]:
        task, future = self._running.popleft()
        # If the system has killed a worker, for its memory say, this process reads the rest.
        with suppress(BrokenProcessPool):
            if future:
                return task, future.result()
        return task, read_batch(task, self._redactor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _start_worker(own_patterns: Sequence[str]) -> None:
    global _redactor
    _redactor = Redactor(own_patterns)
    # Parsed records hold no reference cycles, so garbage is collected less often.
    gc.freeze()
    gc.set_threshold(100_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _read(task: Task) -> Batch:
    return read_batch(task, _redactor)
