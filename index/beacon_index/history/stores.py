import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from beacon_index.model import Cursor
from beacon_index.sqlite.database import Database
from beacon_index.sqlite.names import stored_name, system_name


class StoreRecord(NamedTuple):
    row: int
    source: str
    path: Path
    cursor: Cursor


class Stores:
    """The files and databases that sources read, and how far each has been read."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def known(self, source: str) -> dict[str, StoreRecord]:
        """One source's stores by key, those that have gone included."""
        rows = self._db.run(
            "SELECT key, row, path, cursor FROM stores WHERE source = ? AND key NOT NULL", source
        )
        return {
            system_name(key): StoreRecord(
                row, source, Path(system_name(path)), Cursor.model_validate_json(cursor)
            )
            for key, row, path, cursor in rows
        }

    def stamps(self, source: str, version: int) -> dict[str, str]:
        """By key, the stamp of each store when this version of the source last read it."""
        sql = "SELECT key, stamp FROM stores WHERE source = ? AND version IN (0, ?) AND present"
        return {system_name(key): stamp for key, stamp in self._db.run(sql, source, version)}

    def find(self, key: str) -> StoreRecord:
        return self._select("key = ?", stored_name(key))[0]

    def cursor(self, key: str) -> Cursor:
        """A store that is not registered yet is unread."""
        return next((one.cursor for one in self._select("key = ?", stored_name(key))), Cursor())

    def present(self) -> list[StoreRecord]:
        return self._select("present ORDER BY path")

    def trace_counts(self, sources: Sequence[str]) -> tuple[int, int]:
        """How many traces came from these sources, and when the newest was last active."""
        count, newest = self._db.run(
            """SELECT count(*), max(updated_at) FROM traces WHERE summary NOT NULL AND row IN (
            SELECT trace FROM heard JOIN stores ON store = stores.row
            WHERE source IN (SELECT value FROM json_each(?)))""",
            json.dumps(sources),
        ).fetchone()
        return count, newest or 0

    def other_actions(self, row: int) -> list[str]:
        """The types of a store's records that were kept as `other` events."""
        return self._db.column(
            """SELECT DISTINCT action FROM heard JOIN events ON events.trace = heard.trace
            JOIN copies ON copies.row = events.row
            WHERE heard.store = ?1 AND copies.store = ?1 AND type = 'other' ORDER BY action""",
            row,
        )

    def pass_over(self, row: int) -> None:
        """Some of the store was left out, as the settings ask."""
        self._db.run("UPDATE stores SET passed_over = 1 WHERE row = ?", row)

    def rewind_passed_over(self) -> None:
        self._db.run("UPDATE stores SET passed_over = 0, cursor = '{}' WHERE passed_over")

    def troubled(self) -> list[StoreRecord]:
        """The stores that cannot be read, or that hold records which could not be."""
        return self._select("present AND troubled ORDER BY path")

    def get(self, row: int) -> StoreRecord:
        return self._select("row = ?", row)[0]

    def register(self, source: str, found: Sequence[tuple[str, str, str]]) -> list[int] | None:
        """Record the key, path and machine of each store that a source has now, oldest first.

        Rows are numbered in that order, which breaks ties between records of one instant.
        Returns None if nothing has changed, and otherwise the stores that changed machine.
        """
        sql = "SELECT key, path, machine FROM stores WHERE source = ? AND present"
        before = set(self._db.run(sql, source))
        listed = [(stored_name(key), stored_name(path), machine) for key, path, machine in found]
        if before == set(listed):
            return None
        relabelled = []
        with self._db.transaction():
            for key, _, _ in before.difference(listed):
                self._db.run("UPDATE stores SET present = 0 WHERE key = ?", key)
            for key, path, machine in (store for store in listed if store not in before):
                sql = "SELECT row FROM stores WHERE key = ? AND machine != ?"
                relabelled += self._db.column(sql, key, machine)
                self._db.run(
                    """INSERT INTO stores (source, key, path, machine) VALUES (?1, ?2, ?3, ?4)
                    ON CONFLICT (key) DO UPDATE SET path = ?3, machine = ?4, present = 1""",
                    source,
                    key,
                    path,
                    machine,
                )
        return relabelled

    def replace(self, row: int) -> int:
        """The file holds something else now. Its old events stay, under the old row."""
        with self._db.transaction():
            key = self._db.value("SELECT key FROM stores WHERE row = ?", row)
            self._db.run("UPDATE stores SET key = NULL, present = 0 WHERE row = ?", row)
            sql = """INSERT INTO stores (key, source, path, machine)
                SELECT ?, source, path, machine FROM stores WHERE row = ? RETURNING row"""
            return int(self._db.value(sql, key, row))

    def advance(self, row: int, cursor: Cursor) -> None:
        self._db.run("UPDATE stores SET cursor = ? WHERE row = ?", cursor.model_dump_json(), row)

    def _select(self, where: str, *values: object) -> list[StoreRecord]:
        rows = self._db.run(f"SELECT row, source, path, cursor FROM stores WHERE {where}", *values)
        return [
            StoreRecord(row, source, Path(system_name(path)), Cursor.model_validate_json(cursor))
            for row, source, path, cursor in rows
        ]
