"""SQLite as both stores use it: WAL, numbered migrations, one connection per thread."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from beacon_index.model import UserError

_BUSY_SECONDS = 30


class Database:
    def __init__(self, path: Path, migrations: Sequence[str], *, precious: bool) -> None:
        """A precious database is synced at each commit, and copied before each migration."""
        self.path = path
        self._precious = precious
        self._local = threading.local()
        self._connections: list[sqlite3.Connection] = []
        # The folder may be one that others can read. SQLite gives its side files the same mode.
        with suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)
        try:
            if self._version() != len(migrations):
                # Switching to WAL ignores the busy timeout, so first starts take turns.
                with FileLock(path.with_suffix(".lock")):
                    self._migrate(migrations)
        except sqlite3.DatabaseError as error:
            raise UserError(
                f"Cannot open {path} ({error}); check its permissions, or move it aside."
            ) from error

    @property
    def connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = sqlite3.connect(
                self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._local.connection = connection
            self._connections.append(connection)
            connection.execute(f"PRAGMA synchronous = {'FULL' if self._precious else 'NORMAL'}")
        return connection

    def run(self, sql: str, *values: object) -> sqlite3.Cursor:
        return self.connection.execute(sql, values)

    def value(self, sql: str, *values: object) -> Any:
        row = self.run(sql, *values).fetchone()
        return row[0] if row else None

    def transaction(self) -> AbstractContextManager[None]:
        return self._within("BEGIN IMMEDIATE")

    def snapshot(self) -> AbstractContextManager[None]:
        """Reads inside see one state of the database, whatever others commit meanwhile."""
        return self._within("BEGIN")

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()

    @contextmanager
    def _within(self, begin: str) -> Iterator[None]:
        if self.connection.in_transaction:
            yield
            return
        self.run(begin)
        with self.connection:
            yield

    def _version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def _migrate(self, migrations: Sequence[str]) -> None:
        found = self._version()
        if found > len(migrations):
            raise UserError(
                f"{self.path} is version {found} and this beacon-tui reads up to version "
                f"{len(migrations)}; upgrade beacon-tui."
            )
        self.run("PRAGMA journal_mode = WAL")
        for version, script in enumerate(migrations[found:], start=found + 1):
            if self._precious and version > 1:
                with closing(sqlite3.connect(f"{self.path}.v{version - 1}.bak")) as backup:
                    self.connection.backup(backup)
            self.connection.executescript(
                f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {version}; COMMIT"
            )
