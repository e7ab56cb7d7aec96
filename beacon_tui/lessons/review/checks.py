"""Warnings about a draft. Only a wrong citation blocks its approval."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from beacon_index.model import Content, Evidence, Lesson, Project
from beacon_index.model.text import MASK
from beacon_tui.lessons.citations import citing
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.lessons.similarity import Profile
from beacon_tui.workspace import Workspace

_LOCAL_PATH = re.compile(r"(?:/Users/|/home/|/var/folders/|[A-Za-z]:\\Users\\)[^\s`'\"]+")
_VAGUE_WORDS = frozenset(
    """a about be bug careful check command error errors failure fix fixes for how important in
    issue it lesson note of problem remember run something stuff test tests the thing things this
    tip to use when with""".split()
)


class Remarks(NamedTuple):
    notes: list[str]
    duplicate: Lesson | None


class Cited(NamedTuple):
    citations: list[str]
    objections: list[str]


def cited(content: Content, entry: Entry, evidence: Sequence[Evidence], *, follows: bool) -> Cited:
    """What approval would cite. `follows` means that the reviewer has left the list alone."""
    if content.citations is None or content.personal:
        return Cited(citing.suggested(content, evidence, entry.project), [])
    if follows and entry.lesson:
        return Cited(citing.with_citations(content, entry.lesson).citations or [], [])
    return Cited(content.citations, citing.objections(content.citations, entry.project, evidence))


def check(workspace: Workspace, content: Content, project: Project, own_id: str = "") -> Remarks:
    fields = (content.title, content.applicability, content.body, *content.tags)
    whole, trigger = "\n".join(fields), content.applicability.split()
    words = content.title.lower().split()
    local = _LOCAL_PATH.search(whole)
    notes = {
        "The title is vague: name the tool, file or error.": len(words) < 3
        or set(words) <= _VAGUE_WORDS,
        "The title is over 80 characters.": len(content.title) > 80,
        "No trigger: start When with when, before or after.": len(trigger) < 3
        or trigger[0].lower() not in ("when", "before", "after"),
        f"A secret: it will be stored as {MASK}.": workspace.redactor.text(whole) != whole,
        f"A local path: {local and local[0][:40]}": local,
    }
    duplicate = near_duplicate(workspace, content, project, own_id)
    return Remarks([note for note, applies in notes.items() if applies], duplicate)


def near_duplicate(
    workspace: Workspace, content: Content, project: Project, own_id: str = ""
) -> Lesson | None:
    """The live lesson that the draft most nearly repeats or contradicts, for the same agents."""
    store, draft = workspace.lessons, Profile.of_draft(content)
    ids = store.project_map.ids_of(project.id)
    others = (
        Profile(other)
        for other in store.find_all(store.lesson_index.sharing(draft.text))
        if content.personal or other.content.personal or other.project.id in ids
        if other.id != own_id
    )
    best = max(filter(draft.has_same_topic, others), key=draft.overlap, default=None)
    return best.lesson if best else None
