from typing import TYPE_CHECKING, Annotated

import typer

from beacon_tui.cli.common import (
    AsJson,
    BeaconCommand,
    group,
    open_workspace,
    print_block,
    print_json,
    print_row,
    warn,
)

if TYPE_CHECKING:
    from beacon_tui.delivery.skills import Skills

app = group("Lessons as Agent Skills.")

Id = Annotated[str, typer.Argument(metavar="ID", help="A candidate's or a memory's.")]
Project = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="By default the lesson's project; your home if personal."),
]
Force = Annotated[bool, typer.Option("--force", help="Even if it was edited, or is not ours.")]


@app.command(cls=BeaconCommand)
def preview(
    context: typer.Context, lesson_id: Id, project: Project = None, as_json: AsJson = False
) -> None:
    """Print the skill that an approved lesson would become."""
    slug, content = _skills(context).preview(lesson_id, project)
    if as_json:
        print_json({"path": "", "slug": slug, "written": False, "content": content})
    else:
        print_block(content, indent="")


@app.command(cls=BeaconCommand)
def install(
    context: typer.Context,
    lesson_id: Id,
    project: Project = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write it to .agents/skills, with a link in .claude/skills."""
    folder = _skills(context).install(lesson_id, project, force=force).folder
    if as_json:
        print_json({"path": str(folder.path), "slug": folder.slug, "written": True})
    else:
        print_row(f"Installed {folder.path}")
        print_row(f"Claude Code finds it at {folder.link}")


@app.command("list", cls=BeaconCommand)
def list_skills(context: typer.Context, as_json: AsJson = False) -> None:
    """Bring the installed skills up to date with their lessons, and list them."""
    skills = _skills(context)
    skills.follow()
    found = [
        {"candidate_id": s.lesson_id, "slug": s.slug, "path": str(s.folder.path), "error": s.error}
        for s in skills.installed()
        if s.error or (s.present and s.folder.exists)
    ]
    if as_json:
        print_json(found)
        return
    for skill in found:
        print_row(skill["candidate_id"], skill["path"])
        print_block(skill["error"])
    if not found:
        warn("No skills are installed; `beacon-tui memory skills install ID` makes one.")


@app.command(cls=BeaconCommand)
def remove(
    context: typer.Context, lesson_id: Id, force: Force = False, as_json: AsJson = False
) -> None:
    """Take a lesson's skill away. The lesson stays."""
    paths = [str(skill.folder.path) for skill in _skills(context).remove(lesson_id, force=force)]
    if as_json:
        print_json({"removed": paths})
        return
    for path in paths:
        print_row(f"Removed {path}")


def _skills(context: typer.Context) -> "Skills":
    from beacon_tui.delivery.skills import Skills

    return Skills(open_workspace(context))
