"""A candidate that changes a served lesson: what is there now, and what approving it does."""

from collections.abc import Sequence

from rich.console import Group, RenderableType

from beacon_index.model import Content, Lesson
from beacon_tui.lessons.review.changes import needs_words
from beacon_tui.ui.render import events, lessons
from beacon_tui.ui.render import text as draw


def grounds(change: Lesson, subjects: Sequence[Lesson]) -> RenderableType:
    """The sessions behind it, and the lessons as they are served."""
    parts: list[RenderableType] = []
    if change.evidence:
        parts += [events.evidence(change.evidence), draw.BLANK]
    for index, lesson in enumerate(subjects):
        fate = "would be superseded" if index else "would stay" if subjects[1:] else "served now"
        parts += [draw.section(fate), lessons.lesson(lesson.content, lesson.project.id), draw.BLANK]
    return Group(*parts[:-1])


def effect(
    change: Lesson, subjects: Sequence[Lesson], content: Content, why: str
) -> RenderableType:
    served, *others = subjects
    title = draw.flat(served.content.title, "heading")
    parts: list[RenderableType] = [title, draw.plain(why, "warning"), draw.BLANK]
    steps = [f"“{other.content.title}” ({other.scope}) is superseded." for other in others]
    if change.withdraws:
        steps.append("Agents are no longer served it.")
    elif needs_words(change, served, content):
        steps.append("The editor opens, since no other fix was seen to work.")
    parts += [draw.section("if you approve"), *map(draw.plain, steps)]
    if not change.withdraws and content != served.content:
        parts += [*[draw.BLANK] * bool(steps), lessons.difference(served.content, content)]
    return Group(*parts)
