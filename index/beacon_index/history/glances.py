"""Reads of a trace that leave its payloads packed."""

from beacon_index.history.reader import History
from beacon_index.history.rows import LINE_COLUMNS, ORDER, USAGE_COLUMNS, usage_from
from beacon_index.model import Line, Usage

_OF_TRACE = "trace = (SELECT coalesce(owner, row) FROM traces WHERE id = ?)"
_NEWEST_FIRST = ", ".join(f"{column} DESC" for column in ORDER.split(", "))


def last_lines(history: History, trace_id: str, count: int) -> list[Line]:
    """In order, at the same cost in a trace of any length."""
    sql = f"SELECT {LINE_COLUMNS} FROM events WHERE {_OF_TRACE} ORDER BY {_NEWEST_FIRST} LIMIT ?"
    return list(map(Line._make, history.db.run(sql, trace_id, count).fetchall()))[::-1]


def usages(history: History, trace_id: str) -> dict[str, Usage]:
    """What each event counts towards the trace's total, by the event's id."""
    rows = history.db.run(
        f"""SELECT id, {", ".join(USAGE_COLUMNS)} FROM events
        WHERE {_OF_TRACE} AND coalesce({", ".join(USAGE_COLUMNS)}) NOT NULL""",
        trace_id,
    )
    return {row[0]: usage_from(row[1:]) for row in rows}
