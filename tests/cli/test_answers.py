"""`sync` and `inbox --json` repeat a stored answer only while nothing behind it has changed."""

import json
import os
import subprocess
import sys
import time

import pytest
from filelock import FileLock

from beacon_tui.__main__ import _answer
from beacon_tui.results import answers
from tests import records as r
from tests.cli.processes import PATIENCE

pytestmark = [
    pytest.mark.audits,
    pytest.mark.skipif(os.name != "posix", reason="Answers are kept only there"),
]
INBOX, SYNC = ("inbox", "--json"), ("sync", "--json")


@pytest.fixture
def ask(cli, monkeypatch, capfd):
    """Whether the answer was repeated, the answer, and the warnings."""

    def ask(*arguments):
        # What changed within the last tick of the file system's clock is not trusted.
        time.sleep(0.06)
        monkeypatch.setattr(sys, "argv", ["beacon-tui", *arguments])
        try:
            _answer(list(arguments))
            is_repeated = True
        except SystemExit as ending:
            assert not ending.code
            is_repeated = False
        out, err = capfd.readouterr()
        return is_repeated, json.loads(out) | {"seconds": 0}, err

    return ask


@pytest.fixture
def session(home):
    failing = r.claude_run(0, "frob build --turbo", "frob: unknown flag: --turbo", 2)
    r.append(path := r.claude_file(home, "s1"), *failing, *r.claude_run(10, "frob build"))
    return path


def settle(ask, *arguments):
    """The first runs import, and find the last one's writes."""
    for _ in range(5):
        is_repeated, *answer = ask(*arguments)
        if is_repeated:
            return answer
    raise AssertionError("The answer was never repeated")


def test_the_answer_and_its_warnings_are_the_commands_own(ask, cli, session):
    session.write_text(session.read_text() + "{broken\n")
    totals, warnings = settle(ask, *SYNC)
    assert "1 record skipped" in warnings and warnings == cli(*SYNC).err
    assert totals == cli.json("sync") | {"seconds": 0}
    assert settle(ask, *INBOX) == [cli.json("inbox") | {"seconds": 0}, ""]


def test_a_new_line_file_or_harness_is_read(ask, home, session, monkeypatch):
    def write(path, name):
        r.append(path, r.claude(50, "user", f"hello {name}", sessionId=name))

    def move_claude():
        write(home / "elsewhere/projects/p/s4.jsonl", "s4")
        settle(ask, *SYNC)
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "elsewhere"))

    monkeypatch.delenv("BEACON_TUI_SOURCE_HOME")
    for change in (
        lambda: r.append(session, *r.claude_run(20, "ls")),
        lambda: write(session.with_name("s2.jsonl"), "s2"),
        lambda: write(home / ".config/claude/projects/p/s3.jsonl", "s3"),
        move_claude,
    ):
        before, _ = settle(ask, *SYNC)
        change()
        assert ask(*SYNC)[1]["events"] > before["events"]


def test_verdicts_settings_and_shared_lessons_reach_the_inbox(ask, cli, home, session):
    (item,) = settle(ask, *INBOX)[0]["items"]
    assert cli("memory", "candidates", "reject", item["id"]).status == 0
    assert ask(*INBOX)[1]["items"] == []
    settle(ask, *INBOX)

    (folder := home / ".beacon/lessons").mkdir(parents=True)
    (folder / "tabs.md").write_text("---\ntitle: Indent with tabs\n---\nUse tabs in Makefiles.\n")
    assert len(ask(*INBOX)[1]["items"]) == 1

    settle(ask, *SYNC)
    (settings := home / ".config/beacon-tui/settings.toml").parent.mkdir(parents=True)
    settings.write_text("[history]\nmax_age_days = 1\n")
    assert ask(*SYNC)[1]["traces"] == 0


def test_an_answer_is_not_kept_while_another_process_does_the_reading(ask, session, places):
    ask(*SYNC)
    r.append(session, *r.claude_run(20, "ls"))
    with FileLock(places.data / "ingest.lock"):
        assert [ask(*INBOX)[0] for _ in range(3)] == [False] * 3


def test_an_answer_expires(ask, session, monkeypatch):
    settle(ask, *SYNC)
    later = time.time() + answers._KEPT_SECONDS
    monkeypatch.setattr(time, "time", lambda: later)
    assert not ask(*SYNC)[0]


def test_a_scrub_leaves_no_stored_text(ask, cli, session, places):
    settle(ask, *INBOX)
    stored = places.data / "results"
    assert any(b"unknown flag" in file.read_bytes() for file in stored.iterdir())
    assert cli("scrub", "--yes").status == 0
    assert not any(stored.iterdir())


def test_a_repeated_answer_loads_neither_typer_nor_pydantic(cli, session):
    cli("sync")
    command = [sys.executable, "-X", "importtime", "-m", "beacon_tui", "sync"]
    first, second = (
        subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE) for _ in range(2)
    )
    assert first.stdout.split(" in ")[0] == second.stdout.split(" in ")[0] != ""
    assert "pydantic" in first.stderr
    assert "pydantic" not in second.stderr and "typer" not in second.stderr
