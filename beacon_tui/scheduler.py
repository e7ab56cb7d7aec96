"""The background work of the workstation, `mcp serve` and `sync --watch`.

Each job has a thread, so a slow server holds up nothing else. Any number of processes may run
a scheduler at once: every job takes a lock or a transaction for what it changes.
To add a job, subclass `Job` and name it in `JOBS`.
"""

import asyncio
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from beacon_index.sqlite.errors import Damaged, StorageError, Unwritable
from beacon_tui.delivery import forwarding
from beacon_tui.delivery.export import Exporter
from beacon_tui.delivery.export_reports import DestinationState
from beacon_tui.ingest.progress import Status
from beacon_tui.workspace import Workspace

if TYPE_CHECKING:
    from beacon_tui.delivery.forwarding.sending import Forwarding
    from beacon_tui.lessons.upkeep.proposer import Proposer

_M_ARENA_MAX = -8


class IngestNews(NamedTuple):
    """Sent at each change of status, or of the history's or the lessons' revision."""

    status: Status
    history: int | None = None
    lessons: int | None = None
    is_behind: bool = False
    """Whether a search would miss sessions that are still being imported, here or elsewhere."""
    error: str = ""

    @property
    def problems(self) -> list[str]:
        return [f"Reading stopped, and will be tried again: {self.error}"] if self.error else []


class ExportNews(NamedTuple):
    states: list[DestinationState]

    @property
    def problems(self) -> list[str]:
        return [f"{state.name}: {one.error}" for state in self.states for one in state.failing]


class JobProblems(NamedTuple):
    """What a job could not do. A problem that lasts is sent only once."""

    job: "type[Job]"
    problems: list[str]


News = IngestNews | ExportNews | JobProblems


class Job(ABC):
    title: str
    seconds: float = 15
    """The wait between runs, unless the job is woken."""
    follows_lessons = True
    """Whether a change to the lessons wakes it."""

    def __init__(self, scheduler: "Scheduler") -> None:
        self.scheduler, self.workspace = scheduler, scheduler.workspace
        self.wanted = threading.Event()
        self.is_running = False

    @abstractmethod
    def run(self) -> list[str]:
        """Do what is due, and return every problem that remains."""


class Ingest(Job):
    """Tails the sources, or watches the history while another process does."""

    title = "Sessions"
    follows_lessons = False
    _failures = 0
    _last = IngestNews(Status("importing"))

    def run(self) -> list[str]:
        # Imported here so that the workstation paints first.
        from beacon_tui.ingest.ingestor import Ingestor
        from beacon_tui.ingest.tail import follow

        workspace = self.workspace
        try:
            for status in follow(Ingestor(workspace), self.scheduler.stopping):
                is_waiting = status.role == "reading" and workspace.search.is_behind
                revisions = workspace.history.revision, workspace.lessons.revision
                self._send(IngestNews(status, *revisions, is_waiting or status.role == "importing"))
                if status.role != "importing":
                    self._failures = 0
        except Exception as error:  # A full disk, say, may have room again later.
            if isinstance(error, StorageError):
                workspace.tell(str(error))
            self._send(IngestNews(Status("reading"), error=_explained(error)))
            self._failures += 1
            self.seconds = min(5 * self._failures, 60)
        return []

    def _send(self, news: IngestNews) -> None:
        scheduler = self.scheduler
        before, self._last = self._last, news
        first_import_ended = not scheduler.has_imported and news.status.role != "importing"
        scheduler.has_imported |= first_import_ended
        if first_import_ended or news.lessons != before.lessons:
            scheduler.wake()
        if news != before:
            scheduler.tell(news)


class Gather(Job):
    """Takes in lessons from repositories and from Beacon."""

    title = "Shared lessons"
    seconds = 3
    follows_lessons = False

    def run(self) -> list[str]:
        from beacon_tui.lessons.exchange.gather import gather

        return gather(self.workspace, self.scheduler.agent_directory)


class Upkeep(Job):
    """Proposes to merge, revise or retire lessons."""

    title = "Upkeep"
    seconds = 10
    _SHARE_OF_CPU = 0.05
    _rests_until = 0.0

    @cached_property
    def _proposer(self) -> "Proposer":
        from beacon_tui.lessons.upkeep.proposer import Proposer

        return Proposer(self.workspace)

    def run(self) -> list[str]:
        if self.scheduler.has_imported and time.monotonic() >= self._rests_until:
            proposer, began = self._proposer, time.thread_time()
            proposer.run()
            # Only a long run is followed by a rest, so that most verdicts are followed at once.
            rest = (time.thread_time() - began) / self._SHARE_OF_CPU
            self._rests_until = time.monotonic() + rest if rest > self.seconds else 0
        return []


