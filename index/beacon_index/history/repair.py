"""Checking the history, and making a new one from what is left of a damaged one."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path

import zstandard
from pydantic import TypeAdapter

from beacon_index.history.rows import checksum
from beacon_index.history.schema import MIGRATIONS, UNDERIVED
from beacon_index.model import Cursor, Fact, Failure, Project, Trace
from beacon_index.model.text import counted
from beacon_index.sqlite import database, salvage
from beacon_index.sqlite.database import Database
from beacon_index.sqlite.errors import Damaged

_KEPT = ("stores", "traces", "heard", "kin", "directories", "forgotten", "blocks", "copies")
"""The other tables are derived from these."""
_FACTS = TypeAdapter(dict[str, Fact])
_DOCUMENTS: dict[tuple[str, str], Callable[[str], object]] = {
    ("stores", "cursor"): Cursor.model_validate_json,
    ("traces", "facts"): _FACTS.validate_json,
    ("traces", "summary"): Trace.model_validate_json,
    ("failures", "failure"): Failure.from_json,
    ("directories", "project"): Project.model_validate_json,
}


def is_whole(db: Database) -> bool:
    """Reads everything, and checks each event against its checksum."""
    with suppress(Damaged), db.snapshot():
        if db.is_whole() and db.value("SELECT count(*) FROM meta") == 1:
            corrupt = (text for place in _DOCUMENTS for text in _corrupt_documents(db, *place))
            return not any(True for _ in corrupt) and not any(True for _ in _corrupt_copies(db))
    return False


def repair(path: Path) -> str:
    """Needs the database's lock. Returns what to tell the user."""
    with salvage.working_copy(path) as draft:
        with (
            salvage.read_damaged(path, MIGRATIONS) as damaged,
            closing(Database(draft, MIGRATIONS, precious=False)) as db,
        ):
            with db.transaction():
                for table in _KEPT:
                    damaged.copy(table, db)
                _name_lost_traces(damaged, db)
                _make_consistent(db)
                for (revision,) in damaged.rows("SELECT revision + 1 FROM meta"):
                    db.run("UPDATE meta SET revision = coalesce(?, 0)", revision)
            sessions = db.value("SELECT count(DISTINCT trace) FROM copies")
            salvage.finish(db)
        aside = database.replace(path, draft)
    return (
        f"{path.name} was damaged and is kept in {aside}; {counted(sessions, 'session')} "
        "could be salvaged, and the sources are read again for the rest."
    )


def underived(db: Database, limit: int) -> list[str]:
    sql = "SELECT id FROM traces WHERE revision = ? LIMIT ?"
    return [name for (name,) in db.run(sql, UNDERIVED, limit)]


def mark_derived(db: Database, trace_id: str) -> None:
    db.run("UPDATE traces SET revision = 0 WHERE id = ?", trace_id)


def _name_lost_traces(damaged: salvage.DamagedReader, db: Database) -> None:
    """The index of ids is a second record of which row is which session."""
    sql = "SELECT row, id FROM traces INDEXED BY sqlite_autoindex_traces_1 ORDER BY id"
    for row, name in damaged.rows(sql):
        db.run("INSERT OR IGNORE INTO traces (row, id) VALUES (?, ?)", row, name)


def _make_consistent(db: Database) -> None:
    db.run("DELETE FROM traces WHERE typeof(id) != 'text' OR id NOT LIKE '%:%:%'")
    db.run("DELETE FROM traces WHERE owner NOT IN (SELECT row FROM traces)")
    for facts in list(_corrupt_documents(db, "traces", "facts")):
        db.run("UPDATE traces SET facts = '{}' WHERE facts = ?", facts)
    for project in list(_corrupt_documents(db, "directories", "project")):
        db.run("DELETE FROM directories WHERE project = ?", project)
    # While the copies are sorted out, no block is to be taken for unused.
    db.run("UPDATE blocks SET users = 1 << 32")
    for row in list(_corrupt_copies(db)):
        db.run("DELETE FROM copies WHERE row = ?", row)
    for statement in (
        "DELETE FROM copies WHERE trace NOT IN (SELECT row FROM traces WHERE owner IS NULL)",
        "UPDATE copies SET event = NULL",
        "DELETE FROM blocks WHERE row NOT IN (SELECT block FROM copies)",
        """UPDATE blocks SET users = used.users FROM (
            SELECT block, count(*) AS users FROM copies GROUP BY block
        ) AS used WHERE block = row""",
        "INSERT OR IGNORE INTO heard SELECT DISTINCT trace, store FROM copies",
        "DELETE FROM heard WHERE trace NOT IN (SELECT row FROM traces)",
        """DELETE FROM kin WHERE trace NOT IN (SELECT row FROM traces)
            OR other NOT IN (SELECT row FROM traces)""",
        """INSERT OR IGNORE INTO stores (row, source, path, machine, present)
            SELECT DISTINCT store, '', '', '', 0 FROM heard""",
        "UPDATE stores SET cursor = '{}'",
        f"""UPDATE traces SET summary = NULL, settled = NULL, last_block = NULL,
            revision = iif(owner IS NULL, {UNDERIVED}, 0)""",
    ):
        db.run(statement)


def _corrupt_documents(db: Database, table: str, column: str) -> Iterator[object]:
    for (text,) in db.run(f"SELECT {column} FROM {table} WHERE {column} NOT NULL"):
        try:
            _DOCUMENTS[table, column](text)
        except ValueError:
            yield text


def _corrupt_copies(db: Database) -> Iterator[int]:
    copies = db.run("SELECT block, slot, checksum, row FROM copies ORDER BY block")
    for block, group in groupby(copies, key=lambda copy: copy[0]):
        packed, sums = db.value("SELECT body FROM blocks WHERE row = ?", block), {}
        with suppress(zstandard.ZstdError, TypeError):
            # As a stream, since the size that a damaged frame declares can be anything.
            bodies = zstandard.ZstdDecompressor().decompressobj().decompress(packed).split(b"\n")
            sums = {slot: checksum(body) for slot, body in enumerate(bodies)}
        yield from (row for _, slot, stored, row in group if sums.get(slot) != stored)
