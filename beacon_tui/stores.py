"""Opening the stores whatever state they are in, and repairing those that are damaged."""

from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from beacon_index.history import History
from beacon_index.lessons import LessonStore, backups
from beacon_index.sqlite import errors
from beacon_index.sqlite.database import Database, lock_of
from beacon_index.sqlite.errors import Damaged, Unwritable

Store = TypeVar("Store", History, LessonStore)
Tell = Callable[[str], None]


def opened(kind: type[Store], path: Path, tell: Tell) -> Store:
    if kind is LessonStore:
        _look_for_loss(path, tell)
    try:
        return kind(path)
    except Damaged:
        try:
            mend(kind, path, tell)
        except Unwritable as error:
            raise Unwritable(
                f"{path.name} is damaged and cannot be repaired yet. {error}"
            ) from None
        return kind(path)


def mend(kind: type[Store], path: Path, tell: Tell) -> bool:
    """Check a database in full. True if it was damaged, and has been replaced."""
    from beacon_index.history import repair as history
    from beacon_index.lessons import repair as lessons

    is_whole: Callable[[Database], bool] = history.is_whole if kind is History else lessons.is_whole
    repair = history.repair if kind is History else lessons.repair
    try:
        with lock_of(path):
            is_damaged = True
            with suppress(Damaged), closing(kind(path).db) as db:
                is_damaged = not is_whole(db)
            if is_damaged:
                tell(repair(path))
            errors.suspicion(path).unlink(missing_ok=True)
            return is_damaged
    except OSError as error:
        raise errors.unwritable(path.parent, error.strerror, error.errno) from error


def set_aside_others(data: Path, tell: Tell) -> bool:
    """The smaller databases, which nothing else depends on, begin anew if they are damaged."""
    marks = [m for m in data.glob("*.db.suspect") if m.stem not in ("lessons.db", "history.db")]
    for mark in marks:
        aside = errors.set_aside(mark.with_suffix(""))
        tell(f"{mark.stem} was damaged and is kept in {aside}; a new one begins.")
        mark.unlink(missing_ok=True)
    return bool(marks)


def _look_for_loss(path: Path, tell: Tell) -> None:
    """SQLite takes an empty file for a new database, which would hide the loss of the old."""
    if (path.exists() and path.stat().st_size) or not backups.backups_of(path):
        return
    from beacon_index.lessons.repair import repair

    with lock_of(path):
        if path.exists() and not path.stat().st_size:
            tell(repair(path))
        elif not (path.exists() or path.with_name(f"{path.name}.next").exists()):
            tell(f"{path} is gone, so a new one begins; `beacon-tui restore` brings back a backup.")