class UpdateSkills(Job):
    title = "Skill"

    def run(self) -> list[str]:
        from beacon_tui.delivery.skills import Skills

        return [skill.error for skill in Skills(self.workspace).follow()]


class Export(Job):
    """Sends the outbox to files and servers."""

    title = "Export"
    _WHILE_OWED_SECONDS = 1
    _GRACE_SECONDS = 1

    def __init__(self, scheduler: "Scheduler") -> None:
        super().__init__(scheduler)
        self._exporter = Exporter(self.workspace, inside_harness=bool(scheduler.agent_directory))
        self._states: list[DestinationState] = []

    def run(self) -> list[str]:
        if self._report_states():
            asyncio.run(self._drain())
            self._report_states()
        return []

    def _report_states(self) -> bool:
        """Returns whether anything is still to be sent."""
        if (states := self._exporter.states()) != self._states:
            self._states = states
            self.scheduler.tell(ExportNews(states))
        is_owed = any(delivery.is_retried for state in states for delivery in state.owed)
        self.seconds = self._WHILE_OWED_SECONDS if is_owed else Job.seconds
        return is_owed

    async def _drain(self) -> None:
        stopping = self.scheduler.stopping
        draining = asyncio.create_task(self._exporter.drain(stopping))
        while not (draining.done() or stopping.is_set()):
            await asyncio.wait([draining], timeout=0.05)
        # A lesson whose answer we do not wait for would be sent again by the next process.
        await asyncio.wait_for(draining, self._GRACE_SECONDS)


class Forward(Job):
    """Sends events, verdicts and stops to the forwarders."""

    title = "Forwarding"
    seconds = 5

    @cached_property
    def _forwarding(self) -> "Forwarding":
        from beacon_tui.delivery.forwarding.sending import Forwarding
        from beacon_tui.ingest.exclusions import exclusions_of

        return Forwarding(self.workspace, exclusions_of(self.workspace))

    def run(self) -> list[str]:
        scheduler = self.scheduler
        if not (scheduler.has_imported and forwarding.is_set_up(self.workspace.places)):
            return []
        problems = self._forwarding.run_in_background(scheduler.stopping)
        # A harness may withhold the keys, and its agent can do nothing about a receiver.
        return [] if scheduler.agent_directory else problems


JOBS: tuple[type[Job], ...] = (Ingest, Gather, Upkeep, UpdateSkills, Export, Forward)


class Scheduler:
    """`tell` is called from the jobs' threads. Give `agent_directory` if a harness started us."""

    def __init__(
        self,
        workspace: Workspace,
        tell: Callable[[News], object],
        jobs: Sequence[type[Job]] = JOBS,
        agent_directory: str | None = None,
    ) -> None:
        self.workspace, self.tell, self.agent_directory = workspace, tell, agent_directory
        self.stopping = threading.Event()
        self.has_imported = False
        self._jobs = {kind: kind(self) for kind in jobs}
        self._threads: list[threading.Thread] = []
        _limit_heaps()

    def start(self) -> None:
        for job in self._jobs.values():
            job.wanted.set()
            thread = threading.Thread(target=self._repeat, args=[job], name=job.title, daemon=True)
            thread.start()
            self._threads.append(thread)

    def stop(self) -> None:
        """Returns when every job has ended, after which the workspace may be closed."""
        self.stopping.set()
        self.wake(*self._jobs)
        for thread in self._threads:
            thread.join()

    def wake(self, *kinds: type[Job]) -> None:
        """Run these jobs now; by default, those that follow the lessons."""
        for kind, job in self._jobs.items():
            if kind in kinds if kinds else job.follows_lessons:
                job.wanted.set()

    def is_busy(self, *kinds: type[Job]) -> bool:
        jobs = (job for kind, job in self._jobs.items() if kind in kinds)
        return bool(self._threads) and any(job.wanted.is_set() or job.is_running for job in jobs)

    def _repeat(self, job: Job) -> None:
        problems: list[str] = []
        while True:
            job.is_running = True
            job.wanted.clear()
            if self.stopping.is_set():
                return
            known = set(problems)
            try:
                problems = job.run()
            except (Damaged, Unwritable):  # The ingest job reports these, and mends the stores.
                pass
            except Exception as error:  # The work is stored, so the next run loses nothing.
                problems = [_explained(error)]
            new = [problem for problem in problems if problem not in known]
            if new and not self.stopping.is_set():
                self.tell(JobProblems(type(job), new))
            job.is_running = False
            job.wanted.wait(job.seconds)


def _explained(error: Exception) -> str:
    return str(error) or type(error).__name__


def _limit_heaps() -> None:
    """Tantivy starts a thread at each commit, and glibc would keep megabytes for each of dozens."""
    import ctypes

    if sys.platform == "linux":
        with suppress(AttributeError, OSError):
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
