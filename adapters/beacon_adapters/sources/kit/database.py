"""Stores in SQLite, whose rows change in place. A session is read whole when it has changed."""

import os
import sqlite3
import zlib
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from beacon_adapters.sources.kit.fields import Json
from beacon_adapters.sources.kit.sink import Sink
from beacon_adapters.sources.kit.source import Busy, Reading, Source, Store
from beacon_index.model import Cursor, Note, Origin, digest, now

RECENT = 5
"""This many newest sessions get a checksum. In the rest, only counts and times are compared."""
_MAGIC = b"SQLite format 3\0"
_BUSY_SECONDS = 0.5
_BYTES_A_RECORD = 2000
_LOCKLESS = "win32-none" if os.name == "nt" else "unix-none"


class Tables:
    """A source's database, open for reading."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection = connection
        self.path = path

    def rows(self, sql: str, *values: object) -> Iterator[Json]:
        """Blobs come back as text, like everything else."""
        cursor = self._connection.execute(sql, values)
        names = [column[0] for column in cursor.description]
        for row in cursor:
            yield dict(zip(names, map(_as_text, row), strict=True))

    def row(self, sql: str, *values: object) -> Json:
        """The first row; empty if there is none."""
        return next(self.rows(sql, *values), {})

    def checksum(self, sql: str, *values: object) -> int:
        """Notices a row that changed in place and left no other sign."""
        check = 0
        for row in self._connection.execute(sql, values):
            for value in row:
                check = zlib.crc32(value if isinstance(value, bytes) else b"%a" % value, check)
        return check

    def columns(self, table: str) -> set[str]:
        """Empty if there is no such table."""
        return {row["name"] for row in self.rows("SELECT name FROM pragma_table_info(?)", table)}


class DatabaseSource(Source):
    @abstractmethod
    def claims(self, tables: Tables) -> bool:
        """Whether a database that was found in any place is one of this source's."""

    @abstractmethod
    def sessions(self, tables: Tables) -> Iterable[tuple[str, object]]:
        """Each session's key, newest first, with any value that changes when the session does."""

    @abstractmethod
    def read_session(self, tables: Tables, key: str, sink: Sink) -> None:
        """Turn one session into events, each row inside `with sink.record(key, row)`."""

    def understands(self, tables: Tables) -> bool:
        """Whether a database in the usual place has the right tables, even if they are empty."""
        return self.claims(tables)

    def recognises(self, path: Path) -> bool:
        if not _header(path).startswith(_MAGIC):
            return False
        with opened(path) as tables:
            return self.claims(tables)

    def files(self, path: Path) -> list[Path]:
        return [path, _log_of(path)]

    def still_holds(self, store: Store, cursor: Cursor) -> bool:
        """The harness may have deleted sessions since."""
        return False

    def read(self, store: Store, row: int, cursor: Cursor, budget: int) -> Reading:
        sink, finished = Sink({}, store=row), True
        before: dict[str, Any] = cursor.state
        after = {}
        with opened(store.path) as tables:
            if not self.understands(tables):
                raise ValueError("it has none of the tables that this version knows")
            for given, marker in self.sessions(tables):
                # SQLite lets any column hold any type.
                key, mark = str(given), digest(repr(marker), length=8)
                changed = key not in before or before[key][0] != mark
                if changed and len(sink.records) * _BYTES_A_RECORD < budget:
                    self._read_session(tables, key, sink)
                    after[key] = (mark, sink.notes)
                    continue
                finished &= not changed
                if key in before:
                    after[key] = before[key]
        notes = sum((Counter[Note](notes) for _, notes in after.values()), Counter[Note]())
        return Reading(Cursor(state=after, notes=notes), sink.sessions, finished)

    def raw(self, path: Path, origin: Origin) -> object | None:
        sink = Sink({})
        with suppress(Busy), opened(path) as tables:
            self._read_session(tables, str(origin.place).partition("\n")[0], sink)
        return sink.records.get(str(origin.place))

    def _read_session(self, tables: Tables, key: str, sink: Sink) -> None:
        sink.begin(f"{key}\n")
        with sink.record("", None):
            self.read_session(tables, key, sink)


def retitle(sink: Sink, title: str, changed_at: int | None = None) -> None:
    """Report a title that the harness overwrites, so that the one read last wins."""
    position, sink.position = sink.position, now() if changed_at is None else changed_at
    sink.name(title)
    sink.position = position


@contextmanager
def opened(path: Path) -> Iterator[Tables]:
    # Opening an idle WAL database in the ordinary way would leave new files beside it.
    real = path.resolve()
    is_wal, has_log = _header(path)[18:19] == b"\2", _size(_log_of(path)) > 0
    is_shared = _log_of(path).exists() and real.with_name(f"{real.name}-shm").exists()
    is_idle = is_wal and not is_shared
    mode = "mode=ro" if not is_idle else f"mode=ro&vfs={_LOCKLESS}" if has_log else "immutable=1"
    modified = path.stat().st_mtime_ns
    try:
        address = f"{real.as_uri()}?{mode}"
        with closing(sqlite3.connect(address, _BUSY_SECONDS, uri=True)) as connection:
            connection.text_factory = bytes
            if is_idle:
                # A copied log has no index file, and this keeps the index in memory.
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("BEGIN")
            yield Tables(connection, path)
    except sqlite3.Error as error:
        if "locked" in str(error):
            raise Busy("its owner has it locked") from error
        raise ValueError(str(error)) from error
    if is_idle and path.stat().st_mtime_ns != modified:
        raise Busy("it was written while being read")


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(20)


def _log_of(path: Path) -> Path:
    """SQLite keeps the log beside the real file, not beside a link to it."""
    real = path.resolve() if path.is_symlink() else path
    return real.with_name(f"{real.name}-wal")


def _as_text(value: object) -> object:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
