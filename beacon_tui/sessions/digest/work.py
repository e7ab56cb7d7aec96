"""What the agents did in a period: sessions, commits, files, tokens, risks and loose ends."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from beacon_index.grouping import grouped
from beacon_index.history import History, periods
from beacon_index.history.paging import last_lines
from beacon_index.history.periods import DatedAction
from beacon_index.model import SECOND, Trace, Usage
from beacon_tui.analysis.lenses.prices import cost, paid_apart, price_of, reported_cost
from beacon_tui.analysis.shell.writes import joined, relative
from beacon_tui.sessions.activity import activity
from beacon_tui.sessions.digest.scope import Scope
from beacon_tui.workspace import Workspace

_MAY_BE_WORKING = 3600 * SECOND
_LAST_LINES = 50


class Spend(NamedTuple):
    """`cost` is None where the harness reported none and the settings have no price."""

    trace_id: str
    model: str
    usage: Usage
    cost: float | None


@dataclass
class Totals:
    sessions: dict[str, int] = field(default_factory=dict)
    """When each last worked in the period, the latest first."""
    commits: list[DatedAction] = field(default_factory=list)
    files: dict[tuple[str, str], list[DatedAction]] = field(default_factory=dict)
    """The edits of each project id and path."""
    risks: list[DatedAction] = field(default_factory=list)
    endings: list[DatedAction] = field(default_factory=list)
    spends: list[Spend] = field(default_factory=list)

    def by_model(self) -> dict[str, list[Spend]]:
        """The most tokens first."""
        models = grouped((spend.model, spend) for spend in self.spends)
        return dict(sorted(models.items(), key=lambda one: (-tokens_of(one[1]), one[0])))


class Work(NamedTuple):
    scope: Scope
    traces: dict[str, Trace]
    now: Totals
    before: Totals
    """Of as many days, just before."""
    unfinished: list[DatedAction]
    reviewed: set[str]

    @property
    def unreviewed(self) -> list[str]:
        return [name for name in self.now.sessions if name not in self.reviewed]


def read_work(workspace: Workspace, scope: Scope) -> Work:
    history, period = workspace.history, scope.period
    edges = period.shifted(-1).start, period.start, period.end
    traces: dict[str, Trace] = {}
    with history.db.snapshot():
        before, now = (_totals(history, scope, traces, *span) for span in (edges[:2], edges[1:]))
        for edges_passed, spend in _spends(workspace, traces, edges):
            if edges_passed in (1, 2):
                (before, now)[edges_passed - 1].spends.append(spend)
        unfinished = list(_unfinished(workspace, now.endings, traces))[::-1]
    marks = workspace.lessons.marks.reviewed()
    reviewed = {name for name in now.sessions if marks.get(name, -1) >= traces[name].events}
    return Work(scope, traces, now, before, unfinished, reviewed)


def last_active_before(history: History, scope: Scope) -> int:
    """When a session in scope last worked before the period; 0 if none did."""
    found = periods.active(history, 0, scope.period.start)
    return next((last for trace, last in found if scope.covers(trace)), 0)


def tokens_of(spends: Sequence[Spend]) -> int:
    return sum(spend.usage.total for spend in spends)


def dollars_of(spends: Sequence[Spend]) -> float | None:
    known = [spend.cost for spend in spends if spend.cost]
    return round(sum(known), 9) if known else None


def unpriced_tokens(spends: Sequence[Spend]) -> int:
    return tokens_of([spend for spend in spends if spend.cost is None])


def _totals(
    history: History, scope: Scope, traces: dict[str, Trace], start: int, end: int
) -> Totals:
    """Adds the sessions that it finds to `traces`."""
    active = [one for one in periods.active(history, start, end) if scope.covers(one[0])]
    traces |= {trace.id: trace for trace, _ in active}
    sessions = {trace.id: last for trace, last in active}
    kinds = grouped((one.kind, one) for one in periods.actions(history, sessions, start, end))
    # Amending a commit makes a new hash under the same subject.
    commits = {(one.trace_id, one.subject): one for one in kinds.get("commit", ())}
    return Totals(
        sessions,
        sorted(commits.values(), key=lambda commit: commit.at),
        grouped((_file(traces[one.trace_id], one.name), one) for one in kinds.get("file", ())),
        kinds.get("risk", []),
        kinds.get("ending", []),
    )


def _file(trace: Trace, path: str) -> tuple[str, str]:
    """Sessions may start in different folders of one project."""
    project = trace.project
    if trace.cwd != project.path and trace.cwd.startswith(project.path):
        path = relative(joined(trace.cwd, path), project.path)
    return project.id, path


def _spends(
    workspace: Workspace, traces: Mapping[str, Trace], edges: tuple[int, int, int]
) -> Iterator[tuple[int, Spend]]:
    found = periods.spending(workspace.history, traces, edges)
    models = {one.model for one in found}
    prices = {model: price_of(model, workspace.settings.prices) for model in models}
    for session in grouped((one.trace_id, one) for one in found).values():
        apart = paid_apart((one.model, one.usage) for one in session)
        for trace_id, model, edges_passed, usage in session:
            dollars = reported_cost(model, usage, apart)
            if dollars is None and (price := prices[model]):
                dollars = cost(usage, price)
            if usage.total or dollars:
                name = model.lower().rpartition("/")[2]
                yield edges_passed, Spend(trace_id, name, usage, dollars)


def _unfinished(
    workspace: Workspace, endings: Sequence[DatedAction], traces: Mapping[str, Trace]
) -> Iterator[DatedAction]:
    """Leaves out the sessions that are still at work, and those that a fork carried on."""
    history, now = workspace.history, workspace.clock()
    forks = periods.continued(history, endings[0].at) if endings else {}
    for ending in endings:
        trace = traces[ending.trace_id]
        if trace.is_live(now) or forks.get(trace.id, 0) > trace.updated_at:
            continue
        if now - trace.updated_at < _MAY_BE_WORKING:
            doing = activity(last_lines(history, trace.id, _LAST_LINES), now)
            if doing.state in ("working", "running"):
                continue
        yield ending
