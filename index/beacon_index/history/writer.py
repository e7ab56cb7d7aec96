import json
from collections.abc import Callable, Collection, Mapping, Sequence

from beacon_index.history.blocks import BlockWriter
from beacon_index.history.parcels import Parcel
from beacon_index.history.rows import (
    AGENT_COLUMN,
    ORDER,
    USAGE_COLUMNS,
    Copy,
    Packed,
    checksum,
    event_columns,
    pack,
    usage_columns,
    usage_from,
)
from beacon_index.history.schema import UNDERIVED
from beacon_index.history.summary import Summary
from beacon_index.history.totals import END, USAGE_SUMS
from beacon_index.history.witnesses import MergeKeys, Witnesses
from beacon_index.model import Event, Fact, Line, Result, Usage, combine, fold_facts
from beacon_index.model.events import RUNNING_COST
from beacon_index.sqlite.database import Database

_STORE_SHIFT = 40
_SUBAGENT_RANK = 10
_WORTH_NEW_BLOCKS = 32
"""Fewer events are added to the trace's last block, where they compress better."""
_OWN_FACTS = ("name", "parent")
_EVENT_VALUES = f"events VALUES ({', '.join('?' * (8 + len(Line._fields) + len(USAGE_COLUMNS)))})"


class TraceWriter:
    """Changes one trace, inside the caller's transaction."""

    def __init__(self, db: Database, trace_id: str, revision: int) -> None:
        """For a sub-agent's session, this writes to the trace that owns it."""
        self._db = db
        self._revision = revision
        db.run("INSERT OR IGNORE INTO traces (id) VALUES (?)", trace_id)
        self.row, self.id, self.is_hidden, self.awaits, was = db.run(
            """SELECT row, id, hidden, awaits, revision FROM traces
            WHERE row = (SELECT coalesce(owner, row) FROM traces WHERE id = ?)""",
            trace_id,
        ).fetchone()
        self.touched: set[int] = set()
        self._only_grew = True
        self._blocks = BlockWriter(db, self.row)
        # A fork is written along with its kin, which may be before its own turn to be derived.
        starts_over = self.is_hidden or was == UNDERIVED
        self._changed_from = 0 if starts_over else END
        self._last_stored = db.value("SELECT coalesce(max(row), 0) FROM copies")
        sql = "SELECT 1 FROM copies WHERE trace = ? AND channel > ''"
        self._was_witnessed = bool(db.value(sql, self.row))
        self._keys_before = MergeKeys(set(), set())
        self.witnesses = Witnesses(db, self.row)
        self.regroups_whole = bool(starts_over)
        """Whether more has happened than an append to a trace whose copies are merged."""

    @property
    def needs_regrouping(self) -> bool:
        """False while the trace has one source, so that there are no copies to merge."""
        return self.regroups_whole or self._was_witnessed

    @property
    def facts(self) -> dict[str, Fact]:
        stored = json.loads(self._db.value("SELECT facts FROM traces WHERE row = ?", self.row))
        return {name: Fact(*fact) for name, fact in stored.items()}

    def learn(self, session: str, claims: Mapping[str, Fact]) -> None:
        if session != self.id:
            claims = {
                name: fact._replace(rank=fact.rank % _SUBAGENT_RANK + _SUBAGENT_RANK)
                for name, fact in claims.items()
                if name not in _OWN_FACTS
            }
        facts = self.facts
        parent = facts.get("parent")
        fold_facts(facts, claims)
        self._only_grew &= facts.get("parent") == parent
        self._db.run("UPDATE traces SET facts = ? WHERE row = ?", json.dumps(facts), self.row)

    def put(self, session: str, store: int, parcel: Parcel) -> None:
        is_sub_agent = bool(session != self.id or self.awaits)
        is_ready = not is_sub_agent or all(parcel.agents)
        is_large = len(parcel.copy_rows) >= _WORTH_NEW_BLOCKS
        copies = parcel.copies()
        if copies and is_ready and (not self.is_known or (is_large and self._are_new(copies))):
            self._insert(store, parcel, copies)
            return
        for packed in parcel.opened():
            position = packed.copy.position
            if not is_ready:
                packed = _handed_over(Event.model_validate_json(packed.body), session, position)
            self._put(store, packed, (store << _STORE_SHIFT) + position)

    def checksums(self) -> list[int]:
        """Of the events in order, if all are the harness's own. They identify what it holds."""
        if self.channels != [""]:
            return []
        return self._db.column(
            f"""SELECT (SELECT checksum FROM copies WHERE copies.row = events.row) FROM events
            WHERE trace = ? AND place >= 0 ORDER BY {ORDER}""",
            self.row,
        )

    def heard_from(self, store: int) -> None:
        self._db.run("INSERT OR IGNORE INTO heard VALUES (?, ?)", self.row, store)

    def look_for_kin(self, copies: Sequence[Copy], *, by_id: bool = False) -> None:
        """Note the other traces that hold any of these very records."""
        own = [(c.id, c.timestamp, c.subject) for c in copies if not c.subject.startswith("usage")]
        others = self._db.column(
            """SELECT DISTINCT trace FROM json_each(?) AS new CROSS JOIN copies
            ON copies.id = json_extract(new.value, '$[0]') WHERE trace != ?
            AND (? OR timestamp = json_extract(new.value, '$[1]')
            AND subject = json_extract(new.value, '$[2]'))""",
            json.dumps(own),
            self.row,
            by_id,
        )
        for other in others:
            self._db.run("INSERT OR IGNORE INTO kin VALUES (?1, ?2), (?2, ?1)", self.row, other)

    def kin(self) -> list[str]:
        """This trace, and all that share records with it, however indirectly."""
        return self._db.column(
            """WITH RECURSIVE family (row) AS (
                VALUES (?) UNION SELECT other FROM kin JOIN family ON trace = family.row
            ) SELECT id FROM traces JOIN family USING (row)""",
            self.row,
        )

    def keeps_its_lineage(self, family: Sequence[str]) -> bool:
        """Whether it has only gone on by itself, so that what its kin inherit stays as it is.

        That depends on the records that they share, on when each first parted from the others,
        and on which is longer.
        """
        if self.regroups_whole or not self._only_grew:
            return False
        db, touched = self._db, json.dumps(list(self.touched))
        sql = "SELECT row FROM traces WHERE id IN (SELECT value FROM json_each(?)) AND row != ?"
        others = db.column(sql, json.dumps(family), self.row)
        is_shared = """EXISTS (SELECT 1 FROM copies AS other WHERE other.id = copies.id
            AND +other.trace IN (SELECT value FROM json_each(?1)))"""
        if db.value(
            f"""SELECT 1 FROM copies WHERE row IN (SELECT value FROM json_each(?2))
            AND ({is_shared} OR instr(id, ?3))""",
            *(json.dumps(others), touched, RUNNING_COST),
        ) or not db.value(
            f"""SELECT 1 FROM copies WHERE trace = ?2 AND channel = '' AND timestamp < ?3
            AND NOT {is_shared} ORDER BY row DESC""",
            *(json.dumps(others), self.row, self._changed_from),
        ):
            return False
        # An index holds these, so counting costs next to nothing.
        count = "SELECT count(*) FROM copies WHERE trace = ? AND channel = ''"
        length = db.value(count, self.row)
        passed = range(length - len(self.touched), length + 1)
        return not any(db.value(count, other) in passed for other in others)

    def own_records(self) -> set[tuple[int, str, str]]:
        """The time, id and subject of each record of the harness's own, inherited or not."""
        sql = "SELECT timestamp, id, subject FROM copies WHERE trace = ? AND channel = ''"
        return set(self._db.run(sql, self.row))

    def inherit(self, ids: Collection[str]) -> None:
        """Mark these records as copied from the trace that this one was forked from."""
        self.regroups_whole = True
        self._db.run(
            """UPDATE copies SET inherited = NOT inherited WHERE trace = ?
            AND inherited != (id IN (SELECT value FROM json_each(?)))""",
            self.row,
            json.dumps(list(ids)),
        )

    def hide(self) -> None:
        """Show nothing of the trace. Its copies stay, so that this can be taken back."""
        self._blocks.flush()
        for table in ("events", "failures", "successes", "actions"):
            self._db.run(f"DELETE FROM {table} WHERE trace = ?", self.row)
        # A name is transcript text, so it stays only with events that were stored earlier.
        self._db.run(
            """UPDATE traces SET summary = NULL, settled = NULL, hidden = 1, facts = iif(
            EXISTS (SELECT 1 FROM copies WHERE trace = ?1), facts, json_remove(facts, '$.name'))
            WHERE row = ?1""",
            self.row,
        )

    def finish(self, result: Result) -> None:
        found = self._db.run(
            "SELECT store, position, block, slot FROM copies WHERE id = ? AND trace = ?",
            result.id,
            self.row,
        ).fetchone()
        if found:
            store, position, *place = found
            event = self._blocks.event(*place)
            event.finish(result)
            self._put(store, pack(event, position), position, reopen=True)

    @property
    def is_known(self) -> bool:
        """Whether any of the session itself has been seen."""
        sql = "SELECT 1 FROM copies WHERE trace = ?"
        return bool(self.is_hidden or self._db.value(sql, self.row))

    def wait_for(self, owner: str) -> None:
        self.awaits = owner
        self._db.run("UPDATE traces SET awaits = ? WHERE row = ?", owner, self.row)

    def awaited_by(self) -> list[str]:
        """The sub-agents that were read before this trace, or before one of its sub-agents."""
        return self._db.column(
            """SELECT id FROM traces WHERE row != ?1 AND awaits NOT NULL AND ?1 = (
            SELECT coalesce(owner, row) FROM traces AS parent WHERE parent.id = traces.awaits)""",
            self.row,
        )

    def adopt(self, child: "TraceWriter") -> None:
        """Take over a session that has turned out to be one of this trace's sub-agents."""
        db = self._db
        child._blocks.flush()
        rows = db.run("SELECT store, position, block, slot FROM copies WHERE trace = ?", child.row)
        for store, position, *place in rows.fetchall():
            self._put(store, _handed_over(self._blocks.event(*place), child.id, position), position)
        self.learn(child.id, child.facts)
        db.run("UPDATE OR IGNORE heard SET trace = ? WHERE trace = ?", self.row, child.row)
        for table in ("copies", "events", "failures", "successes", "actions", "heard"):
            db.run(f"DELETE FROM {table} WHERE trace = ?", child.row)
        db.run(
            """UPDATE traces SET owner = ?1, awaits = NULL, summary = NULL, settled = NULL
            WHERE ?2 IN (row, owner)""",
            self.row,
            child.row,
        )

    def drop_store(self, store: int) -> None:
        """Remove what one store contributed, before reading it again."""
        mine = "SELECT row FROM copies WHERE trace = ? AND store = ?"
        self._db.run(f"DELETE FROM events WHERE row IN ({mine})", self.row, store)
        self._db.run(f"DELETE FROM copies WHERE row IN ({mine})", self.row, store)
        self.touched.update(self._db.column("SELECT row FROM copies WHERE trace = ?", self.row))
        self.regroups_whole |= self._was_witnessed
        self.reconsider()

    def drop_events(self, ids: Collection[str]) -> None:
        for event_id in ids:
            self._only_grew = False
            self._blocks.flush()
            sql = "DELETE FROM copies WHERE id = ? AND trace = ? RETURNING row"
            for row in self._db.column(sql, event_id, self.row):
                self.regroups_whole |= self._was_witnessed
                sql = "DELETE FROM events WHERE row = ? RETURNING place"
                self._changed(min(self._db.column(sql, row), default=None))

    def drop_repeated_usage(self, copies: Sequence[Copy]) -> None:
        """Of the agents that report one of these replies' usage, only the first by name counts.

        The main agent has no name, so it comes before them all.
        """
        replies = {c.id.partition(".")[0] for c in copies if c.subject.startswith("usage")}
        # `/` is the character after `.`, so the range holds the ids that start with `<reply>.`.
        repeats = self._db.column(
            """SELECT id FROM (
                SELECT copies.id, agent, min(agent) OVER (PARTITION BY reply.value) AS first
                FROM json_each(?) AS reply CROSS JOIN copies
                ON copies.id > reply.value || '.' AND copies.id < reply.value || '/'
                CROSS JOIN events ON events.row = copies.row
                WHERE +copies.trace = ? AND channel = '' AND events.type = 'token_usage'
            ) WHERE agent != first""",
            json.dumps(list(replies)),
            self.row,
        )
        self.drop_events(repeats)

    @property
    def channels(self) -> list[str]:
        # DISTINCT would read the whole trace.
        return self._db.column(
            """WITH RECURSIVE seen (name) AS (
                SELECT min(channel) FROM copies WHERE trace = ?1 UNION ALL
                SELECT (SELECT min(channel) FROM copies WHERE trace = ?1 AND channel > name)
                FROM seen WHERE name NOT NULL
            ) SELECT name FROM seen WHERE name NOT NULL""",
            self.row,
        )

    def load(self, copy: Copy) -> Event:
        sql = "SELECT block, slot FROM copies WHERE row = ?"
        return self._blocks.event(*self._db.run(sql, copy.row).fetchone())

    def regroup(self, merge: Callable[[list[Copy]], list[list[Copy]]]) -> list[Copy]:
        """Store each group as one event, led by its first copy. Returns those that changed."""
        if self.regroups_whole:
            copies = self.witnesses.every_copy()
            listed = self._db.run("SELECT row, place FROM events WHERE trace = ?", self.row)
        else:
            copies = self.witnesses.linked_to(self.touched, self._keys_before)
            sql = "SELECT row, place FROM events WHERE row IN (SELECT value FROM json_each(?))"
            listed = self._db.run(sql, json.dumps([copy.row for copy in copies]))
        places, groups = dict(listed), merge(copies)
        moved = {
            row
            for group in groups
            for copy in group
            if (copy.event or copy.row) != group[0].row or copy.row in self.touched
            for row in (copy.event, group[0].row)
        }
        changed: list[Copy] = []
        for group in groups:
            leader = group[0]
            was = places.pop(leader.row, None)
            if was is not None and leader.row not in moved:
                continue
            self._changed(was)
            changed += group
            for copy in group:
                sql = "UPDATE copies SET event = nullif(?, row) WHERE row = ?"
                self._db.run(sql, leader.row, copy.row)
            event = combine([self.load(copy) for copy in group])
            self._list(leader, leader.timestamp, event_columns(event))
        for row, place in places.items():
            self._db.run("DELETE FROM events WHERE row = ?", row)
            self._changed(place)
        return changed

    def move(self, row: int, was: int, place: int) -> None:
        sql = "UPDATE events SET place = ?, revision = ? WHERE row = ?"
        self._db.run(sql, place, self._revision, row)
        self._changed(min(was, place))

    def count_usage(self, copy: Copy, usage: Usage) -> None:
        """Set the part of a report that counts towards the totals."""
        columns = ", ".join(USAGE_COLUMNS)
        marks = ", ".join(f"?{number}" for number, _ in enumerate(USAGE_COLUMNS, start=3))
        sql = f"""UPDATE events SET (revision, {columns}) = (?2, {marks})
            WHERE row = ?1 AND ({columns}) IS NOT ({marks}) RETURNING place"""
        self._changed(self._db.value(sql, copy.row, self._revision, *usage_columns(usage)))

    def own_usage(self) -> Usage:
        """The totals that the harness's own store reports."""
        sql = f"SELECT {USAGE_SUMS} FROM events WHERE trace = ? AND turn = 0"
        return usage_from(self._db.run(sql, self.row).fetchone())

    def flush(self) -> int:
        """Make the events readable. Returns the place of the earliest that has changed."""
        self._blocks.flush()
        return self._changed_from

    def summary(self) -> Summary:
        """For when all the events have been written."""
        return Summary(self._db, self.row, self.flush())

    def reconsider(self) -> None:
        """Have the whole trace summarised again, and not only what has changed."""
        self._changed_from = 0

    def _are_new(self, copies: Sequence[Copy]) -> bool:
        sql = """SELECT 1 FROM json_each(?) AS new CROSS JOIN copies
            ON copies.id = new.value AND trace = ?"""
        return not self._db.value(sql, json.dumps([copy.id for copy in copies]), self.row)

    def _insert(self, store: int, parcel: Parcel, copies: Sequence[Copy]) -> None:
        """What `_put` does, for many events that the trace does not have."""
        db, trace, offset = self._db, self.row, store << _STORE_SHIFT
        used = db.value("SELECT seq FROM sqlite_sequence WHERE name = 'copies'") or 0
        rows = range(used + 1, used + 1 + len(copies))
        places = self._blocks.insert(parcel.blocks)
        db.connection.executemany(
            """INSERT INTO copies (row, trace, store, position, id, timestamp, sequence, channel,
                phase, call_id, subject, outcome, block, slot, checksum)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [
                (row, trace, store, offset + copy.position, *copy[3:], *place, check)
                for row, copy, place, check in zip(
                    rows, copies, places, parcel.checksums, strict=True
                )
            ],
        )
        own = [
            (row, trace, self._revision, copy.timestamp, 0, offset + copy.position, *columns)
            for row, copy, columns in zip(rows, copies, parcel.columns, strict=True)
            if not copy.channel
        ]
        db.connection.executemany(f"INSERT INTO {_EVENT_VALUES}", own)
        self.touched.update(rows)
        self.regroups_whole |= len(own) < len(copies) and not self._was_witnessed
        self._changed(min((copy.timestamp for copy in copies if not copy.channel), default=None))

    def _put(self, store: int, packed: Packed, position: int, *, reopen: bool = False) -> None:
        copy = packed.copy
        if self._was_witnessed:  # The copy that it replaces may have been part of another event.
            sql = "SELECT subject, call_id FROM copies WHERE id = ? AND trace = ?"
            for subject, call_id in self._db.run(sql, copy.id, self.row).fetchall():
                self._keys_before.add(subject, call_id)
        # A call that is read a second time must not lose the result that it already has,
        # and the main agent's event stays its own when a sub-agent's file repeats it.
        stored = self._db.run(
            """INSERT INTO copies (trace, store, position, id, timestamp, sequence, channel,
                phase, call_id, subject, outcome, block, slot, checksum)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (id, trace) DO UPDATE SET
                (store, position, timestamp, call_id, subject, outcome, block, slot, checksum) = (
                excluded.store, min(position, excluded.position), excluded.timestamp,
                excluded.call_id, excluded.subject, excluded.outcome, excluded.block,
                excluded.slot, excluded.checksum)
            WHERE (? OR outcome = 'running' OR excluded.outcome != 'running')
                AND checksum != excluded.checksum
                AND NOT (? AND store != excluded.store AND EXISTS (
                    SELECT 1 FROM events WHERE events.row = copies.row AND agent = ''))
            RETURNING row, position""",
            self.row,
            store,
            position,
            *copy[3:],
            *self._blocks.next_place(),
            checksum(packed.body),
            reopen,
            bool(packed.columns[AGENT_COLUMN]),
        ).fetchone()
        if stored is None:
            return
        row, position = stored
        self._blocks.append(packed.body)
        self.touched.add(row)
        if row <= self._last_stored:
            self._changed(self._db.value("SELECT place FROM events WHERE row = ?", row))
        if copy.channel:
            self.regroups_whole |= not self._was_witnessed
        else:
            self._list(copy._replace(row=row, position=position), copy.timestamp, packed.columns)

    def _list(self, leader: Copy, place: int, columns: tuple[object, ...]) -> None:
        # At equal times the harness's own events come first, then other sources' in order.
        turn = leader.sequence + 1 if leader.channel else 0
        values = (leader.row, self.row, self._revision, place, turn, leader.position, *columns)
        self._db.run(f"REPLACE INTO {_EVENT_VALUES}", *values)
        self._changed(place)

    def _changed(self, place: int | None) -> None:
        if place is not None and place < self._changed_from:
            self._changed_from = place


def _handed_over(event: Event, session: str, position: int) -> Packed:
    event.hand_to_session(session)
    return pack(event, position)
