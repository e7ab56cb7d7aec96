"""Finding the live lessons that bear on a question."""

import re
from collections.abc import Collection

from beacon_index.lessons import LessonStore
from beacon_index.model import Content, Lesson

_MOST_TERMS = 64
_CANDIDATES = 200
_STOP_WORDS = frozenset(
    "a about after an and are as at be before but by can do does for from get has have how i if "
    "in into is it its me my need no not of on or our please should so that the then there this "
    "to up use want was we what when why will with you your".split()
)


def search(
    store: LessonStore, text: str, projects: Collection[str] | None, *, strict: bool = False
) -> list[Lesson]:
    """Best first; with no text, newest first. Strictly, one word of several is not enough."""
    if not text.strip():
        return store.select(["approved"], projects)
    words = list(dict.fromkeys(re.findall(r"\w+", text.lower())))
    terms = ([word for word in words if word not in _STOP_WORDS] or words)[-_MOST_TERMS:]
    needed = 2 if strict and len(terms) > 3 else 1
    ranked = [found for found, held in store.match(terms, projects, _CANDIDATES) if held >= needed]
    return ranked or [x for x in store.select(["approved"], projects) if contains(x, text)]


def contains(lesson: Lesson, text: str) -> bool:
    """Beacon's rule: each word is somewhere in the lesson, in any case, whole or not."""
    content = lesson.content
    fields = (lesson.id, lesson.memory_id, lesson.state, content.kind, content.title)
    haystack = "\n".join([*fields, content.applicability, content.body, *content.tags]).lower()
    return all(word in haystack for word in text.lower().split())


def similar(store: LessonStore, content: Content) -> list[tuple[Lesson, float]]:
    """Every live lesson, with the share of its words that it has in common with `content`."""
    mine = _words(content)
    scored = [
        (lesson, len(mine & theirs) / (len(mine | theirs) or 1))
        for lesson in store.select(["approved"])
        for theirs in [_words(lesson.content)]
    ]
    return sorted(scored, key=lambda pair: -pair[1])


def _words(content: Content) -> set[str]:
    text = f"{content.title} {content.applicability} {content.body}"
    return set(re.findall(r"\w+", text.lower())) - _STOP_WORDS
