"""Shows what would be sent to a model, and asks."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from beacon_index.text.visible import visible
from beacon_tui.cli.common import confirm, print_json, warn

if TYPE_CHECKING:
    from beacon_tui.lessons.assist.consent import Disclosure


def disclose(
    disclosure: "Disclosure", write: Callable[[str], None] = print, *, text: bool = True
) -> None:
    """The endpoint, model and size are printed last, to stay in sight after a long text."""
    if text:
        write(visible(disclosure.text) + "\n")
    for name, value in disclosure.facts:
        write(visible(f"{name:9}{value}"))


def preview(disclosure: "Disclosure", as_json: bool) -> None:
    if as_json:
        bodies, url = disclosure.bodies, disclosure.service.url
        sent = {"requests": bodies} if bodies[1:] else {"request": bodies[0]}
        print_json({"dry_run": True, "endpoint": url, "cost": disclosure.cost, **sent})
    else:
        disclose(disclosure)


def agree(disclosure: "Disclosure", yes: bool) -> None:
    """Returns only if the user has agreed."""
    disclosure.service.check()
    if yes or sys.stdin.isatty():
        disclose(disclosure, warn, text=not yes)
    confirm("Send the text above?", yes=yes)
