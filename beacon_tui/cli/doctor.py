from typing import TYPE_CHECKING, Any

import typer

from beacon_tui.cli import forward
from beacon_tui.cli.common import AsJson, open_workspace, print_block, print_json

if TYPE_CHECKING:
    from beacon_tui.ingest.doctor import SourceReport


def doctor(context: typer.Context, as_json: AsJson = False) -> None:
    """Show what each source found and skipped, and check each store, connection and export."""
    from beacon_index.sqlite.errors import Damaged, Unwritable
    from beacon_tui.delivery.export import Exporter
    from beacon_tui.ingest.doctor import examine, newest_backup
    from beacon_tui.ingest.ingestor import Ingestor
    from beacon_tui.lessons.impact.stops import are_paused
    from beacon_tui.scrub import scrubbing

    workspace = open_workspace(context)
    workspace.announce = lambda _: None  # The report shows these notices.
    try:
        workspace.mend(thorough=True)
    except Unwritable as error:
        workspace.tell(str(error))
    try:
        forward.statuses(workspace)
    except Damaged:
        workspace.mend(thorough=True)
        workspace.tell("Nothing is forwarded now; run `beacon-tui forward add` again.")
    workspace.search.check()
    Ingestor(workspace).catch_up()
    report, places = examine(workspace), workspace.places
    report.warnings += scrubbing.offer(workspace)
    destinations = Exporter(workspace).states()
    forwarders = forward.statuses(workspace)
    if as_json:
        exports = [
            {
                "name": state.name,
                "delivered": state.delivered,
                "waiting": len(state.owed),
                "errors": sorted({delivery.error for delivery in state.failing}),
            }
            for state in destinations
        ]
        own = {"settings": str(places.settings), "data_dir": str(places.data)}
        sources = [_document(source) for source in report.sources]
        agents = [connection.model_dump() for connection in report.connections]
        found = {"sources": sources, "connections": agents, "destinations": exports}
        found["forwarders"] = [status.document() for status in forwarders]
        print_json({**own, **found, "warnings": report.warnings})
        return
    lines = [
        f"Settings  {places.settings}{'' if places.settings.exists() else ' (none yet)'}",
        f"Data      {places.data}",
        f"Backups   {newest_backup(workspace)}",
    ]
    for source in report.sources:
        lines += ["", f"{source.label}: {source.summary}"]
        lines += [f"  {place}" for place in source.places if place.found or not source.stores]
        lines += [f"  ! {trouble}" for trouble in (*source.problems, *source.warnings)]
    lines += ["", "Agents" if report.connections else "Agents: none found"]
    lines += [f"  {agent.label}: {agent.summary}" for agent in report.connections]
    if not all(agent.connected for agent in report.connections):
        lines.append("  `beacon-tui connect` gives them your lessons.")
    if are_paused(workspace):
        lines.append("  Guards are paused; `beacon-tui guards resume` turns them on again.")
    for state in destinations:
        lines += [
            "",
            f"Export to {state.name}: {state.delivered} delivered, {len(state.owed)} waiting",
        ]
        lines += [f"  ! {error}" for error in sorted({failed.error for failed in state.failing})]
    for status in forwarders:
        lines += ["", f"Forwarding to {status.route.name}: {status.summary(workspace.clock())}"]
        lines += [f"  ! {problem}" for problem in status.problems]
    lines += [f"\n! {warning}" for warning in report.warnings]
    print_block("\n".join(lines), indent="")


def _document(source: "SourceReport") -> dict[str, Any]:
    from beacon_index.model import rfc3339

    return {
        "name": source.name,
        "label": source.label,
        "found": source.stores > 0,
        "places": [place.model_dump(mode="json") for place in source.places],
        "stores": source.stores,
        "sessions": source.sessions,
        "newest_record": rfc3339(source.newest) if source.newest else None,
        "skipped": source.count(skipped=True),
        "unknown": source.count(skipped=False),
        "problems": [
            {
                "path": str(p.path),
                "records": p.records,
                "reason": p.error or str(p.note),
                "types": p.types,
            }
            for p in source.problems
        ],
        "warnings": source.warnings,
    }
