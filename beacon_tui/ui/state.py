"""What every view shows, and the workers that keep it current."""

import asyncio
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, TypeVar

from textual.app import App
from textual.notifications import SeverityLevel
from textual.signal import Signal
from textual.timer import Timer

from beacon_index.model import Line, Trace
from beacon_index.model.traces import LIVE_FOR
from beacon_index.search import SearchIndex
from beacon_index.sqlite.errors import Damaged, Unwritable
from beacon_index.text.visible import visible
from beacon_tui import scheduler
from beacon_tui.delivery.export import DestinationState, Exporter
from beacon_tui.ingest.inspect import Problems, problems
from beacon_tui.ingest.progress import Progress, Status
from beacon_tui.lessons.review.queue import Entry, queue
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.ui.screens import load_all
from beacon_tui.workspace import Workspace

T = TypeVar("T")
_WORTH_A_BAR = 1_000_000
_FIRST_TRACES = 600
"""The inbox is first ranked from this many sessions, so that a long history opens as quickly."""
_LIVE_MARK_SECONDS = 15
# The overview ranks every failure of the history. After a commit it waits at least this long,
# and long enough to take no more than its share of the time.
_OVERVIEW_SECONDS = 0.5
_OVERVIEW_SHARE = 0.1
# A key passes through several threads, and waits this long at each for a busy importer.
_SWITCH_SECONDS = 0.0005


class Overview(NamedTuple):
    queue: list[Entry] = []
    traces: int = 0
    lessons: int = 0
    problems: Problems = Problems([])
    role: str = "importing"
    is_partial: bool = False


class Pulse(NamedTuple):
    """The little that is read again at every commit."""

    live: int = 0
    activity: tuple[Trace, Line] | None = None


