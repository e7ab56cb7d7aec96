"""Queries on the lessons' revisions, and on the log of their uses, checks and exports."""

import json
from collections.abc import Collection
from typing import NamedTuple

from beacon_index.grouping import grouped
from beacon_index.model import Lesson
from beacon_index.sqlite.database import Database

_BETWEEN = "WHERE at >= ? AND at < ? ORDER BY at, id"


class Use(NamedTuple):
    at: int
    road: str
    trigger: str
    project_id: str
    harness: str
    session_id: str


class Check(NamedTuple):
    at: int
    checkout: str
    gone: str
    """A line for each citation that no longer holds there. Empty once all do again."""

    @property
    def loss(self) -> str:
        lines = self.gone.splitlines()
        return f"{'; '.join(lines)} {'are' if lines[1:] else 'is'} gone"


class Subject(NamedTuple):
    """The failures that a lesson or a candidate is about."""

    id: str
    state: str
    project_id: str
    personal: bool
    covers: list[str]
    errors: list[str]


class Stop(NamedTuple):
    at: int
    harness: str
    session_id: str
    call_id: str
    overridden_at: int
    overriding_call_id: str


class Records:
    def __init__(self, db: Database) -> None:
        self._db = db

    @property
    def latest(self) -> tuple[int | None, ...]:
        """Changes with each use and check, made in whichever process."""
        return tuple(
            self._db.value(f"SELECT max(id) FROM {x}") for x in ("uses", "checks", "stops")
        )

    @property
    def delivery_mark(self) -> tuple[int | None, int, int]:
        """Changes with each use and override, and with what destinations hold."""
        held = self._db.value("SELECT count(*) FROM deliveries WHERE held")
        overrides = self._db.value("SELECT count(*) FROM stops WHERE overridden_at")
        return self._db.value("SELECT max(id) FROM uses"), held, overrides

    def live_marks(self) -> list[tuple[str, int, int]]:
        """Each live lesson's id, revision and length. Citations are settled within a revision."""
        sql = """SELECT id, revision, length(lesson) FROM lessons
            WHERE state = 'approved' ORDER BY row"""
        return self._db.run(sql).fetchall()

    def uses(self, lesson_id: str) -> list[Use]:
        sql = f"SELECT {', '.join(Use._fields)} FROM uses WHERE lesson_id = ? ORDER BY at"
        return list(map(Use._make, self._db.run(sql, lesson_id)))

    def stops(self, lesson_id: str) -> list[Stop]:
        sql = f"SELECT {', '.join(Stop._fields)} FROM stops WHERE lesson_id = ? ORDER BY at"
        return list(map(Stop._make, self._db.run(sql, lesson_id)))

    def uses_between(self, start: int, end: int) -> list[tuple[str, Use]]:
        """Each with its lesson's id, oldest first."""
        rows = self._db.run(
            f"SELECT lesson_id, {', '.join(Use._fields)} FROM uses {_BETWEEN}", start, end
        )
        return [(lesson_id, Use(*use)) for lesson_id, *use in rows]

    def stops_between(self, start: int, end: int) -> list[tuple[str, Stop]]:
        """Each with its lesson's id, oldest first."""
        rows = self._db.run(
            f"SELECT lesson_id, {', '.join(Stop._fields)} FROM stops {_BETWEEN}", start, end
        )
        return [(lesson_id, Stop(*stop)) for lesson_id, *stop in rows]

    def verdicts(self) -> list[tuple[str, int, int, str]]:
        """The lesson's id, revision, time and action of each, oldest first."""
        return self._db.run(
            """SELECT lesson_id, revision, at, action FROM decisions JOIN revisions ON decision = id
            WHERE action != 'create' ORDER BY id, revisions.rowid"""
        ).fetchall()

    def at_revision(self, lesson_id: str, revision: int) -> Lesson | None:
        """Without its evidence."""
        sql = """SELECT json_remove(lesson, '$.evidence') FROM revisions
            WHERE lesson_id = ? AND revision = ? AND json_valid(lesson)"""
        lesson = self._db.value(sql, lesson_id, revision)
        return Lesson.model_validate_json(lesson) if lesson else None

    def subjects(self) -> list[Subject]:
        rows = self._db.run(
            """SELECT id, state, project_id, personal, json_extract(lesson, '$.covers', '$.errors')
            FROM lessons WHERE json_valid(lesson) AND json_extract(lesson, '$.replaces') IS NULL"""
        )
        found = ((*row[:4], *(some or [] for some in json.loads(row[4]))) for row in rows)
        return [
            subject for subject in map(Subject._make, found) if subject.covers or subject.errors
        ]

    def last_uses(self) -> dict[str, int]:
        return dict(self._db.run("SELECT lesson_id, max(at) FROM uses GROUP BY lesson_id"))

    def checks(self, lesson_id: str) -> list[Check]:
        sql = "SELECT at, checkout, gone FROM checks WHERE lesson_id = ? ORDER BY id"
        return list(map(Check._make, self._db.run(sql, lesson_id)))

    def stale(self) -> dict[str, list[Check]]:
        """By lesson, the last check in each checkout where that found something gone."""
        rows = self._db.run(
            """SELECT lesson_id, at, checkout, gone FROM checks
            WHERE gone != '' AND id IN (SELECT max(id) FROM checks GROUP BY lesson_id, checkout)"""
        )
        return grouped((lesson_id, Check(*check)) for lesson_id, *check in rows)

    def exports(self) -> dict[str, list[str]]:
        """By lesson, the destinations that hold it now."""
        sql = "SELECT lesson_id, destination FROM deliveries WHERE held AND revision ORDER BY 2"
        return grouped(self._db.run(sql))

    def without_evidence(self, ids: Collection[str]) -> list[Lesson]:
        """The evidence is most of a lesson's size, and a list has no use for it."""
        rows = self._db.run(
            """SELECT json_remove(lesson, '$.evidence') FROM lessons
            WHERE id IN (SELECT value FROM json_each(?))""",
            json.dumps(list(ids)),
        )
        return [Lesson.model_validate_json(lesson) for (lesson,) in rows]

    def revisions(self) -> dict[str, int]:
        """Each lesson's, the last changed first."""
        return dict(
            self._db.run("SELECT id, revision FROM lessons ORDER BY updated_at DESC, row DESC")
        )
