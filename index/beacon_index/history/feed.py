"""One ordered feed of the changes to the history's events, with a cursor for each consumer.

It keeps no log. An event comes once, at its latest change, and a removed event leaves only its
stable id. So a consumer that applies the changes in order ends up with what the history holds.
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

from beacon_index.history.blocks import BlockReader
from beacon_index.history.rows import USAGE_COLUMNS, usage_from
from beacon_index.model import Event
from beacon_index.model.text import stable_id
from beacon_index.sqlite.database import Database

_AFTER_EVERY_ROW = 1 << 62
_CHANGES = """
    SELECT events.revision AS revision, events.row AS row, events.trace, traces.id, events.id,
        type, checksum, block, slot, EXISTS (SELECT 1 FROM copies WHERE event = events.row)
    FROM events CROSS JOIN copies ON copies.row = events.row
    CROSS JOIN traces ON traces.row = events.trace
    WHERE events.revision >= ?1 AND (events.revision, events.row) > (?1, ?2)
    UNION ALL
    SELECT revision, row, NULL, NULL, id, NULL, NULL, NULL, NULL, NULL FROM removed
    WHERE (revision, row) > (?1, ?2)
        AND NOT EXISTS (SELECT 1 FROM events WHERE events.row = removed.row)
    ORDER BY revision, row"""


class Position(NamedTuple):
    """A place in the feed. With no row, it is the end of that revision."""

    revision: int = 0
    row: int = _AFTER_EVERY_ROW


class Removed(NamedTuple):
    position: Position
    id: str
    """Empty if a version without stable ids removed the event."""


@dataclass(slots=True)
class Written:
    """A new or updated event. Token usage comes as events of the type `token_usage`."""

    position: Position
    trace_row: int
    trace_id: str
    event_id: str
    type: str
    checksum: int
    """Of the event's payload; if `is_merged`, only of its leading copy."""
    _block: int
    _slot: int
    is_merged: bool
    _blocks: BlockReader
    _db: Database

    @property
    def id(self) -> str:
        """The same after an update, a repair or a new import, and on any machine."""
        return stable_id(self.trace_id, self.event_id)

    def event(self) -> Event:
        """Call it before leaving the loop over the feed. Usage is the part that counts."""
        row = self.position.row
        event = self._blocks.merged(row, self._block, self._slot, self.is_merged)
        if event.usage:
            sql = f"SELECT {', '.join(USAGE_COLUMNS)} FROM events WHERE row = ?"
            event.usage = usage_from(self._db.run(sql, row).fetchone())
        return event

    def place(self) -> tuple[int, int, int]:
        """A session's events are ordered by the first two, then by agent, then by the third."""
        sql = "SELECT place, turn, position FROM events WHERE row = ?"
        place, turn, position = self._db.run(sql, self.position.row).fetchone()
        return place, turn, position


class Feed:
    def __init__(self, db: Database) -> None:
        self._db = db

    def after(self, position: Position) -> Generator[Written | Removed, None, None]:
        """From one snapshot. Finish or close the iterator before writing to the history."""
        with self._db.snapshot():
            blocks = BlockReader(self._db)
            for revision, row, *found in self._db.run(_CHANGES, *position):
                at = Position(revision, row)
                if found[0] is None:
                    yield Removed(at, found[2])
                else:
                    yield Written(at, *found, blocks, self._db)  # type: ignore[call-arg]

    def waiting(self, position: Position) -> tuple[int, int]:
        """How many events have changed after it, and the time of the oldest."""
        sql = """SELECT count(*), min(nullif(timestamp, 0)) FROM events
            WHERE revision >= ?1 AND (revision, row) > (?1, ?2)"""
        count, oldest = self._db.run(sql, *position).fetchone()
        return count, oldest or 0

    def removals(self, position: Position) -> int:
        sql = "SELECT count(*) FROM removed WHERE (revision, row) > (?, ?)"
        return int(self._db.value(sql, *position))

    def drop(self, consumer: str) -> None:
        self._db.run("DELETE FROM feed_cursors WHERE consumer = ?", consumer)

    def cursor(self, consumer: str) -> Position:
        """A new consumer starts at the beginning, and so do all after a repair."""
        sql = "SELECT revision, row FROM feed_cursors WHERE consumer = ?"
        return Position(*self._db.run(sql, consumer).fetchone() or ())

    def advance(self, consumer: str, position: Position) -> None:
        """Call it after the work is safe, so that a crash repeats changes and never skips one."""
        self._db.run("REPLACE INTO feed_cursors VALUES (?, ?, ?)", consumer, *position)
