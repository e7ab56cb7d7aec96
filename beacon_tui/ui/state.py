"""What every view shows, kept current from the scheduler's news."""

import asyncio
import gc
import sys
import time
from functools import partial
from typing import Any, NamedTuple

from textual.app import App
from textual.signal import Signal
from textual.timer import Timer
from textual.worker import Worker

from beacon_index.model import Line, Trace
from beacon_index.model.traces import LIVE_FOR
from beacon_index.search import SearchIndex
from beacon_tui import scheduler
from beacon_tui.delivery.export import Exporter
from beacon_tui.delivery.export_reports import DestinationState
from beacon_tui.ingest.inspect import Problems, problems
from beacon_tui.ingest.progress import Progress, Status
from beacon_tui.lessons.review import first_screen
from beacon_tui.lessons.review.queue import Entry, queue
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.ui.background import BackgroundReads
from beacon_tui.ui.screens import import_screens
from beacon_tui.ui.toast import toast
from beacon_tui.workspace import Workspace

_PROGRESS_BAR_BYTES = 1_000_000
_FIRST_TRACES = 600
"""With no first screen kept, one is ranked from this many sessions."""
_LIVE_MARK_SECONDS = 15
# The overview ranks every failure of the history. After a commit it waits at least this long,
# and long enough to take no more than its share of the time.
_OVERVIEW_SECONDS = 0.5
_OVERVIEW_SHARE = 0.1
# Python's thread switch interval. A key waits this long for a busy importer, at each hand-over.
_SWITCH_SECONDS = 0.0005


class Overview(NamedTuple):
    queue: list[Entry] = []
    traces: int = 0
    lessons: int = 0
    problems: Problems = Problems([])
    role: str = "importing"
    is_partial: bool = False
    held: int = 0
    """How many items wait for their sessions to go quiet."""


class LiveSummary(NamedTuple):
    """How many sessions are live, and their latest event. Cheap enough for every commit."""

    sessions: int = 0
    activity: tuple[Trace, Line] | None = None


