"""Finding the live lessons that bear on a question."""

from collections.abc import Collection

from beacon_index.lessons import LessonStore
from beacon_index.model import Content, Lesson
from beacon_index.recall.cards import RecallQuery
from beacon_index.recall.lesson_index import Hit, Strictness
from beacon_index.text.characters import has_words
from beacon_tui.lessons.retrieval.semantic import Meanings, fused
from beacon_tui.lessons.similarity import Profile


def search(
    store: LessonStore,
    text: str,
    projects: Collection[str] | None,
    *,
    meanings: Meanings | None = None,
) -> list[Lesson]:
    """Best first; with no text, newest first.

    `meanings` finds lessons that say it in other words.
    """
    if not text.strip():
        return store.select(["approved"], projects)
    question = RecallQuery(text)
    hits = store.lesson_index.find(question, projects, Strictness.LOOSE)
    if hits and not meanings:
        return store.find_all(hit.lesson_id for hit in hits)
    live = store.select(["approved"], projects)
    hits = hits or [Hit(lesson.id, 1) for lesson in live if contains(lesson, text)]
    if meanings:
        hits = fused(hits, meanings.closeness(question.text, live), question)
    by_id = {lesson.id: lesson for lesson in live}
    return [by_id[hit.lesson_id] for hit in hits if hit.lesson_id in by_id]


def answering(
    store: LessonStore, command: str, output: str, projects: Collection[str] | None
) -> Lesson | None:
    """The lesson that the hook gives an agent after this failure."""
    hits = store.lesson_index.find(RecallQuery(output, command), projects, Strictness.UNASKED)
    return store.find(hits[0].lesson_id) if hits else None


def contains(lesson: Lesson, text: str) -> bool:
    """Beacon's rule: each word is somewhere in the lesson, in any case, whole or not."""
    content = lesson.content
    fields = (lesson.id, lesson.memory_id, lesson.state, content.kind, content.title)
    haystack = "\n".join([*fields, content.applicability, content.body, *content.tags])
    return has_words(haystack, text)


def similar(store: LessonStore, content: Content) -> list[tuple[Lesson, float]]:
    """Every live lesson with the share of words that it shares with `content`, most first."""
    draft = Profile.of_draft(content)
    scored = [(lesson, draft.overlap(Profile(lesson))) for lesson in store.select(["approved"])]
    return sorted(scored, key=lambda pair: -pair[1])
