from typing import NamedTuple

from beacon_index.database import Database
from beacon_index.model import Lesson

_OWED = """FROM outbox JOIN lessons ON lessons.id = outbox.lesson_id
    LEFT JOIN deliveries ON deliveries.lesson_id = outbox.lesson_id AND destination = ?
    WHERE outbox.revision > coalesce(deliveries.revision, 0)
    AND (state = 'approved' OR coalesce(held, 0))"""


class Delivery(NamedTuple):
    """A change that a destination has not had yet: a live lesson, or one to withdraw."""

    destination: str
    lesson: Lesson
    attempts: int
    retry_at: int
    error: str


class Outbox:
    """Filled in each lesson's own transaction, so an approval and its export cannot part."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def enqueue(self, lesson: Lesson) -> None:
        self._db.run("REPLACE INTO outbox VALUES (?, ?)", lesson.id, lesson.revision)

    def owed(self, destination: str) -> list[Delivery]:
        rows = self._db.run(
            f"""SELECT lesson, coalesce(attempts, 0), coalesce(retry_at, 0), coalesce(error, '')
            {_OWED} ORDER BY updated_at""",
            destination,
        )
        return [
            Delivery(destination, Lesson.model_validate_json(lesson), *rest)
            for lesson, *rest in rows
        ]

    def held(self, destination: str) -> int:
        """How many lessons the destination has acknowledged and still has."""
        sql = "SELECT count(*) FROM deliveries WHERE destination = ? AND held AND revision"
        return int(self._db.value(sql, destination))

    def starting(self, delivery: Delivery) -> None:
        """From here on the destination may have the lesson, even if no answer comes."""
        self._db.run(
            """INSERT INTO deliveries (destination, lesson_id, held) VALUES (?, ?, 1)
            ON CONFLICT DO UPDATE SET held = 1""",
            delivery.destination,
            delivery.lesson.id,
        )

    def delivered(self, delivery: Delivery) -> None:
        lesson = delivery.lesson
        self._db.run(
            "REPLACE INTO deliveries (destination, lesson_id, revision, held) VALUES (?, ?, ?, ?)",
            delivery.destination,
            lesson.id,
            lesson.revision,
            lesson.is_live,
        )

    def failed(self, delivery: Delivery, error: str, retry_at: int) -> None:
        self._db.run(
            """INSERT INTO deliveries (destination, lesson_id, attempts, retry_at, error)
            VALUES (?, ?, 1, ?, ?) ON CONFLICT DO UPDATE SET
            attempts = attempts + 1, retry_at = excluded.retry_at, error = excluded.error""",
            delivery.destination,
            delivery.lesson.id,
            retry_at,
            error,
        )

    def retry_now(self) -> None:
        self._db.run("UPDATE deliveries SET retry_at = 0")
