"""What every view shows, and the workers that keep it current."""

import asyncio
import importlib
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from textual.app import App
from textual.notifications import SeverityLevel
from textual.signal import Signal
from textual.timer import Timer

from beacon_index.model import Line, Trace
from beacon_index.model.traces import LIVE_FOR
from beacon_index.search import SearchIndex
from beacon_index.sqlite.errors import Damaged, StorageError, Unwritable
from beacon_index.text.visible import visible
from beacon_tui.delivery.export import DestinationState, Exporter
from beacon_tui.delivery.skills import Skills
from beacon_tui.ingest.inspect import Problems, problems
from beacon_tui.ingest.progress import Progress, Status
from beacon_tui.lessons.exchange.gather import GATHER_SECONDS, gather
from beacon_tui.lessons.review.queue import Entry, queue
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.ui.screens import load_all
from beacon_tui.workspace import Workspace

if TYPE_CHECKING:
    from beacon_tui.lessons.upkeep.keeper import Keeper

T = TypeVar("T")
_WORTH_A_BAR = 1_000_000
_FIRST_TRACES = 600
"""The inbox is first ranked from this many sessions, so that a long history opens as quickly."""
_RETRY_SECONDS = 5
_EXPORT_POLL_SECONDS = 1
_EXPORT_IDLE_SECONDS = 15
_LIVE_MARK_SECONDS = 15
_UPKEEP_SECONDS = 10
_UPKEEP_SHARE = 0.05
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


class _Report(NamedTuple):
    """From the ingest thread. The revisions are those of the history and of the lessons."""

    status: Status
    history: int | None = None
    lessons: int | None = None
    error: str = ""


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
        self._stop = threading.Event()
        self._export_wanted = asyncio.Event()
        self._report = _Report(self.status)
        self._overview_due: Timer | None = None
        self._overview_cost = 0.0
        self._reloads = self._reloads_shown = self._skills_followed = 0
        self._has_tailed = False
        self._not_gathered: list[str] = []
        self._upkeep_due = 0.0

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
        self._pool.submit(self._ingest, asyncio.get_running_loop())
        self._pool.submit(load_all)
        self._app.set_interval(_LIVE_MARK_SECONDS, self._expire_live_marks)
        self._app.set_interval(_UPKEEP_SECONDS, self._keep_up)
        if not self.is_demo:
            self._gather()
            self._app.set_interval(GATHER_SECONDS, self._gather)
        self._app.run_worker(self._export, group="export")  # type: ignore[arg-type]

    def _announce(self, notice: str) -> None:
        _toast(self._app, "Storage", notice, "warning", seconds=20)

    async def stop(self) -> None:
        self._stop.set()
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
        self._export_wanted.set()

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
        self._keep_up()

    def retry_exports(self) -> None:
        self.workspace.lessons.outbox.retry_now()
        self._export_wanted.set()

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

    def _gather(self) -> None:
        """What arrives raises the lessons' revision, which the ingest thread reports."""
        self.loader("arrivals").request(partial(gather, self.workspace), self._gathered)

    def _gathered(self, problems: list[str]) -> None:
        known, self._not_gathered = set(self._not_gathered), problems
        if new := [problem for problem in problems if problem not in known]:
            told = f"{new[0]} `beacon-tui sync` lists the others." if new[1:] else new[0]
            _toast(self._app, "Shared lessons", told, "warning")

    def _keep_up(self) -> None:
        """What it proposes raises the lessons' revision too."""
        if self.status.role != "importing" and time.monotonic() >= self._upkeep_due:
            self.loader("upkeep").request(self._run_upkeep, lambda _: None)

    @cached_property
    def _keeper(self) -> "Keeper":
        from beacon_tui.lessons.upkeep.keeper import Keeper

        return Keeper(self.workspace)

    def _run_upkeep(self) -> None:
        began = time.thread_time()
        self._keeper.run()
        # A long run earns a rest. After a short one, the next verdict is followed at once.
        rest = (time.thread_time() - began) / _UPKEEP_SHARE
        self._upkeep_due = time.monotonic() + rest if rest > _UPKEEP_SECONDS else 0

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

    def _ingest(self, loop: asyncio.AbstractEventLoop) -> None:
        from beacon_tui.ingest.ingestor import Ingestor
        from beacon_tui.ingest.tail import follow

        workspace, last = self.workspace, self._report

        def send(report: _Report) -> None:
            nonlocal last
            if report != last:
                last = report
                loop.call_soon_threadsafe(self._app.call_next, self._ingested, report)

        while not self._stop.is_set():
            try:
                for status in follow(Ingestor(workspace), self._stop):
                    # A few more lines are not an import.
                    is_small = status.progress and status.progress.total < _WORTH_A_BAR
                    shown = last.status if is_small and last.status.role == "current" else status
                    send(_Report(shown, workspace.history.revision, workspace.lessons.revision))
            except Exception as error:  # Shown in the status bar, and tried again.
                if isinstance(error, StorageError):
                    workspace.tell(str(error))
                send(_Report(Status("reading"), error=str(error) or type(error).__name__))
                self._stop.wait(_RETRY_SECONDS)

    def _ingested(self, report: _Report) -> None:
        before, self._report = self._report, report
        self.status, self.ingest_error = report.status, report.error
        has_settled = report.status.role not in ("importing", before.status.role)
        if (report.status, report.error) != (before.status, before.error):
            self.progressed.publish(None)
        if report.history != before.history:
            self._has_tailed |= before.status.role != "importing"
            self.changed.publish(None)
            self._take_pulse()
            self._reload_soon()
        if has_settled or report.lessons != before.lessons:
            self.reload()
            self._keep_up()

    async def _export(self) -> None:
        while True:
            self._export_wanted.clear()
            try:
                await self._follow_skills()
                if self._note_exports():
                    if self.workspace.settings.export.mcp:
                        # The SDK takes a second to import, which the keys must not wait for.
                        await asyncio.to_thread(importlib.import_module, "mcp")
                    await self.exporter.drain()
                    self._note_exports()
            except Exception as error:  # The outbox is durable, so nothing is lost by waiting.
                _toast(self._app, "Export", str(error), "error")
                await asyncio.sleep(_RETRY_SECONDS)
            is_owed = any(state.owed for state in self.exports)
            with suppress(TimeoutError):
                patience = _EXPORT_POLL_SECONDS if is_owed else _EXPORT_IDLE_SECONDS
                await asyncio.wait_for(self._export_wanted.wait(), patience)

    async def _follow_skills(self) -> None:
        revision = self.workspace.lessons.revision
        if revision != self._skills_followed:
            self._skills_followed = revision
            loop, skills = asyncio.get_running_loop(), Skills(self.workspace)
            for skill in await loop.run_in_executor(self._pool, skills.follow):
                _toast(self._app, "Skill", skill.error, "warning")

    def _note_exports(self) -> bool:
        states = self.exporter.states()
        if states != self.exports:
            self.exports = states
            self.progressed.publish(None)
        return any(state.owed for state in states)
