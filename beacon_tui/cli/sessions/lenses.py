import shutil
from typing import TYPE_CHECKING, Annotated

import typer

from beacon_tui.cli.common import (
    AsJson,
    BeaconCommand,
    Fleet,
    Machine,
    holding,
    print_block,
    print_json,
)

if TYPE_CHECKING:
    from beacon_tui.analysis.lenses.shape import Lens

app = typer.Typer()


@app.command(cls=BeaconCommand)
def lens(
    context: typer.Context,
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="files, tokens, security, approvals or mcp.")
    ],
    trace_id: Annotated[str, typer.Argument(metavar="TRACE")],
    diff: Annotated[bool, typer.Option("--diff", help="Also print each file's diff.")] = False,
    fleet: Fleet = False,
    machine: Machine = "",
    as_json: AsJson = False,
) -> None:
    """Show what a session changed, cost, risked, was allowed or called."""
    from beacon_tui.analysis.lenses import lens_named
    from beacon_tui.analysis.lenses.shape import LensInput

    look, workspace = lens_named(name), holding(context, trace_id, fleet, machine)
    trace = workspace.history.trace(trace_id)
    events = workspace.history.events(trace.id)
    found = look(LensInput(trace, events, workspace.settings.prices))
    if as_json:
        print_json({"lens": look.__name__, "trace_id": trace.id, **found.document()})
    else:
        _print(found, {event.id: n for n, event in enumerate(events, start=1)}, diff)


def _print(found: "Lens", numbers: dict[str, int], diffs: bool) -> None:
    from beacon_tui.analysis.lenses import layout

    print(layout.headline(found).plain)
    for note in found.notes:
        print_block(note, "")
    margin = len(str(len(numbers))) + 1
    width = min(shutil.get_terminal_size((120, 24)).columns, 140) - margin - 1
    for section in found.sections:
        print(f"\n{layout.heading(section)}")
        table = layout.Table(section)
        for row in section.rows:
            number = f"#{numbers[row.event_ids[0]]}"
            print(f"{number:>{margin}} {table.line(row, width).plain}".rstrip())
            if diffs:
                print_block("\n".join([*row.notes, row.diff]).strip("\n"))
