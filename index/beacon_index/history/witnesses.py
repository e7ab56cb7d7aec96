"""What merging reads of a trace that has several sources. An append reads only what it can change.

The queries name their indexes, since SQLite would otherwise read the whole trace.
"""

import json
from collections.abc import Iterable
from typing import NamedTuple

from beacon_index.history.rows import MESSAGE_TYPES, Copy
from beacon_index.sqlite.database import Database

_COPY = ", ".join(Copy._fields)
_BY_SUBJECT = "copies INDEXED BY copies_by_subject WHERE trace = ? AND witnessed AND NOT inherited"


class MergeKeys(NamedTuple):
    """Copies can be one event only if a chain of these links them."""

    subjects: set[str]
    call_ids: set[str]

    def add(self, subject: str, call_id: str) -> None:
        self.subjects.add(subject)
        if call_id:
            self.call_ids.add(call_id)


class LoggedLine(NamedTuple):
    """Another source's line, and the event that it is part of."""

    timestamp: int
    leader: int
    is_leader: bool
    leader_timestamp: int
    place: int


class Witnesses:
    def __init__(self, db: Database, trace: int) -> None:
        self._db, self._trace = db, trace

    def every_copy(self) -> list[Copy]:
        self._db.run(
            """UPDATE copies SET witnessed = 1 WHERE trace = ?1 AND NOT witnessed
            AND EXISTS (SELECT 1 FROM copies WHERE trace = ?1 AND channel > '')""",
            self._trace,
        )
        return self._select("copies WHERE trace = ? AND NOT inherited")

    def linked_to(self, written: Iterable[int], keys: MergeKeys) -> list[Copy]:
        """The copies in the rows just `written`, and all that they or `keys` lead to."""
        sql = """UPDATE copies SET witnessed = 1 WHERE row IN (SELECT value FROM json_each(?))
            RETURNING subject, call_id"""
        for subject, call_id in self._db.run(sql, json.dumps(list(written))).fetchall():
            keys.add(subject, call_id)
        found: dict[int, Copy] = {}
        asked = MergeKeys(set(), set())
        while keys != asked:
            subjects, call_ids = keys.subjects - asked.subjects, keys.call_ids - asked.call_ids
            asked = MergeKeys(set(keys.subjects), set(keys.call_ids))
            for copy in self._about(subjects) + self._of_calls(call_ids):
                found[copy.row] = copy
                keys.add(copy.subject, copy.call_id)
            # A message whose text was left out can be any other of its type.
            kinds = {subject.partition(":")[0] for subject in subjects} & set(MESSAGE_TYPES)
            for kind in kinds:
                if self._about({f"{kind}:"}):
                    keys.subjects.update(copy.subject for copy in self._of_kind(kind))
        return list(found.values())

    def lines_from(self, since: int) -> list[LoggedLine]:
        """In order. Earlier lines are included if their event is no earlier than `since`."""
        rows = self._db.run(
            """SELECT line.timestamp, leader.row, line.event IS NULL, leader.timestamp, place
            FROM copies AS line
            CROSS JOIN copies AS leader ON leader.row = coalesce(line.event, line.row)
            CROSS JOIN events ON events.row = leader.row
            WHERE line.row IN (
                SELECT row FROM copies INDEXED BY sightings_by_time
                WHERE trace = ?1 AND channel > '' AND timestamp >= ?2
                UNION SELECT copies.row FROM events CROSS JOIN copies ON event = events.row
                WHERE events.trace = ?1 AND place >= ?2
            ) AND NOT line.inherited
            ORDER BY line.timestamp, line.sequence, line.position, line.id""",
            self._trace,
            since,
        )
        return list(map(LoggedLine._make, rows))

    def usage_reports(self) -> list[Copy]:
        """Those that the harness's own store does not have."""
        return self._of_kind("usage", "AND channel > '' AND event IS NULL")

    def first_seen(self) -> dict[str, int]:
        sql = """SELECT channel, min(timestamp) FROM copies INDEXED BY sightings_by_time
            WHERE trace = ? AND channel > '' GROUP BY channel"""
        return dict(self._db.run(sql, self._trace))

    def opens_channel(self, copy: Copy) -> bool:
        sql = """SELECT 1 FROM copies INDEXED BY sightings_by_time
            WHERE trace = ? AND channel > '' AND timestamp < ? AND channel = ?"""
        return bool(copy.channel) and not self._db.value(
            sql, self._trace, copy.timestamp, copy.channel
        )

    def _about(self, subjects: set[str]) -> list[Copy]:
        among = "AND subject IN (SELECT value FROM json_each(?))"
        return self._select(f"{_BY_SUBJECT} {among}", json.dumps(list(subjects)))

    def _of_kind(self, kind: str, condition: str = "") -> list[Copy]:
        # `;` is the character after `:`.
        among = "AND subject >= ? AND subject < ?"
        return self._select(f"{_BY_SUBJECT} {among} {condition}", f"{kind}:", f"{kind};")

    def _of_calls(self, call_ids: set[str]) -> list[Copy]:
        return self._select(
            """copies INDEXED BY copies_by_call WHERE trace = ? AND witnessed AND call_id > ''
            AND NOT inherited AND call_id IN (SELECT value FROM json_each(?))""",
            json.dumps(list(call_ids)),
        )

    def _select(self, source: str, *values: str) -> list[Copy]:
        rows = self._db.run(f"SELECT {_COPY} FROM {source}", self._trace, *values)
        return list(map(Copy._make, rows))
