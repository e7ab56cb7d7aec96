import os
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from beacon_adapters.sources.kit import database
from beacon_tui.ingest import batch, ingestor, tail, workers
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.ingest.inspect import problems
from beacon_tui.ingest.tail import follow
from beacon_tui.workspace import Workspace
from tests import records as r
from tests.adapters.sources import test_hermes as hermes
from tests.records import append, beacon_log, beacon_prompt, claude, claude_file, found, said

HOLD_THE_LOCK = """
import sys, filelock
with filelock.FileLock(sys.argv[1]):
    print("held", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def until(workspace, monkeypatch):
    """Runs `follow` until a condition holds. Periodic rescans would hide a lost notification."""
    monkeypatch.setattr(tail, "_TICK_SECONDS", 0.03)
    monkeypatch.setattr(tail, "_RESCAN_SECONDS", 3600)

    def until(condition, role="current"):
        deadline = time.monotonic() + 20
        for status in statuses:
            if status.role == role and condition():
                return True
            if time.monotonic() > deadline:
                break
        return False

    with closing(follow(Ingestor(workspace), threading.Event())) as statuses:
        yield until


def test_appended_lines_arrive_across_a_rotation(home, workspace, until):
    for at, word in enumerate(["one", "two", "three", "four"]):
        if word == "four":
            r.rotate(home)
        append(beacon_log(home), beacon_prompt(at, word))
        assert until(lambda word=word: found(workspace, word))
    assert said(workspace.history) == ["one", "two", "three", "four"]


def test_a_file_is_truncated_replaced_and_deleted_while_it_is_tailed(home, workspace, until):
    log, words = claude_file(home), ["zero"]
    append(log, claude(0, "user", "zero"))

    def truncate():
        os.truncate(log, 0)

    def replace():
        append(home / "other", claude(0, "user", "zero")).replace(log)

    for at, upset in enumerate([truncate, replace, log.unlink], start=1):
        assert until(lambda: said(workspace.history) == words)
        upset()
        words.append(upset.__name__)
        append(log, claude(at, "user", words[-1]))
    assert until(lambda: said(workspace.history) == words)


def test_a_locked_database_holds_up_nothing_else(home, workspace, until, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0)
    store = hermes.Database(home / ".hermes/state.db")
    store.add(hermes.user("before"))
    with closing(sqlite3.connect(store.path)) as owner:
        owner.execute("BEGIN EXCLUSIVE")
        append(claude_file(home), claude(1, "user", "meanwhile"))
        assert until(lambda: said(workspace.history) == ["meanwhile"])
        assert "has it locked" in str(*problems(workspace.history).all)
    store.add(hermes.user("after"))
    assert until(lambda: said(workspace.history, hermes.TRACE) == ["before", "after"])
    assert problems(workspace.history).all == []


def test_folders_that_appear_later(home, workspace, until):
    assert until(lambda: True)
    append(claude_file(home), claude(1, "user", "first"))
    assert until(lambda: found(workspace, "first"))
    append(r.codex_file(home), r.codex_meta(), r.codex_prompt(1, "second"))
    assert until(lambda: found(workspace, "second"))
    assert until(lambda: True)
    append(home / ".claude/projects/new/s/subagents/agent-1.jsonl", claude(2, "user", "third"))
    assert until(lambda: found(workspace, "third"))


def test_a_folder_that_is_made_anew_is_still_watched(home, workspace, until):
    for at, word in enumerate(["one", "two", "three", "four", "five"]):
        if word == "three":
            shutil.rmtree(beacon_log(home).parent)
        append(beacon_log(home), beacon_prompt(at, word))
        assert until(lambda word=word: found(workspace, word))


def test_the_lock_is_taken_over_when_its_holder_dies(home, workspace, until):
    append(claude_file(home), claude(1, "user", "waiting"))
    command = [sys.executable, "-c", HOLD_THE_LOCK, workspace.places.data / "ingest.lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert until(lambda: True, "reading")
        assert not Ingestor(workspace).catch_up() and workspace.history.traces() == []
        holder.kill()
    assert until(lambda: found(workspace, "waiting"))


def test_stopping_in_mid_import_frees_the_lock_and_loses_nothing(home, workspace):
    append(claude_file(home), *(claude(at, "user", str(at)) for at in range(9)))
    stop = threading.Event()
    for status in follow(Ingestor(workspace, batch_bytes=1), stop):
        if status.progress and status.progress.done:
            stop.set()
    assert said(workspace.history) == ["0"]
    assert said(r.ingest(workspace)) == list("012345678")


def test_the_newest_session_comes_first(home, workspace, monkeypatch):
    monkeypatch.setattr(ingestor, "_COMMIT_SECONDS", 0)
    for name, modified in (("a", 100), ("b", 300), ("c", 200)):
        path = append(claude_file(home, name), claude(1, "user", name, sessionId=name))
        os.utime(path, (modified, modified))
    reader, seen = Ingestor(workspace), []
    with reader.turn():
        for progress in reader.steps(reader.sources):
            seen.append(
                (
                    "".join(t.title for t in workspace.history.traces()),
                    progress.done * 3 / progress.total,
                )
            )
    assert seen == [("", 0), ("b", 1), ("bc", 2), ("abc", 3)]


def test_worker_processes_read_and_redact(home, workspace, monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_A_POOL", 0)
    monkeypatch.setattr(batch, "read_batches", None)  # In this process only.
    for at, name in enumerate("abc"):
        failed = r.claude_run(at, "make", "ghp_" + "a1" * 12, 2, sessionId=name)
        append(claude_file(home, name), *failed, *r.claude_run(9, "CC=cc make", sessionId=name))
    history = r.ingest(workspace, batch_bytes=1)
    assert [(trace.events, trace.fixed) for trace in history.traces()] == [(2, 1)] * 3
    assert history.events("session:claude_code:a")[0].output == "[REDACTED]"


def test_an_index_deleted_under_the_writer_is_rebuilt(home, workspace, until):
    append(beacon_log(home), beacon_prompt(1, "before"))
    assert until(lambda: found(workspace, "before"))
    shutil.rmtree(workspace.search.path)
    append(beacon_log(home), beacon_prompt(2, "after"))
    assert until(lambda: found(workspace, "before") and found(workspace, "after"))


def test_active_stores_are_followed_without_notifications(home, workspace, until, monkeypatch):
    monkeypatch.setattr(tail._Watchers, "_watch", lambda *_: None)
    log = append(r.codex_file(home), r.codex_meta(), r.codex_prompt(1, "earlier"))
    store = hermes.Database(home / ".hermes/state.db")
    store.add(hermes.user("before"))
    r.ingest(workspace)
    assert until(lambda: True)
    for at, word in enumerate(["second", "third"], start=2):
        append(log, r.codex_prompt(at, word))
        assert until(lambda word=word: found(workspace, word))
    store.add(hermes.user("after"))
    assert until(lambda: found(workspace, "after"))


@pytest.mark.parametrize("batch_bytes", [1, 10_000])
def test_waiting_ends_though_the_session_keeps_growing(home, workspace, monkeypatch, batch_bytes):
    log = append(claude_file(home), *(claude(at, "user", f"old{at}") for at in range(3)))
    writer, rounds = Ingestor(workspace, batch_bytes), iter(range(3, 40))

    def read_a_little_and_grow(_):
        for _ in writer.steps(writer.sources):
            append(log, claude(next(rounds), "user", "new"))

    with writer.turn(), Workspace(workspace.places) as other:
        monkeypatch.setattr(time, "sleep", read_a_little_and_grow)
        assert Ingestor(other).wait_until_current()
        assert found(other, "old2")


def test_a_pass_ends_though_the_session_keeps_growing(home, workspace, monkeypatch):
    monkeypatch.setattr(ingestor, "_COMMIT_SECONDS", 0)
    log = append(claude_file(home), claude(1, "user", "one"), claude(2, "user", "two"))
    reader, times = Ingestor(workspace, batch_bytes=1), iter(range(3, 20))
    with reader.turn():
        for _ in reader.steps(reader.sources):
            append(log, claude(next(times), "user", "more"))
    assert said(workspace.history) == ["one", "two"]
    assert len(said(r.ingest(workspace))) == next(times) - 1
