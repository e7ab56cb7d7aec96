from typing import TYPE_CHECKING, Annotated, Any

import typer

from beacon_index.text.visible import visible
from beacon_tui.cli.common import (
    AsJson,
    DryRun,
    Yes,
    confirm,
    print_block,
    print_diff,
    print_json,
    warn,
)

if TYPE_CHECKING:
    from beacon_tui.delivery.connect.plan import ConnectPlan

app = typer.Typer()

Names = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[HARNESS]...",
        help="claude_code, codex_cli, cursor, vscode, gemini_cli, opencode, cline, copilot_cli, "
        "windsurf, hermes or openclaw. Without one, all that are installed.",
    ),
]


@app.command()
def connect(
    context: typer.Context,
    names: Names = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Give your agents the MCP server, hooks and skill. Shows each change and asks."""
    from beacon_tui.delivery.connect.plan import ConnectPlan

    _carry_out(ConnectPlan(context.obj.places(), names or ()), yes, dry_run, as_json)


@app.command()
def disconnect(
    context: typer.Context,
    names: Names = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Remove exactly what `connect` added. Shows each change and asks."""
    from beacon_tui.delivery.connect.plan import ConnectPlan

    _carry_out(ConnectPlan(context.obj.places(), names or (), undo=True), yes, dry_run, as_json)


def _carry_out(plan: "ConnectPlan", yes: bool, dry_run: bool, as_json: bool) -> None:
    from beacon_index.model.text import counted

    refused, has_work = plan.errors, bool(plan.changes)
    if not as_json:
        _show(plan)
    for error in refused:
        warn(error)
    if has_work and not dry_run:
        confirm(f"Change {counted(len(plan.changes), 'file')}?", yes=yes, as_json=as_json)
        plan.apply()
    for error in (error for error in plan.errors if error not in refused):
        warn(error)
    if as_json:
        print_json(_document(plan))
    else:
        told = plan.outcome if has_work else plan.why_idle
        print_block("\n".join([told, *plan.notes]), indent="")
    if plan.errors:
        raise typer.Exit(1)


def _show(plan: "ConnectPlan") -> None:
    for change in plan.changes:
        typer.secho(visible(f"{change.action.title()} {change.path}: {change.purpose}"), bold=True)
        print_diff(change.diff, names=False)
        typer.echo()
    for effect in plan.side_effects:
        print_block(effect, indent="")


def _document(plan: "ConnectPlan") -> dict[str, Any]:
    return {
        "harnesses": [harness.name for harness in plan.harnesses],
        "changes": [
            {
                "path": str(change.path),
                "harnesses": [harness.name for harness in change.harnesses],
                "action": change.action,
                "diff": change.diff,
                "written": change.written,
            }
            for change in plan.changes
        ],
        "refused": [{"path": str(c.path), "reason": c.error} for c in plan.files if c.error],
        "notes": [*plan.side_effects, *plan.notes],
    }
