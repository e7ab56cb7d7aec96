from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from beacon_index.database import Database
from beacon_index.model import Cursor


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
            key: StoreRecord(row, source, Path(path), Cursor.model_validate_json(cursor))
            for key, row, path, cursor in rows
        }

    def troubled(self) -> list[StoreRecord]:
        """The stores that cannot be read, or that hold records which could not be."""
        return self._select(
            """present AND (json_extract(cursor, '$.error') != ''
            OR json_extract(cursor, '$.notes') != '{}') ORDER BY path"""
        )

    def get(self, row: int) -> StoreRecord:
        return self._select("row = ?", row)[0]

    def register(self, source: str, found: Sequence[tuple[str, Path]]) -> bool:
        """Record what a source has now, oldest first, and say whether anything changed.

        Rows are numbered in that order, which breaks ties between records of one instant.
        """
        rows = self._db.run("SELECT key, path FROM stores WHERE source = ? AND present", source)
        before = set(rows)
        after = [(key, str(path)) for key, path in found]
        if before == set(after):
            return False
        with self._db.transaction():
            for key, _ in before.difference(after):
                self._db.run("UPDATE stores SET present = 0 WHERE key = ?", key)
            self._db.connection.executemany(
                """INSERT INTO stores (source, key, path) VALUES (?, ?, ?)
                ON CONFLICT (key) DO UPDATE SET path = excluded.path, present = 1""",
                [(source, *store) for store in after if store not in before],
            )
        return True

    def replace(self, row: int) -> int:
        """The file holds something else now. Its old events stay, under the old row."""
        with self._db.transaction():
            identity = self._db.run("SELECT key, source, path FROM stores WHERE row = ?", row)
            key, source, path = identity.fetchone()
            self._db.run("UPDATE stores SET key = NULL, present = 0 WHERE row = ?", row)
            sql = "INSERT INTO stores (key, source, path) VALUES (?, ?, ?) RETURNING row"
            return int(self._db.value(sql, key, source, path))

    def advance(self, row: int, cursor: Cursor) -> None:
        self._db.run("UPDATE stores SET cursor = ? WHERE row = ?", cursor.model_dump_json(), row)

    def _select(self, where: str, *values: object) -> list[StoreRecord]:
        rows = self._db.run(f"SELECT row, source, path, cursor FROM stores WHERE {where}", *values)
        return [
            StoreRecord(row, source, Path(path), Cursor.model_validate_json(cursor))
            for row, source, path, cursor in rows
        ]
