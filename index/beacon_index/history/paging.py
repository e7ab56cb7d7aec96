"""Parts of a long trace: a first screenful, and what has changed since it was last read."""

from collections.abc import Sequence

from beacon_index.history.reader import History
from beacon_index.history.rows import LINE_COLUMNS, NEWEST_FIRST, ORDER
from beacon_index.model import Line

_TRACE = "(SELECT coalesce(owner, row) FROM traces WHERE id = ?1)"
_EVENTS = f"FROM events WHERE trace = {_TRACE}"


def first_lines(history: History, trace_id: str, count: int) -> list[Line]:
    return _lines(history, f"ORDER BY {ORDER} LIMIT ?2", trace_id, count)


def last_lines(history: History, trace_id: str, count: int) -> list[Line]:
    return _lines(history, f"ORDER BY {NEWEST_FIRST} LIMIT ?2", trace_id, count)[::-1]


def lines_around(
    history: History, trace_id: str, event_id: str, count: int
) -> tuple[int, list[Line]]:
    """About `count` lines that hold the event, and how many come before them."""
    db = history.db
    found = db.run(f"SELECT {ORDER} {_EVENTS} AND id = ?2", trace_id, event_id).fetchone()
    if found is None:
        return 0, first_lines(history, trace_id, count)
    key = f"({ORDER}) {{}} ({', '.join(f'?{n + 2}' for n in range(len(found)))})".format
    half = count // 2
    before = _lines(
        history, f"AND {key('<')} ORDER BY {NEWEST_FIRST} LIMIT {half}", trace_id, *found
    )
    after = _lines(history, f"AND {key('>=')} ORDER BY {ORDER} LIMIT {half}", trace_id, *found)
    earlier = db.value(f"SELECT count(*) {_EVENTS} AND {key('<')}", trace_id, *found)
    return earlier - len(before), before[::-1] + after


def lines_since(
    history: History, trace_id: str, known: Sequence[Line], revision: int, total: int
) -> list[Line]:
    """All `total` lines, given those `known` at `revision`. Reads from the first change on."""
    db = history.db
    # The plus keeps SQLite to the index of revisions.
    changed = f"SELECT min(+place) FROM events WHERE revision > ?2 AND +trace = {_TRACE}"
    place = db.value(changed, trace_id, revision)
    if place is None:
        return list(known) if len(known) == total else history.lines(trace_id)
    fresh = _lines(history, f"AND place >= ?2 ORDER BY {ORDER}", trace_id, place)
    kept = total - len(fresh)
    last_kept = _lines(history, f"AND place < ?2 ORDER BY {NEWEST_FIRST} LIMIT 1", trace_id, place)
    # Had an earlier event gone or moved, the last one before the change would have shifted.
    if list(known[max(kept - 1, 0) : kept]) != last_kept:
        return history.lines(trace_id)
    return [*known[:kept], *fresh]


def _lines(history: History, clauses: str, *values: object) -> list[Line]:
    rows = history.db.run(f"SELECT {LINE_COLUMNS} {_EVENTS} {clauses}", *values)
    return list(map(Line._make, rows))
