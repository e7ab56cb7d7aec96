"""SQLite as both stores use it: WAL, numbered migrations, one connection per thread."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from filelock import FileLock

from beacon_index.model import UserError
from beacon_index.model.text import stable_id
from beacon_index.sqlite import errors
from beacon_index.sqlite.errors import Damaged, StorageError
from beacon_index.text.characters import reindexed
from beacon_index.text.hidden import without_hidden

_BUSY_SECONDS = 30
_READ_ONLY_SECONDS = 1
_CANNOT_WRITE = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
)
# Without an adapter, `sqlite3` tries several ways to adapt each None. This one returns it as it is.
sqlite3.register_adapter(type(None), dict[None, None]().get)


class _Link(NamedTuple):
    connection: sqlite3.Connection
    inode: int
    read_only_until: float | None


class Database:
    """Falls back to read-only if it cannot write, and reconnects if its file is replaced."""

    def __init__(self, path: Path, migrations: Sequence[str], *, precious: bool) -> None:
        """A precious database is synced at each commit, and copied before each migration."""
        self.path = path
        self._precious = precious
        self._local = threading.local()
        self._connections: list[sqlite3.Connection] = []
        try:
            if not path.exists() or self._version() != len(migrations):
                # Switching to WAL ignores the busy timeout, so first starts take turns.
                with lock_of(path):
                    self._migrate(migrations)
        except BaseException:
            self.close()
            raise

    @property
    def connection(self) -> sqlite3.Connection:
        link: _Link | None = getattr(self._local, "link", None)
        if link is None or not (link.connection.in_transaction or self._is_current(link)):
            try:
                link = self._local.link = self._connect()
            except sqlite3.Error as error:
                self.fail(error)
        return link.connection

    def run(self, sql: str, *values: object) -> sqlite3.Cursor:
        connection = self.connection
        try:
            if connection.in_transaction:  # Faster; the transaction translates errors.
                return connection.execute(sql, values)
            rows = connection.cursor(_Rows)
            rows.db = self
            return rows.execute(sql, values)
        except sqlite3.Error as error:
            self.fail(error)

    def value(self, sql: str, *values: object) -> Any:
        row = self.run(sql, *values).fetchone()
        return row[0] if row else None

    def column(self, sql: str, *values: object) -> list[Any]:
        """The first value of each row."""
        return [row[0] for row in self.run(sql, *values)]

    def transaction(self) -> AbstractContextManager[None]:
        return self._within("BEGIN IMMEDIATE")

    def snapshot(self) -> AbstractContextManager[None]:
        """Reads inside see one state of the database, whatever others commit meanwhile."""
        return self._within("BEGIN")

    def copy_to(self, path: Path) -> None:
        """One self-contained file. Others may write meanwhile."""
        errors.discard(path)
        path.touch(0o600)
        try:
            with closing(sqlite3.connect(path)) as copy:
                self.connection.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.Error as error:
            is_full = errors.code_of(error) == sqlite3.SQLITE_FULL
            refusal = errors.unwritable(path.parent, error) if is_full else None
            errors.discard(path)
            self.fail(refusal or error)

    def is_whole(self) -> bool:
        """Reads every page."""
        with suppress(Damaged, UnicodeDecodeError):
            return bool(self.value("PRAGMA integrity_check(1)") == "ok")
        return False

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()

    def fail(self, error: sqlite3.Error) -> NoReturn:
        """Raise the error again, in the user's terms if the cause is not a bug of ours."""
        code = errors.code_of(error)
        if errors.is_damage(error):
            errors.suspect(self.path)
            raise Damaged(f"{self.path} is damaged; `beacon-tui doctor` repairs it.") from error
        if code in _CANNOT_WRITE:
            raise errors.unwritable(self.path.parent, error) from error
        if code == sqlite3.SQLITE_BUSY:
            raise StorageError(
                f"Another process has {self.path} locked; close it, or try again."
            ) from error
        raise error

    def _is_current(self, link: _Link) -> bool:
        if link.read_only_until is not None and time.monotonic() > link.read_only_until:
            return False
        try:
            return os.stat(self.path).st_ino == link.inode  # noqa: PTH116  # At every read.
        except OSError:
            return True

    def _connect(self) -> _Link:
        try:
            inode = self.path.stat().st_ino
        except OSError as error:
            raise StorageError(f"Cannot open {self.path}: {error.strerror}.") from error
        try:
            connection = self._opened("mode=rw")
        except sqlite3.Error as error:
            if errors.code_of(error) not in _CANNOT_WRITE:
                raise
            # Even a reader of a WAL database makes files beside it, unless it is told not to.
            log = errors.with_side_files(self.path)[1]
            has_log = log.exists() and log.stat().st_size
            connection = self._opened("mode=ro&readonly_shm=1" if has_log else "immutable=1")
            return _Link(connection, inode, time.monotonic() + _READ_ONLY_SECONDS)
        self._connections.append(connection)
        return _Link(connection, inode, None)

    def _opened(self, how: str) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.path.absolute().as_uri()}?{how}",
            timeout=_BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        try:
            connection.execute(f"PRAGMA synchronous = {'FULL' if self._precious else 'NORMAL'}")
        except (sqlite3.Error, UnicodeDecodeError) as error:
            connection.close()
            if isinstance(error, UnicodeDecodeError):  # SQLite's message quotes the damage.
                raise Damaged from error
            raise
        connection.create_function("stable_id", 2, stable_id, deterministic=True)
        return connection

    @contextmanager
    def _within(self, begin: str) -> Iterator[None]:
        if self.connection.in_transaction:
            yield
            return
        connection = self.run(begin).connection
        try:
            yield
            connection.commit()
        except StorageError:
            raise
        except sqlite3.Error as error:
            self.fail(error)
        finally:
            if connection.in_transaction:
                connection.rollback()

    def _version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def _migrate(self, migrations: Sequence[str]) -> None:
        if not self.path.exists():
            _create(self.path)
        found = self._version()
        if found > len(migrations):
            raise UserError(
                f"{self.path} is version {found} and this beacon-tui reads up to version "
                f"{len(migrations)}; upgrade beacon-tui."
            )
        if not found and self.value("SELECT count(*) FROM sqlite_master"):
            raise Damaged(f"{self.path} is damaged; `beacon-tui doctor` repairs it.")
        self.run("PRAGMA journal_mode = WAL")
        steps = list(enumerate(migrations[found:], start=found + 1))
        if steps and not found:  # A new file has nothing to lose, and one commit is quicker.
            steps = [(len(migrations), ";\n".join(migrations))]
        for version, script in steps:
            if self._precious and found:
                self.copy_to(Path(f"{self.path}.v{version - 1}.bak"))
            try:
                run_migration(
                    self.connection,
                    f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {version}; COMMIT",
                )
            except sqlite3.Error as error:
                self.fail(error)


