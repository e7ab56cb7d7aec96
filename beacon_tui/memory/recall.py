"""Finding the live lessons that bear on a question."""

import re
from collections.abc import Collection

from beacon_index.lessons import LessonStore
from beacon_index.model import Content, Event, Lesson
from beacon_tui.insight.errors import is_telling
from beacon_tui.insight.failures import find_failures
from beacon_tui.insight.inbox import key_of

_MOST_TERMS = 64
_CANDIDATES = 200
# A shorter error, such as `FAILED (failures=1)`, could be about anything.
_DISTINCTIVE = 24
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


def answering(
    store: LessonStore, command: str, output: str, projects: Collection[str] | None
) -> Lesson | None:
    """The live lesson that was made from this failure, or else one that quotes its error."""
    lessons = store.select(["approved"], projects)
    failed = Event(id="failed", type="command", command=command, output=output, outcome="failed")
    failure = next(iter(find_failures("", [failed])), None) if lessons else None
    if failure is None or failure.verdict == "harmless":
        return None
    covering = (x for x in lessons if key_of(failure, x.project) in x.covers)
    error = failure.error.lower()
    quoting = (
        lesson
        for lesson in (lessons if len(error) >= _DISTINCTIVE and is_telling(failure.error) else ())
        if error in " ".join(_text(lesson.content).lower().split())
    )
    return next(covering, None) or next(quoting, None)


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
    return set(re.findall(r"\w+", _text(content).lower())) - _STOP_WORDS


def _text(content: Content) -> str:
    return f"{content.title} {content.applicability} {content.body}"
