"""What the server does beside answering: it runs the scheduler, and loads the model."""

import multiprocessing
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from beacon_index.model import UserError
from beacon_index.sqlite.errors import StorageError
from beacon_index.text.visible import visible
from beacon_tui.lessons.retrieval import semantic
from beacon_tui.workspace import Places, Workspace

if TYPE_CHECKING:
    from beacon_tui.scheduler import News

_HANDSHAKE_SECONDS = 1.0
_GRACE_SECONDS = 1.5
_IMPORTING = "Sessions are still being imported; ask again later for more."
_STOPPED = "New sessions are not being read; `beacon-tui sync` says why."


class _Deferred:
    """Work that starts after the handshake. Tools wait for it `patience` seconds in total."""

    def __init__(self, work: Callable[[], None], patience: float) -> None:
        self._wanted, self._ready = threading.Event(), threading.Event()
        self._patience = patience
        self._thread = threading.Thread(target=self._run, args=[work], daemon=True)
        self._thread.start()

    def _run(self, work: Callable[[], None]) -> None:
        self._wanted.wait(_HANDSHAKE_SECONDS)
        try:
            work()
        finally:
            self._ready.set()

    def _wait(self) -> None:
        self._wanted.set()
        began = time.monotonic()
        self._ready.wait(max(self._patience, 0))
        self._patience -= time.monotonic() - began


class Background(_Deferred):
    """The scheduler, which is not even imported until the handshake has had its turn."""

    def __init__(self, places: Places, patience: float = 3, directory: str = ".") -> None:
        self._stop = threading.Event()
        self._notice = _IMPORTING
        self._told: set[str] = set()
        super().__init__(lambda: self._schedule(places, directory), patience)

    def notice(self) -> str:
        """Why the history may be incomplete. A short first import is waited for."""
        self._wait()
        return self._notice

    def close(self) -> None:
        """Work that is interrupted here was not committed, and the next process does it again."""
        self._stop.set()
        self._wanted.set()
        self._thread.join(_GRACE_SECONDS)
        if self._thread.is_alive():
            for worker in multiprocessing.active_children():
                worker.kill()

    def _schedule(self, places: Places, directory: str) -> None:
        if self._stop.is_set():
            return
        from beacon_tui.scheduler import Scheduler

        try:
            # Its own connections, so that the server can close its own while this still runs.
            with Workspace(places) as workspace:
                scheduler = Scheduler(workspace, self._receive, agent_directory=directory)
                scheduler.start()
                self._stop.wait()
                scheduler.stop()
        except (UserError, StorageError) as error:
            self._notice = _STOPPED
            print(visible(str(error)), file=sys.stderr)

    def _receive(self, news: "News") -> None:
        from beacon_tui.scheduler import IngestNews

        for problem in set(news.problems) - self._told:
            self._told.add(problem)
            print(visible(problem), file=sys.stderr)
        if isinstance(news, IngestNews):
            self._notice = _STOPPED if news.error else _IMPORTING if news.is_behind else ""
            if self._notice != _IMPORTING:
                self._ready.set()


class Model(_Deferred):
    """The embedding model. Until it has loaded, search matches words only."""

    def __init__(self, data: Path, patience: float = 20) -> None:
        self._meanings: semantic.Meanings | None = None
        self.notice = "The semantic model is still loading, so these were found by words alone."
        super().__init__(lambda: self._load(data), patience)

    def meanings(self) -> semantic.Meanings | None:
        self._wait()
        return self._meanings

    def _load(self, data: Path) -> None:
        try:
            self._meanings, self.notice = semantic.Meanings(semantic.load_model(data), data), ""
        except UserError as error:
            self.notice = str(error)
            print(error, file=sys.stderr)
