"""The SQLite mechanism."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from beacon_adapters.sources.kit import database
from beacon_adapters.sources.kit.source import Busy
from beacon_index.model import Cursor, Note
from tests.adapters.sources.helpers import (
    claimants,
    execute,
    insert,
)


class Notes(database.DatabaseSource):
    name = label = "notes"
    patterns = ("notes.db",)

    def roots(self, home):
        return [home.path]

    def claims(self, tables):
        return bool(tables.columns("notes"))

    def sessions(self, tables):
        for row in tables.rows("SELECT id FROM notes"):
            yield row["id"], tables.checksum("SELECT * FROM notes WHERE id = ?", row["id"])

    def read_session(self, tables, key, sink):
        sink.enter("notes", key)
        row = tables.row("SELECT * FROM notes WHERE id = ?", key)
        with sink.record("note", row):
            sink.prompt(key, row["body"].strip())


@pytest.fixture
def path(home):
    path = home / "odd #?% name/notes.db"
    execute(path, "CREATE TABLE notes (id TEXT PRIMARY KEY, body)")
    for name in "abc":
        insert(path, "notes", id=name, body=f"private {name}")
    return path


def read(path, cursor=None, budget=10**6):
    saved = Cursor.model_validate_json((cursor or Cursor()).model_dump_json())
    return Notes().read(Notes().store_at(path), 1, saved, budget)


def texts(reading):
    return [event.text for session in reading.sessions.values() for _, event in session.entries]


def files(path):
    return {file.name: file.read_bytes() for file in path.parent.iterdir()}


def test_batches_read_each_session_once_and_then_only_what_changed(path):
    steps = [read(path, budget=1)]
    while not steps[-1].finished:
        steps.append(read(path, steps[-1].cursor, budget=1))
    assert list(map(texts, steps)) == [["private a"], ["private b"], ["private c"]]
    assert "private" not in steps[-1].cursor.model_dump_json()
    execute(path, "UPDATE notes SET body = 'changed b' WHERE id = 'b'")
    assert texts(read(path, steps[-1].cursor)) == ["changed b"]


def test_a_bad_row_is_counted_once_and_until_it_is_mended(path):
    insert(path, "notes", id="b", body=None)
    insert(path, "notes", id="c", body=b"caf\xe9")
    first = read(path)
    assert texts(first) == ["private a", "caf\ufffd"]
    assert read(path, first.cursor).cursor.notes == {Note.MISSHAPEN: 1}
    insert(path, "notes", id="b", body="mended")
    assert read(path, first.cursor).cursor.notes == {}


def test_an_idle_wal_database_is_left_untouched(path):
    execute(path, "PRAGMA journal_mode = WAL")
    before = files(path)
    assert len(texts(read(path))) == 3
    assert files(path) == before


def test_commits_still_in_the_log_are_read_live_through_a_link_and_from_a_copy(path, home):
    copy, link = home / "copy/notes.db", home / "link.db"
    link.symlink_to(path)
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        stamp, cursor = Notes().stamp(link), read(path).cursor
        writer.execute("INSERT INTO notes VALUES ('d', 'committed')")
        shutil.copytree(path.parent, copy.parent, ignore=shutil.ignore_patterns("*-shm"))
        writer.execute("BEGIN")
        writer.execute("INSERT INTO notes VALUES ('e', 'not committed')")
        assert Notes().stamp(link) != stamp
        assert texts(read(path, cursor)) == texts(read(link, cursor)) == ["committed"]
    before = files(copy)
    assert texts(read(copy, cursor)) == ["committed"]
    assert files(copy) == before


def test_a_locked_database_is_busy_not_broken(path, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0)
    [(_, event)] = read(path).sessions["session:notes:a"].entries
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(Busy):
            read(path)
        assert Notes().raw(path, event.origins[0]) is None
    assert Notes().raw(path, event.origins[0]) == {"id": "a", "body": "private a"}


@pytest.mark.parametrize("kept", [0, 10, 5000])
def test_a_damaged_database_says_so(path, kept):
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"malformed|not a database|none of the tables"):
        read(path)


def test_no_source_claims_another_programs_database(path):
    assert Notes().recognises(path)
    assert claimants(path) == []
