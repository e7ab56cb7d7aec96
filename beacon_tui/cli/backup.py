from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from beacon_tui.cli.common import AsJson, follow_skills, open_workspace, print_json, print_row, warn

if TYPE_CHECKING:
    from beacon_index.lessons.backups import Contents

app = typer.Typer()


@app.command()
def backup(
    context: typer.Context,
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="A new file, instead of a rolling backup."),
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the rolling backups.")] = False,
    as_json: AsJson = False,
) -> None:
    """Back up lessons, drafts and decisions now. It also happens by itself."""
    from beacon_index.lessons import backups
    from beacon_index.model import UserError

    if file and listing:
        raise typer.BadParameter("--list takes no file")
    workspace = open_workspace(context)
    db = workspace.lessons.db
    if listing:
        _list(db.path, as_json)
        return
    if file is None:
        made = backups.back_up(db, workspace.clock()).path
    elif (made := file.expanduser().absolute()).exists():
        raise UserError(f"{file} exists already; name a new file.")
    elif not made.parent.is_dir():
        raise UserError(f"Cannot back up to {file}; name a new file in a folder that exists.")
    else:
        backups.checked_copy(db, made)
    contents = backups.contents_of(made)
    if as_json:
        print_json(_document(made, contents))
    else:
        print_row(f"Backed up {_described(contents)} to {made}")


@app.command()
def restore(
    context: typer.Context,
    which: Annotated[
        str,
        typer.Argument(
            metavar="[NUMBER|FILE]", help="From `backup --list`; the newest whole one by default."
        ),
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Put lessons, drafts and decisions back as a backup has them. It can be taken back."""
    from beacon_index.lessons import backups
    from beacon_index.model import UserError
    from beacon_tui.delivery.export import Exporter
    from beacon_tui.scrub import scrubbing

    workspace = open_workspace(context)
    db = workspace.lessons.db
    kept = {str(one.number): one.path for one in backups.backups_of(db.path)}
    whole = (path for path in kept.values() if backups.contents_of(path))
    source = kept.get(which, Path(which).expanduser()) if which else next(whole, None)
    if source is None or not source.is_file():
        missing = f"There is no backup {which}" if which else "There is no backup to restore"
        raise UserError(f"{missing}; give a file, or a number from `beacon-tui backup --list`.")
    contents = backups.contents_of(source)
    before = backups.restore(db, source, workspace.clock())
    scrubbing.check_again(workspace)
    follow_skills(workspace)
    for plan in Exporter(workspace).write_files():
        if plan.trouble:
            warn(f"{plan.destination.name}: {plan.trouble}")
    if as_json:
        print_json(_document(source, contents) | {"replaced": str(before.path)})
        return
    print_row(f"Restored {_described(contents)} from {source}")
    print_row(f"`beacon-tui restore {before.number}` takes this back.")


def _list(path: Path, as_json: bool) -> None:
    from beacon_index.lessons import backups

    found = [(one, backups.contents_of(one.path)) for one in backups.backups_of(path)]
    if as_json:
        documents = [
            {"number": one.number, "created_at": f"{one.at:%Y-%m-%dT%H:%M:%SZ}"}
            | _document(one.path, contents)
            for one, contents in found
        ]
        print_json({"backups": documents})
        return
    for one, contents in found:
        print_row(one.number, f"{one.at.astimezone():%Y-%m-%d %H:%M}", _described(contents))
    if not found:
        warn("There are no backups yet; the first is made with the first decision or draft.")


def _document(path: Path, contents: "Contents | None") -> dict[str, object]:
    return {"path": str(path), "damaged": not contents, **(contents._asdict() if contents else {})}


def _described(contents: "Contents | None") -> str:
    from beacon_index.model.text import counted

    if contents is None:
        return "damaged"
    return ", ".join(map(counted, contents, ("approved lesson", "decision", "draft")))
