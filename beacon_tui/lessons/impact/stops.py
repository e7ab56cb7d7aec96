"""What guards have done, and the switch that pauses them."""

from collections.abc import Sequence

from beacon_index.history import History
from beacon_index.lessons.records import Stop
from beacon_index.model import CALL_TYPES, Line, trace_id
from beacon_index.recall.guards import PAUSED
from beacon_index.sqlite.errors import unwritable
from beacon_tui.workspace import Workspace


def are_paused(workspace: Workspace) -> bool:
    return (workspace.places.data / PAUSED).exists()


def set_paused(workspace: Workspace, paused: bool) -> str:
    """Returns what to tell the user."""
    mark = workspace.places.data / PAUSED
    try:
        mark.touch() if paused else mark.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(workspace.places.data, error.strerror, error.errno) from error
    return "Guards are paused, in every session." if paused else "Guards are on."


def stop_counts(stops: Sequence[Stop]) -> dict[str, int]:
    return {"stops": len(stops), "overridden": sum(bool(stop.overridden_at) for stop in stops)}


def call_after(history: History, stop: Stop) -> Line | None:
    """What the agent ran next."""
    session = trace_id(stop.harness, stop.session_id)
    stopped = history.call(session, stop.call_id)
    calls = [line for line in history.lines(session) if line.type in CALL_TYPES]
    ids = [line.id for line in calls]
    if stopped and stopped.id in ids:
        return next(iter(calls[ids.index(stopped.id) + 1 :]), None)
    return next((line for line in calls if line.timestamp > stop.at), None)
