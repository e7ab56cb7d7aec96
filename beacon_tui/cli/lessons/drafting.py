"""The commands that ask a chat model for lessons, or for a better draft."""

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
from beacon_tui.cli.lessons.memory import Id

app = typer.Typer()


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
    if dry_run:
        preview(question.disclosure, as_json)
        return
    agree(question.disclosure, yes)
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
    candidate_id: Id,
    accept: Annotated[bool, typer.Option("--accept", help="Keep the reply as the draft.")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Ask the chat model to improve a draft, and show the difference. It approves nothing."""
    import asyncio

    from beacon_tui.lessons.assist import drafting
    from beacon_tui.lessons.retrieval.documents import content_document
    from beacon_tui.lessons.review.queue import evidence_for
    from beacon_tui.lessons.review.verdicts import Review

    workspace = caught_up(context)
    review = Review(workspace)
    entry = review.find(candidate_id)
    evidence = evidence_for(workspace.history, entry)
    question = drafting.ask_to_improve(workspace, entry.content, evidence, entry.project)
    if dry_run:
        preview(question.disclosure, as_json)
        return
    agree(question.disclosure, yes)
    better = asyncio.run(drafting.improve(workspace, question, entry.content, warn))
    before, after = content_document(entry.content), content_document(better.content)
    warn_of([better.caution] * bool(better.caution))
    if not as_json:
        _print_difference(before, after)
        accept = accept or agrees("Keep it as the draft?")
        warn("Kept as the draft, to be approved." if accept else "The draft is as it was.")
    if accept:
        review.save_draft(entry, better.content)
    if as_json:
        cited = [excerpt.id for excerpt in better.cited]
        print_json({"before": before, "after": after, "event_ids": cited, "accepted": accept})


def _print_difference(before: dict[str, Any], after: dict[str, Any]) -> None:
    for name in before | after:
        if before.get(name) != after.get(name):
            print(name)
            for sign, value in (("- ", before.get(name, "")), ("+ ", after.get(name, ""))):
                print_block(", ".join(value) if isinstance(value, list) else str(value), sign)
