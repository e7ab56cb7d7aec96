"""What a trace's events add up to. Totals of parts add up to the total of the whole."""

import json
from functools import reduce
from operator import or_
from typing import Any, Self

from pydantic import BaseModel

from beacon_index.history import rows
from beacon_index.sqlite.database import Database

END = 1 << 62
# Summed as floats, which cannot overflow on a hostile count.
USAGE_SUMS = ", ".join(f"round(sum({column} * 1.0), 9)" for column in rows.USAGE_COLUMNS)
_RANGE = "FROM events WHERE trace = ? AND place >= ? AND place < ?"


class Totals(BaseModel):
    """Of the events whose place is before `end`."""

    end: int = 0
    events: int = 0
    messages: int = 0
    started_at: int = 0
    updated_at: int = 0
    models: set[str] = set()
    flags: int = 0
    usage: tuple[float | None, ...] = (None,) * len(rows.USAGE_COLUMNS)
    opening: tuple[int, str] = (END, "")
    """The title that best says what the session is about; a lower rank is better."""

    def up_to(self, db: Database, trace: int, end: int) -> Self:
        if end <= self.end:
            return self
        span = (trace, self.end, end)
        events, messages, started, updated, models, flags, *usage = db.run(
            f"""SELECT count(*), total(type IN ('user_message', 'agent_message')),
            min(nullif(timestamp, 0)),
            max(timestamp + min(coalesce(duration_ms, 0), 86400000) * 1000 * (turn = 0)),
            json_group_array(DISTINCT model), json_group_array(DISTINCT flags), {USAGE_SUMS}
            {_RANGE}""",
            *span,
        ).fetchone()
        opening = db.run(
            f"""SELECT (type != 'user_message') * 4 + (action != 'subagent.task') * 2
            + (type IN ('session', 'other', 'token_usage')) AS rank, title
            {_RANGE} ORDER BY rank, {rows.ORDER} LIMIT 1""",
            *span,
        ).fetchone()
        return type(self)(
            end=end,
            events=self.events + events,
            messages=self.messages + messages,
            started_at=min(filter(None, (self.started_at, started)), default=0),
            updated_at=max(self.updated_at, updated or 0),
            models=self.models | set(filter(None, json.loads(models))),
            flags=reduce(or_, json.loads(flags), self.flags),
            usage=tuple(map(_sum, self.usage, usage)),
            opening=min(self.opening, opening or self.opening, key=lambda ranked: ranked[0]),
        )

    def summary(self) -> dict[str, Any]:
        """The fields of a `Trace` that follow from its events."""
        return {
            **self.model_dump(include={"events", "messages", "started_at", "updated_at"}),
            "prompt": self.opening[1],
            "models": sorted({name.lower().split("/")[-1] for name in self.models}),
            "usage": rows.usage_from(self.usage),
            "has_text": bool(self.flags & rows.HAS_TEXT),
            "has_withheld": bool(self.flags & rows.IS_WITHHELD),
            "has_redactions": bool(self.flags & rows.IS_REDACTED),
            "has_truncations": bool(self.flags & rows.IS_TRUNCATED),
        }


def _sum(one: float | None, other: float | None) -> float | None:
    return None if one is None and other is None else round((one or 0) + (other or 0), 9)
