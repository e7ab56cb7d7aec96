"""Writes batches to the history: events, summaries and cursors in one transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from beacon_adapters.harnesses.injected import DRAFTING_SESSION
from beacon_index.checkout.projects import is_checked_out
from beacon_index.history import TraceWriter
from beacon_index.history.summary import Findings, Summary
from beacon_index.model import Project, Trace
from beacon_tui.analysis.failures.finding import EVENT_TYPES_READ, REACH
from beacon_tui.ingest.batch import Batch, Changes
from beacon_tui.ingest.exclusions import exclusions_of
from beacon_tui.ingest.findings import EarlyAnalysis, analyse
from beacon_tui.ingest.forks import lineages
from beacon_tui.ingest.projects.grouping import Grouping
from beacon_tui.ingest.projects.visits import own_project, record_visit, site_key
from beacon_tui.ingest.regrouping import merge_witnesses
from beacon_tui.ingest.tasks import Task
from beacon_tui.workspace import Workspace


class HistoryChange:
    """One transaction. Each trace that it touches is merged and summarised once, at the end."""

    def __init__(self, workspace: Workspace) -> None:
        self._history, self._lessons = workspace.history, workspace.lessons
        self._exclusions = exclusions_of(workspace)
        self._revision = self._history.next_revision()
        self._writers: dict[str, TraceWriter] = {}
        self._workspace = workspace
        self._visited: set[int] = set()
        self._stale_sites: set[int] = set()
        self._early: dict[str, EarlyAnalysis] = {}
        self._may_wait = False
        self.needs_joining = False
        """Whether to work out again which sites are one project."""

    def writer(self, session: str) -> TraceWriter:
        writer = TraceWriter(self._history.db, session, self._revision)
        return self._writers.setdefault(writer.id, writer)

    def add(self, batches: Sequence[tuple[Task, Batch]], *, has_more: bool = False) -> None:
        """With `has_more`, new sessions may wait for `update_projects` to be joined."""
        self._may_wait = has_more and not (self._exclusions or self._workspace.places.scratch)
        for task, batch in batches:
            for session, changes in batch.sessions.items():
                self._apply(session, changes, task)
            self._history.stores.advance(task.row, batch.cursor)
            self._early |= batch.analyses

    def reread(self, task: Task) -> None:
        """Drop the events that an older version of the reader took from a store."""
        for trace_id in self._history.traces_from(task.row):
            self.writer(trace_id).drop_store(task.row)
        self._history.stores.advance(task.row, task.cursor)

    def apply_exclusions(self) -> None:
        """After the settings have changed: hide what they now cover, and bring back the rest."""
        for trace_id in self._history.sessions():
            writer = TraceWriter(self._history.db, trace_id, self._revision)
            if self._is_excluded(writer) != writer.is_hidden:
                self.writer(trace_id)
        self._history.stores.rewind_passed_over()
        self._history.exclusions = self._exclusions.digest

    def visit_imported(self, traces: Sequence[tuple[int, str]]) -> None:
        """Find the sites and clues of traces that an earlier version imported."""
        for row, trace_id in traces:
            if trace := self._history.find_trace(trace_id):
                record_visit(
                    self._history, row, trace_id, trace.project, trace.cwd, trace.branch, 0
                )
                self._stale_sites.add(self._history.sites.site_of(row))
        self.needs_joining = True

    def settle(self) -> None:
        for writer in list(self._writers.values()):
            self._note_project(writer)
        parents = self._share_out_forks()
        newest = self._history.sites.newest_visit
        for writer in self._writers.values():
            if not self._is_excluded(writer):
                if writer.needs_regrouping:
                    merge_witnesses(writer)
                self._check_early_analysis(writer)
                self._visit(writer)
        # A new session is what tells `update_projects` of the work, after a crash too.
        is_put_off = self._may_wait and self._history.sites.newest_visit > newest
        if self.needs_joining and not is_put_off:
            self._join_projects()
        for writer in self._writers.values():
            if self._is_excluded(writer):
                writer.hide()
            elif writer.row in self._visited:
                self._summarise(writer, parents.get(writer.id, ""))

    def _check_early_analysis(self, writer: TraceWriter) -> None:
        """Drop it unless the worker saw just what the trace now holds."""
        if not (early := self._early.get(writer.id)):
            return
        is_same = (
            early.cwd == _facts(writer).get("cwd", "") and early.checksums == writer.checksums()
        )
        if is_same and not self._lessons.links(writer.id):
            writer.reconsider()
        else:
            del self._early[writer.id]

    def _visit(self, writer: TraceWriter) -> None:
        facts, own, early = _facts(writer), self._own_project(writer), self._early.get(writer.id)
        where = own, facts.get("cwd", ""), facts.get("branch", "")
        clues = early.clues if early and early.root == own.path else None
        self.needs_joining |= record_visit(
            self._history, writer.row, writer.id, *where, since=writer.flush(), known=clues
        )
        self._visited.add(writer.row)

    def _join_projects(self) -> None:
        for trace_id in Grouping(self._workspace).apply(self._revision, self._stale_sites):
            if self._exclusions:
                self.writer(trace_id)

    def _apply(self, session: str, changes: Changes, task: Task) -> None:
        if DRAFTING_SESSION in session:
            return
        removal = self._history.removal
        if removal.is_forgotten(session) or removal.is_forgotten(changes.owner):
            removal.never_import(session)
            return
        writer = self.writer(session)
        if changes.owner and writer.id == session:
            writer.wait_for(changes.owner)
            self._gather(self.writer(changes.owner))
            writer = self.writer(session)
        # The name is transcript text, which an excluded session must not leave behind.
        writer.learn(session, {key: fact for key, fact in changes.facts.items() if key != "name"})
        if self._is_excluded(writer):
            self._history.stores.pass_over(task.row)
            writer.is_hidden = True
            self._gather(writer)
            return
        writer.learn(session, changes.facts)
        writer.heard_from(task.row)
        for result in changes.results:
            writer.finish(result)
        may_repeat = writer.is_known or any(changes.events.agents)
        writer.put(session, task.row, changes.events)
        copies = changes.events.copies()
        writer.drop_events(changes.withdrawn)
        if task.source.sub_agents_repeat_replies and may_repeat:
            writer.drop_repeated_usage(copies)
        if task.source.forks_by_copying:
            writer.look_for_kin(copies, by_id=not task.source.copies_keep_times)
        self._gather(writer)

    def _gather(self, writer: TraceWriter) -> None:
        while writer.is_known and (children := writer.awaited_by()):
            for child in children:
                self._history.sites.drop_visit(self.writer(child).row)
                writer.adopt(self.writer(child))
                del self._writers[child]

    def _share_out_forks(self) -> dict[str, str]:
        parents: dict[str, str] = {}
        for writer in list(self._writers.values()):
            if writer.id in parents or len(kin := writer.kin()) == 1:
                continue
            before = self._history.find_trace(writer.id)
            is_alone = self._writers.keys() & kin == {writer.id}
            if before and is_alone and writer.keeps_its_lineage(kin):
                parents[writer.id] = before.parent_id
            else:
                family = {member: self.writer(member) for member in kin}
                records = {name: member.own_records() for name, member in family.items()}
                named = {name: _facts(one).get("parent", "") for name, one in family.items()}
                for name, (parent, inherited) in lineages(records, named).items():
                    family[name].inherit(inherited)
                    parents[name] = parent
        return parents

    def _note_project(self, writer: TraceWriter) -> None:
        facts = _facts(writer)
        cwd = facts.get("cwd", "")
        if cwd and (facts.get("remote") or is_checked_out(cwd)):
            project = self._own_project(writer)
            for directory in {cwd, project.path}:
                for trace_id in self._history.note_project(directory, project):
                    self.writer(trace_id)

    def _own_project(self, writer: TraceWriter) -> Project:
        facts = _facts(writer)
        return own_project(
            self._history, writer.row, writer.id, facts.get("cwd", ""), facts.get("remote", "")
        )

    def _is_excluded(self, writer: TraceWriter) -> bool:
        if not self._exclusions:
            return False
        facts = _facts(writer)
        own = self._own_project(writer)
        names = self._history.sites.names_of(writer.row, *site_key(own))
        projects = (own, *(Project(id=name) for name in names))
        return any(self._exclusions.covers(one, facts.get("cwd", "")) for one in projects)

    def _summarise(self, writer: TraceWriter, copied_from: str) -> None:
        facts, before = _facts(writer), self._history.find_trace(writer.id)
        cwd = facts.get("cwd", "")
        if before and before.cwd != cwd:
            writer.reconsider()  # The paths of changed files are relative to it.
        summary = writer.summary()
        unanalysed = before.unanalysed if before else ""
        if summary.has_changes:
            unanalysed = self._update_findings(writer.id, cwd, summary, unanalysed)
        joined = {"id": self._history.sites.project_of(writer.row)}
        trace = Trace(
            id=writer.id,
            harness=writer.id.split(":")[1],
            project=self._own_project(writer).model_copy(update=joined),
            parent_id=writer.awaits or facts.get("parent") or copied_from,
            name=facts.get("name", ""),
            cwd=cwd,
            branch=facts.get("branch", ""),
            version=facts.get("version", ""),
            unanalysed=unanalysed,
            channels=[channel or "native" for channel in writer.channels],
            **summary.measure(),
        )
        summary.publish(trace, self._revision)

    def _update_findings(self, trace_id: str, cwd: str, summary: Summary, unanalysed: str) -> str:
        """Returns the name of the error that has kept any part from being analysed."""
        start, early = summary.unsettled(EVENT_TYPES_READ, REACH), self._early.get(trace_id)
        try:
            findings = early.findings if early else self._analyse(trace_id, cwd, summary, start)
            unanalysed = unanalysed if start else ""
        except Exception as error:  # A command that trips the rules must not stop the import.
            findings, unanalysed = Findings(), type(error).__name__
        summary.replace_findings(start, findings)
        return unanalysed

    def _analyse(self, trace_id: str, cwd: str, summary: Summary, start: int) -> Findings:
        history = self._history
        events = history.events_of_type(trace_id, EVENT_TYPES_READ, start)
        earliest = min((event.timestamp for event in events if event.timestamp), default=start)
        return analyse(
            trace_id,
            cwd,
            events,
            history.spending(trace_id, earliest),
            changed=summary.changed_events(),
            links=self._links(trace_id),
            last_reply=history.last_reply(trace_id, start),
            begun=start > 0,
        )

    def _links(self, trace_id: str) -> dict[str, str | None]:
        """The failures and fixes that the user paired, by their events' current ids."""

        def current(event_id: str | None) -> str | None:
            event = self._history.event(trace_id, event_id) if event_id else None
            return event.id if event else event_id

        links = self._lessons.links(trace_id)
        return {current(failed) or failed: current(fix) for failed, fix in links.items()}


@contextmanager
def changing(workspace: Workspace) -> Iterator[HistoryChange]:
    with workspace.history.db.transaction():
        change = HistoryChange(workspace)
        yield change
        change.settle()


def _facts(writer: TraceWriter) -> dict[str, str]:
    return {name: fact.value for name, fact in writer.facts.items()}
