"""The hook's side of guards in `lessons.db`: finding the likely ones, and recording stops."""

import json
import re
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

PAUSED = "guards-paused"
"""While the data directory has this file, no guard stops anything."""
_LETTERS = re.compile("[a-z]{2,}")
_WITHOUT_A_SESSION = 600_000_000
"""Microseconds for which a stop is remembered if the harness names no session."""


class Attempt(NamedTuple):
    harness: str
    session_id: str
    call: str
    """A digest, equal when the same call is made again."""
    call_id: str
    at: int


def filed(guards: str) -> Iterator[tuple[str, str]]:
    """Each line, after a word that every call it stops must have; empty if there is none."""
    for line in guards.splitlines():
        needed = line.lower().partition(" without ")[0].split()
        exact = (word.rpartition("/")[2] for word in needed if not {"*", "<"} & set(word))
        words = (word for word in _LETTERS.findall(" ".join(exact)) if word not in ("run", "path"))
        yield max(words, key=len, default=""), line


def likely(connection: sqlite3.Connection, call: str) -> list[tuple[str, str, str | None]]:
    """The guards whose word the call has: each with its lesson's id and project, if it has one."""
    return connection.execute(
        """SELECT guard, id, iif(personal, NULL, project_id) FROM guards
        CROSS JOIN lessons ON row = guards.lesson
        WHERE word IN (SELECT value FROM json_each(?)) ORDER BY row DESC""",
        [json.dumps(["", *set(_LETTERS.findall(call.lower()))])],
    ).fetchall()


def is_repeat(connection: sqlite3.Connection, attempt: Attempt) -> bool:
    """Whether this call was stopped before. If so, records that the agent insisted."""
    earlier = connection.execute(
        """UPDATE stops SET overridden_at = ?5, overriding_call_id = ?4
        WHERE call = ?3 AND session_id = ?2 AND harness = ?1 AND (?2 != '' OR at > ?5 - ?6)""",
        [*attempt, _WITHOUT_A_SESSION],
    )
    return earlier.rowcount > 0


def record_stop(connection: sqlite3.Connection, lesson_id: str, attempt: Attempt) -> None:
    connection.execute(
        """INSERT INTO stops (lesson_id, harness, session_id, call, call_id, at)
        VALUES (?, ?, ?, ?, ?, ?)""",
        [lesson_id, *attempt],
    )
