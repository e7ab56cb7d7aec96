"""What goes wrong with the stores' files, said in one sentence with the next step."""

import errno
import os
import shutil
import sqlite3
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

ASIDE = "damaged"
"""The folder, in the data directory, where damaged files are kept."""
_NEARLY_FULL = 1 << 20
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class StorageError(sqlite3.OperationalError):
    """Not a `UserError`, because code that skips a bad record must stop at this."""


class Unwritable(StorageError):
    """The disk is full, read-only or failing. What was stored is whole."""


class Damaged(StorageError):
    pass


def unwritable(folder: Path, reason: object, code: int | None = None) -> Unwritable:
    """`code` is the system's error number, which SQLite does not pass on."""
    if code in _NO_ROOM or is_full(folder):
        return Unwritable(
            f"The disk that holds {folder} is full, so nothing new is saved; free some space."
        )
    if not os.access(folder, os.W_OK):
        return Unwritable(
            f"{folder} is read-only, so nothing new is saved; "
            "make it writable, or name another folder with --data-dir."
        )
    return Unwritable(
        f"Cannot write in {folder} ({reason}), so nothing new is saved; "
        "check its space and its files' permissions."
    )


def is_full(folder: Path) -> bool:
    with suppress(OSError):
        return os.access(folder, os.W_OK) and shutil.disk_usage(folder).free < _NEARLY_FULL
    return False


def is_damage(error: sqlite3.Error) -> bool:
    if isinstance(error, Damaged) or str(error).startswith("Could not decode to UTF-8"):
        return True
    is_garbled = str(error) == "unsupported file format"
    return is_garbled or code_of(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def code_of(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def suspicion(path: Path) -> Path:
    """An empty file by which any process asks for a store to be checked."""
    return path.with_name(f"{path.name}.suspect")


def suspect(path: Path) -> None:
    with suppress(OSError):
        suspicion(path).touch()


def set_aside(path: Path) -> Path:
    """Move a store, with SQLite's side files, into a new folder of its own. Needs no space."""
    (path.parent / ASIDE).mkdir(0o700, exist_ok=True)
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{path.stem}"
    names = (path.parent / ASIDE / (f"{stem}-{n}" if n > 1 else stem) for n in count(1))
    folder = next(name for name in names if not name.exists())
    folder.mkdir()
    for file in with_side_files(path):
        with suppress(FileNotFoundError):
            file.rename(folder / file.name)
    return folder


def with_side_files(path: Path) -> list[Path]:
    return [path.with_name(path.name + end) for end in ("", "-wal", "-shm", "-journal")]


def discard(path: Path) -> None:
    """Remove a working copy of a database."""
    for file in with_side_files(path):
        file.unlink(missing_ok=True)