class _Rows(sqlite3.Cursor):
    """Damage shows when a row is reached, which can be long after its query began."""

    db: Database

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        try:
            yield from iter(super().fetchone, None)
        except sqlite3.Error as error:
            self.db.fail(error)

    def fetchone(self) -> Any:
        try:
            return super().fetchone()
        except sqlite3.Error as error:
            self.db.fail(error)

    def fetchall(self) -> list[Any]:
        try:
            return super().fetchall()
        except sqlite3.Error as error:
            self.db.fail(error)


def run_migration(connection: sqlite3.Connection, script: str) -> None:
    """With the functions that migrations may call."""
    for function in (reindexed, without_hidden):
        connection.create_function(function.__name__, 1, function, deterministic=True)
    connection.executescript(script)


def lock_of(path: Path) -> FileLock:
    """Held to make, migrate or replace a database. Its holder may take it again."""
    if not os.access(path.parent, os.W_OK):
        raise errors.unwritable(path.parent, "no permission")
    return FileLock(path.with_suffix(".lock"), is_singleton=True)


def replace(path: Path, repaired: Path) -> Path:
    """Set a database aside for another, under its lock. Returns where the old one is."""
    repaired.replace(_successor(path))
    aside = errors.set_aside(path)
    _create(path)
    return aside


def _successor(path: Path) -> Path:
    return path.with_name(f"{path.name}.next")


def _create(path: Path) -> None:
    """Create the file, or finish a replacement that a crash interrupted."""
    if any(file.exists() for file in errors.with_side_files(path)) and _successor(path).exists():
        errors.set_aside(path)
    try:
        _successor(path).rename(path)
    except FileNotFoundError:
        # The folder may be one that others can read. SQLite gives its side files the same mode.
        path.touch(0o600)
