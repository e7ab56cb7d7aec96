"""`forward`: sending events, verdicts and stops to a SIEM, a file or the shared index."""

import os
import re
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from beacon_adapters.forwarders import KINDS, forwarder_class
from beacon_tui.cli.common import (
    AsJson,
    DryRun,
    Yes,
    confirm,
    group,
    open_workspace,
    print_block,
    print_json,
    print_row,
    warn,
)
from beacon_tui.delivery.forwarding import is_set_up

if TYPE_CHECKING:
    from beacon_adapters.forwarders.base import Forwarder
    from beacon_tui.delivery.forwarding.sending import Forwarding
    from beacon_tui.delivery.forwarding.status import Status
    from beacon_tui.delivery.forwarding.store import Route
    from beacon_tui.workspace import Workspace

app = group("Send events, verdicts and stops to a SIEM, a file or a shared index.")
_PATIENCE_SECONDS = 10
_NONE_YET = "No forwarder is set; `beacon-tui forward add` adds one."
_METADATA = (
    "metadata only: times, ids, outcomes, token counts, the project's remote or folder, and the "
    "names of the machine, user, harness, model and tool. "
    "No prompt, command, output, diff, file name or title."
)
_CONTENT = "metadata, and redacted prompts, replies, commands, output, diffs, paths and lessons."


def _text(metavar: str, help_: str) -> Any:
    return typer.Option(metavar=metavar, help=help_)


