from typing import TYPE_CHECKING, Annotated

import typer

from beacon_tui.cli.common import AsJson, caught_up, group, print_json, print_row, warn

if TYPE_CHECKING:
    from beacon_tui.ingest.projects.choices import ProjectSummary
    from beacon_tui.workspace import Workspace

app = group("List projects, and merge or split them.")


@app.command("list")
def list_all(context: typer.Context, as_json: AsJson = False) -> None:
    """List each project, with the folders and former ids that are joined in it."""
    from beacon_tui.ingest.projects.choices import list_projects

    found = list_projects(caught_up(context))
    _print(found, as_json)
    if not (found or as_json):
        warn("There are no projects yet; `beacon-tui doctor` shows where sessions are looked for.")


@app.command()
def merge(
    context: typer.Context,
    target: Annotated[
        str, typer.Argument(metavar="PROJECT", help="A directory, id or name. Its id is kept.")
    ],
    others: Annotated[list[str], typer.Argument(metavar="OTHER...")],
    as_json: AsJson = False,
) -> None:
    """Make projects one, with all their sessions and lessons. `split OTHER` takes it back."""
    from beacon_tui.ingest.projects import choices

    workspace = caught_up(context)
    merged = choices.merge(workspace, target, others)
    _follow(workspace)
    _print([merged], as_json)


@app.command()
def split(
    context: typer.Context,
    part: Annotated[
        str, typer.Argument(metavar="PART", help="A merged project, a folder or a remote.")
    ],
    as_json: AsJson = False,
) -> None:
    """Make part of a project a project of its own, with the lessons that were learned there."""
    from beacon_tui.ingest.projects import choices

    workspace = caught_up(context)
    parts = choices.split(workspace, part)
    _follow(workspace)
    _print(parts, as_json)


def _follow(workspace: "Workspace") -> None:
    from beacon_index.lessons import backups
    from beacon_tui.delivery.export import Exporter

    backups.back_up(workspace.lessons.db, workspace.clock())
    for plan in Exporter(workspace).write_files():
        if plan.trouble:
            warn(f"{plan.destination.name}: {plan.trouble}")


def _print(found: list["ProjectSummary"], as_json: bool) -> None:
    from beacon_index.model.text import counted

    if as_json:
        print_json({"projects": [project._asdict() for project in found]})
        return
    for project in found:
        counts = counted(project.sessions, "session"), counted(project.lessons, "lesson")
        print_row(project.id, *counts)
        for part in sorted({*project.paths, *project.other_ids} - {project.id}):
            print_row("", part)
