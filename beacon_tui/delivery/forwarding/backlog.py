"""What one forwarder has yet to be sent, a batch at a time."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, Protocol

from beacon_adapters.forwarders.base import (
    Forwarder,
    Item,
    Record,
    RemovedEvent,
    RemovedSession,
    Session,
    session_key,
)
from beacon_index.history.feed import Position, Removed, Written
from beacon_index.lessons.records import Stop
from beacon_index.model import Event, Project, Trace, digest, trace_id
from beacon_index.model.text import stable_id
from beacon_tui.delivery.forwarding.envelopes import Envelopes
from beacon_tui.delivery.forwarding.store import ForwardingStore, Route
from beacon_tui.workspace import Workspace

_END_OF_TIME = 1 << 62
_MOST_LOOKED_AT = 5000


class Exclusions(Protocol):
    def __bool__(self) -> bool: ...

    def covers(self, project: Project, cwd: str) -> bool: ...


@dataclass
class Batch:
    lines: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    size: int = 0
    position: Position | None = None
    """Where the feed's cursor goes once the batch has arrived."""
    summaries_position: Position | None = None
    done: list[str] = field(default_factory=list)
    sessions: set[str] = field(default_factory=set)
    removed_sessions: list[str] = field(default_factory=list)


class Ruling(NamedTuple):
    """A verdict, or a guard's stop."""

    id: str
    at: int
    lesson_id: str
    revision: int = 0
    action: str = ""
    stop: Stop | None = None


class _Source(NamedTuple):
    summary: Trace
    past_until: int | None


def rulings(workspace: Workspace) -> Iterator[Ruling]:
    records = workspace.lessons.records
    for lesson_id, revision, at, action in records.verdicts():
        id_ = digest("verdict", lesson_id, str(revision), str(at), length=32)
        yield Ruling(id_, at, lesson_id, revision, action)
    for lesson_id, stop in records.stops_between(0, _END_OF_TIME):
        for one in dict.fromkeys([stop._replace(overridden_at=0, overriding_call_id=""), stop]):
            id_ = digest("stop", lesson_id, *map(str, one), length=32)
            yield Ruling(id_, one.overridden_at or one.at, lesson_id, stop=one)


def sample(workspace: Workspace, forwarder: Forwarder, exclusions: Exclusions) -> str:
    """One of the latest events as it would travel, or "" if there is none."""
    history = workspace.history
    if not (latest := history.latest_change()):
        return ""
    trace, event = history.find_trace(latest[0]), history.event(latest[0], latest[1].id)
    if not (trace and event) or exclusions.covers(trace.project, trace.cwd):
        return ""
    envelopes = Envelopes(workspace, content=forwarder.content)
    id_, summary = stable_id(trace.id, event.id), envelopes.summary(trace)
    return forwarder.encode(envelopes.of_event(id_, history.revision, summary, event))


