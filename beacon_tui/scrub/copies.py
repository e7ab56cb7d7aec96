"""Backups, and stores that were set aside as damaged."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import zstandard

from beacon_index.lessons.backups import read_only
from beacon_index.sqlite import errors
from beacon_tui.scrub import tables
from beacon_tui.scrub.eraser import Eraser

UNREADABLE = (sqlite3.DatabaseError, zstandard.ZstdError, ValueError, TypeError)
_UNFINISHED = "scrub-unfinished"
_SIDE_FILES = ("-wal", "-shm", "-journal")


def copies_in(data: Path) -> Iterator[Path]:
    """Each is a database, or something else in `damaged/`, such as a search index."""
    found = [*data.glob("*.db.*"), *data.glob("backups/*"), *data.glob(f"{errors.ASIDE}/*/*")]
    for path in sorted(found):
        is_marker = path.suffix in (".suspect", ".lock")
        if not (is_marker or path.is_symlink() or path.name.endswith(_SIDE_FILES)):
            yield path


def count_secrets(path: Path, eraser: Eraser) -> int | None:
    """None if it is too damaged to be rewritten."""
    with suppress(*UNREADABLE), closing(read_only(path)) as db:
        if db.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",):
            in_blocks = sum(tables.secrets_by_block(db, eraser).values())
            return in_blocks + tables.count_secrets(db, eraser)
    return None


def rewrite(path: Path, eraser: Eraser, data: Path) -> None:
    """By way of a working copy, so that a kill leaves the old file or the new one."""
    draft, before = data / _UNFINISHED, path.stat()
    errors.discard(draft)
    draft.touch(0o600)
    try:
        with closing(sqlite3.connect(path)) as old, closing(sqlite3.connect(draft)) as db:
            old.backup(db)
            db.execute("PRAGMA journal_mode = DELETE")
            with db:
                tables.scrub_blocks(db, eraser, tables.secrets_by_block(db, eraser))
                tables.scrub_tables(db, eraser)
            db.execute("VACUUM")
        os.utime(draft, ns=(before.st_atime_ns, before.st_mtime_ns))
        for side_file in errors.with_side_files(path)[1:]:
            side_file.unlink(missing_ok=True)
        draft.replace(path)
    finally:
        errors.discard(draft)


def discard_unfinished(data: Path) -> None:
    errors.discard(data / _UNFINISHED)