@app.command()
def add(
    context: typer.Context,
    kind: Annotated[str, typer.Argument(metavar="KIND", help=f"One of {', '.join(KINDS)}.")],
    url: Annotated[str | None, typer.Option(help="The receiver's address.")] = None,
    url_variable: Annotated[
        str | None, _text("NAME", "The variable that has the address, if that is secret.")
    ] = None,
    token_variable: Annotated[str | None, _text("NAME", "The variable that has the token.")] = None,
    token_header: Annotated[
        str | None, _text("NAME", "The token's header, if not Authorization.")
    ] = None,
    header: Annotated[
        list[str] | None, _text("'NAME: VALUE'", "A header that is no secret. Repeatable.")
    ] = None,
    index: Annotated[str | None, _text("NAME", "The index or repository to write to.")] = None,
    path: Annotated[Path | None, _text("FILE", "For `file`: where to write.")] = None,
    rotate_mb: Annotated[
        float | None, _text("SIZE", "For `file`: when to rotate, if not at 10 MiB.")
    ] = None,
    machine: Annotated[
        str | None, _text("NAME", "For `opensearch`: this machine's name, if not its host name.")
    ] = None,
    username: Annotated[
        str | None, _text("NAME", "For `opensearch`: log in, with the token as the password.")
    ] = None,
    ca_file: Annotated[
        Path | None, _text("FILE", "For `opensearch`: a private authority's certificate.")
    ] = None,
    name: Annotated[str, typer.Option(help="What to call it, if not its kind.")] = "",
    content: Annotated[
        bool, typer.Option("--content", help="Send redacted text too, not only metadata.")
    ] = False,
    history: Annotated[bool, typer.Option("--history", help="Send the past too.")] = False,
    and_run: Annotated[
        bool, typer.Option("--run", help="Then send, as `forward run` does. It can be repeated.")
    ] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Show what a forwarder would send, and add it if you agree."""
    from beacon_index.model import UserError
    from beacon_tui.delivery.forwarding.backlog import sample
    from beacon_tui.ingest.exclusions import exclusions_of
    from beacon_tui.ingest.ingestor import Ingestor

    kind = kind.lower()
    # Every parameter but these is a field of the forwarder.
    own = ("kind", "name", "history", "and_run", "dry_run", "yes", "as_json")
    given = {key: x for key, x in context.params.items() if key not in own and x not in (None, ())}
    forwarder = _validated(kind, given)
    if not re.fullmatch(r"\w[\w.-]{0,39}", name := name or kind):
        raise UserError("Give --name up to 40 letters, digits, dots and dashes.")
    workspace = open_workspace(context)
    and_run &= not dry_run
    if and_run and any((x.name, x.forwarder) == (name, forwarder) for x in _routes(workspace)):
        _send(workspace, name, as_json=as_json)
        return
    _check_is_new(workspace, name, forwarder)
    cautions = _cautions(forwarder)
    if not Ingestor(workspace).wait_until_current():
        raise UserError("Another beacon-tui process is still importing; try again when it is done.")
    example = sample(workspace, forwarder, exclusions_of(workspace))
    events = workspace.history.totals()[1]
    if not as_json:
        start = "now: whatever is read from here on, even an old session that is copied in"
        if history:
            start = f"the beginning, with {events:,} events so far"
        lines = [f"To       {forwarder.target}", f"Sends    {_CONTENT if content else _METADATA}"]
        lines += [f"From     {start}", *[f"Example  {example}"] * bool(example)]
        print_block("\n".join(lines), indent="")
    for caution in cautions:
        warn(caution)
    if not dry_run:
        confirm("Forward this?", yes=yes, as_json=as_json)
        with _opened(workspace) as forwarding:
            forwarding.add(name, kind, forwarder, with_history=history)
    if and_run:
        _send(workspace, name, as_json=as_json)
    elif as_json:
        about = {"name": name, "kind": kind, "target": forwarder.target, "content": content}
        print_json({**about, "history": history, "example": example, "dry_run": dry_run})
    elif not dry_run:
        print(f"Added {name}. It sends while beacon-tui runs, and at `beacon-tui forward run`.")


@app.command()
def run(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="[NAME]", help="Only this forwarder.")] = "",
    wait: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Give up if nothing moves for so long.")
    ] = _PATIENCE_SECONDS,
    refused: Annotated[
        bool, typer.Option("--refused", help="Also send what was set aside.")
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Send every event again, if the receiver lost them.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Read what is new and send what is due. Exits 0 when nothing is left."""
    _send(open_workspace(context), name, wait, refused=refused, again=again, as_json=as_json)


def _send(
    workspace: "Workspace",
    name: str,
    wait: float = _PATIENCE_SECONDS,
    *,
    refused: bool = False,
    again: bool = False,
    as_json: bool,
) -> None:
    from beacon_tui.ingest.ingestor import Ingestor

    routes = [_named(workspace, name)] if name else _routes(workspace)
    found, is_current = [], True
    if routes:
        is_current = Ingestor(workspace).wait_until_current()
        with _opened(workspace) as forwarding:
            # More may arrive at any moment, and that is not this run's failure.
            is_done = forwarding.run(routes, wait, refused=refused, again=again)
            found = [forwarding.status(route) for route in routes]
    _print(workspace, found, as_json=as_json)
    if not is_current:
        warn("Another beacon-tui process is still importing; run this again when it is done.")
    if (routes and not (is_done and is_current)) or any(status.takes_nothing for status in found):
        raise typer.Exit(1)


@app.command("list")
def list_forwarders(context: typer.Context, as_json: AsJson = False) -> None:
    """Show each forwarder, and what it has sent, has waiting and has set aside."""
    workspace = open_workspace(context)
    _print(workspace, statuses(workspace), as_json=as_json)


@app.command()
def remove(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME")],
    as_json: AsJson = False,
) -> None:
    """Stop forwarding there, in every process. What was sent stays with the receiver."""
    workspace = open_workspace(context)
    route = _named(workspace, name)
    with _opened(workspace) as forwarding:
        unsent = forwarding.status(route).waiting
        forwarding.remove(route)
    if as_json:
        print_json({"removed": route.name, "unsent": unsent})
    else:
        print(f"Removed {route.name}" + (f", with {unsent:,} unsent." if unsent else "."))
        print("What was sent stays with the receiver.")


def statuses(workspace: "Workspace") -> list["Status"]:
    if not is_set_up(workspace.places):
        return []
    with _opened(workspace) as forwarding:
        return [forwarding.status(route) for route in forwarding.store.routes()]


def _opened(workspace: "Workspace") -> "closing[Forwarding]":
    from beacon_tui.delivery.forwarding.sending import Forwarding
    from beacon_tui.ingest.exclusions import exclusions_of

    return closing(Forwarding(workspace, exclusions_of(workspace)))


def _routes(workspace: "Workspace") -> list["Route"]:
    if not is_set_up(workspace.places):
        return []
    with _opened(workspace) as forwarding:
        return forwarding.store.routes()


def _named(workspace: "Workspace", name: str) -> "Route":
    from beacon_index.model import UserError

    for route in _routes(workspace):
        if route.name.lower() == name.lower():
            return route
    raise UserError(f"No forwarder is called {name}; `beacon-tui forward list` has the names.")


def _validated(kind: str, options: dict[str, Any]) -> "Forwarder":
    """No error repeats a value, which may be a key given by mistake."""
    from pydantic import ValidationError

    from beacon_index.model import UserError

    if kind not in KINDS:
        raise UserError(f"That is no kind of forwarder; use one of {', '.join(KINDS)}.")
    try:
        return forwarder_class(kind).model_validate(options)
    except ValidationError as error:
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    reason = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        raise UserError(f"For {kind}, {reason}.")
    flag = f"--{problem['loc'][0]}".replace("_", "-")
    messages = {
        "missing": f"For {kind}, give {flag}.",
        "extra_forbidden": f"{flag} is not for {kind}; leave it out.",
    }
    wrong = f"{flag} is wrong: {reason[0].lower()}{reason[1:]}."
    raise UserError(messages.get(problem["type"], wrong))


def _check_is_new(workspace: "Workspace", name: str, forwarder: "Forwarder") -> None:
    from beacon_index.model import UserError
    from beacon_tui.ingest.discovery import Discovery

    for route in _routes(workspace):
        if route.name.lower() == name.lower():
            raise UserError(
                f"A forwarder is called {name} already; remove it, or give --name another."
            )
        if forwarder.own_file and route.forwarder.own_file == forwarder.own_file:
            raise UserError(f"{route.name} writes that file already; give --path another.")
    if file := forwarder.own_file:
        discovery = Discovery(workspace)
        read = [path for path, _ in discovery.named]
        for home, _ in discovery.homes:
            read += [*home.logs, *(root for x in discovery.sources for root in x.roots(home))]
        if any(file.is_relative_to(path.resolve()) for path in read):
            raise UserError(f"Sessions are read from where {file} is; give --path another place.")


def _cautions(forwarder: "Forwarder") -> list[str]:
    """A key that is missing here may well be set where the forwarder will run."""
    from beacon_index.model import UserError

    cautions = forwarder.cautions(os.environ)
    try:
        forwarder.check(os.environ)
    except UserError as error:
        cautions.append(str(error))
    return cautions


def _print(workspace: "Workspace", found: list["Status"], *, as_json: bool) -> None:
    if as_json:
        print_json({"forwarders": [status.document() for status in found]})
    elif not found:
        print(_NONE_YET)
    for status in found:
        route, forwarder = status.route, status.route.forwarder
        if not as_json:
            sends = "content" if forwarder.content else "metadata"
            summary = status.summary(workspace.clock())
            print_row(route.name, route.kind, forwarder.target, sends, summary)
        for problem in status.problems:
            warn(f"{route.name}: {problem}")
