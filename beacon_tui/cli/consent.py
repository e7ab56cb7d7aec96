"""Shows what would be sent to a model, and asks."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from beacon_tui.cli.common import print_json, warn
from beacon_tui.visible import visible

if TYPE_CHECKING:
    from beacon_tui.memory.assist.consent import Disclosure

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be sent; send nothing.")]
Yes = Annotated[bool, typer.Option("--yes", help="Agree to send what --dry-run shows.")]


def disclose(
    disclosure: "Disclosure", write: Callable[[str], None] = print, *, text: bool = True
) -> None:
    """The facts come last, where they are still in sight after a long text."""
    if text:
        write(visible(disclosure.text) + "\n")
    for name, value in disclosure.facts:
        write(visible(f"{name:9}{value}"))


def preview(disclosure: "Disclosure", as_json: bool) -> None:
    if as_json:
        [body], url = disclosure.bodies, disclosure.service.url
        print_json({"dry_run": True, "endpoint": url, "cost": disclosure.cost, "request": body})
    else:
        disclose(disclosure)


def agree(disclosure: "Disclosure", yes: bool) -> None:
    """Returns only if the user has agreed."""
    from beacon_index.model import UserError

    disclosure.service.check()
    if not (yes or sys.stdin.isatty()):
        raise UserError("Nothing was sent; read it with --dry-run, then agree with --yes.")
    disclose(disclosure, warn, text=not yes)
    if not (yes or typer.confirm("Send the text above?", err=True)):
        raise UserError("Nothing was sent.")
