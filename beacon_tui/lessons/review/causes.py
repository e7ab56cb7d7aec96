"""The causes in one user's history, kept current as sessions arrive."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

from beacon_index.history import History, successes
from beacon_index.model import Content, Failure, Project, Trace, UserError, digest
from beacon_index.model.failures import FAILURE_KINDS
from beacon_tui.analysis.causes.grouping import Regrouping, for_goal
from beacon_tui.analysis.causes.guarding import Record, Successes, record_of
from beacon_tui.analysis.causes.items import Item
from beacon_tui.analysis.causes.ranking import ProjectCauses, causes
from beacon_tui.analysis.causes.workflows import workflows
from beacon_tui.analysis.drafts.drafting import draft_from_item
from beacon_tui.analysis.shell.guards import Guard
from beacon_tui.lessons.review.stored import StoredResults
from beacon_tui.workspace import Workspace

Scope = tuple[str | None, str]
"""A project's id, or None for all, and a harness, or "" for any."""


class Causes:
    """One state of the history. The next reads only the sessions that have changed since."""

    def __init__(self, history: History, before: "Causes | None", newest: int | None) -> None:
        self._history = history
        self._grouped: tuple[Regrouping, list[Item]] | None = None
        self._projects: dict[str, ProjectCauses] = {}
        self._successes: dict[Scope, Successes] = {}
        self._marks: dict[Scope, str] = {}
        self.traces: dict[str, Trace] = {}
        self._failures: dict[str, list[Failure]] = {}
        self._complaints: dict[str, set[str]] = {}
        with history.db.snapshot():
            self.state = history.identity, history.revision
            self._revisions = history.revisions()
            if before and before.state[0] == self.state[0]:
                self._read_changes(before)
            else:
                before = None
                self._read_all(newest)
            name = "newest-drafts" if newest else "drafts"
            self._stored: StoredResults = StoredResults(
                history, name, self._revisions, before._stored if before else None
            )

    def items(self, regrouping: Regrouping) -> list[Item]:
        if (grouped := self._grouped) is None or grouped[0] != regrouping:
            found = [one for name in sorted(self._failures) for one in self._failures[name]]
            checks = (one for one in found if one.kind == "workflow")
            in_successes = Counter(chain.from_iterable(self._complaints.values()))
            items = causes(found, self.traces, in_successes, regrouping, self._projects)
            grouped = self._grouped = regrouping, [*items, *workflows(checks, self.traces)]
        return grouped[1]

    def draft(self, item: Item) -> Content:
        scope = None if item.is_of_the_machine else item.project.id, item.harness
        return Content.model_validate(
            self.learned(
                "draft", item, scope, lambda calls: draft_from_item(item, calls).model_dump()
            )
        )

    def learned(
        self, name: str, item: Item, scope: Scope, work: Callable[[Successes], Any], *more: str
    ) -> Any:
        """What `work` makes of the item, as JSON. It must depend only on these arguments."""
        sessions = {trace.id: self._revisions[trace.id] for trace in item.traces}
        found = [(f.trace_id, f.event_id, f.kind, *clues) for f, clues in item.found]
        inputs = digest(ascii((self._mark(*scope), sessions, found, item.best.preparation, more)))
        return self._stored.get(
            f"{name} {item.id}", inputs, sessions, lambda: work(self.successes(*scope))
        )

    def record(self, guards: Sequence[Guard], scope: Scope) -> Record:
        """What the guards would have done, had they been there all along."""

        def work() -> Record:
            return record_of(guards, self.failures(*scope), self.successes(*scope))

        name = digest(ascii((guards, scope)))
        return Record(*self._stored.get(name, self._mark(*scope), (), work))

    def save(self) -> None:
        """Keep what was learned for the next run, and let go of the calls that it came from."""
        self._stored.save()
        self._successes = {}

    def failed_commands(self, least_score: float) -> Iterator[tuple[Project, Failure]]:
        """Those of the latest session first."""
        for name in filter(self.traces.__contains__, self._revisions):
            for failure in self._failures.get(name, ()):
                if failure.kind == "command" and failure.lesson_score >= least_score:
                    yield self.traces[name].project, failure

    def successes(self, project_id: str | None, harness: str) -> Successes:
        """In that project, or in all; by that harness, or by any."""
        if (key := (project_id, harness)) not in (known := self._successes):
            history, ids = self._history, [trace.id for trace in self._within(*key)]
            known[key] = Successes(lambda: successes.calls_in(history, ids))
        return known[key]

    def failures(self, project_id: str | None, harness: str) -> list[Failure]:
        found = (self._failures.get(trace.id, ()) for trace in self._within(project_id, harness))
        return [f for some in found for f in some if f.kind in ("command", "hidden", "call")]

    def _within(self, project_id: str | None, harness: str) -> list[Trace]:
        return [
            trace
            for trace in self.traces.values()
            if project_id in (None, trace.project.id) and harness in ("", trace.harness)
        ]

    def _mark(self, project_id: str | None, harness: str) -> str:
        """Changes with any session there, since one more success can contradict a guard."""
        if (key := (project_id, harness)) not in self._marks:
            ids = sorted(trace.id for trace in self._within(project_id, harness))
            self._marks[key] = digest(ascii([(one, self._revisions[one]) for one in ids]))
        return self._marks[key]

    def _read_all(self, newest: int | None) -> None:
        history = self._history
        if newest:
            self._read(list(self._revisions)[:newest])
            return
        self.traces = {trace.id: trace for trace in history.traces()}
        self._complaints = successes.complaints(history, self.traces)
        for failure in history.failures(kinds=FAILURE_KINDS):
            self._failures.setdefault(failure.trace_id, []).append(failure)

    def _read_changes(self, before: "Causes") -> None:
        self._projects = before._projects.copy()
        for name, revision in self._revisions.items():
            if name in before.traces and before._revisions[name] == revision:
                self.traces[name] = before.traces[name]
                self._failures[name] = before._failures.get(name, [])
                if name in before._complaints:
                    self._complaints[name] = before._complaints[name]
        self._read([name for name in self._revisions if name not in self.traces])

    def _read(self, names: Sequence[str]) -> None:
        self._complaints |= successes.complaints(self._history, names)
        for name in names:
            if trace := self._history.find_trace(name):
                self.traces[name] = trace
                self._failures[name] = self._history.failures(name, kinds=FAILURE_KINDS)


