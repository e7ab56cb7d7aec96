import sqlite3
import stat
from contextlib import closing

import pytest

from beacon_index.model import UserError
from beacon_index.sqlite.database import Database
from beacon_tui.workspace import Workspace


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("name", ["lessons.db", "history.db"])
def test_a_newer_database_is_refused_by_name(places, name):
    Workspace(places).close()
    with closing(sqlite3.connect(places.data / name)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match=rf"{name} is version 99 .* upgrade"):
        Workspace(places)


@pytest.mark.parametrize("exists", [False, True])
def test_the_data_directory_is_private(places, exists):
    if exists:
        places.data.mkdir(0o755)
    Workspace(places).close()
    assert mode(places.data) == 0o700


def test_a_folder_in_other_use_keeps_its_mode_but_the_databases_are_private(places):
    (places.data / "notes").mkdir(parents=True)
    places.data.chmod(0o755)
    with Workspace(places):
        assert mode(places.data) == 0o755
        assert {mode(file) for file in places.data.glob("*.db*")} == {0o600}


def test_precious_data_is_copied_before_a_migration(tmp_path):
    first = "CREATE TABLE t (a); INSERT INTO t VALUES (7)"
    Database(tmp_path / "x.db", [first], precious=True).close()
    Database(tmp_path / "x.db", [first, "DROP TABLE t"], precious=True).close()
    with closing(sqlite3.connect(tmp_path / "x.db.v1.bak")) as backup:
        assert backup.execute("SELECT a FROM t").fetchall() == [(7,)]
