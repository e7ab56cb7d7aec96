from beacon_index.history.reader import History
from beacon_index.history.rows import USAGE_COLUMNS, usage_from
from beacon_index.model import Usage

_OF_TRACE = "trace = (SELECT coalesce(owner, row) FROM traces WHERE id = ?)"


def usages(history: History, trace_id: str) -> dict[str, Usage]:
    """What each event counts towards the trace's total, by the event's id."""
    rows = history.db.run(
        f"""SELECT id, {", ".join(USAGE_COLUMNS)} FROM events
        WHERE {_OF_TRACE} AND coalesce({", ".join(USAGE_COLUMNS)}) NOT NULL""",
        trace_id,
    )
    return {row[0]: usage_from(row[1:]) for row in rows}
