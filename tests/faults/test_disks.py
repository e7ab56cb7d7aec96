"""A full disk is a limit on the size of files here, and a read-only one a refusing SQLite."""

import os
import signal
import sqlite3
from contextlib import contextmanager

import pytest

from beacon_adapters.atomic import write_atomically
from beacon_index.sqlite import database
from beacon_index.sqlite.errors import Unwritable
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.workspace import Workspace
from tests import records as r
from tests.faults.conftest import approve, titles
from tests.ingest.helpers import ids, session

resource = pytest.importorskip("resource")


@contextmanager
def files_limited_to(size):
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture
def read_only(stocked, monkeypatch):
    """Permissions would not stop root, whom CI may run as."""
    connect, access = sqlite3.connect, os.access

    def refusing(address, *arguments, **options):
        if stocked.as_uri() in str(address) and address.endswith("mode=rw"):
            address = (stocked / "no/such").as_uri()
        return connect(address, *arguments, **options)

    def denying(path, mode, **options):
        is_inside = str(path).startswith(str(stocked))
        return not (is_inside and mode & os.W_OK) and access(path, mode, **options)

    monkeypatch.setattr(sqlite3, "connect", refusing)
    monkeypatch.setattr(os, "access", denying)
    return stocked


@pytest.mark.parametrize("size", [0, 40_000])
def test_a_full_disk_is_read_and_is_written_again_once_it_has_room(
    home, stocked, places, monkeypatch, size
):
    monkeypatch.setattr(database, "_READ_ONLY_SECONDS", 0)
    session(home, "new", 20, *(os.urandom(2000).hex(" ") for _ in range(30)))
    with files_limited_to(size):
        workspace = Workspace(places, announce=lambda _: None)
        assert not Ingestor(workspace).catch_up() and not Ingestor(workspace).catch_up()
        with pytest.raises(Unwritable, match="nothing new is saved"):
            approve(workspace, "Refused")
        assert (titles(workspace), len(r.found(workspace, "wombat"))) == (["Backed up"], 1)
    with workspace:
        assert len(workspace.notices) == 1
        assert ids(r.ingest(workspace)) == {"gone", "here", "new"}
        assert approve(workspace, "Later").is_live


def test_a_read_only_directory_is_searched_and_refuses_changes(read_only, cli):
    before = {file: file.stat().st_mtime_ns for file in read_only.rglob("*")}
    found = cli("traces", "search", "quokka", "--event-type", "user_message")
    assert found.status == 0 and "claude_code:gone" in found.out
    assert "Backed up" in cli("memory", "list").out
    for command in ("sync", "backup", "memory candidates create --title T --body B"):
        refused = cli(*command.split())
        assert (refused.status, refused.err) == (1, found.err)
    assert found.err.count("\n") == 1 and "is read-only" in found.err
    assert {file: file.stat().st_mtime_ns for file in read_only.rglob("*")} == before


def test_lessons_are_served_beside_a_history_that_cannot_be_repaired(read_only, cli):
    (read_only / "history.db").write_text("not a database" * 20)
    result = cli("memory", "list")
    assert "Backed up" in result.out and result.err.startswith("history.db is damaged and")


def test_a_file_is_whole_after_a_failed_write_and_a_killed_one_is_swept_up(home):
    write_atomically(home / "AGENTS.md", "before")
    (abandoned := home / ".beacon-tui-0123.tmp").touch()
    os.utime(abandoned, (0, 0))
    with files_limited_to(10), pytest.raises(OSError, match="too large"):
        write_atomically(home / "AGENTS.md", "after" * 10)
    assert [(file.name, file.read_text()) for file in home.iterdir()] == [("AGENTS.md", "before")]
