"""A lesson that a teammate wrote and the cause that was found here are one item to review."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from beacon_index.lessons import LessonStore
from beacon_index.model import Content, Lesson
from beacon_index.sqlite.errors import StorageError
from beacon_tui.analysis.causes.items import Item
from beacon_tui.analysis.drafts.drafting import essentials
from beacon_tui.lessons.similarity import Profile, error_key

FROM_ELSEWHERE = ("repository", "beacon", "file")


class Twins:
    def __init__(self, store: LessonStore, candidates: Sequence[Lesson]) -> None:
        self._store = store
        self._free = [
            lesson
            for lesson in candidates
            if lesson.origin in FROM_ELSEWHERE and not (lesson.replaces or lesson.covers)
        ]
        self._profiles: dict[str, Profile] = {}

    def claim(self, item: Item, draft: Callable[[Item], Content]) -> str:
        """The id of a waiting lesson about the same thing, whose verdict is then the item's too."""
        ids = self._store.project_map.ids_of(item.project.id) if self._free else set()
        if not (near := [lesson for lesson in self._free if lesson.project.id in ids]):
            return ""
        ours, errors = Profile.of_draft(draft(item)), set(map(error_key, item.errors))
        marks = essentials(item.best) if item.best.kind != "workflow" else []
        for lesson in near:
            theirs = self._profile(lesson)
            has_the_fix = bool(marks) and all(mark in theirs.text for mark in marks)
            if has_the_fix or errors & theirs.errors.keys() or ours.says_the_same(theirs):
                self._free.remove(lesson)
                with suppress(StorageError):
                    self._store.amend(lesson.id, covers=sorted(item.keys))
                return lesson.id
        return ""

    def _profile(self, lesson: Lesson) -> Profile:
        if lesson.id not in self._profiles:
            self._profiles[lesson.id] = Profile(lesson)
        return self._profiles[lesson.id]
