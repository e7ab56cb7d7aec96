"""`resume` and `traces export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from beacon_tui.cli.common import (
    DryRun,
    Fleet,
    Machine,
    TraceId,
    Yes,
    confirm,
    holding,
    print_block,
    print_json,
    warn,
)


def export(
    context: typer.Context,
    trace_id: TraceId,
    form: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="markdown|html|jsonl",
            help="By default what the output file's ending implies, else markdown.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default, stdout.")
    ] = None,
    fleet: Fleet = False,
    machine: Machine = "",
) -> None:
    """Write one session, redacted, as Markdown, an HTML page, or JSON Lines for `open`."""
    from beacon_tui.sessions.export import choose_format, render, save

    form = choose_format(form, output)
    workspace = holding(context, trace_id, fleet, machine)
    if output and str(output) != "-":
        warn(f"Wrote {save(workspace, trace_id, form, output)}.")
    else:
        sys.stdout.buffer.write(render(workspace, trace_id, form).encode())


def resume(
    context: typer.Context,
    trace_id: TraceId,
    to: Annotated[
        str | None,
        typer.Option(metavar="HARNESS", help="Start this harness from a hand-off brief."),
    ] = None,
    fleet: Fleet = False,
    machine: Machine = "",
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Annotated[bool, typer.Option("--json", help="Only show it, as JSON.")] = False,
) -> None:
    """Continue a session in its own harness and directory, or hand it to another."""
    from beacon_tui.sessions.resume import plan, program_for, run

    chosen = plan(holding(context, trace_id, fleet, machine), trace_id, to)
    if as_json:
        mode = "brief" if chosen.brief else "native"
        print_json(chosen._asdict() | {"mode": mode, "directory": str(chosen.directory)})
        return
    if chosen.brief:
        print_block(f"{chosen.reason} It starts from this BRIEF:\n", indent="")
        print_block(chosen.brief)
        print()
    print_block(f"In {chosen.directory}:\n    {chosen.command}", indent="")
    sys.stdout.flush()
    if dry_run:
        return
    program_for(chosen)
    confirm("Run it?", yes=yes)
    raise typer.Exit(run(chosen))
