"""Writes batches to the history: events, summaries and cursors in one transaction."""

from collections.abc import Sequence

from beacon_adapters.sources.beacon.tokens import Report, counted
from beacon_index.history import History, TraceWriter
from beacon_index.model import Trace
from beacon_tui.ingest.batch import Batch, Changes, Task
from beacon_tui.ingest.merge import merge, order
from beacon_tui.insight.failures import EVENT_TYPES_READ, find_failures
from beacon_tui.projects import project_at


def commit(history: History, batches: Sequence[tuple[Task, Batch]]) -> None:
    with history.db.transaction():
        change = _Change(history)
        for task, batch in batches:
            for session, changes in batch.sessions.items():
                change.apply(session, changes, task.row)
            history.stores.advance(task.row, batch.cursor)
        change.settle()


def forget_store(history: History, task: Task) -> None:
    """Remove what an older version of a source made of a store, to read it afresh."""
    with history.db.transaction():
        change = _Change(history)
        for trace_id in history.traces_from(task.row):
            change.writer(trace_id).drop_store(task.row)
        history.stores.advance(task.row, task.cursor)
        change.settle()


class _Change:
    def __init__(self, history: History) -> None:
        self._history = history
        self._revision = history.next_revision()
        self._writers: dict[str, TraceWriter] = {}

    def writer(self, session: str) -> TraceWriter:
        writer = TraceWriter(self._history.db, session, self._revision)
        return self._writers.setdefault(writer.id, writer)

    def apply(self, session: str, changes: Changes, store: int) -> None:
        writer = self.writer(session)
        if changes.owner and writer.id == session:
            owner = self.writer(changes.owner)
            if owner is not writer:
                owner.adopt(self._writers.pop(session))
                writer = owner
        writer.learn(session, changes.facts)
        for result in changes.results:
            writer.finish(result)
        for packed in changes.events:
            writer.put(session, store, packed)

    def settle(self) -> None:
        for writer in self._writers.values():
            if any(writer.channels) or writer.was_merged:
                _merge_witnesses(writer)
            self._summarise(writer)

    def _summarise(self, writer: TraceWriter) -> None:
        failures = []
        if writer.has_failed_command:
            events = self._history.events_of_type(writer.id, EVENT_TYPES_READ)
            failures = find_failures(writer.id, events)
        facts = {name: fact.value for name, fact in writer.facts.items()}
        cwd = facts.get("cwd", "")
        trace = Trace(
            id=writer.id,
            harness=writer.id.split(":")[1],
            project=project_at(cwd, facts.get("remote", "")),
            parent_id=facts.get("parent", ""),
            name=facts.get("name", ""),
            cwd=cwd,
            branch=facts.get("branch", ""),
            version=facts.get("version", ""),
            failures=sum(failure.verdict != "harmless" for failure in failures),
            fixed=sum(failure.fix_event_id is not None for failure in failures),
            **writer.measure(),
        )
        writer.publish(trace, failures)


def _merge_witnesses(writer: TraceWriter) -> None:
    copies = sorted(writer.copies(), key=order)
    groups = merge(copies)
    writer.regroup(groups)
    leaders = (group[0] for _, group in groups)
    reporters = [copy for copy in leaders if copy.channel and copy.subject.startswith("usage")]
    reports: list[Report] = [
        (event.timestamp, event.model, event.sighting, event.usage)
        for event in map(writer.load, reporters)
        if event.sighting and event.usage
    ]
    first_seen = {copy.channel: copy.timestamp for copy in reversed(copies)}
    usages = counted(reports, first_seen, writer.own_usage())
    for copy, usage in zip(reporters, usages, strict=True):
        writer.count_usage(copy, usage)
