"""What every view shows, and the workers that keep it current."""

import asyncio
import importlib
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from textual.app import App
from textual.signal import Signal

from beacon_index.model import Line, Trace
from beacon_index.model.traces import LIVE_FOR
from beacon_index.search import SearchIndex
from beacon_tui.ingest.ingestor import Ingestor, Progress
from beacon_tui.ingest.inspect import Problems, problems
from beacon_tui.ingest.tail import Status, follow
from beacon_tui.memory.export import DestinationState, Exporter
from beacon_tui.memory.queue import Entry, queue
from beacon_tui.memory.review import Review
from beacon_tui.workspace import Workspace

T = TypeVar("T")
_WORTH_A_BAR = 1_000_000
_RETRY_SECONDS = 5
_EXPORT_POLL_SECONDS = 1
_LIVE_MARK_SECONDS = 15


class Overview(NamedTuple):
    queue: list[Entry] = []
    traces: int = 0
    live: int = 0
    lessons: int = 0
    activity: tuple[Trace, Line] | None = None
    problems: Problems = Problems([])
    role: str = "importing"


class Loader:
    """Reads off the main thread, one read at a time. A waiting request gives way to a newer."""

    def __init__(self, app: App[Any], pool: ThreadPoolExecutor) -> None:
        self._app, self._pool = app, pool
        self._next: tuple[Callable[[], Any], Callable[[Any], None]] | None = None
        self._wanted = True
        self.is_busy = False

    def request(
        self, read: Callable[[], T], then: Callable[[T], None], *, only: bool = False
    ) -> None:
        """With `only`, the answer to a read that is already under way is dropped."""
        self._next = (read, then)
        self._wanted &= not only
        if not self.is_busy:
            self.is_busy = True
            self._app.run_worker(self._run, group="load")  # type: ignore[arg-type]

    async def _run(self) -> None:
        while self._next:
            (read, then), self._next, self._wanted = self._next, None, True
            try:
                result = await asyncio.get_running_loop().run_in_executor(self._pool, read)
            except Exception as error:  # A failed read must not end the app.
                self._app.notify(str(error), title="Could not load", severity="error", markup=False)
                continue
            if self._wanted and self._app.is_running:
                then(result)
        self.is_busy = False


class State:
    def __init__(self, app: App[Any], workspace: Workspace, *, demo: bool) -> None:
        self.workspace = workspace
        self.is_demo = demo
        self.review = Review(workspace)
        self.exporter = Exporter(workspace)
        # The ingest thread has the workspace's own handle, with its writer.
        self.search = SearchIndex(workspace.search.path, workspace.history)
        self.overview = Overview()
        self.shows_everything = False
        self._first_decision = workspace.lessons.revision
        self.status = Status("importing")
        self.ingest_error = ""
        self.exports: list[DestinationState] = []
        self.changed: Signal[None] = Signal(app, "changed")
        """The history or the lessons have changed."""
        self.progressed: Signal[None] = Signal(app, "progressed")
        """Only the state of a worker has changed."""
        self._app = app
        self._pool = ThreadPoolExecutor(4, "beacon-tui")
        self._loaders: dict[str, Loader] = {}
        self._stop = threading.Event()
        self._export_wanted = asyncio.Event()
        self._settled_revision: int | None = None
        self._has_tailed = False

    @property
    def importing(self) -> Progress | None:
        progress = self.status.progress
        return progress if progress and progress.total >= _WORTH_A_BAR else None

    @property
    def is_loading(self) -> bool:
        return any(loader.is_busy for loader in self._loaders.values())

    def loader(self, name: str) -> Loader:
        return self._loaders.setdefault(name, Loader(self._app, self._pool))

    def start(self) -> None:
        self.reload()
        self._pool.submit(self._ingest, asyncio.get_running_loop())
        self._app.set_interval(_LIVE_MARK_SECONDS, self._expire_live_marks)
        if self.exporter.destinations:
            self._app.run_worker(self._export, group="export")  # type: ignore[arg-type]

    async def stop(self) -> None:
        self._stop.set()
        await asyncio.to_thread(self._pool.shutdown)

    def reload(self, *, only: bool = False) -> None:
        self.loader("overview").request(self._read_overview, self._show, only=only)

    def verdicts(self) -> list[tuple[str, str]]:
        """Each action and title, for the verdicts given since the workstation opened."""
        return self.workspace.lessons.standing_since(self._first_decision)

    def decided(self, *settled: Entry) -> None:
        """After a verdict. Its entry leaves the queue at once, so the next key acts on the next."""
        if settled:
            gone = {entry.id for entry in settled}
            rest = [entry for entry in self.overview.queue if entry.id not in gone]
            self._show(self.overview._replace(queue=rest))
        self.reload(only=True)
        self._export_wanted.set()

    def retry_exports(self) -> None:
        self.workspace.lessons.outbox.retry_now()
        self._export_wanted.set()

    def _read_overview(self) -> Overview:
        workspace, role = self.workspace, self.status.role
        history, now = workspace.history, workspace.clock()
        live = [trace for trace in history.traces(since=now - LIVE_FOR) if trace.is_live(now)]
        activity = None
        if (latest := history.latest_change()) and (trace := history.find_trace(latest[0])):
            # A line that arrives while we watch is news, whatever time it bears.
            activity = (trace, latest[1]) if trace.is_live(now) or self._has_tailed else None
        return Overview(
            queue(workspace, everything=self.shows_everything),
            history.totals()[0],
            len(live),
            workspace.lessons.count("approved"),
            activity,
            problems(history),
            role,
        )

    def _show(self, overview: Overview) -> None:
        self.overview = overview
        self.changed.publish(None)

    def _expire_live_marks(self) -> None:
        if self.overview.live or self._has_tailed:
            self._has_tailed = False
            self.reload()

    def _ingest(self, loop: asyncio.AbstractEventLoop) -> None:
        workspace = self.workspace
        while not self._stop.is_set():
            last = None
            try:
                for status in follow(Ingestor(workspace), self._stop):
                    seen = (status, workspace.history.revision, workspace.lessons.revision)
                    if seen != last:
                        last = seen
                        loop.call_soon_threadsafe(
                            self._app.call_next, self._ingested, *seen[:2], ""
                        )
            except Exception as error:  # Shown in the status bar, and tried again.
                failed = (Status("reading"), None, str(error) or type(error).__name__)
                loop.call_soon_threadsafe(self._app.call_next, self._ingested, *failed)
                self._stop.wait(_RETRY_SECONDS)

    def _ingested(self, status: Status, revision: int | None, error: str) -> None:
        self.status, self.ingest_error = status, error
        if revision is not None and status.role != "importing":
            self._has_tailed |= self._settled_revision not in (None, revision)
            self._settled_revision = revision
        self.progressed.publish(None)
        self.reload()

    async def _export(self) -> None:
        while True:
            self._export_wanted.clear()
            try:
                if self._note_exports():
                    # The SDK takes a second to import, which the keys must not wait for.
                    await asyncio.to_thread(importlib.import_module, "mcp")
                    await self.exporter.drain()
                    self._note_exports()
            except Exception as error:  # The outbox is durable, so nothing is lost by waiting.
                self._app.notify(str(error), title="Export", severity="error", markup=False)
                await asyncio.sleep(_RETRY_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._export_wanted.wait(), _EXPORT_POLL_SECONDS)

    def _note_exports(self) -> bool:
        states = self.exporter.states()
        if states != self.exports:
            self.exports = states
            self.progressed.publish(None)
        return any(state.owed for state in states)
