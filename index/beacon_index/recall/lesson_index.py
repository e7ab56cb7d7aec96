"""Finds the live lessons in `lessons.db` that match a task or a failure."""

import sqlite3
from collections.abc import Callable, Collection
from enum import Enum
from itertools import zip_longest
from typing import NamedTuple

from beacon_index.recall.cards import Card, RecallQuery
from beacon_index.recall.failures import failure_score
from beacon_index.recall.quick import as_json, has_table
from beacon_index.recall.tasks import task_scores
from beacon_index.text.words import alike, words, worth

IN_SCOPE = "(?1 IS NULL OR personal OR project_id IN (SELECT value FROM json_each(?1)))"
"""`?1` is a JSON list of project ids, or null for all of them."""
_CANDIDATES = 40
_ALIKE = 12
_MOST_TERMS = 120
_USUAL_STORE = 60
"""In a larger store every word is in more lessons, without being more common for that."""
_RUNNER_UP = 0.6
_QUOTED = 2
_RECURRING = 2
_LIKELIEST = 4


class Strictness(Enum):
    """The lowest score that counts as a hit: for a failure, and for a task."""

    LOOSE = (0.0, 0.0)
    ASKED = (0.7, 1.05)
    UNASKED = (1.0, 2.0)


class Hit(NamedTuple):
    lesson_id: str
    score: float


class LessonIndex:
    """`projects` are project ids; personal lessons always count, and None means all."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def find(
        self,
        question: RecallQuery,
        projects: Collection[str] | None,
        strictness: Strictness,
        may_serve: Callable[[str], object] = bool,
    ) -> list[Hit]:
        """Best first. Unless `LOOSE`, drops hits far behind the best that passes `may_serve`."""
        loose = strictness is Strictness.LOOSE
        ids, cards = self._candidates(question, projects, loose)
        for_failure, for_task = strictness.value
        if question.is_failure:
            least, scores = for_failure, [failure_score(card, question) for card in cards]
        else:
            # A few words of an error do not look like output, but a lesson may quote them.
            quoted = (failure_score(card, question) for card in cards[:_LIKELIEST])
            both = zip_longest(self._task_scores(cards, question), quoted, fillvalue=0.0)
            least = for_task
            scores = [max(task, _QUOTED * error * (error >= 1)) for task, error in both]
        hits = [Hit(*hit) for hit in zip(ids, scores, strict=True) if loose or hit[1] >= least]
        hits.sort(key=lambda hit: -hit.score)
        if loose or len(hits) < 2:
            return hits
        best = next((hit.score for hit in hits if may_serve(hit.lesson_id)), 0)
        return [hit for hit in hits if hit.score >= _RUNNER_UP * best]

    def sharing(self, text: str) -> list[str]:
        """The ids of the few lessons, of any project, that have most of the text's words."""
        terms = sorted(set(filter(worth, words(text))))[:_MOST_TERMS]
        return [row[0] for row in self._matching(terms, None, _ALIKE)]

    def most_needed(self, projects: Collection[str] | None) -> list[Hit]:
        """Those that always apply, then those whose cause keeps coming, the commonest first.

        A lesson with a guard comes later, since its guard will bring it in time.
        """
        sql = f"SELECT id FROM lessons WHERE always AND {IN_SCOPE} ORDER BY updated_at DESC"
        if has_table(self._connection, "needs"):
            sql = f"""SELECT id FROM needs CROSS JOIN lessons ON row = needs.lesson
                WHERE needs.lesson IN (
                    SELECT row FROM lessons WHERE always
                    UNION SELECT lesson FROM needs WHERE sessions >= {_RECURRING}
                ) AND {IN_SCOPE}
                ORDER BY always DESC, row IN (SELECT lesson FROM guards), sessions DESC,
                updated_at DESC"""
        return [Hit(name, 1) for (name,) in self._connection.execute(sql, [as_json(projects)])]

    def _candidates(
        self, question: RecallQuery, projects: Collection[str] | None, loose: bool
    ) -> tuple[list[str], list[Card]]:
        if question.is_failure:
            lines = [*question.complaints, sorted(question.command_words), *question.lines]
            asked = [word for line in lines for word in line]
        else:
            asked = words(question.text)
            asked += [other for word in dict.fromkeys(asked) for other in sorted(alike(word))]
        telling = sorted(filter(worth, dict.fromkeys(asked)), key=worth, reverse=True)
        terms = (telling or (asked if loose else []))[:_MOST_TERMS]
        rows = self._matching(terms, projects, _CANDIDATES)
        return [row[0] for row in rows], [Card(*row[1:]) for row in rows]

    def _matching(
        self, terms: list[str], projects: Collection[str] | None, limit: int
    ) -> list[tuple[str, ...]]:
        if not terms:
            return []
        return self._connection.execute(
            f"""SELECT id, title, applicability, body, tags, errors
            FROM lesson_text JOIN lessons ON row = lesson_text.rowid
            WHERE {IN_SCOPE} AND lesson_text MATCH ?2
            ORDER BY bm25(lesson_text, 3, 3, 1, 2, 1) LIMIT ?3""",
            [as_json(projects), " OR ".join(f'"{term}"' for term in terms), limit],
        ).fetchall()

    def _task_scores(self, cards: list[Card], question: RecallQuery) -> list[float]:
        if not cards:
            return []
        run = self._connection.execute
        (live,) = run("SELECT count(*) FROM lessons WHERE state = 'approved'").fetchone()

        def crowding(stem: str) -> float:
            (holders,) = run(
                "SELECT total(doc) FROM lesson_stems WHERE term = ?", [stem]
            ).fetchone()
            return float(holders * min(_USUAL_STORE / live, 1))

        return task_scores(cards, question, crowding)
