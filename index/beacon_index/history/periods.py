"""What many sessions did between two moments, read without unpacking their events."""

import json
from collections.abc import Collection
from typing import NamedTuple

from beacon_index.history.reader import History
from beacon_index.history.rows import USAGE_COLUMNS, usage_from
from beacon_index.history.totals import USAGE_SUMS
from beacon_index.model import Trace, Usage
from beacon_index.model.actions import ActionKind

_LISTED = "traces.id IN (SELECT value FROM json_each(?1))"
_WORK = """FROM events WHERE trace = traces.row AND place >= ?1 AND place < ?2
    AND type NOT IN ('session', 'other')"""


class DatedAction(NamedTuple):
    trace_id: str
    at: int
    event_id: str
    kind: ActionKind
    name: str
    subject: str


class Spending(NamedTuple):
    trace_id: str
    model: str
    edges_passed: int
    usage: Usage


def active(history: History, start: int, end: int) -> list[tuple[Trace, int]]:
    """The sessions that did some work from `start` up to `end`, each with when it last did."""
    rows = history.db.run(
        f"""SELECT summary, (SELECT place {_WORK} ORDER BY place DESC) AS last FROM traces
        WHERE summary NOT NULL AND updated_at >= ?1 AND last NOT NULL ORDER BY last DESC, id""",
        max(start, 1),
        end,
    )
    return [(Trace.model_validate_json(summary), last) for summary, last in rows]


def actions(
    history: History, trace_ids: Collection[str], start: int, end: int
) -> list[DatedAction]:
    """Oldest first."""
    rows = history.db.run(
        f"""SELECT traces.id, place, event_id, kind, name, subject
        FROM traces CROSS JOIN actions ON trace = traces.row
        WHERE {_LISTED} AND place >= ?2 AND place < ?3 ORDER BY place, traces.id, actions.rowid""",
        json.dumps(list(trace_ids)),
        start,
        end,
    )
    return list(map(DatedAction._make, rows))


def risks_in(history: History, trace_id: str) -> dict[str, DatedAction]:
    """By event id, oldest first."""
    rows = history.db.run(
        """SELECT traces.id, place, event_id, kind, name, subject
        FROM traces CROSS JOIN actions ON trace = traces.row
        WHERE traces.id = ? AND kind = 'risk' ORDER BY place, actions.rowid""",
        trace_id,
    )
    return {risk.event_id: risk for risk in map(DatedAction._make, rows)}


def spending(
    history: History, trace_ids: Collection[str], edges: tuple[int, int, int]
) -> list[Spending]:
    """All that these sessions used, summed by model and by how many of the moments had come.

    Reports with a cost, with tokens and with both are summed apart, since they are priced apart.
    """
    tokens = " + ".join(f"coalesce({name}, 0)" for name in USAGE_COLUMNS if "tokens" in name)
    rows = history.db.run(
        f"""SELECT traces.id, model, (place >= ?2) + (place >= ?3) + (place >= ?4) AS passed,
        {USAGE_SUMS} FROM traces CROSS JOIN events ON trace = traces.row
        WHERE {_LISTED} AND coalesce({", ".join(USAGE_COLUMNS)}) NOT NULL
        GROUP BY traces.id, model, passed, coalesce(cost_usd, 0) > 0, {tokens} > 0""",
        json.dumps(list(trace_ids)),
        *edges,
    )
    return [Spending(row[0], row[1], row[2], usage_from(row[3:])) for row in rows]


def continued(history: History, since: int) -> dict[str, int]:
    """The sessions that a fork carried on after this moment, each with when the fork last moved."""
    rows = history.db.run(
        """SELECT json_extract(summary, '$.parent_id') AS parent, max(updated_at) FROM traces
        WHERE updated_at >= ? AND awaits IS NULL AND parent != '' GROUP BY parent""",
        since,
    )
    return dict(rows)
