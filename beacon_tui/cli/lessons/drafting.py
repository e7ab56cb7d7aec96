"""The commands that ask a model for lessons or a better draft, or show an agent's wording."""

from typing import Annotated, Any

import typer

from beacon_tui.cli.common import (
    AsJson,
    BeaconCommand,
    DryRun,
    Yes,
    agrees,
    caught_up,
    print_block,
    print_json,
    print_row,
    warn,
    warn_of,
)
from beacon_tui.cli.consent import agree, preview

app, under_candidates = typer.Typer(), typer.Typer()


@app.command(cls=BeaconCommand)
def find(
    context: typer.Context,
    trace_id: Annotated[str, typer.Argument(metavar="TRACE")],
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Ask the chat model for the lessons in a session. They wait in the inbox."""
    import asyncio

    from beacon_tui.lessons.assist import drafting
    from beacon_tui.lessons.retrieval.documents import candidate_document

    workspace = caught_up(context)
    trace = workspace.history.trace(trace_id)
    question = drafting.ask_to_find(workspace, trace)
    disclosure = drafting.disclosure_of(workspace, [question])
    if dry_run:
        preview(disclosure, as_json)
        return
    agree(disclosure, yes)
    found, dropped = asyncio.run(drafting.find(workspace, question, trace, warn))
    warn_of(dropped + [f"{x.content.title}: {said.caution}" for x, said in found if said.caution])
    if as_json:
        print_json({"candidates": [candidate_document(x) for x, _ in found], "dropped": dropped})
    for lesson, _ in [] if as_json else found:
        print_row(lesson.id, lesson.state, lesson.content.kind, lesson.content.title)
    if not (found or dropped):
        warn("The model found no lesson.")


@app.command(cls=BeaconCommand)
def improve(
    context: typer.Context,
    candidate_ids: Annotated[list[str], typer.Argument(metavar="ID...")],
    harness: Annotated[
        str,
        typer.Option("--with", metavar="PROGRAM", help="Ask claude, gemini or opencode."),
    ] = "",
    accept: Annotated[bool, typer.Option("--accept", help="Keep the reply as the draft.")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Ask a model to improve drafts, and show the difference. It approves nothing."""
    import asyncio

    from beacon_tui.lessons.assist.drafting import writers
    from beacon_tui.lessons.assist.improving import Improving
    from beacon_tui.lessons.retrieval.documents import content_document
    from beacon_tui.lessons.review.rewording import keep
    from beacon_tui.lessons.review.verdicts import Review

    workspace = caught_up(context)
    entries = {entry.id: entry for entry in map(Review(workspace).find, candidate_ids)}
    improving = Improving(workspace, list(entries.values()), writers(workspace, harness)[0])
    warn_of(improving.left_out)
    if dry_run:
        preview(improving.disclosure, as_json)
        return
    agree(improving.disclosure, yes)
    improved, problems = asyncio.run(improving.run(warn))
    documents = []
    for entry, better in improved:
        before, after = content_document(entry.content), content_document(better.content)
        warn_of([better.caution] * bool(better.caution))
        if not as_json:
            print(f"{entry.id}\n" * (len(entries) > 1), end="")
            _print_difference(before, after)
        is_wanted = accept or (not as_json and agrees("Keep it as the draft?"))
        refusal = keep(workspace, entry, better.content) if is_wanted else ""
        problems += [refusal] * bool(refusal)
        is_kept = is_wanted and not refusal
        if not as_json:
            warn("Kept as the draft, to be approved." if is_kept else "The draft is as it was.")
        cited = [excerpt.id for excerpt in better.cited]
        told = {"before": before, "after": after, "event_ids": cited, "accepted": is_kept}
        documents.append({"id": entry.id, **told})
    if as_json:
        print_json({"improved": documents} if candidate_ids[1:] else documents[0])
    warn_of(problems)
    if problems or improving.left_out:
        raise typer.Exit(1)


@under_candidates.command(cls=BeaconCommand)
def wording(
    context: typer.Context,
    candidate_id: Annotated[str, typer.Argument(metavar="ID")],
    accept: Annotated[bool, typer.Option("--accept", help="Keep it as the draft.")] = False,
    discard: Annotated[bool, typer.Option("--discard", help="Drop it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the wording that an agent proposes for an inbox item. It approves nothing."""
    from beacon_index.model import UserError
    from beacon_tui.lessons.retrieval.documents import content_document
    from beacon_tui.lessons.review.rewording import Rewordings
    from beacon_tui.lessons.review.verdicts import Review

    if accept and discard:
        raise typer.BadParameter("give --accept or --discard, not both")
    workspace = caught_up(context)
    entry, rewordings = Review(workspace).find(candidate_id), Rewordings(workspace)
    if (proposed := rewordings.for_entry(entry)) is None:
        raise UserError(f"No agent has proposed wording for {entry.id}; ask yours to reword it.")
    if accept:
        rewordings.accept(entry, proposed)
    elif discard:
        rewordings.discard(entry)
    before, after = content_document(entry.content), content_document(proposed)
    if as_json:
        print_json({"id": entry.id, "before": before, "after": after, "accepted": accept})
        return
    _print_difference(before, after)
    undecided = "It is dropped." if discard else "An agent wrote it; --accept or --discard it."
    warn("Kept as the draft, to be approved." if accept else undecided)


def _print_difference(before: dict[str, Any], after: dict[str, Any]) -> None:
    for name in before | after:
        if before.get(name) != after.get(name):
            print(name)
            for sign, value in (("- ", before.get(name, "")), ("+ ", after.get(name, ""))):
                print_block(", ".join(value) if isinstance(value, list) else str(value), sign)
