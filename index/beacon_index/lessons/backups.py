"""Rolling copies of `lessons.db`. Only a copy that has passed its check is given a name."""

import re
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from beacon_index.lessons.schema import MIGRATIONS
from beacon_index.model import SECOND, UserError
from beacon_index.sqlite import errors, salvage
from beacon_index.sqlite.database import Database, lock_of
from beacon_index.sqlite.errors import Damaged

_NEWEST_KEPT = 3
_DAYS_KEPT = 5
_INTERVAL = 3600 * SECOND
_CHEAP_BYTES = 5_000_000
_NAME = re.compile(r"lessons-(\d+)-(\d{8}T\d{6}Z)\.db")
_MOMENT = "%Y%m%dT%H%M%S%z"
_DOCUMENTS = {"lessons": "lesson", "revisions": "lesson", "drafts": "draft"}


class Backup(NamedTuple):
    """They are ordered by number, which a clock that jumps cannot disturb."""

    number: int
    at: datetime
    path: Path


class Contents(NamedTuple):
    lessons: int
    decisions: int
    drafts: int


def backups_of(path: Path) -> list[Backup]:
    """Newest first."""
    named = ((_NAME.fullmatch(file.name), file) for file in _folder(path).glob("*.db"))
    found = (Backup(int(m[1]), datetime.strptime(m[2], _MOMENT), file) for m, file in named if m)
    return sorted(found, reverse=True)


def is_due(db: Database, now: int, *, has_decided: bool) -> bool:
    """Hourly while anything changes, and after a review too while that costs next to nothing."""
    if not db.value("SELECT 1 FROM decisions UNION ALL SELECT 1 FROM drafts LIMIT 1"):
        return False
    newest = next(iter(backups_of(db.path)), None)
    if newest is None or (has_decided and db.path.stat().st_size < _CHEAP_BYTES):
        return True
    if 0 <= now - newest.at.timestamp() * SECOND < _INTERVAL:
        return False
    states = (file.stat() for file in errors.with_side_files(db.path)[:2] if file.exists())
    changed = max(state.st_mtime_ns for state in states if state.st_size)
    made = newest.path.stat().st_mtime_ns
    return changed > made or made > now * 1000


def back_up(db: Database, now: int) -> Backup:
    folder = _folder(db.path)
    with lock_of(db.path):
        folder.mkdir(0o700, exist_ok=True)
        earlier = backups_of(db.path)
        number = earlier[0].number + 1 if earlier else 1
        at = datetime.fromtimestamp(now // SECOND, UTC)
        backup = Backup(number, at, folder / f"lessons-{number}-{at:%Y%m%dT%H%M%S}Z.db")
        checked_copy(db, folder / "unfinished").rename(backup.path)
        every = [backup, *earlier]
        daily = {one.at.date(): one for one in reversed(every)}
        for old in set(every[_NEWEST_KEPT:]) - set(sorted(daily.values())[-_DAYS_KEPT:]):
            old.path.unlink()
    return backup


def checked_copy(db: Database, path: Path) -> Path:
    db.copy_to(path)
    if contents_of(path) is None:
        errors.discard(path)
        db.fail(Damaged())
    return path


def contents_of(path: Path) -> Contents | None:
    """None unless the file is a whole database of lessons."""
    with suppress(sqlite3.Error, UnicodeDecodeError), closing(read_only(path)) as connection:
        sound = [connection.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)]
        for table, column in _DOCUMENTS.items():
            sql = f"SELECT 1 FROM {table} WHERE NOT json_valid({column})"
            sound.append(not connection.execute(sql).fetchone())
        sql = """SELECT (SELECT count(*) FROM lessons WHERE state = 'approved'),
            (SELECT count(*) FROM decisions), (SELECT count(*) FROM drafts)"""
        return Contents(*connection.execute(sql).fetchone()) if all(sound) else None
    return None


def restore(db: Database, source: Path, now: int) -> Backup:
    """In one transaction, which running processes see. Returns a backup of what it replaces."""
    if contents_of(source) is None:
        raise UserError(
            f"{source} is damaged, or no backup of lessons; `beacon-tui backup --list` has others."
        )
    with lock_of(db.path), salvage.working_copy(db.path) as draft:
        draft.touch(0o600)
        with closing(read_only(source)) as old, closing(sqlite3.connect(draft)) as copy:
            old.backup(copy)
            if copy.execute("PRAGMA user_version").fetchone()[0] > len(MIGRATIONS):
                raise UserError(f"{source} is from a later version; upgrade beacon-tui.")
        before = back_up(db, now)
        with closing(Database(draft, MIGRATIONS, precious=True)) as restored:
            with restored.transaction():
                _keep_export_records(db, restored)
            restored.connection.backup(db.connection)
    return before


def _keep_export_records(current: Database, restored: Database) -> None:
    """Keep the record of what was exported, since a restore does not change those copies."""
    for row in current.run("SELECT path, fingerprint, made FROM written ORDER BY rowid"):
        restored.run("REPLACE INTO written (path, fingerprint, made) VALUES (?, ?, ?)", *row)
    restored.run("DELETE FROM deliveries")
    salvage.DamagedReader(current.connection).copy("deliveries", restored)
    for lesson_id, document in current.run("SELECT id, lesson FROM lessons"):
        if restored.value("SELECT lesson FROM lessons WHERE id = ?", lesson_id) != document:
            restored.run("UPDATE deliveries SET revision = 0 WHERE lesson_id = ?", lesson_id)
    restored.run("DELETE FROM deliveries WHERE lesson_id NOT IN (SELECT id FROM lessons)")
    restored.run(
        """INSERT OR IGNORE INTO outbox SELECT id, revision FROM lessons
        WHERE id IN (SELECT lesson_id FROM deliveries WHERE held)"""
    )


def read_only(path: Path) -> sqlite3.Connection:
    has_log = errors.with_side_files(path)[1].exists()
    how = "mode=ro" if has_log else "immutable=1"
    return sqlite3.connect(f"{path.absolute().as_uri()}?{how}", uri=True)


def _folder(path: Path) -> Path:
    return path.parent / "backups"
