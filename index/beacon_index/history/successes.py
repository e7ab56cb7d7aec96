"""Reading the calls that worked."""

import json
from collections.abc import Collection

from beacon_index.history.reader import History

_NEWEST = 30_000


def calls_in(history: History, trace_ids: Collection[str]) -> list[tuple[str, str]]:
    """The tool, or none for a command, and the call. Only the newest, if there are very many."""
    return history.db.run(
        f"""SELECT tool, call FROM (
            SELECT row FROM traces WHERE id IN (SELECT value FROM json_each(?))
            ORDER BY updated_at DESC, id LIMIT -1
        ) CROSS JOIN successes ON trace = row LIMIT {_NEWEST}""",
        json.dumps(list(trace_ids)),
    ).fetchall()


def complaints(history: History, trace_ids: Collection[str]) -> dict[str, set[str]]:
    """By session, the templates of the errors that calls printed although they worked."""
    rows = history.db.run(
        """SELECT id, complaints FROM traces CROSS JOIN successes ON trace = row
        WHERE complaints != '' AND id IN (SELECT value FROM json_each(?))""",
        json.dumps(list(trace_ids)),
    )
    found: dict[str, set[str]] = {}
    for trace_id, lines in rows:
        found.setdefault(trace_id, set()).update(lines.splitlines())
    return found
