"""The head of the inbox, kept so that the next start can paint it before grouping the history.

Each cause keeps only the occurrences that its evidence shows, and what was worked out from all.
"""

from collections.abc import Sequence
from typing import Any

from beacon_index.model import Draft, Failure, Project, Trace, digest
from beacon_tui.analysis.causes.clues import Clue
from beacon_tui.analysis.causes.grouping import Occurrence
from beacon_tui.analysis.causes.items import Item
from beacon_tui.analysis.causes.remedy import Remedy
from beacon_tui.lessons.review.queue import Entry, shown_stories
from beacon_tui.results import files
from beacon_tui.workspace import Workspace

_NAME = "first-screen"
_MOST_ENTRIES = 100
_OF_THE_WHOLE_CAUSE = """id error errors harness is_of_the_machine is_unsolved cautions likelihood
    is_promising score sessions seen reason""".split()
Json = dict[str, Any]


def mark_of(workspace: Workspace) -> str:
    """Changes with every verdict, draft, merge and split. Take it before reading the queue."""
    store = workspace.lessons
    drafts = {key: draft.model_dump_json() for key, draft in store.drafts().items()}
    acted = store.revision, drafts, store.marks.regroupings()
    return digest(ascii((workspace.history.identity, acted)))


def keep(workspace: Workspace, mark: str, entries: Sequence[Entry]) -> None:
    head = [entry for entry in entries[:_MOST_ENTRIES] if not entry.later]
    items, history = [entry.item for entry in head if entry.item], workspace.history
    quoted = {f.trace_id: item.known_traces[f.trace_id] for item in items for f in _shown(item)}
    traces = {name: trace.model_dump_json() for name, trace in quoted.items()}
    files.save(
        history.db.path.parent,
        _NAME,
        {"mark": mark, "traces": traces, "entries": list(map(_stored, head))},
        lambda: mark == mark_of(workspace) and traces.keys() <= history.revisions().keys(),
    )


def recall(workspace: Workspace) -> list[Entry]:
    """Empty if a verdict has been given since. Sessions may have arrived."""
    kept = files.load(workspace.history.db.path.parent, _NAME)
    if not kept or kept["mark"] != mark_of(workspace):
        return []
    traces = {name: Trace.model_validate_json(text) for name, text in kept["traces"].items()}
    return [
        Entry(
            one["id"],
            Project.model_validate(one["project"]),
            Draft.model_validate(one["draft"]),
            one["reason"],
            one["item"] and _item(one["item"], traces),
            one["lesson"] and workspace.lessons.find(one["lesson"]),
            one["edited"],
        )
        for one in kept["entries"]
    ]


def _shown(item: Item) -> list[Failure]:
    return [failure for story in shown_stories(item) for failure in story]


def _stored(entry: Entry) -> Json:
    return {
        "id": entry.id,
        "project": entry.project.model_dump(),
        "draft": entry.draft.model_dump(exclude_defaults=True),
        "reason": entry.reason,
        "item": entry.item and _abridged(entry.item),
        "lesson": entry.lesson and entry.lesson.id,
        "edited": entry.edited,
    }


def _abridged(item: Item) -> Json:
    clues = {id(one.failure): list(one.clues.items()) for one in item.found}
    return {
        "found": [(failure.to_json(), clues[id(failure)]) for failure in _shown(item)],
        "known": {name: getattr(item, name) for name in _OF_THE_WHOLE_CAUSE},
        "keys": sorted(item.keys),
        "clue": item.clue,
        "cost": item.cost,
        "changes": item.remedy.changes,
    }


def _item(stored: Json, traces: dict[str, Trace]) -> Item:
    found = [
        Occurrence(Failure.from_json(failure), {Clue(*clue): line for clue, line in clues})
        for failure, clues in stored["found"]
    ]
    failures = [one.failure for one in found]
    item = Item(found, traces)
    vars(item).update(
        stored["known"],
        keys=frozenset(stored["keys"]),
        clue=Clue(*stored["clue"]),
        cost=tuple(stored["cost"]),
        remedy=Remedy(failures[0], tuple(map(tuple, stored["changes"]))),
        occurrences=failures,
    )
    return item
