"""The `traces` commands that look after the history itself."""

from typing import TYPE_CHECKING, Annotated

import typer

from beacon_tui.cli.common import (
    AsJson,
    BeaconCommand,
    caught_up,
    open_workspace,
    print_json,
    print_row,
    warn,
)

if TYPE_CHECKING:
    from beacon_tui.workspace import Workspace

app = typer.Typer()


@app.command(cls=BeaconCommand)
def status(context: typer.Context, as_json: AsJson = False) -> None:
    """Show what the history holds."""
    _print_status(caught_up(context), as_json)


@app.command(cls=BeaconCommand)
def reindex(
    context: typer.Context,
    retention_days: Annotated[
        int, typer.Option(min=0, max=100_000, help="Set the age limit; 0 keeps the setting.")
    ] = 0,
    max_size_mb: Annotated[
        int, typer.Option(min=0, help="Set the size limit; 0 keeps the setting.")
    ] = 0,
    rebuild: Annotated[bool, typer.Option("--rebuild", hidden=True)] = False,
    as_json: AsJson = False,
) -> None:
    """Build the search index again from the history."""
    from beacon_tui.ingest.retention import apply_retention
    from beacon_tui.lessons.retrieval.documents import present
    from beacon_tui.settings import save_retention

    workspace = open_workspace(context)
    if limits := present(max_age_days=retention_days, max_size_mb=max_size_mb):
        save_retention(workspace.places.settings, limits)
        workspace = open_workspace(context)
        before = workspace.history.totals()[0]
        apply_retention(workspace)
        removed = before - workspace.history.totals()[0]
        warn(f"Saved the limits in {workspace.places.settings}; sessions removed: {removed}.")
    workspace.history.invalidate_index()
    _wait_for_index(workspace)
    _print_status(workspace, as_json)


@app.command(cls=BeaconCommand)
def forget(
    context: typer.Context,
    trace_id: Annotated[str, typer.Argument(metavar="TRACE")],
    as_json: AsJson = False,
) -> None:
    """Remove a session from the history and the index for good. The harness's copy stays."""
    from beacon_index.model.lessons import STATES
    from beacon_tui.delivery.forwarding import is_set_up
    from beacon_tui.ingest import retention as upkeep

    workspace = caught_up(context)
    history = workspace.history
    # Forgetting twice is allowed: it finishes a first attempt that was cut short.
    if not (history.removal.is_forgotten(trace_id) or trace_id in history.sessions()):
        trace_id = history.trace(trace_id).id
    upkeep.forget(workspace, trace_id)
    _wait_for_index(workspace)
    lessons = workspace.lessons.select(STATES)
    citing = [x.id for x in lessons if any(cited.trace_id == trace_id for cited in x.evidence)]
    if as_json:
        print_json({"forgotten": trace_id, "cited_by": citing})
        return
    print_row(f"Forgot {trace_id}.")
    if is_set_up(workspace.places):
        warn("A shared index loses it at the next `beacon-tui forward run`; SIEMs keep their copy.")
    if citing:
        warn(f"These lessons keep their own copy of the events they cite: {', '.join(citing)}.")


def _wait_for_index(workspace: "Workspace") -> None:
    from beacon_index.model import UserError
    from beacon_tui.ingest.ingestor import Ingestor

    if not Ingestor(workspace).wait_until_current(patience=300):
        raise UserError(
            "Another beacon-tui process has yet to rebuild the index; "
            "close it and run `beacon-tui sync`."
        )


def _print_status(workspace: "Workspace", as_json: bool) -> None:
    from beacon_index.model import rfc3339
    from beacon_tui.ingest.retention import stored_bytes
    from beacon_tui.lessons.retrieval.documents import present

    history, limits = workspace.history, workspace.settings.history
    traces = history.traces()
    oldest = min((trace.started_at for trace in traces if trace.started_at), default=0)
    newest = max((trace.updated_at for trace in traces), default=0)
    log = history.db.path.with_name(f"{history.db.path.name}-wal")
    manifest = workspace.search.path / "meta.json"
    document = {
        "path": str(history.db.path),
        "traces": len(traces),
        "events": sum(trace.events for trace in traces),
        "index_rows": workspace.search.size,
        "size_bytes": stored_bytes(workspace),
        "enabled": True,
        **present(
            wal_bytes=log.exists() and log.stat().st_size,
            indexed_at=manifest.exists() and rfc3339(manifest.stat().st_mtime_ns // 1000),
            oldest_event_at=oldest and rfc3339(oldest),
            newest_event_at=newest and rfc3339(newest),
            retention_days=limits.max_age_days,
            max_bytes=int(limits.max_size_mb * 1024 * 1024),
        ),
    }
    if as_json:
        print_json(document)
        return
    for key, value in document.items():
        print_row(key, value)