def _toast(
    app: App[Any], title: str, message: str, severity: SeverityLevel, seconds: float | None = None
) -> None:
    """The message may quote a file, a lesson or a server."""
    app.notify(visible(message), title=title, severity=severity, timeout=seconds, markup=False)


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
                if not isinstance(error, Damaged | Unwritable):  # Told once, and not at each try.
                    _toast(self._app, "Could not load", str(error), "error")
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
        self.pulse = Pulse()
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
        jobs = [job for job in scheduler.JOBS if not (demo and job is scheduler.Gather)]
        self._scheduler = scheduler.Scheduler(workspace, self._post, jobs)
        self._ingest = scheduler.IngestNews(self.status)
        self._overview_due: Timer | None = None
        self._overview_cost = 0.0
        self._reloads = self._reloads_shown = 0
        self._has_tailed = False

    @property
    def importing(self) -> Progress | None:
        progress = self.status.progress
        return progress if progress and progress.total >= _WORTH_A_BAR else None

    @property
    def is_loading(self) -> bool:
        is_reading = any(loader.is_busy for loader in self._loaders.values())
        return is_reading or self._scheduler.is_busy(scheduler.Gather, scheduler.Upkeep)

    def loader(self, name: str) -> Loader:
        return self._loaders.setdefault(name, Loader(self._app, self._pool))

    def start(self) -> None:
        sys.setswitchinterval(_SWITCH_SECONDS)
        self.workspace.announce = self._announce
        for notice in self.workspace.notices:
            self._announce(notice)
        self.loader("overview").request(partial(self._read_overview, _FIRST_TRACES), self._show)
        self._app.run_worker(self._start_the_rest, group="start")  # type: ignore[arg-type]

    async def _start_the_rest(self) -> None:
        """The inbox is painted first, since threads share one interpreter."""
        while self.loader("overview").is_busy:
            await asyncio.sleep(0.005)
        painted = asyncio.Event()
        if self._app.call_after_refresh(painted.set):
            await painted.wait()
        if self.overview.is_partial:
            self.reload()
        self._take_pulse()
        self._loop = asyncio.get_running_loop()
        self._scheduler.start()
        self._pool.submit(load_all)
        self._app.set_interval(_LIVE_MARK_SECONDS, self._expire_live_marks)

    def _announce(self, notice: str) -> None:
        _toast(self._app, "Storage", notice, "warning", seconds=20)

    async def stop(self) -> None:
        await asyncio.to_thread(self._scheduler.stop)
        await asyncio.to_thread(self._pool.shutdown)

    def reload(self, *, only: bool = False) -> None:
        self._reloads += 1
        self._rank(only=only)

    def _rank(self, *, only: bool = False) -> None:
        if self._overview_due:
            self._overview_due.stop()
            self._overview_due = None
        show = partial(self._ranked, self._reloads)
        self.loader("overview").request(self._read_overview, show, only=only)
        self._take_pulse()
        self._scheduler.wake(scheduler.Export)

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
        self._scheduler.wake()

    def retry_exports(self) -> None:
        self.workspace.lessons.outbox.retry_now()
        self._scheduler.wake(scheduler.Export)

    def _read_overview(self, newest: int | None = None) -> Overview:
        workspace, role, began = self.workspace, self.status.role, time.thread_time()
        traces = workspace.history.totals()[0]
        overview = Overview(
            queue(workspace, everything=self.shows_everything, newest=newest),
            traces,
            workspace.lessons.count("approved"),
            problems(workspace.history),
            role,
            newest is not None and traces > newest,
        )
        self._overview_cost = time.thread_time() - began
        return overview

    def _ranked(self, reloads: int, overview: Overview) -> None:
        # The views know of a commit already, and most commits leave the overview as it was.
        if (reloads, overview) != (self._reloads_shown, self.overview):
            self._reloads_shown = reloads
            self._show(overview)

    def _show(self, overview: Overview) -> None:
        self.overview = overview
        self.changed.publish(None)

    def _take_pulse(self) -> None:
        self.loader("pulse").request(self._read_pulse, self._show_pulse)

    def _read_pulse(self) -> Pulse:
        history, now = self.workspace.history, self.workspace.clock()
        live = sum(trace.is_live(now) for trace in history.traces(since=now - LIVE_FOR))
        latest = history.latest_change() if live or self._has_tailed else None
        trace = history.find_trace(latest[0]) if latest else None
        # A line that arrives while we watch is news, whatever time it bears.
        is_news = trace and (trace.is_live(now) or self._has_tailed)
        return Pulse(live, (trace, latest[1]) if is_news and trace and latest else None)

    def _show_pulse(self, pulse: Pulse) -> None:
        before, self.pulse = self.pulse, pulse
        if pulse.live < before.live:
            # The inbox holds back what only running sessions have, and the lists mark them.
            self.reload()
        if pulse != before:
            self.progressed.publish(None)

    def _expire_live_marks(self) -> None:
        if self.pulse.live or self.pulse.activity:
            self._has_tailed = False
            self._take_pulse()

    def _reload_soon(self) -> None:
        if self._overview_due is None:
            wait = max(_OVERVIEW_SECONDS, self._overview_cost / _OVERVIEW_SHARE)
            self._overview_due = self._app.set_timer(wait, self._rank)

    def _post(self, news: scheduler.News) -> None:
        """Called from the scheduler's threads."""
        self._loop.call_soon_threadsafe(self._app.call_next, self._receive, news)

    def _receive(self, news: scheduler.News) -> None:
        match news:
            case scheduler.IngestNews():
                self._ingested(news)
            case scheduler.ExportNews(states):
                self.exports = states
                self.progressed.publish(None)
            case scheduler.JobProblems(scheduler.Gather as job, [first, _, *_]):
                told = f"{first} `beacon-tui sync` lists the others."
                _toast(self._app, job.title, told, "warning")
            case scheduler.JobProblems(job, messages):
                for message in messages:
                    _toast(self._app, job.title, message, "warning")

    def _ingested(self, news: scheduler.IngestNews) -> None:
        before, progress = self._ingest, news.status.progress
        if progress and progress.total < _WORTH_A_BAR and before.status.role == "current":
            news = news._replace(status=before.status)  # A few more lines are not an import.
        self._ingest, self.status, self.ingest_error = news, news.status, news.error
        has_settled = news.status.role not in ("importing", before.status.role)
        if (news.status, news.error) != (before.status, before.error):
            self.progressed.publish(None)
        if news.history != before.history:
            self._has_tailed |= before.status.role != "importing"
            self.changed.publish(None)
            self._take_pulse()
            self._reload_soon()
        if has_settled or news.lessons != before.lessons:
            self.reload()