class State:
    def __init__(self, app: App[Any], workspace: Workspace, *, demo: bool) -> None:
        self.workspace = workspace
        self.is_demo = demo
        self.review = Review(workspace)
        self.exporter = Exporter(workspace)
        # The ingest thread has the workspace's own handle, with its writer.
        self.search = SearchIndex(workspace.search.path, workspace.history)
        self.overview = Overview()
        self.live = LiveSummary()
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
        self.reads = BackgroundReads(app)
        jobs = [job for job in scheduler.JOBS if not (demo and job is scheduler.Gather)]
        if workspace.places.teammate:  # The other jobs would act on a history that is not ours.
            jobs = [scheduler.Ingest]
        self._scheduler = scheduler.Scheduler(workspace, self._post, jobs)
        self._ingest = scheduler.IngestNews(self.status)
        self._overview_due: Timer | None = None
        self._overview_cost = 0.0
        self._kept: tuple[str, list[Entry]] | None = None
        self._reloads = self._reloads_shown = 0
        self._has_tailed = False

    @property
    def importing(self) -> Progress | None:
        progress = self.status.progress
        return progress if progress and progress.total >= _PROGRESS_BAR_BYTES else None

    @property
    def is_loading(self) -> bool:
        return self.reads.is_busy or self._scheduler.is_busy(scheduler.Gather, scheduler.Upkeep)

    def start(self) -> None:
        sys.setswitchinterval(_SWITCH_SECONDS)
        self.workspace.announce = self._announce
        for notice in self.workspace.notices:
            self._announce(notice)
        first_read = self.reads.start(self._app, "overview", self._read_first_overview, self._show)
        self._app.run_worker(partial(self._start_the_rest, first_read))  # type: ignore[arg-type]

    async def _start_the_rest(self, first_read: Worker[None]) -> None:
        """The inbox is painted first, since threads share one interpreter."""
        while first_read in self._app.workers:
            await asyncio.sleep(0.005)
        painted = asyncio.Event()
        if self._app.call_after_refresh(painted.set):
            await painted.wait()
        if self.overview.is_partial:
            self.reload()
        self._refresh_live()
        self._loop = asyncio.get_running_loop()
        self._scheduler.start()
        self._app.set_interval(_LIVE_MARK_SECONDS, self._expire_live_marks)
        while self.status.role == "importing" and not self.overview.traces:
            await asyncio.sleep(0.05)  # In a first import, the newest session comes first.
        # A collection that looked through all that code would delay a key, hence the freeze.
        self.reads.start(self._app, "imports", import_screens, lambda _: gc.freeze())

    def _announce(self, notice: str) -> None:
        toast(self._app, notice, "Storage", "warning", seconds=20)

    async def stop(self) -> None:
        await asyncio.to_thread(self._scheduler.stop)
        await self.reads.close()

    def reload(self, *, only: bool = False) -> None:
        self._reloads += 1
        self._rank(only=only)

    def _rank(self, *, only: bool = False) -> None:
        if self._overview_due:
            self._overview_due.stop()
            self._overview_due = None
        show = partial(self._ranked, self._reloads)
        self.reads.start(self._app, "overview", self._read_overview, show, exclusive=only)
        self._refresh_live()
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

    def _read_first_overview(self) -> Overview:
        workspace = self.workspace
        if not (entries := first_screen.recall(workspace)):
            return self._read_overview(_FIRST_TRACES)
        traces, lessons = workspace.history.totals()[0], workspace.lessons.count("approved")
        return Overview(entries, traces, lessons, is_partial=True)

    def _read_overview(self, newest: int | None = None) -> Overview:
        workspace, role, began = self.workspace, self.status.role, time.thread_time()
        traces, mark = workspace.history.totals()[0], first_screen.mark_of(workspace)
        everything = self.shows_everything
        entries = queue(workspace, everything=everything, newest=newest, held=True)
        overview = Overview(
            [entry for entry in entries if not entry.is_held],
            traces,
            workspace.lessons.count("approved"),
            problems(workspace.history),
            role,
            newest is not None and traces > newest,
            sum(entry.is_held for entry in entries),
        )
        if not everything and self._kept != (mark, overview.queue):
            self._kept = mark, overview.queue
            first_screen.keep(workspace, *self._kept)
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

    def _refresh_live(self) -> None:
        self.reads.start(self._app, "live", self._read_live, self._show_live)

    def _read_live(self) -> LiveSummary:
        history, now = self.workspace.history, self.workspace.clock()
        live = sum(trace.is_live(now) for trace in history.traces(since=now - LIVE_FOR))
        latest = history.latest_change() if live or self._has_tailed else None
        trace = history.find_trace(latest[0]) if latest else None
        # An event that arrives while the app is open is shown, whatever its timestamp.
        is_news = trace and (trace.is_live(now) or self._has_tailed)
        return LiveSummary(live, (trace, latest[1]) if is_news and trace and latest else None)

    def _show_live(self, summary: LiveSummary) -> None:
        before, self.live = self.live, summary
        if summary.sessions < before.sessions:
            # A session has ended: its failures may now enter the inbox, and its live mark goes.
            self.reload()
        if summary != before:
            self.progressed.publish(None)

    def _expire_live_marks(self) -> None:
        if self.live.sessions or self.live.activity:
            self._has_tailed = False
            self._refresh_live()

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
                toast(self._app, told, job.title, "warning")
            case scheduler.JobProblems(job, messages):
                for message in messages:
                    toast(self._app, message, job.title, "warning")

    def _ingested(self, news: scheduler.IngestNews) -> None:
        before, progress = self._ingest, news.status.progress
        if progress and progress.total < _PROGRESS_BAR_BYTES and before.status.role == "current":
            news = news._replace(status=before.status)  # A few more lines are not an import.
        self._ingest, self.status, self.ingest_error = news, news.status, news.error
        has_settled = news.status.role not in ("importing", before.status.role)
        if (news.status, news.error) != (before.status, before.error):
            self.progressed.publish(None)
        if news.history != before.history:
            self._has_tailed |= before.status.role != "importing"
            self.changed.publish(None)
            self._refresh_live()
            self._reload_soon()
        if has_settled or news.lessons != before.lessons:
            self.reload()
