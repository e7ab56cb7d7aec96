"""Checking the lessons, and making a new store from a damaged one and its newest backup."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from pydantic import BaseModel

from beacon_index.lessons import backups
from beacon_index.lessons.outbox import Outbox
from beacon_index.lessons.schema import MIGRATIONS
from beacon_index.lessons.store import put_current
from beacon_index.model import Content, Draft, Lesson
from beacon_index.model.text import counted
from beacon_index.sqlite import database, salvage
from beacon_index.sqlite.database import Database
from beacon_index.sqlite.errors import Damaged

_DOCUMENTS: dict[str, tuple[str, type[BaseModel]]] = {
    "lessons": ("lesson", Lesson),
    "revisions": ("lesson", Lesson),
    "drafts": ("draft", Draft),
    "rewordings": ("words", Content),
}
_DERIVED = ("stamps", "guards", "needs", "awaiting")


def is_whole(db: Database) -> bool:
    with suppress(Damaged):
        db.run("INSERT INTO lesson_text (lesson_text) VALUES ('integrity-check')")
        return db.is_whole() and not any(list(_corrupt(db, table)) for table in _DOCUMENTS)
    return False


def repair(path: Path) -> str:
    """Needs the database's lock. Returns what to tell the user."""
    backup = next((b for b in backups.backups_of(path) if backups.contents_of(b.path)), None)
    with salvage.working_copy(path) as draft:
        with (
            salvage.read_damaged(path, MIGRATIONS) as damaged,
            closing(Database(draft, MIGRATIONS, precious=True)) as db,
        ):
            with db.transaction():
                gaps = {table for table in salvage.tables(db) if not _rescued(damaged, table, db)}
                if backup:
                    with closing(backups.read_only(backup.path)) as connection:
                        for table in gaps:
                            salvage.DamagedReader(connection).copy(table, db)
                _make_consistent(db)
            approved = db.value("SELECT count(*) FROM lessons WHERE state = 'approved'")
            salvage.finish(db)
        aside = database.replace(path, draft)
    # Each lesson's present state is in both of these tables.
    if "drafts" not in gaps and not gaps >= {"lessons", "revisions"}:
        loss = "no lesson or draft was lost"
    elif backup:
        loss = f"changes since the backup of {backup.at.astimezone():%Y-%m-%d %H:%M} may be lost"
    else:
        loss = "there was no backup, so some may be lost"
    recovered = counted(approved, "approved lesson")
    return f"{path.name} was damaged and is kept in {aside}; {recovered} recovered, and {loss}."


def _rescued(damaged: salvage.DamagedReader, table: str, db: Database) -> bool:
    if table in _DERIVED:
        return True
    is_complete = damaged.copy(table, db)
    corrupt = list(_corrupt(db, table)) if table in _DOCUMENTS else []
    for row in corrupt:
        db.run(f"DELETE FROM {table} WHERE rowid = ?", row)
    return is_complete and not corrupt


def _corrupt(db: Database, table: str) -> Iterator[int]:
    column, model = _DOCUMENTS[table]
    for row, document in db.run(f"SELECT rowid, {column} FROM {table}"):
        try:
            model.model_validate_json(document)
        except ValueError:
            yield row


def _make_consistent(db: Database) -> None:
    """Each lesson becomes its latest version that survives, with a full run of revisions."""
    sql = "SELECT lesson FROM lessons UNION ALL SELECT lesson FROM revisions"
    latest: dict[str, Lesson] = {}
    for (document,) in db.run(sql):
        lesson = Lesson.model_validate_json(document)
        if lesson.id not in latest or lesson.revision > latest[lesson.id].revision:
            latest[lesson.id] = lesson
    db.run("DELETE FROM lessons")
    db.run("DELETE FROM revisions WHERE lesson_id != json_extract(lesson, '$.id')")
    for lesson in sorted(latest.values(), key=lambda lesson: lesson.created_at):
        put_current(db, lesson)
        if lesson.memory_id:
            Outbox(db).enqueue(lesson)
        for revision in range(1, lesson.revision + 1):
            stand_in = lesson.model_copy(update={"revision": revision})
            sql = "INSERT OR IGNORE INTO revisions VALUES (?, ?, 0, ?)"
            db.run(sql, lesson.id, revision, stand_in.model_dump_json(exclude_defaults=True))
    # A decision that names itself as undone is passed over by `undo`.
    db.run(
        """INSERT OR IGNORE INTO decisions SELECT decision, json_extract(lesson, '$.updated_at'),
        'edit', coalesce(json_extract(lesson, '$.content.title'), ''),
        nullif(decision, (SELECT undoes FROM decisions WHERE undoes = decision)) FROM revisions"""
    )
