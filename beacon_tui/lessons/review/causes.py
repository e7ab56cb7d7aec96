"""The causes in one user's history, kept current as sessions arrive."""

import threading
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from beacon_index.history import History, successes
from beacon_index.model import Content, Failure, Trace, UserError
from beacon_index.model.failures import FAILURE_KINDS
from beacon_tui.analysis.causes.grouping import Regrouping, for_goal
from beacon_tui.analysis.causes.guarding import Successes
from beacon_tui.analysis.causes.items import Item
from beacon_tui.analysis.causes.ranking import causes
from beacon_tui.analysis.causes.workflows import workflows
from beacon_tui.analysis.drafts.drafting import draft_from_item
from beacon_tui.workspace import Workspace

_DRAFTS_KEPT = 2000


class Causes:
    """One state of the history. The next reads only the sessions that have changed since."""

    def __init__(self, history: History, before: "Causes | None", newest: int | None) -> None:
        self._history = history
        self._grouped: tuple[Regrouping, list[Item]] | None = None
        self._successes: dict[tuple[str | None, str], Successes] = {}
        self._drafts: dict[tuple[object, ...], Content] = {}
        self.traces: dict[str, Trace] = {}
        self._failures: dict[str, list[Failure]] = {}
        with history.db.snapshot():
            self.state = history.identity, history.revision
            self._complaints = successes.complaints(history)
            if before and before.state[0] == self.state[0]:
                self._read_changes(before)
                return
            self.traces = {trace.id: trace for trace in history.traces()[:newest]}
            for failure in history.failures(kinds=FAILURE_KINDS, newest=newest):
                self._failures.setdefault(failure.trace_id, []).append(failure)

    def items(self, regrouping: Regrouping) -> list[Item]:
        if self._grouped is None or self._grouped[0] != regrouping:
            found = [one for name in sorted(self._failures) for one in self._failures[name]]
            checks = (one for one in found if one.kind == "workflow")
            items = causes(found, self.traces, self._complaints, regrouping)
            self._grouped = regrouping, [*items, *workflows(checks, self.traces)]
        return self._grouped[1]

    def draft(self, item: Item) -> Content:
        key = (item.id, *((f.event_id, f.fix_event_id, f.verdict) for f, _ in item.found))
        if key not in self._drafts:
            project = None if item.is_of_the_machine else item.project.id
            self._drafts[key] = draft_from_item(item, self.successes(project, item.harness))
        return self._drafts[key]

    def successes(self, project_id: str | None, harness: str) -> Successes:
        """In that project, or in all; by that harness, or by any."""
        if (key := (project_id, harness)) not in self._successes:
            ids = [trace.id for trace in self._within(project_id, harness)]
            self._successes[key] = Successes(lambda: successes.calls_in(self._history, ids))
        return self._successes[key]

    def failures(self, project_id: str | None, harness: str) -> list[Failure]:
        found = (self._failures.get(trace.id, ()) for trace in self._within(project_id, harness))
        return [f for some in found for f in some if f.kind in ("command", "hidden", "call")]

    def _within(self, project_id: str | None, harness: str) -> list[Trace]:
        return [
            trace
            for trace in self.traces.values()
            if project_id in (None, trace.project.id) and harness in ("", trace.harness)
        ]

    def _read_changes(self, before: "Causes") -> None:
        history = self._history
        # A new success can contradict a guard. Other drafts change only with their occurrences.
        drafts = list(before._drafts.items())[-_DRAFTS_KEPT:]
        self._drafts = {key: one for key, one in drafts if not (one.guard or one.is_rule)}
        changed = set(history.changed_traces(before.state[1]))
        for name in history.changed_traces(-2):
            if name in before.traces and name not in changed:
                self.traces[name] = before.traces[name]
                self._failures[name] = before._failures.get(name, [])
            elif trace := history.find_trace(name):
                self.traces[name] = trace
                self._failures[name] = history.failures(name, kinds=FAILURE_KINDS)


def causes_in(workspace: Workspace, newest: int | None = None) -> Causes:
    """`newest` looks at only that many sessions, for a first screen."""
    history = workspace.history
    if newest and history.totals()[0] > newest:
        return Causes(history, None, newest)
    with _LOCK:
        known = _KNOWN.get(history)
        if known is None or known.state != (history.identity, history.revision):
            known = _KNOWN[history] = Causes(history, known, None)
        return known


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
