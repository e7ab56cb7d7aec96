"""Events' payloads. A trace's neighbours are compressed together, which halves their size."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from io import BytesIO
from itertools import islice
from typing import NamedTuple

import zstandard

from beacon_index.model import Event, combine
from beacon_index.sqlite.database import Database
from beacon_index.sqlite.errors import Damaged

_FULL = 256_000
_LEVEL = 3
# Added to the count of a block's users while it is being written, so that it is not deleted.
_HELD = 1 << 32


class Block(NamedTuple):
    """One that has not been stored yet."""

    events: int
    is_full: bool
    body: bytes

    def bodies(self) -> list[bytes]:
        return zstandard.decompress(self.body).split(b"\n")


class BlockReader:
    """For use within one snapshot of the database."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._bodies = lru_cache(maxsize=4)(lambda block: _bodies(db, block))
        self._has_read = False

    def body(self, block: int, slot: int) -> bytes:
        if not self._has_read:
            # A search hit or the inspector wants one event, and splitting a block is slow.
            self._has_read = True
            for line in islice(BytesIO(_unpacked(self._db, block)), slot, None):
                return line.removesuffix(b"\n")
        return self._bodies(block)[slot]

    def event(self, block: int, slot: int) -> Event:
        return Event.model_validate_json(self.body(block, slot))

    def merged(self, row: int, block: int, slot: int, is_merged: bool) -> Event:
        """The event that the copy `row` leads, with what its other copies add."""
        event = self.event(block, slot)
        if not is_merged:
            return event
        others = self._db.run(
            """SELECT block, slot FROM copies WHERE event = ?
            ORDER BY timestamp, sequence, position, id""",
            row,
        )
        return combine([event, *(self.event(*place) for place in others.fetchall())])


class BlockWriter:
    """Appends to one trace's last block, inside the caller's transaction."""

    def __init__(self, db: Database, trace: int) -> None:
        self._db, self._trace = db, trace
        self._block = 0
        self._bodies: list[bytes] = []
        self._size = self._added = 0
        self._stored = BlockReader(db)

    def next_place(self) -> tuple[int, int]:
        """The block and the slot that `append` will use."""
        if self._size >= _FULL:
            self.flush()
        if not self._block:
            last = self._db.value(
                """UPDATE blocks SET users = users + ?
                WHERE row = (SELECT last_block FROM traces WHERE row = ?) RETURNING row""",
                _HELD,
                self._trace,
            )
            self._bodies = _bodies(self._db, last) if last else []
            self._size = sum(map(len, self._bodies))
            sql = "INSERT INTO blocks (users) VALUES (?) RETURNING row"
            self._block = last or self._db.value(sql, _HELD)
        return self._block, len(self._bodies)

    def append(self, body: bytes) -> None:
        self._bodies.append(body)
        self._size += len(body)
        self._added += 1

    def insert(self, blocks: Sequence[Block]) -> list[tuple[int, int]]:
        """Store blocks as they are. Returns each event's block and slot."""
        self.flush()
        places: list[tuple[int, int]] = []
        last = None
        for block in blocks:
            sql = "INSERT INTO blocks (users, body) VALUES (?, ?) RETURNING row"
            row = self._db.value(sql, block.events, block.body)
            places += [(row, slot) for slot in range(block.events)]
            last = None if block.is_full else row
        self._db.run("UPDATE traces SET last_block = ? WHERE row = ?", last, self._trace)
        return places

    def event(self, block: int, slot: int) -> Event:
        if block == self._block:
            return Event.model_validate_json(self._bodies[slot])
        return self._stored.event(block, slot)

    def flush(self) -> None:
        if not self._block:
            return
        db, body = self._db, compressed(self._bodies)
        sql = "UPDATE blocks SET body = ?, users = users + ? WHERE row = ?"
        db.run(sql, body, self._added - _HELD, self._block)
        last = self._block if self._size < _FULL else None
        db.run("UPDATE traces SET last_block = ? WHERE row = ?", last, self._trace)
        self._block, self._bodies, self._size, self._added = 0, [], 0, 0
        self._stored = BlockReader(db)


def compressed(bodies: list[bytes]) -> bytes:
    return zstandard.compress(b"\n".join(bodies), _LEVEL)


def into_blocks(bodies: list[bytes]) -> Iterator[Block]:
    start = size = 0
    for end, body in enumerate(bodies, start=1):
        size += len(body)
        if size >= _FULL or end == len(bodies):
            yield Block(end - start, size >= _FULL, compressed(bodies[start:end]))
            start, size = end, 0


def repack(db: Database, trace: int) -> None:
    """Write a trace's blocks anew, without the bytes of the copies that have been deleted."""
    db.run("UPDATE traces SET last_block = NULL WHERE row = ?", trace)
    reader, writer = BlockReader(db), BlockWriter(db, trace)
    sql = "SELECT row, block, slot FROM copies WHERE trace = ? ORDER BY block, slot"
    for row, block, slot in db.run(sql, trace).fetchall():
        body = reader.body(block, slot)
        db.run("UPDATE copies SET block = ?, slot = ? WHERE row = ?", *writer.next_place(), row)
        writer.append(body)
    writer.flush()


def _bodies(db: Database, block: int) -> list[bytes]:
    return _unpacked(db, block).split(b"\n")


def _unpacked(db: Database, block: int) -> bytes:
    packed = db.value("SELECT body FROM blocks WHERE row = ?", block)
    try:
        return zstandard.decompress(packed)
    except (zstandard.ZstdError, TypeError):
        db.fail(Damaged())
