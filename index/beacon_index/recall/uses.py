"""The record of each time that a lesson was given to an agent."""

import sqlite3
from typing import Literal, NamedTuple

from beacon_index.recall.quick import has_table


class Occasion(NamedTuple):
    road: Literal["mcp", "hook"]
    trigger: Literal["failure", "task", "start"]
    project_id: str
    harness: str = ""
    session_id: str = ""
    """A hook is told its session; an MCP server is not."""


def claim(
    connection: sqlite3.Connection, lesson_id: str, occasion: Occasion, at: int, context: str = ""
) -> bool:
    """Record a delivery. False, recording nothing, if that context of the session has had it."""
    fields = {"lesson_id": lesson_id, "at": at, **occasion._asdict()}
    if context and _has_contexts(connection):
        fields["context"] = context
    written = connection.execute(
        f"INSERT OR IGNORE INTO uses ({', '.join(fields)}) VALUES ({', '.join('?' * len(fields))})",
        list(fields.values()),
    )
    return written.rowcount == 1


def end_context(connection: sqlite3.Connection, harness: str, session_id: str, agent: str) -> None:
    """After a compaction the agent no longer has its lessons, so each may be given again."""
    if session_id and _has_contexts(connection):
        connection.execute(
            """UPDATE uses SET context = 'ended ' || id WHERE harness = ?
            AND session_id = ? AND session_id != '' AND rtrim(context, '^') = ?""",
            [harness, session_id, agent],
        )


def _has_contexts(connection: sqlite3.Connection) -> bool:
    return has_table(connection, "stops")  # The two came in one migration.
