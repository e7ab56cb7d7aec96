"""Failures that the user paired with a fix. They are in lessons.db, so they survive a reimport."""

from beacon_index.model import UserError
from beacon_tui.ingest.commit import changing
from beacon_tui.workspace import Workspace


def link(workspace: Workspace, trace_id: str, event_id: str, fix_event_id: str | None) -> None:
    """With no fix, the failure is left unresolved."""
    if fix_event_id:
        both = workspace.history.events(trace_id, [event_id, fix_event_id])
        if [event.id for event in both] != [event_id, fix_event_id] or not both[1].command:
            raise UserError("A fix is a command that comes after the failure; move to one.")
    workspace.lessons.link(trace_id, event_id, fix_event_id)
    _pair_again(workspace, trace_id)


def leave_to_the_rules(workspace: Workspace, trace_id: str, event_id: str) -> None:
    for linked in workspace.lessons.links(trace_id):
        if (event := workspace.history.event(trace_id, linked)) and event.id == event_id:
            workspace.lessons.drop_link(trace_id, linked)
    _pair_again(workspace, trace_id)


def _pair_again(workspace: Workspace, trace_id: str) -> None:
    with changing(workspace) as change:
        change.writer(trace_id).reconsider()
