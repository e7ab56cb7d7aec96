"""Scrubs every text column of a database, whatever its version, so no new table is missed."""

import json
import sqlite3
from collections.abc import Collection, Iterator
from functools import lru_cache

import zstandard

from beacon_index.history.blocks import compressed
from beacon_index.history.rows import IS_REDACTED, checksum
from beacon_index.model.text import MASK
from beacon_index.recall.guards import filed
from beacon_tui.scrub.eraser import Eraser

# These say where files and projects are, and hold nothing from a transcript or a lesson.
_BOOKKEEPING = frozenset(
    "meta stores copies directories sites visits clues shared_clues written checkouts "
    "project_ids project_folders project_choices removed feed_cursors".split()
)


def count_secrets(db: sqlite3.Connection, eraser: Eraser, tables: Collection[str] = ()) -> int:
    """How many stored texts would change, in these tables or all."""
    count = 0
    for table, column in _text_columns(db):
        if not tables or table in tables:
            sql = f"""SELECT "{column}" FROM "{table}" WHERE typeof("{column}") = 'text'"""
            count += sum(eraser.stored(column, text) != text for (text,) in db.execute(sql))
    return count


def scrub_tables(db: sqlite3.Connection, eraser: Eraser) -> None:
    """Inside the caller's transaction."""
    db.create_function("scrubbed", 2, lru_cache(maxsize=4)(eraser.stored))
    for table, column in _text_columns(db):
        # Two rows that differed only in their secrets become one.
        db.execute(
            f"""UPDATE OR REPLACE "{table}" SET "{column}" = scrubbed(?1, "{column}")
            WHERE iif(typeof("{column}") = 'text', "{column}" != scrubbed(?1, "{column}"), 0)""",
            (column,),
        )
    if _has_table(db, "guards"):
        # A guard is filed under its longest word, which may have been part of the secret.
        db.create_function("word_of", 1, lambda guard: next(filed(guard))[0])
        db.execute(
            "UPDATE OR REPLACE guards SET word = word_of(guard) WHERE instr(guard, ?)", [MASK]
        )
    for table in _full_text_tables(db):
        # Until it is rebuilt, the index keeps the words that were deleted from it.
        db.execute(f"""INSERT INTO "{table}" ("{table}") VALUES ('rebuild')""")


def secrets_by_block(db: sqlite3.Connection, eraser: Eraser) -> dict[int, int]:
    """For each block of events that holds a secret, how many of its events do."""
    found = {}
    for block, bodies in _blocks(db):
        if count := sum(_scrubbed_event(body, eraser) != body for body in bodies):
            found[block] = count
    return found


def scrub_blocks(db: sqlite3.Connection, eraser: Eraser, suspects: Collection[int]) -> set[str]:
    """Rewrite the suspects, and any block with a known value. Returns the traces that changed."""
    traces: set[str] = set()
    for block, bodies in _blocks(db):
        if block not in suspects and not any(map(eraser.is_in, bodies)):
            continue
        scrubbed = [_scrubbed_event(body, eraser) for body in bodies]
        db.execute("UPDATE blocks SET body = ? WHERE row = ?", (compressed(scrubbed), block))
        copies = db.execute(
            """SELECT copies.row, coalesce(event, copies.row), slot, traces.id FROM copies
            JOIN traces ON traces.row = trace WHERE block = ?""",
            (block,),
        )
        for row, event, slot, trace in copies.fetchall():
            if scrubbed[slot] != bodies[slot]:
                sql = "UPDATE copies SET checksum = ? WHERE row = ?"
                db.execute(sql, (checksum(scrubbed[slot]), row))
                db.execute(
                    """UPDATE events SET flags = flags | ?, revision = (SELECT revision FROM meta)
                    WHERE row = ?""",
                    (IS_REDACTED, event),
                )
                traces.add(trace)
    return traces


def _blocks(db: sqlite3.Connection) -> Iterator[tuple[int, list[bytes]]]:
    if _has_table(db, "blocks"):
        for (block,) in db.execute("SELECT row FROM blocks").fetchall():
            for (body,) in db.execute("SELECT body FROM blocks WHERE row = ?", (block,)).fetchall():
                yield block, zstandard.decompress(body).split(b"\n")


def _scrubbed_event(body: bytes, eraser: Eraser) -> bytes:
    event = json.loads(body or b"{}")
    if (erased := eraser.field("event", event)) == event:
        return body
    erased["redacted"] = True
    return json.dumps(erased, ensure_ascii=False, separators=(",", ":")).encode()


def _has_table(db: sqlite3.Connection, name: str) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchone())


def _full_text_tables(db: sqlite3.Connection) -> list[str]:
    sql = "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE % USING fts5 (%'"
    return [name for (name,) in db.execute(sql)]


def _text_columns(db: sqlite3.Connection) -> list[tuple[str, str]]:
    indexes = tuple(f"{name}_" for name in _full_text_tables(db))
    columns = db.execute(
        """SELECT t.name, c.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c
        WHERE t.type = 'table' AND t.sql NOT LIKE '%fts5vocab%' AND c.type IN ('TEXT', '')"""
    )
    return [
        (table, column)
        for table, column in columns
        if table not in _BOOKKEEPING and not table.startswith(("sqlite_", *indexes))
    ]
