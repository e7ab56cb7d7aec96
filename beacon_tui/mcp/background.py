"""What the server does beside answering: it keeps the history current, and loads the model."""

import multiprocessing
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from beacon_index.model import UserError
from beacon_tui.lessons.retrieval import semantic
from beacon_tui.workspace import Places, Workspace

_HANDSHAKE_SECONDS = 1.0
_GRACE_SECONDS = 1.0
_RETRY_SECONDS = 60
_IMPORTING = "Sessions are still being imported; ask again later for more."
_STOPPED = "New sessions are not being read; `beacon-tui sync` says why."


class _Job:
    """A thread that lets the handshake go first, and that callers wait for only so long in all."""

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


class Ingest(_Job):
    """Ingests whenever no other process does."""

    def __init__(self, places: Places, patience: float = 3) -> None:
        self._stop = threading.Event()
        self._notice = _IMPORTING
        super().__init__(lambda: self._follow(places), patience)

    def notice(self) -> str:
        """Why the history may be incomplete. A short first import is waited for."""
        self._wait()
        return self._notice

    def close(self) -> None:
        """Whatever is cut short here was not committed, and the next writer reads it again."""
        self._stop.set()
        self._wanted.set()
        self._thread.join(_GRACE_SECONDS)
        if self._thread.is_alive():
            for worker in multiprocessing.active_children():
                worker.kill()

    def _follow(self, places: Places) -> None:
        while not self._stop.is_set():
            try:
                self._tail(places)
            except Exception as error:  # A full disk, say, may have room again later.
                if self._notice != _STOPPED and not self._stop.is_set():
                    print(f"{_STOPPED} ({error!r})", file=sys.stderr)
                self._notice = _STOPPED
                self._ready.set()
                self._stop.wait(_RETRY_SECONDS)

    def _tail(self, places: Places) -> None:
        from beacon_tui.ingest.ingestor import Ingestor
        from beacon_tui.ingest.tail import follow

        # Its own connections, so that the server can close its own while this still runs.
        with Workspace(places) as workspace:
            for status in follow(Ingestor(workspace), self._stop):
                is_behind = status.role == "reading" and workspace.search.is_behind
                self._notice = _IMPORTING if is_behind or status.role == "importing" else ""
                if not self._notice:
                    self._ready.set()


class Model(_Job):
    """The embedding model. Until it is there, search goes by words."""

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
