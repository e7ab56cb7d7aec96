import sys
from typing import TYPE_CHECKING, Annotated

import typer

from beacon_tui.cli.common import (
    AsJson,
    BeaconCommand,
    open_workspace,
    print_block,
    print_json,
    print_row,
    warn,
)

if TYPE_CHECKING:
    from beacon_tui.lessons.retrieval.semantic import Meanings
    from beacon_tui.workspace import Workspace

app = typer.Typer()


@app.command("recall", cls=BeaconCommand)
def recall_lessons(
    context: typer.Context,
    text: Annotated[
        str, typer.Argument(metavar="TEXT", help="A task, or a command's output; - is stdin.")
    ],
    project: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The project; by default the current directory."),
    ] = None,
    loose: Annotated[
        bool, typer.Option("--loose", help="Answer as search_memory, not get_memory_context.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show the lessons that an agent would be given. It does not count as a delivery."""
    from beacon_tui.lessons.retrieval import recall
    from beacon_tui.lessons.retrieval.documents import present
    from beacon_tui.lessons.retrieval.serving import CONTEXT_LIMIT, Asker, Serving

    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    workspace = open_workspace(context)
    store = workspace.lessons
    asker = Asker.of(project, store)
    meanings = _meanings(workspace) if loose and workspace.settings.recall.semantic else None
    serving = Serving(workspace, asker)
    if loose:
        found = recall.search(store, text, asker.scope, meanings=meanings)
    else:
        found = serving.applying(text)
    memories = serving.give(found, CONTEXT_LIMIT)
    if as_json:
        print_json({"memories": memories, **present(withheld=serving.withheld)})
        return
    for memory in memories:
        print_row(memory["id"], memory["kind"], memory["title"])
        print_block(f"{memory.get('applicability', '')}\n{memory['body']}".strip())
        print_block("\n".join(memory.get("moved", ())))
    for held in serving.withheld:
        warn(f"Withheld {held['id']}, “{held['title']}”: {held['reason']}.")
    if not (memories or serving.withheld):
        advice = "--project names another project" if loose else "--loose looks further"
        warn(f"No lesson applies in {asker.project.name}; {advice}.")


def _meanings(workspace: "Workspace") -> "Meanings | None":
    from beacon_index.model import UserError
    from beacon_tui.lessons.retrieval.semantic import Meanings, load_model

    try:
        return Meanings(load_model(workspace.places.data), workspace.places.data)
    except UserError as error:
        warn(error)
        return None
