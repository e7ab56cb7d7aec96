"""What the server does beside answering: it keeps the history current, and loads the model."""

import multiprocessing
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from beacon_index.model import UserError
from beacon_tui.memory import semantic
from beacon_tui.workspace import Places, Workspace

_HANDSHAKE_SECONDS = 1.0
_GRACE_SECONDS = 1.0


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
        self._notice = "Sessions are still being imported; ask again later for more."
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
        if self._stop.is_set():
            return
        from beacon_tui.ingest.ingestor import Ingestor
        from beacon_tui.ingest.tail import follow

        importing = self._notice
        try:
            # Its own connections, so that the server can close its own while this still runs.
            with Workspace(places) as workspace:
                for status in follow(Ingestor(workspace), self._stop):
                    is_behind = status.role == "reading" and workspace.search.is_behind
                    self._notice = importing if is_behind or status.role == "importing" else ""
                    if not self._notice:
                        self._ready.set()
        except Exception as error:
            self._notice = "New sessions are not being read; `beacon-tui sync` says why."
            if not self._stop.is_set():
                print(f"{self._notice} ({error!r})", file=sys.stderr)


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
