"""Opens `lessons.db` for the hook, which never creates it, migrates it or waits for a lock."""

import json
import sqlite3
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

VERSION = 7
"""The number of migrations in `lessons.schema`, which cannot be imported without the model."""
_BUSY_SECONDS = 0.02
"""Outlasts the commit of a hook that runs beside this one, and no more."""


class Served(NamedTuple):
    """What an agent is told of a lesson."""

    lesson_id: str
    memory_id: str
    title: str
    applicability: str
    body: str
    project_path: str = ""
    harness: str = ""
    always: bool = False
    citations: tuple[str, ...] = ()
    moved: tuple[str, ...] = ()
    """Where the things that it cites are now."""
    unconfirmed: bool = False


def open_existing(path: Path) -> sqlite3.Connection:
    """An earlier version is opened as it is: after an upgrade, a hook may be the first to run."""
    connection = sqlite3.connect(
        f"{path.as_uri()}?mode=rw", timeout=_BUSY_SECONDS, isolation_level=None, uri=True
    )
    try:
        (found,) = connection.execute("PRAGMA user_version").fetchone()
        if not 1 <= found <= VERSION:
            raise sqlite3.DatabaseError(f"{path} is version {found}, not 1 to {VERSION}")
        connection.execute("PRAGMA synchronous = NORMAL")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def has_table(connection: sqlite3.Connection, name: str) -> bool:
    """To be asked before reading a table that the first version lacks."""
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchone())


def served(connection: sqlite3.Connection, lesson_id: str) -> Served | None:
    """None unless the lesson is live."""
    row = connection.execute(
        """SELECT id, memory_id, json_extract(lesson, '$.content.title'),
        json_extract(lesson, '$.content.applicability'), json_extract(lesson, '$.content.body'),
        project_path, json_extract(lesson, '$.content.harness'), always,
        CASE WHEN NOT personal THEN json_extract(lesson, '$.content.citations') END,
        json_extract(lesson, '$.unconfirmed')
        FROM lessons WHERE id = ? AND state = 'approved' AND json_valid(lesson)""",
        [lesson_id],
    ).fetchone()
    if row is None:
        return None
    *texts, always, cited, unconfirmed = (value or "" for value in row)
    lesson_id, memory_id, title, when, body, path, harness = texts
    citations = tuple(json.loads(cited or "[]"))
    lesson = Served(lesson_id, memory_id, title, when, body, path, harness, bool(always), citations)
    return lesson._replace(unconfirmed=bool(unconfirmed))


def projects_with_lessons(connection: sqlite3.Connection) -> list[tuple[str, str]]:
    """The id and the path of each."""
    return connection.execute("SELECT DISTINCT project_id, project_path FROM lessons").fetchall()


def as_json(values: Collection[str] | None) -> str | None:
    return None if values is None else json.dumps(list(values))
