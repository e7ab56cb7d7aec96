"""Copying what can still be read of a damaged database into a new one."""

import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from beacon_index.sqlite import errors
from beacon_index.sqlite.database import Database, run_migration

_UNREADABLE = (sqlite3.DatabaseError, UnicodeDecodeError)
_HEADER, _PAGE = 100, 4096
_PAGE_COUNT = slice(28, 32)
_LAST_ROW = 1 << 40


class DamagedReader:
    """Reads a database that may be damaged, skipping what cannot be read."""

    def __init__(self, connection: sqlite3.Connection | None) -> None:
        self._connection = connection

    def rows(self, sql: str, *values: object) -> Iterator[Any]:
        """Those before the first that cannot be read."""
        if self._connection:
            with suppress(*_UNREADABLE):
                yield from self._connection.execute(sql, values)

    def copy(self, table: str, db: Database) -> bool:
        """Add a table's rows to those that `db` has. False if any may be missing."""
        sql = "SELECT name FROM pragma_table_info(?)"
        theirs = {name for (name,) in self.rows(sql, table)}
        names = [f'"{name}"' for (name,) in db.run(sql, table) if name in theirs]
        if not (self._connection and names):
            return False
        has_rowid = not db.value("SELECT wr FROM pragma_table_list(?)", table)
        columns = ", ".join(["rowid"] * has_rowid + names)
        marks = ", ".join("?" * (has_rowid + len(names)))
        insert = f"INSERT OR IGNORE INTO {table} ({columns})"
        select, is_whole = f"SELECT {columns} FROM {table} NOT INDEXED", True
        for row in self._by_rowid(select) if has_rowid else self._from_both_ends(select):
            is_whole &= row is not None and _stored(db, f"{insert} VALUES ({marks})", row)
        return is_whole

    def _from_both_ends(self, select: str) -> Iterator[Any]:
        assert self._connection
        try:
            yield from self._connection.execute(select)
        except _UNREADABLE:
            yield None
            yield from self.rows(f"{select} ORDER BY 1 DESC")

    def _by_rowid(self, select: str) -> Iterator[Any]:
        """Each row, and None for each damaged stretch."""
        assert self._connection
        start = 0
        while start < _LAST_ROW:
            try:
                for row in self._connection.execute(f"{select} WHERE rowid >= ?", [start]):
                    if row[0] < start:
                        raise sqlite3.DatabaseError("out of order")
                    start = row[0] + 1
                    yield row
                return
            except _UNREADABLE:
                yield None
            # Python reads one row ahead, so the last before the damage was not handed over.
            yield from self.rows(f"{select} WHERE rowid = ?", start)
            start = self._next_readable(select, start)

    def _next_readable(self, select: str, after: int) -> int:
        def is_readable(start: int) -> bool:
            assert self._connection
            with suppress(*_UNREADABLE):
                sql = f"{select} WHERE rowid >= ? LIMIT 1"
                row = self._connection.execute(sql, [start]).fetchone()
                return row is None or row[0] >= start
            return False

        start = after + 1
        while start < _LAST_ROW and not is_readable(start):
            # A damaged page costs few rows; a longer stretch is crossed in growing strides.
            start += 1 + (start - after) // 256
        return start


def _stored(db: Database, insert: str, row: Sequence[object]) -> bool:
    try:
        db.run(insert, *row)
    except errors.StorageError:
        raise
    except sqlite3.Error:
        return False
    return True


@contextmanager
def read_damaged(path: Path, migrations: Sequence[str]) -> Iterator[DamagedReader]:
    """Works on a copy, so that the damaged file stays as it is."""
    copy = path.with_name(f"{path.name}.wreck")
    try:
        for start in _starts(migrations):
            errors.discard(copy)
            copy.touch(0o600)
            pairs = zip(*(errors.with_side_files(one)[:2] for one in (path, copy)), strict=True)
            for original, duplicate in pairs:
                with suppress(FileNotFoundError):
                    shutil.copyfile(original, duplicate)
            with copy.open("r+b") as file:
                file.write(start)
            with closing(sqlite3.connect(copy)) as connection:
                # Makes SQLite accept a truncated file or a partly lost schema.
                connection.execute("PRAGMA writable_schema = ON")
                damaged = DamagedReader(connection)
                if list(damaged.rows("SELECT 1 FROM sqlite_master LIMIT 1")):
                    yield damaged
                    return
        yield DamagedReader(None)
    finally:
        errors.discard(copy)


def _starts(migrations: Sequence[str]) -> Iterator[bytes]:
    """What to write over the file's start: nothing, or what any database of its kind has there."""
    yield b""
    for step, length in (("SELECT 1", _HEADER), ("SELECT 1", _PAGE), ("VACUUM", _PAGE)):
        with closing(sqlite3.connect(":memory:")) as model:
            run_migration(model, ";".join([*migrations, step]))
            start = bytearray(model.serialize()[:length])
        start[_PAGE_COUNT] = bytes(4)
        yield bytes(start)


@contextmanager
def working_copy(path: Path) -> Iterator[Path]:
    """A name beside `path` for its replacement to be built under."""
    draft = path.with_name(f"{path.stem}-new.db")
    errors.discard(draft)
    try:
        yield draft
    finally:
        errors.discard(draft)
        errors.suspicion(draft).unlink(missing_ok=True)
        draft.with_suffix(".lock").unlink(missing_ok=True)
        for before_migration in draft.parent.glob(f"{draft.name}.v*.bak"):
            before_migration.unlink()


def finish(db: Database) -> None:
    """Leave all of a new database in its one file, or fail."""
    db.run("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    db.close()


def tables(db: Database) -> list[str]:
    sql = "SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
    return [name for (name,) in db.run(sql)]
