import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from beacon_tui.cli.common import AsJson, print_block, print_diff, print_json, warn
from beacon_tui.visible import visible

if TYPE_CHECKING:
    from beacon_tui.connect.plan import Plan

app = typer.Typer()

Names = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[HARNESS]...",
        help="claude_code, codex_cli, cursor, vscode, gemini_cli, opencode, cline, copilot_cli "
        "or windsurf. Without one, all that are installed.",
    ),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Make the changes without asking.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")]


@app.command()
def connect(
    context: typer.Context,
    names: Names = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Give your agents the MCP server, hooks and skill. Shows each change and asks."""
    from beacon_tui.connect.plan import Plan

    _carry_out(Plan(context.obj.places(), names or ()), yes, dry_run, as_json)


@app.command()
def disconnect(
    context: typer.Context,
    names: Names = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Remove exactly what `connect` added. Shows each change and asks."""
    from beacon_tui.connect.plan import Plan

    _carry_out(Plan(context.obj.places(), names or (), undo=True), yes, dry_run, as_json)


def _carry_out(plan: "Plan", yes: bool, dry_run: bool, as_json: bool) -> None:
    from beacon_index.model import UserError

    refused, has_work = plan.errors, bool(plan.changes)
    if as_json and has_work and not (yes or dry_run):
        raise UserError("--json cannot ask before changing files; add --yes or --dry-run.")
    if not as_json:
        _show(plan)
    for error in refused:
        warn(error)
    is_agreed = has_work and not dry_run and (yes or _asked(len(plan.changes)))
    if is_agreed:
        plan.apply()
    for error in (error for error in plan.errors if error not in refused):
        warn(error)
    if as_json:
        print_json(_document(plan))
    else:
        notes = plan.notes if is_agreed or dry_run or not has_work else []
        print_block("\n".join([plan.outcome if has_work else plan.why_idle, *notes]), indent="")
    if plan.errors:
        raise typer.Exit(1)


def _show(plan: "Plan") -> None:
    for change in plan.changes:
        typer.secho(visible(f"{change.action.title()} {change.path}: {change.purpose}"), bold=True)
        print_diff(change.diff, names=False)
        typer.echo()


def _asked(files: int) -> bool:
    from beacon_index.model import UserError
    from beacon_index.model.text import counted

    print(f"Change {counted(files, 'file')}? [y/N] ", end="", flush=True)
    if not (answer := sys.stdin.readline()):
        print()
        raise UserError("No answer came, so nothing was changed; add --yes to go ahead.")
    return answer.strip().lower() in ("y", "yes")


def _document(plan: "Plan") -> dict[str, Any]:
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
        "notes": plan.notes,
    }
