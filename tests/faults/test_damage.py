import sqlite3
import threading
from contextlib import closing

import pytest

from beacon_index.model import Content, Draft
from beacon_index.sqlite import database
from beacon_index.sqlite.errors import Damaged
from beacon_tui.ingest import ingestor, tail
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.ingest.retention import forget
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.workspace import Workspace
from tests import records as r
from tests.faults.conftest import approve, titles
from tests.ingest.helpers import ids, session

PAGE = 4096


def overwrite(path, at, length=PAGE):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(b"\xa5" * length)
    return path.read_bytes()


def wipe_table(path, table):
    with closing(sqlite3.connect(path)) as db:
        [(root,)] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table])
    return overwrite(path, (root - 1) * PAGE)


def kept_aside(data, name):
    [file] = data.glob(f"damaged/*/{name}")
    return file.read_bytes()


@pytest.mark.parametrize("length", [16, PAGE])
def test_a_history_without_its_start_is_salvaged_whole(stocked, cli, length):
    damaged = overwrite(stocked / "history.db", 0, length)
    result = cli("traces", "search", "quokka")
    assert "claude_code:gone" in result.out
    assert result.err.count("\n") == 1 and "2 sessions could be salvaged" in result.err
    assert kept_aside(stocked, "history.db") == damaged


@pytest.mark.parametrize("table", ["events", "traces", "meta"])
def test_damage_deep_in_the_history_is_repaired_when_it_shows(stocked, places, cli, table):
    wipe_table(stocked / "history.db", table)
    with Workspace(places) as serving:
        assert titles(serving) == ["Backed up"]
    first = cli("traces", "show", "session:claude_code:gone")
    again = cli("traces", "show", "session:claude_code:gone")
    assert first.err.count("\n") <= 1 and kept_aside(stocked, "history.db")
    assert (again.status, again.err) == (0, "") and "quokka" in again.out


def test_a_payload_that_does_not_unpack_is_read_again_from_its_source(stocked, cli):
    with closing(sqlite3.connect(stocked / "history.db")) as db, db:
        db.execute("UPDATE blocks SET body = substr(body, 1, 30)")
    first = cli("traces", "show", "session:claude_code:here")
    assert first.status == 1 and first.err.endswith("Run the command again.\n")
    assert "wombat" in cli("traces", "show", "session:claude_code:here").out


def test_a_forgotten_session_stays_forgotten(stocked, places):
    with Workspace(places) as workspace:
        forget(workspace, "session:claude_code:here")
    overwrite(stocked / "history.db", 0)
    with Workspace(places) as workspace:
        assert ids(r.ingest(workspace)) == {"gone"}


def test_a_repair_under_a_running_import_loses_nothing(home, stocked, places, monkeypatch):
    monkeypatch.setattr(ingestor, "_COMMIT_SECONDS", 0)
    trace = session(home, "long", 20, *(prompts := [f"prompt {n}" for n in range(6)]))
    with Workspace(places) as running, Workspace(places) as other:
        reader = Ingestor(running, batch_bytes=1)
        with reader.turn():
            steps = reader.steps(reader.sources)
            for _ in range(3):
                next(steps)
            other.history.db.run("UPDATE blocks SET body = x'00'")
            assert other.mend(thorough=True)
            list(steps)
        assert r.said(other.history, trace) == prompts


def test_a_tailing_process_repairs_what_another_stumbles_on(stocked, places, monkeypatch):
    monkeypatch.setattr(tail, "_TICK_SECONDS", 0.01)
    wipe_table(stocked / "history.db", "events")
    with Workspace(places) as tailing, Workspace(places) as reading:
        with closing(tail.follow(Ingestor(tailing), threading.Event())) as statuses:
            next(status for status in statuses if status.role == "current")
            with pytest.raises(Damaged, match=r"history\.db is damaged"):
                reading.history.lines("session:claude_code:gone")
            for _ in range(4):
                next(statuses)
        assert r.said(reading.history, "session:claude_code:gone") == ["quokka"]


@pytest.mark.parametrize("table", ["lessons", "revisions", "decisions", "lesson_text_data"])
def test_lessons_newer_than_any_backup_survive_the_loss_of_a_table(stocked, places, table):
    with Workspace(places) as workspace:
        newer = approve(workspace, "Newer")
        workspace.lessons.save_draft(newer.id, Draft(content=Content(title="Typed")))
        workspace.back_up_if_due = lambda leaving: None
    damaged = wipe_table(stocked / "lessons.db", table)
    with Workspace(places) as workspace:
        workspace.mend(thorough=True)
        assert "no lesson or draft was lost" in workspace.notices[0]
        assert titles(workspace) == ["Backed up", "Newer"]
        assert workspace.lessons.draft(newer.id).content.title == "Typed"
        assert workspace.lessons.db.value("SELECT count(*) FROM lesson_text('newer')") == 1
        review = Review(workspace)
        assert review.retire(review.find(newer.id)).state == "retired"
    assert kept_aside(stocked, "lessons.db") == damaged


@pytest.mark.parametrize("remains", [b"", b"not a database" * 20])
def test_lessons_that_are_wiped_out_come_back_from_the_backup(stocked, cli, remains):
    (stocked / "lessons.db").write_bytes(remains)
    result = cli("memory", "list")
    assert "Backed up" in result.out
    assert result.err.count("\n") == 1 and "since the backup of" in result.err
    assert kept_aside(stocked, "lessons.db") == remains


def test_a_replacement_that_was_cut_short_is_finished(stocked, places):
    lessons = stocked / "lessons.db"
    lessons.rename(database._successor(lessons))
    (stocked / "lessons.db-wal").write_bytes(b"of the damaged one")
    with Workspace(places) as workspace:
        assert (titles(workspace), workspace.notices) == (["Backed up"], [])
    assert kept_aside(stocked, "lessons.db-wal") == b"of the damaged one"


def test_doctor_sets_a_smaller_database_aside(stocked, cli):
    (stocked / "evaluations.db").write_text("not a database" * 20)
    with pytest.raises(Damaged, match="doctor"):
        database.Database(stocked / "evaluations.db", ["SELECT 1"], precious=True)
    assert "evaluations.db was damaged" in cli("doctor").out
    assert kept_aside(stocked, "evaluations.db")


def test_doctor_finds_one_changed_byte_in_the_index(stocked, cli):
    file = max(stocked.glob("search/*.pos"), key=lambda file: file.stat().st_size)
    damaged = overwrite(file, 0, 1)
    [warning] = cli.json("doctor")["warnings"]
    assert "search index was damaged" in warning
    assert kept_aside(stocked, f"search/{file.name}") == damaged
    assert "claude_code:gone" in cli("traces", "search", "quokka").out
