import sys
from typing import Annotated

import typer

from beacon_tui.cli.common import (
    AsJson,
    DryRun,
    Yes,
    caught_up,
    confirm,
    print_json,
    print_row,
    warn_of,
)

_AFTERWARDS = (
    "Change these secrets all the same: the harnesses' own files, git history and copies that you "
    "made elsewhere may still hold them."
)


def scrub(
    context: typer.Context,
    leaked: Annotated[
        bool,
        typer.Option(
            "--leaked", help="Also remove values that you type unseen, or pipe in, one a line."
        ),
    ] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Take secrets out of the stored history, index, lessons, backups and exports."""
    from beacon_index.model.text import counted
    from beacon_tui.scrub import scrubbing

    named = _leaked_values() if leaked else []
    workspace = caught_up(context)
    survey = scrubbing.survey(workspace, named)
    if not as_json:
        for name, count in survey.found.items():
            print_row(name, f"{counted(count, 'text')} with a secret")
        for path in survey.unreadable:
            print_row(path, "too damaged to search, so it will be deleted")
        if not survey.found:
            print_row("No secret was found.")
    problems = []
    if not dry_run:
        if survey.found or survey.unreadable:
            confirm("Scrub these? It cannot be undone.", yes=yes, as_json=as_json)
        # Even with nothing found: old bytes may be left, or an earlier scrub was cut short.
        problems = scrubbing.scrub(workspace, survey)
    warn_of(problems)
    if as_json:
        deleted = [str(path) for path in survey.unreadable]
        print_json(
            {"dry_run": dry_run, "found": survey.found, "deleted": deleted, "problems": problems}
        )
    elif survey.found and not dry_run:
        print_row(f"Scrubbed{' the rest' * bool(problems)}. {_AFTERWARDS}")
    if problems:
        raise typer.Exit(1)


def _leaked_values() -> list[str]:
    """Never from an argument, which would land in the shell's history."""
    from getpass import getpass

    from beacon_index.model import UserError

    if sys.stdin.isatty():
        lines = list(iter(lambda: getpass("A leaked value, unseen (Enter to finish): "), ""))
    else:
        try:
            lines = sys.stdin.buffer.read().decode("utf-8-sig").splitlines()
        except UnicodeDecodeError:
            raise UserError("The values are not UTF-8 text; save them as that.") from None
    if values := [line.strip() for line in lines if line.strip()]:
        return values
    raise UserError("No value was given; type one, or pipe them in, one a line.")
