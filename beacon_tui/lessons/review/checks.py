"""Quiet remarks on a draft. Only an objection to a citation stops an approval."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from beacon_index.model import Content, Evidence, Lesson, Project
from beacon_index.model.text import MASK
from beacon_tui.lessons.citations import citing
from beacon_tui.lessons.retrieval import recall
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.workspace import Workspace

_ALIKE = 0.45
_LOCAL_PATH = re.compile(r"(?:/Users/|/home/|/var/folders/|[A-Za-z]:\\Users\\)[^\s`'\"]+")
_EMPTY_WORDS = frozenset(
    "a about be bug careful check command error errors failure fix fixes for "
    "how important in issue "
    "it lesson note of problem remember run something stuff test tests the "
    "thing things this tip to "
    "use when with".split()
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
        or set(words) <= _EMPTY_WORDS,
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
    """The most similar live lesson that the same agents are served, if it is similar enough."""
    for other, score in recall.similar(workspace.lessons, content, likeliest=True):
        shared = content.personal or other.content.personal or other.project.id == project.id
        titles = (content.title.lower(), other.content.title.lower())
        same_title = shared and score > 0.1 and SequenceMatcher(None, *titles).ratio() >= 0.9
        if (score >= _ALIKE or same_title) and shared and other.id != own_id:
            return other
    return None
