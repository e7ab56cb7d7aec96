"""The hook's help. `beacon_tui.__main__` runs the hook itself, without importing Typer."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def hook(
    context: typer.Context,
    harness: Annotated[
        str,
        typer.Argument(metavar="HARNESS", help="As `connect` wrote it, such as claude_code."),
    ],
) -> None:
    """Give an agent the lessons that apply; run by its harness.

    Reads the harness's JSON payload from stdin, and prints a reply or nothing. Always exits 0.
    `beacon-tui connect` installs it. Set BEACON_TUI_HOOK_DEBUG=1 to see why it is silent.
    """
    from beacon_tui.hook import run

    run(harness, context.obj.home, context.obj.data_dir)
