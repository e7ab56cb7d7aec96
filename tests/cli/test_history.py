"""`doctor`, and the commands that look after the history."""

import os
import tomllib

from beacon_index.model import now
from tests import records as r
from tests.ingest.helpers import session


def diagnosis(cli, label):
    return next(source for source in cli.json("doctor")["sources"] if source["label"] == label)


def test_doctor_tells_what_was_found_looked_for_and_skipped(cli, home):
    session(home, "s", 1, "hello")
    r.append(r.claude_file(home, "s"), b"{oops\n", {"type": "novel"})
    claude, codex = diagnosis(cli, "Claude Code"), diagnosis(cli, "Codex")
    assert (claude["sessions"], claude["skipped"], claude["unknown"]) == (1, 1, 1)
    assert (claude["newest_record"], claude["warnings"]) == (r.stamp(1), [])
    assert {"path": str(home / ".codex/sessions"), "machine": "", "found": False} in codex["places"]
    told = cli("doctor").out
    assert "1 record skipped: not valid JSON" in told
    assert "Codex: nothing found" in told


def test_doctor_warns_while_a_store_grows_and_gives_nothing(cli, home):
    session(home, "s", 1, "hello")
    cli("sync")
    r.append(r.claude_file(home, "s"), *({"type": "turn.v9", "n": n} for n in range(4)))
    assert "gave no events" in diagnosis(cli, "Claude Code")["warnings"][0]
    session(home, "s", 9, "readable again")
    assert diagnosis(cli, "Claude Code")["warnings"] == []


def test_trap_18_doctor_notices_that_the_sessions_have_moved(cli, home):
    session(home, "s", 1, "hello")
    os.utime(r.claude_file(home, "s"), (1, 1))
    r.append(home / ".claude/projects/sessions.sqlite", b"new home")
    assert "sessions.sqlite is newer" in diagnosis(cli, "Claude Code")["warnings"][0]


def test_an_unreadable_store_is_reported_once_and_left_alone(cli, home):
    loop = r.claude_file(home, "loop")
    loop.parent.mkdir(parents=True)
    loop.symlink_to(loop)
    assert "cannot be read" in cli("traces", "list").err
    indexed = cli.json("traces", "status")["indexed_at"]
    assert "cannot be read" not in cli("traces", "list").err
    assert cli.json("traces", "status")["indexed_at"] == indexed
    assert "loop.jsonl: cannot be read" in cli("doctor").out


def test_reindex_keeps_sessions_whose_files_are_gone(cli, home):
    session(home, "s", 1, "quokka")
    before = cli.json("traces", "status")
    r.claude_file(home, "s").unlink()
    after = cli.json("traces", "reindex", "--rebuild")
    assert {"path", "traces", "events", "index_rows", "size_bytes", "enabled"} <= after.keys()
    assert (
        (after["traces"], after["index_rows"]) == (before["traces"], before["index_rows"]) == (1, 1)
    )
    assert cli.json("traces", "search", "quokka", "--result-level", "event")["returned"] == 1


def test_reindex_saves_its_limits_in_the_settings(cli, home, places):
    places.settings.parent.mkdir(parents=True)
    places.settings.write_text("# mine\n[history]\nmax_size_mb = 500\n")
    session(home, "old", 1, "hello", timestamp="2001-01-01T00:00:00Z")
    session(home, "new", 2, "hello", timestamp=now() // 1000)
    status = cli.json("traces", "reindex", "--retention-days", "30")
    assert (status["traces"], status["retention_days"], status["max_bytes"]) == (1, 30, 500 << 20)
    saved = places.settings.read_text()
    assert saved.startswith("# mine")
    assert tomllib.loads(saved) == {"history": {"max_size_mb": 500, "max_age_days": 30}}


def test_forget_names_the_lessons_that_keep_a_copy(cli, home):
    trace = session(home, "s", 1, "quokka")
    made = cli.json("memory", "candidates", "create", "--title=t", "--body=b", "--trace", trace)
    assert cli.json("traces", "forget", trace) == {"forgotten": trace, "cited_by": [made["id"]]}
    assert cli.json("traces", "list")["traces"] == []
    assert cli("traces", "forget", trace).status == 0
    assert "trace not found" in cli("traces", "forget", "session:x:y").err


def test_the_list_filters_by_machine(cli, home, places):
    places.settings.parent.mkdir(parents=True)
    places.settings.write_text('[[machines]]\nlabel = "laptop"\nhome = "~/sync"')
    session(home, "here", 1, "one")
    session(home / "sync", "there", 2, "two")
    for machine, expected in (("laptop", ["laptop"]), ("local", [None])):
        listed = cli.json("traces", "list", "--machine", machine)["traces"]
        assert [trace.get("machine") for trace in listed] == expected


def test_a_fault_in_the_rules_loses_no_session_and_is_told(cli, home, monkeypatch):
    monkeypatch.setattr("beacon_tui.ingest.findings.find_failures", lambda *_, **__: 1 / 0)
    session(home, "s", 1, "hello")
    assert cli.json("sync")["traces"] == 1
    assert "ZeroDivisionError" in cli.json("doctor")["warnings"][0]