class Backlog:
    def __init__(
        self, workspace: Workspace, store: ForwardingStore, route: Route, exclusions: Exclusions
    ) -> None:
        self._workspace, self._history, self._store = workspace, workspace.history, store
        self._route, self._exclusions = route, exclusions
        self.forwarder = route.forwarder
        self._envelopes = Envelopes(workspace, content=self.forwarder.content)
        self._source = lru_cache(maxsize=64)(self._find_source)

    def lag(self) -> tuple[int, int]:
        """How many items wait, and the time of the oldest."""
        feed = self._history.feed
        position = feed.cursor(self._route.consumer)
        count, oldest = feed.waiting(position)
        if self.forwarder.is_mirror:
            count += feed.removals(position) + len(self._gone_sessions())
        times = [ruling.at for ruling in self._due_rulings()]
        return count + len(times), min(filter(None, [oldest, *times]), default=0)

    def batches(self, *, with_refused: bool) -> Generator[Batch, None, None]:
        """Rulings go before events: they are few, and a long history must not hold them up."""
        if with_refused:
            yield from self._refused_batches()
        yield from self._of_rulings(self._due_rulings())
        position = self._history.feed.cursor(self._route.consumer)
        while (batch := self._of_events(position)).position:
            position = batch.position
            yield batch
        if self.forwarder.is_mirror:
            yield from self._of_summaries()
        gone = sorted(self._gone_sessions()) if self.forwarder.is_mirror else []
        for start in range(0, len(gone), self.forwarder.batch_items):
            batch = Batch(removed_sessions=gone[start : start + self.forwarder.batch_items])
            for key in batch.removed_sessions:
                self._add(batch, RemovedSession(key))
            yield batch

    def _of_summaries(self) -> Iterator[Batch]:
        """Of the sessions that a mirror holds. Joining two projects changes no event."""
        history, batch = self._history, Batch()
        since, end = history.feed.cursor(self._route.summaries_consumer), Position(history.revision)
        if since == end:
            return
        held = self._store.ids("held", self._route)
        for session in history.changed_traces(since.revision):
            if session_key(session) in held and (source := self._find_source(session)):
                self._add(batch, self._session(source))
            if self._is_full(batch):
                yield batch
                batch = Batch()
        batch.summaries_position = end
        yield batch

    def _session(self, source: _Source) -> Session:
        """Of a session that began before the forwarder, nothing that was said back then."""
        summary, until = source
        failures = self._history.failures(summary.id, kinds=None) if self.forwarder.content else []
        if until is not None:
            summary = summary.model_copy(update={"name": "", "prompt": ""})
            failures = [failure for failure in failures if failure.timestamp > until]
        return Session(summary, [line for failure in failures for line in failure.lines])

    def _refused_batches(self) -> Iterator[Batch]:
        """What was set aside, as it is now. No cursor moves."""
        ids, position = self._store.ids("refused", self._route), Position()
        again = [ruling for ruling in rulings(self._workspace) if ruling.id in ids]
        tried = {ruling.id for ruling in again}
        yield from self._of_rulings(again)
        while ids and (batch := self._of_events(position, ids)).position:
            position, batch.position = batch.position, None
            tried.update(batch.ids)
            yield batch
        # What has left the history, or was refused without a name, cannot be sent again.
        self._store.keep_refusals(self._route, tried)

    def _add(self, batch: Batch, item: Item) -> None:
        if line := self.forwarder.encode(item):
            batch.lines.append(line)
            batch.ids.append(item.id)
            batch.size += len(line)

    def _is_full(self, batch: Batch) -> bool:
        limits = self.forwarder
        return len(batch.lines) >= limits.batch_items or batch.size >= limits.batch_bytes

    def _of_events(self, position: Position, only: set[str] | None = None) -> Batch:
        batch = Batch()
        self._source.cache_clear()
        with closing(self._history.feed.after(position)) as changes:
            for number, change in enumerate(changes, start=1):
                batch.position = change.position
                if only is None or change.id in only:
                    self._add_change(batch, change)
                if self._is_full(batch) or number == _MOST_LOOKED_AT:
                    break
        return batch

    def _add_change(self, batch: Batch, change: Written | Removed) -> None:
        is_mirror = self.forwarder.is_mirror
        if isinstance(change, Removed):
            if is_mirror and change.id:
                self._add(batch, RemovedEvent(change.id))
            return
        source = self._source(change.trace_id)
        if source is None or self._is_past(event := change.event(), source):
            return
        if is_mirror and (key := session_key(source.summary.id)) not in batch.sessions:
            batch.sessions.add(key)
            self._add(batch, self._session(source))
        record = self._envelopes.of_event(
            change.id, change.position.revision, source.summary, event
        )
        self._add(batch, record._replace(place=change.place()) if is_mirror else record)

    def _find_source(self, session: str) -> _Source | None:
        """The process that ingests may have started before an exclusion was set."""
        trace = self._history.find_trace(session)
        if trace is None or self._exclusions.covers(trace.project, trace.cwd):
            return None
        until = self._store.past_until(self._route, session_key(trace.id))
        return _Source(self._envelopes.summary(trace), until)

    def _is_past(self, event: Event, source: _Source) -> bool:
        """A call that was running when the forwarder was added is not."""
        if source.past_until is None:
            return False
        began = event.timestamp or source.summary.updated_at
        ended = began + (event.duration_ms or 0) * 1000
        return began <= source.past_until and ended <= max(source.past_until, self._route.added_at)

    def _gone_sessions(self) -> set[str]:
        shown = set(self._history.sessions()) - set(self._history.hidden())
        return self._store.ids("held", self._route) - set(map(session_key, shown))

    def _due_rulings(self) -> list[Ruling]:
        done = self._store.ids("done", self._route)
        return [ruling for ruling in rulings(self._workspace) if ruling.id not in done]

    def _of_rulings(self, due: list[Ruling]) -> Iterator[Batch]:
        batch = Batch()
        self._source.cache_clear()
        for ruling in due:
            batch.done.append(ruling.id)
            if record := self._record_of(ruling):
                self._add(batch, record)
            if self._is_full(batch) or ruling is due[-1]:
                yield batch
                batch = Batch()

    def _record_of(self, ruling: Ruling) -> Record | None:
        records, stop = self._workspace.lessons.records, ruling.stop
        if stop:
            lesson = next(iter(records.without_evidence([ruling.lesson_id])), None)
        else:
            lesson = records.at_revision(ruling.lesson_id, ruling.revision)
        if lesson is None or self._exclusions.covers(lesson.project, ""):
            return None
        if stop is None:
            return self._envelopes.of_verdict(ruling.id, ruling.at, ruling.action, lesson)
        session = trace_id(stop.harness, stop.session_id)
        if source := self._source(session):
            return self._envelopes.of_stop(ruling.id, stop, lesson, source.summary.project.id)
        is_known = self._history.find_trace(session) or session in self._history.hidden()
        if is_known or self._history.removal.is_forgotten(session):
            return None
        if self._exclusions:  # The session has not been read, so it may be an excluded one.
            stop = stop._replace(session_id="", call_id="", overriding_call_id="")
        return self._envelopes.of_stop(ruling.id, stop, lesson, "")
