"""Candidates that change a served lesson: those from elsewhere, and upkeep's proposals."""

from collections.abc import Sequence
from typing import Any

from beacon_index.lessons import LessonStore
from beacon_index.model import Content, Lesson, Project, UserError
from beacon_index.model.lessons import ORIGINS, UpkeepKind

VERBS: dict[UpkeepKind, str] = {
    "guard": "Guard",
    "unguard": "Drop the guard",
    "resolve": "Resolve",
    "revise": "Revise",
    "merge": "Merge",
    "make_personal": "Make personal",
    "retire": "Retire",
}
"""The most pressing first."""


def can_replace(new: Content, new_project: Project, old: Content, old_project: Project) -> bool:
    """Whether every agent that is served the old lesson would be served the new one."""
    same_folder = new_project.path and new_project.path == old_project.path
    return new.personal or (
        not old.personal and bool(same_folder or new_project.id == old_project.id)
    )


def inbox_order(candidate: Lesson | None) -> int:
    """A sort key for the inbox: 0 for a new lesson, more for imported notes, most for upkeep."""
    if candidate and candidate.upkeep:
        place = list(VERBS).index(candidate.upkeep.kind)
        # Guards act on every call, so proposals about them stand among the causes.
        return 0 if candidate.upkeep.kind in ("guard", "unguard") else place
    return int(bool(candidate and candidate.is_note))


def reason_for(store: LessonStore, lesson: Lesson) -> str:
    """Why a stored candidate is in the inbox."""
    if lesson.awaits_confirmation:
        return _to_confirm(lesson)
    if lesson.upkeep:
        return lesson.upkeep.why
    served = store.find(lesson.replaces) if lesson.replaces else None
    if served is None:
        return ORIGINS[lesson.origin]
    effect = "retires" if lesson.withdraws else "replaces"
    return f"{ORIGINS[lesson.origin]}: {effect} “{served.content.title}”, which is served meanwhile"


def _to_confirm(lesson: Lesson) -> str:
    if not lesson.unconfirmed:
        return f"{ORIGINS[lesson.origin]}, and served; its guard is off until you approve it"
    shell = f"from an agent's shell ({lesson.decided_in})"
    if lesson.state == "candidate":
        return f"approved {shell}, and held back until you approve it"
    if lesson.is_live:
        return f"approved {shell}; served as unconfirmed, with no guard, until you approve it"
    return f"{lesson.state} {shell}; reject to confirm that, or approve to overrule it"


def subjects(store: LessonStore, change: Lesson) -> list[Lesson]:
    """The served lesson, and then those that it would supersede."""
    ids = dict.fromkeys([change.replaces, *(change.upkeep.basis if change.upkeep else ())])
    return store.find_all(filter(None, ids))


def effect_document(store: LessonStore, change: Lesson) -> dict[str, str]:
    """What approval would do to served lessons, which the candidate's own text does not say."""
    if not (lessons := subjects(store, change)) or change.is_spent:
        return {}
    first, *others = (f"“{x.content.title}” ({x.memory_id}, for {x.scope})" for x in lessons)
    effects = [f"{'retires' if change.withdraws else 'rewrites'} {first}"]
    return {"effect": "; ".join(effects + [f"supersedes {other}" for other in others])}


def needs_words(change: Lesson, served: Lesson, content: Content) -> bool:
    """A revision for which no better fix was seen has to be written by the reviewer."""
    return bool(change.upkeep and change.upkeep.kind == "revise" and content == served.content)


def action_of(change: Lesson) -> str:
    """What the log calls the approval of a candidate."""
    return ("retire" if change.withdraws else "edit") if change.upkeep else "approve"


def check(change: Lesson, lessons: Sequence[Lesson], content: Content) -> None:
    """Raises `UserError` if the change can no longer be applied to `lessons`, its `subjects`."""
    if not lessons:
        raise UserError("The lesson that this would change is not here; reject it.")
    for lesson in lessons:
        if change.upkeep and change.upkeep.basis.get(lesson.id) != lesson.version:
            raise UserError(
                f"“{lesson.content.title}” has changed since this was proposed; "
                "look at the inbox again."
            )
    if needs_words(change, lessons[0], content):
        raise UserError("No other fix was seen to work; edit the lesson's text, or reject this.")


def inherited(change: Lesson, lessons: Sequence[Lesson], content: Content) -> dict[str, Any]:
    """The fields that approval sets on the lesson, with the errors of any that it supersedes."""
    served = lessons[0]
    if not change.upkeep:
        return {
            "content": content,
            "link": change.link,
            "errors": change.errors or served.errors,
            "evidence": served.evidence or change.evidence,
        }
    return {
        "content": content,
        "errors": list(dict.fromkeys(error for lesson in lessons for error in lesson.errors)),
        "covers": list(dict.fromkeys(key for lesson in lessons for key in lesson.covers)),
    }
