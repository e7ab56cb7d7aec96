import json
from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from beacon_tui.cli.common import AsJson, caught_up, gathered, offer_again, print_row, warn

if TYPE_CHECKING:
    from beacon_tui.lessons.review.queue import Entry
    from beacon_tui.workspace import Workspace

_DAY = ["%Y-%m-%d"]


def inbox(
    context: typer.Context,
    everything: Annotated[
        bool,
        typer.Option(
            "--all", help="Also ordinary test failures, typos, running sessions and later."
        ),
    ] = False,
    day: Annotated[datetime | None, typer.Option(formats=_DAY, help="Only this day.")] = None,
    since: Annotated[datetime | None, typer.Option(formats=_DAY, help="From this day on.")] = None,
    project: Annotated[str, typer.Option(help="A project's directory, id or name.")] = "",
    harness: Annotated[str, typer.Option(help="Only what this harness met.")] = "",
    fleet: Annotated[
        bool, typer.Option("--fleet", help="Count the other machines that met each error.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List what waits for review, best first."""
    from beacon_adapters.sources.beacon.names import harness_name
    from beacon_index.model.text import counted
    from beacon_tui.lessons.retrieval.documents import content_document
    from beacon_tui.lessons.review.causes import save_results
    from beacon_tui.lessons.review.changes import VERBS
    from beacon_tui.lessons.review.queue import Filter, changes_by_the_clock, queue
    from beacon_tui.lessons.review.rewording import Rewordings
    from beacon_tui.lessons.upkeep.proposer import Proposer

    workspace = gathered(caught_up(context), project)
    Proposer(workspace).run()
    began = workspace.clock()
    entries = queue(workspace, everything=everything)
    changes = changes_by_the_clock(workspace, entries, began)
    known = {entry.project for entry in entries}
    namesakes = {one.id for one in known if one.name == project}
    first = day or since
    wanted = Filter(
        first.date() if first else date.min,
        day.date() if day else date.max,
        frozenset(
            workspace.lessons.project_map.scope(project, known) | namesakes if project else ()
        ),
        harness and harness_name(harness.lower()),
    )
    entries = [
        entry for entry in entries if wanted.admits(entry) and (everything or not entry.later)
    ]
    proposed = Rewordings(workspace).for_entry
    elsewhere = _other_machines(workspace, entries) if fleet else {}
    if as_json:
        items = [_document(workspace, entry) for entry in entries]
        for item, words in zip(items, map(proposed, entries), strict=True):
            item |= {"agent_wording": content_document(words)} if words else {}
            item |= {"other_machines": elsewhere.get(str(item["id"]), 0)} if fleet else {}
        save_results(workspace)
        print(text := json.dumps({"items": items}, indent=2))
        if not fleet:  # The shared index changes unseen.
            offer_again(workspace, text, *changes)
        return
    for entry in entries:
        verb = f"{VERBS[entry.upkeep.kind]}: " if entry.upkeep else ""
        reason = entry.reason + "; an agent proposes other wording" * bool(proposed(entry))
        if count := elsewhere.get(entry.id):
            reason += f"; also on {counted(count, 'other machine')}"
        print_row(entry.id, entry.project.name, verb + entry.content.title, reason)
    if not entries:
        warn("Nothing is waiting for review.")


def _other_machines(workspace: "Workspace", entries: list["Entry"]) -> dict[str, int]:
    from beacon_tui.sessions.fleet.index import shared_index

    index = shared_index(workspace)
    return {entry.id: index.other_machines(entry.item.errors) for entry in entries if entry.item}


def _document(workspace: "Workspace", entry: "Entry") -> dict[str, object]:
    from beacon_tui.cli.sessions.shapes import inbox_item
    from beacon_tui.lessons.review.changes import subjects
    from beacon_tui.lessons.review.warnings import warnings_document

    document, lesson = inbox_item(entry) | warnings_document(workspace, entry), entry.lesson
    if lesson and lesson.awaits_confirmation:
        document["kind"] = "confirmation"
    elif lesson and lesson.replaces:
        document["kind"] = lesson.upkeep.kind if lesson.upkeep else "change"
        document["memory_ids"] = [one.memory_id for one in subjects(workspace.lessons, lesson)]
    elif lesson and lesson.is_note:
        document["kind"] = "note"
    return document
