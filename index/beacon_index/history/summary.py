"""Updates a trace's summary and failures, reading only the events near what changed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from beacon_index.history.totals import END, Totals
from beacon_index.model import Failure, Trace
from beacon_index.model.actions import Action
from beacon_index.model.failures import Success
from beacon_index.sqlite.database import Database

_ACT = "(type = 'command' OR (type = 'file' AND label != 'read'))"


class FailureRow(NamedTuple):
    event_id: str
    fix_event_id: str | None
    kind: str
    verdict: str
    lesson_score: float
    failure: str


class Findings(NamedTuple):
    """What the analysis of a trace's events gives, in the form in which it is stored."""

    failures: Sequence[FailureRow] = ()
    successes: Sequence[Success] = ()
    actions: Sequence[Action] = ()
    ending: Action | None = None


def failure_row(one: Failure) -> FailureRow:
    text = one.to_json()
    return FailureRow(one.event_id, one.fix_event_id, one.kind, one.verdict, one.lesson_score, text)


class Summary:
    """`changed_from` is the place of the earliest event that this transaction touched."""

    def __init__(self, db: Database, trace: int, changed_from: int) -> None:
        self._db, self._trace, self._changed_from = db, trace, changed_from

    @property
    def has_changes(self) -> bool:
        return self._changed_from != END

    def unsettled(self, types: Sequence[str], reach: int) -> int:
        """The place from which failures have to be looked for again.

        A failure is judged by the `reach` events of these types after it, and a failed command
        by as many commands and edits after it and after its fix.
        """
        start = self._back(f"type IN ({', '.join(map(repr, types))})", reach)
        earliest = self._db.value(
            """SELECT min(place) FROM failures WHERE trace = ?1 AND kind IN ('command', 'hidden')
            AND (place >= ?2 OR fix_place >= ?2)""",
            self._trace,
            self._back(_ACT, reach) if start else 0,
        )
        return start if earliest is None else min(start, int(earliest))

    def changed_events(self) -> set[str]:
        """The ids of the events from the first change on."""
        return set(self._places(self._changed_from))

    def replace_findings(self, start: int, found: Findings) -> None:
        """Failures and successes before `start` are kept, and so are unchanged events' actions."""
        db, trace, places = self._db, self._trace, self._places(min(start, self._changed_from))
        for table in ("failures", "successes"):
            db.run(f"DELETE FROM {table} WHERE trace = ? AND place >= ?", trace, start)
        db.run(
            """DELETE FROM actions WHERE trace = ? AND place >= ?
            AND kind IN ('commit', 'file', 'risk')""",
            trace,
            self._changed_from,
        )
        db.run("DELETE FROM actions WHERE trace = ? AND kind = 'ending'", trace)
        db.connection.executemany(
            "INSERT INTO successes VALUES (?, ?, ?, ?, ?)",
            [(trace, places[event_id], *rest) for event_id, *rest in found.successes],
        )
        db.connection.executemany(
            "INSERT INTO failures VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                (trace, places[one.event_id], places.get(one.fix_event_id or ""), *one[2:])
                for one in found.failures
            ],
        )
        actions = [*found.actions, *filter(None, [found.ending])]
        db.connection.executemany(
            "INSERT INTO actions VALUES (?, ?, ?, ?, ?, ?)",
            [(trace, places[action.event_id], *action) for action in actions],
        )

    def measure(self) -> dict[str, Any]:
        """The fields of the summary that follow from the events and the failures."""
        db, trace = self._db, self._trace
        stored = db.value("SELECT settled FROM traces WHERE row = ?", trace)
        settled = Totals.model_validate_json(stored or "{}")
        if settled.end > self._changed_from:
            settled = Totals()
        # The latest calls may still get their results.
        settled = settled.up_to(db, trace, self._back("1", 1000, END))
        kept = settled.model_dump_json() if settled.end else None
        db.run("UPDATE traces SET settled = ? WHERE row = ?", kept, trace)
        failures, fixed = db.run(
            """SELECT total(verdict != 'harmless'), count(fix_place) FROM failures
            WHERE trace = ? AND kind = 'command'""",
            trace,
        ).fetchone()
        machines = db.column(
            """SELECT DISTINCT machine FROM heard JOIN stores ON store = row
            WHERE trace = ? ORDER BY machine""",
            trace,
        )
        return settled.up_to(db, trace, END).summary() | {
            "machines": machines,
            "failures": int(failures),
            "fixed": fixed,
        }

    def publish(self, trace: Trace, revision: int) -> None:
        self._db.run(
            "UPDATE traces SET summary = ?, updated_at = ?, revision = ?, hidden = 0 WHERE row = ?",
            trace.model_dump_json() if trace.events else None,
            trace.updated_at,
            revision,
            self._trace,
        )

    def _places(self, since: int) -> dict[str, int]:
        sql = "SELECT id, place FROM events WHERE trace = ? AND place >= ?"
        return dict(self._db.run(sql, self._trace, since))

    def _back(self, which: str, count: int, before: int | None = None) -> int:
        """The place of the event that stands so many before the change; 0 if there are fewer."""
        place = self._db.value(
            f"""SELECT place FROM events WHERE trace = ? AND place < ? AND {which}
            ORDER BY place DESC LIMIT 1 OFFSET ?""",
            self._trace,
            self._changed_from if before is None else before,
            count,
        )
        return int(place or 0)
