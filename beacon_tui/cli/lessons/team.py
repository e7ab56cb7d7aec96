import json
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from beacon_tui.cli.common import AsJson, open_workspace, print_json, print_row, warn, warn_of

app = typer.Typer()

Ids = Annotated[list[str], typer.Argument(metavar="ID...")]
Force = Annotated[bool, typer.Option("--force", help="Even if somebody else changed the file.")]
Checkout = Annotated[
    str | None, typer.Option(metavar="DIR", help="The checkout; by default the current directory.")
]
_LOAD_LIMIT = 500_000_000


@app.command()
def share(
    context: typer.Context,
    ids: Ids,
    evidence: Annotated[
        bool, typer.Option("--evidence", help="Include the commands and output behind it.")
    ] = False,
    force: Force = False,
    project: Checkout = None,
    as_json: AsJson = False,
) -> None:
    """Write lessons to .beacon/lessons/ in their repository, for you to commit."""
    from beacon_index.checkout.projects import absolute
    from beacon_tui.lessons.exchange import sharing

    workspace, here = open_workspace(context), absolute(project)
    _each(
        ids,
        lambda one: sharing.share(workspace, one, here=here, evidence=evidence, force=force),
        "shared",
        as_json,
    )


@app.command()
def unshare(
    context: typer.Context,
    ids: Ids,
    force: Force = False,
    project: Checkout = None,
    as_json: AsJson = False,
) -> None:
    """Delete lessons' files from the repository. You keep the lessons."""
    from beacon_index.checkout.projects import absolute
    from beacon_tui.lessons.exchange import sharing

    workspace, here = open_workspace(context), absolute(project)
    _each(
        ids,
        lambda one: sharing.unshare(workspace, one, here=here, force=force),
        "unshared",
        as_json,
    )


@app.command("dump")
def dump_lessons(
    context: typer.Context,
    project: Annotated[
        str | None, typer.Option(metavar="DIR", help="Only this project's, and personal ones.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
    all_projects: Annotated[bool, typer.Option("--all-projects", hidden=True)] = False,
) -> None:
    """Print every lesson as a line of JSON, with its state, evidence and revisions."""
    from beacon_tui.lessons.exchange.dump import dump

    workspace = open_workspace(context)
    projects = workspace.lessons.project_map.scope(project) if project else None
    for document in list(dump(workspace, projects)):
        print(json.dumps(document))


@app.command("load")
def load_lessons(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON Lines; - is stdin.")],
    approve: Annotated[
        bool, typer.Option("--approve", help="Serve them now, without a stop in the inbox.")
    ] = False,
    project: Annotated[
        str | None, typer.Option(metavar="DIR", help="File them all under this project.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add the lessons of a dump, or of any lines that have a title and a body."""
    from beacon_index.checkout.projects import absolute, project_at
    from beacon_tui.lessons.exchange.dump import load
    from beacon_tui.lessons.review.confirming import Judge

    judge = Judge.at_this_shell()
    lines, home = _read(file).splitlines(), project_at(absolute(project))
    tally = load(
        open_workspace(context), lines, home, move=bool(project), approve=approve, judge=judge
    )
    if judge.is_agent and tally.approved:
        warn("This is an agent's shell, so they are unconfirmed until the user confirms them.")
    counts = vars(tally) | {"skipped": len(tally.skipped)}
    warn_of(tally.skipped)
    if as_json:
        print_json(counts)
    else:
        told = {"waiting": "waiting in the inbox", "unchanged": "already here"}
        parts = [f"{count:,} {told.get(name, name)}" for name, count in counts.items() if count]
        print(", ".join(parts) or "The file has no lessons.")
    if 0 < len(tally.skipped) == sum(counts.values()):
        raise typer.Exit(1)


def _each(ids: list[str], act: Callable[[str], Path | None], done: str, as_json: bool) -> None:
    """Act on every lesson, even if some of them fail."""
    from beacon_index.model import UserError

    paths = {}
    for one in ids:
        try:
            paths[one] = str(act(one) or "")
        except UserError as error:
            warn(error)
    if as_json:
        print_json({done: [{"id": one, "path": path} for one, path in paths.items()]})
    else:
        for one, path in paths.items():
            print_row(one, done, path)
    if paths.keys() != set(ids):
        raise typer.Exit(1)


def _read(path: Path) -> bytes:
    from beacon_index.model import UserError

    try:
        is_piped = str(path) == "-"
        if is_piped or path.stat().st_size <= _LOAD_LIMIT:
            with nullcontext(sys.stdin.buffer) if is_piped else path.open("rb") as file:
                if len(data := file.read(_LOAD_LIMIT + 1)) <= _LOAD_LIMIT:
                    return data
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}; check the path.") from error
    raise UserError(f"{path} is over {_LOAD_LIMIT // 1_000_000} MB; split it between lines.")