def causes_in(workspace: Workspace, newest: int | None = None) -> Causes:
    """`newest` looks at only that many sessions, for a first screen."""
    history = workspace.history
    if newest and len(history.revisions()) > newest:
        return Causes(history, None, newest)
    with _LOCK:
        known = _KNOWN.get(history)
        if known is None or known.state != (history.identity, history.revision):
            known = _KNOWN[history] = Causes(history, known, None)
        return known


def failures_of(history: History, trace_id: str) -> list[Failure]:
    """The very objects that the causes hold, if they are current, so as not to hold them twice."""
    known = _KNOWN.get(history)
    if known is None or known.state != (history.identity, history.revision):
        return history.failures(trace_id, kinds=None)
    return [one for one in known._failures.get(trace_id, ()) if one.kind != "workflow"]


def save_results(workspace: Workspace) -> None:
    """Keep what has been worked out so far for the next run."""
    if known := _KNOWN.get(workspace.history):
        known.save()


def regrouping_of(workspace: Workspace) -> Regrouping:
    chosen = workspace.lessons.marks.regroupings()
    merged = {key: cause for key, cause in chosen.items() if cause}
    return Regrouping(merged, chosen.keys() - merged.keys())


def merge(workspace: Workspace, items: Sequence[Item | None]) -> None:
    """Makes one cause of these, now and as they grow. It takes back a split."""
    found = {item.id: item for item in items if item and item.best.kind != "workflow"}
    if None in items or len(found) < 2:
        raise UserError("Merging takes two or more causes from the inbox; choose another.")
    keys = {key for item in found.values() for key in item.keys}
    workspace.lessons.marks.regroup(keys, min(keys))


def split(workspace: Workspace, item: Item | None) -> None:
    """Takes back a merge. Failing that, gives an item for each error, or else for each command."""
    if item is None or item.best.kind == "workflow":
        raise UserError("Only a cause found in the history can be split; choose one of those.")
    marks, regrouping = workspace.lessons.marks, regrouping_of(workspace)
    leads = {next(iter(clues)) for _, clues in item.found}
    by_goal = {for_goal(item.clue, failure).key for failure in item.occurrences}
    if merged := item.keys & regrouping.merged.keys():
        marks.forget_regrouping(merged)
    elif len(leads) > 1 and not all(clue.key in regrouping.split for clue in leads):
        marks.regroup({clue.key for _, clues in item.found for clue in clues}, "")
    elif len(by_goal) > 1:
        remedies = {clue.key for _, clues in item.found for clue in clues if clue != item.clue}
        marks.regroup(by_goal | remedies, "")
    else:
        raise UserError("This is one error of one command, so it cannot be split; edit its draft.")


_LOCK = threading.Lock()
_KNOWN: WeakKeyDictionary[History, Causes] = WeakKeyDictionary()
