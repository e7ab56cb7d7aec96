"""Forgetting a session, and keeping the history within the user's limits.

Neither touches `lessons.db`: lessons hold their own copy of their evidence.
"""

from collections.abc import Iterable

from beacon_index.model import SECOND
from beacon_index.sqlite.errors import ASIDE
from beacon_tui.results import files as results
from beacon_tui.workspace import Workspace

_DAY = 86_400 * SECOND
# Making room rebuilds the index, so shrink to this share of the limit to do it seldom.
_REFILL_TO = 0.8


def forget(workspace: Workspace, trace_id: str) -> None:
    """Needs no lock. The ingesting process then rebuilds the index without the session."""
    _remove(workspace, [trace_id], for_good=True)
    workspace.history.invalidate_index()
    workspace.history.removal.compact()
    if any((aside := workspace.places.history / ASIDE).glob("*")):
        workspace.tell(f"The damaged files in {aside} may still hold it; delete them when you can.")


def apply_retention(workspace: Workspace) -> bool:
    """Remove sessions that are too old, then the oldest until the rest fit; never the newest.

    Returns whether any were removed.
    """
    limits, removal = workspace.settings.history, workspace.history.removal
    revision = workspace.history.revision
    if limits.max_age_days:
        _remove(workspace, removal.older_than(workspace.clock() - limits.max_age_days * _DAY))
    allowed = limits.max_size_mb * 1024 * 1024
    if (
        allowed
        and workspace.history.totals()[0] > 1
        and (size := stored_bytes(workspace)) > allowed
    ):
        weights = removal.weights()
        excess = sum(weight for _, weight in weights) * (1 - allowed * _REFILL_TO / size)
        oldest = []
        for trace_id, weight in weights[:-1]:
            if excess > 0:
                oldest.append(trace_id)
                excess -= weight
        _remove(workspace, oldest)
        workspace.history.invalidate_index()
        removal.compact()
    return workspace.history.revision != revision


def next_expiry(workspace: Workspace) -> list[int]:
    """When the oldest session passes the age limit, if there is one."""
    days = workspace.settings.history.max_age_days
    oldest = days and workspace.history.removal.oldest
    return [oldest + days * _DAY] if oldest else []


def stored_bytes(workspace: Workspace) -> int:
    return workspace.history.removal.size + workspace.search.bytes


def _remove(workspace: Workspace, trace_ids: Iterable[str], *, for_good: bool = False) -> None:
    if not (doomed := set(trace_ids)):
        return
    history = workspace.history
    from beacon_tui.ingest.commit import changing

    with changing(workspace) as change:
        kin = {name for one in doomed for name in history.removal.remove(one, for_good=for_good)}
        change.needs_joining = for_good
        for trace_id in kin - doomed:
            change.writer(trace_id).regroups_whole = True
    results.discard(workspace.places.history)
