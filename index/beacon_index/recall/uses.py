"""The record of each time that a lesson was given to an agent."""

import sqlite3
from typing import Literal, NamedTuple


class Occasion(NamedTuple):
    road: Literal["mcp", "hook"]
    trigger: Literal["failure", "task", "start"]
    project_id: str
    harness: str = ""
    session_id: str = ""
    """A hook is told its session; an MCP server is not."""


def claim(connection: sqlite3.Connection, lesson_id: str, occasion: Occasion, at: int) -> bool:
    """Record a delivery. False, recording nothing, if that session has had the lesson."""
    written = connection.execute(
        """INSERT OR IGNORE INTO uses
        (lesson_id, at, road, trigger, project_id, harness, session_id)
        VALUES (?, ?, ?, ?, ?, ?, ?)""",
        [lesson_id, at, *occasion],
    )
    return written.rowcount == 1
