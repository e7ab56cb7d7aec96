"""Reading the calls that worked."""

import json
from collections import Counter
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


def complaints(history: History) -> Counter[str]:
    """For each template of an error, in how many sessions a call that worked printed it."""
    rows = history.db.run("SELECT trace, complaints FROM successes WHERE complaints != ''")
    met = {(trace, template) for trace, lines in rows for template in lines.splitlines()}
    return Counter(template for _, template in met)
