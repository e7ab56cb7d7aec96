"""The list of reviewed lessons, cached so that only changed ones are read again."""

from beacon_index.lessons import LessonStore
from beacon_index.lessons.records import Records
from beacon_index.model import Lesson
from beacon_index.recall.cards import RecallQuery
from beacon_index.recall.lesson_index import Strictness
from beacon_tui.lessons.retrieval.recall import contains


class Listing:
    """Its lessons come without their evidence."""

    def __init__(self, store: LessonStore) -> None:
        self._store = store
        self._known: dict[str, Lesson] = {}
        self._asked = (-1, "")
        self._found: list[Lesson] = []

    def find(self, query: str) -> list[Lesson]:
        """Live lessons first. Returns the same list object as last time if nothing has changed."""
        with self._store.db.snapshot():
            asked = (self._store.revision, query)
            if asked[0] != self._asked[0]:
                self._catch_up()
            if asked != self._asked:
                self._asked, self._found = asked, self._search(query)
        return self._found

    def _catch_up(self) -> None:
        records, known = Records(self._store.db), self._known
        revisions = records.revisions()
        changed = [x for x, now in revisions.items() if x not in known or known[x].revision != now]
        known |= {lesson.id: lesson for lesson in records.without_evidence(changed)}
        self._known = {lesson_id: known[lesson_id] for lesson_id in revisions}

    def _search(self, query: str) -> list[Lesson]:
        judged = [
            lesson
            for lesson in self._known.values()
            if lesson.state != "candidate" and not (lesson.replaces and lesson.state == "retired")
            if not query.strip() or contains(lesson, query)
        ]
        hits = self._store.lesson_index.find(RecallQuery(query), None, Strictness.LOOSE)
        best = {hit.lesson_id: self._known[hit.lesson_id] for hit in hits}
        rest = [lesson for lesson in judged if lesson.id not in best]
        return [*best.values(), *sorted(rest, key=lambda x: (not x.is_live, not x.approved_at))]
