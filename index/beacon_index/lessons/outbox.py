import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from beacon_index.model import Lesson
from beacon_index.sqlite.database import Database

# ?1 is the destination; ?2 and ?3 are its scope.
_WANTED = """(state = 'approved' AND
    iif(personal, ?3, ?2 IS NULL OR project_id IN (SELECT value FROM json_each(?2))))"""
_IS_OWED = f"iif({_WANTED}, outbox.revision > coalesce(deliveries.revision, 0), held)"


class Scope(NamedTuple):
    """Which lessons a destination gets. None is every project."""

    projects: Collection[str] | None = None
    personal: bool = True


NOTHING = Scope((), personal=False)
NEVER = -1
"""The time to retry a permanent failure, until the lesson changes or the user asks."""


class Delivery(NamedTuple):
    """One lesson's state at one destination. A lesson that is not live must be removed."""

    destination: str
    lesson: Lesson
    attempts: int
    retry_at: int
    error: str
    is_owed: bool = True
    note: str = ""
    """Why the lesson was left out of a file."""

    @property
    def is_retried(self) -> bool:
        return self.retry_at != NEVER


class Written(NamedTuple):
    fingerprints: set[str]
    made: str


class Outbox:
    """What each destination is owed. Written in the lesson's transaction, so none is missed."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def enqueue(self, lesson: Lesson) -> None:
        self._db.run("REPLACE INTO outbox VALUES (?, ?)", lesson.id, lesson.revision)
        sql = "UPDATE deliveries SET retry_at = 0 WHERE lesson_id = ? AND retry_at = ?"
        self._db.run(sql, lesson.id, NEVER)

    def owed(self, destination: str, scope: Scope) -> list[Delivery]:
        return self._select(destination, scope, _IS_OWED)

    def standing(self, destination: str, scope: Scope) -> list[Delivery]:
        """Every lesson that the destination has, or should have."""
        return self._select(destination, scope, f"{_WANTED} OR held")

    def _select(self, destination: str, scope: Scope, condition: str) -> list[Delivery]:
        rows = self._db.run(
            f"""SELECT lesson, {_WANTED}, coalesce(attempts, 0), coalesce(retry_at, 0),
            coalesce(error, ''), {_IS_OWED}, coalesce(note, '')
            FROM outbox JOIN lessons ON lessons.id = outbox.lesson_id
            LEFT JOIN deliveries ON deliveries.lesson_id = outbox.lesson_id AND destination = ?1
            WHERE {condition} ORDER BY updated_at, row""",
            destination,
            None if scope.projects is None else json.dumps(list(scope.projects)),
            scope.personal,
        )
        found = []
        for document, is_wanted, *rest in rows:
            lesson = Lesson.model_validate_json(document)
            if lesson.is_live and not is_wanted:
                lesson.state = "retired"  # It has left the scope, which here is the same.
            found.append(Delivery(destination, lesson, *rest))
        return found

    def held(self, destination: str) -> int:
        """How many lessons the destination has acknowledged and still has."""
        sql = "SELECT count(*) FROM deliveries WHERE destination = ? AND held AND revision"
        return int(self._db.value(sql, destination))

    def held_projects(self, destination: str) -> set[str]:
        """The projects of the live lessons that it has."""
        sql = """SELECT project_id FROM deliveries JOIN lessons ON id = lesson_id
            WHERE destination = ? AND held AND state = 'approved' AND NOT personal
            AND deliveries.revision = lessons.revision"""
        return {project_id for (project_id,) in self._db.run(sql, destination)}

    def notes(self, destination: str) -> list[str]:
        """The reason for each lesson that was left out of the destination."""
        sql = """SELECT note FROM deliveries JOIN lessons ON id = lesson_id
            WHERE destination = ? AND note != '' AND deliveries.revision = lessons.revision"""
        return self._db.column(sql, destination)

    def starting(self, delivery: Delivery) -> None:
        """From here on the destination may or may not have the lesson, until an answer comes."""
        self._db.run(
            """INSERT INTO deliveries (destination, lesson_id, held) VALUES (?, ?, 1)
            ON CONFLICT DO UPDATE SET held = 1, revision = iif(held AND ?, revision, 0)""",
            delivery.destination,
            delivery.lesson.id,
            delivery.lesson.is_live,
        )

    def delivered(self, delivery: Delivery, note: str = "") -> None:
        """With a `note`, the lesson was considered and left out."""
        lesson = delivery.lesson
        self._db.run(
            """INSERT INTO deliveries (destination, lesson_id, revision, held, note)
            VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET
            revision = ?3, held = ?4, note = ?5, attempts = 0, retry_at = 0, error = ''""",
            delivery.destination,
            lesson.id,
            lesson.revision if lesson.is_live else 0,
            lesson.is_live and not note,
            note,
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

    def remotes(self, destination: str) -> dict[str, str]:
        """By lesson, what the destination asked us to remember about its copy."""
        sql = "SELECT lesson_id, remote FROM deliveries WHERE destination = ? AND remote != ''"
        return dict(self._db.run(sql, destination))

    def keep_remote(self, destination: str, lesson_id: str, remote: str) -> None:
        sql = "UPDATE deliveries SET remote = ? WHERE destination = ? AND lesson_id = ?"
        self._db.run(sql, remote, destination, lesson_id)

    def owe_again(self, destination: str) -> None:
        self._db.run("UPDATE deliveries SET revision = 0 WHERE destination = ?", destination)

    def retry_now(self) -> None:
        self._db.run("UPDATE deliveries SET retry_at = 0 WHERE retry_at")

    def forget(self, destination: str) -> None:
        self._db.run("DELETE FROM deliveries WHERE destination = ?", destination)

    def uses(self) -> dict[str, int]:
        """How often each lesson has been given to an agent, by either of its ids."""
        return dict(self._db.run("SELECT lesson_id, count(*) FROM uses GROUP BY lesson_id"))

    def written(self, path: str) -> Written:
        rows = self._db.run(
            "SELECT fingerprint, made FROM written WHERE path = ? ORDER BY rowid", path
        ).fetchall()
        return Written({row[0] for row in rows}, rows[-1][1] if rows else "")

    def writing(self, path: str, fingerprint: str, made: str) -> None:
        """Before the write, so that after a crash either text is known as ours."""
        self._db.run("REPLACE INTO written VALUES (?, ?, ?)", path, fingerprint, made)

    def forget_created(self, paths: Iterable[str]) -> None:
        """Forget that we created these files, so that we never delete a later one of that name."""
        for path in paths:
            self._db.run("UPDATE written SET made = '' WHERE path = ?", path)
