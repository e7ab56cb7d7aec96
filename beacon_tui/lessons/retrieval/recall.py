"""Finding the live lessons that bear on a question."""

from collections.abc import Collection, Iterable

from beacon_index.lessons import LessonStore
from beacon_index.model import Content, Lesson
from beacon_index.recall import Hit, RecallQuery, Strictness
from beacon_index.text.words import words, worth
from beacon_tui.lessons.retrieval.semantic import Meanings, fused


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
        return _loaded(store, hits)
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
    return next(iter(_loaded(store, hits[:1])), None)


def contains(lesson: Lesson, text: str) -> bool:
    """Beacon's rule: each word is somewhere in the lesson, in any case, whole or not."""
    content = lesson.content
    fields = (lesson.id, lesson.memory_id, lesson.state, content.kind, content.title)
    haystack = "\n".join([*fields, content.applicability, content.body, *content.tags]).lower()
    return all(word in haystack for word in text.lower().split())


def similar(
    store: LessonStore, content: Content, *, likeliest: bool = False
) -> list[tuple[Lesson, float]]:
    """Live lessons, each with the share of its words that it has in common with `content`."""
    mine = _words(content)
    lessons = (
        _loaded(store, store.lesson_index.sharing(mine))
        if likeliest
        else store.select(["approved"])
    )
    scored = [
        (lesson, len(mine & theirs) / (len(mine | theirs) or 1))
        for lesson in lessons
        for theirs in [_words(lesson.content)]
    ]
    return sorted(scored, key=lambda pair: -pair[1])


def _loaded(store: LessonStore, hits: Iterable[Hit]) -> list[Lesson]:
    return [lesson for hit in hits if (lesson := store.find(hit.lesson_id))]


def _words(content: Content) -> set[str]:
    return set(filter(worth, words(f"{content.title} {content.applicability} {content.body}")))
