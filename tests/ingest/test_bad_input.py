import json
import sqlite3
from contextlib import closing
from itertools import product

import pytest
import zstandard
from unidiff import PatchSet

from beacon_adapters.sources.claude_code import ClaudeCode
from beacon_adapters.sources.kit import jsonl
from beacon_index.model import Note
from beacon_tui.ingest.doctor import examine
from beacon_tui.ingest.inspect import problems, raw_records
from tests import records as r
from tests.records import CLAUDE_TRACE, append, claude, claude_file, encode, found, ingest, said

FIRST, MIDDLE, LAST = (encode(claude(at, "user", text)) for at, text in enumerate("abc"))


def notes(history):
    return {problem.note: problem.records for problem in problems(history).all}


@pytest.mark.parametrize(
    ("line", "kept", "note"),
    [
        (b"{nonsense\n", "", Note.MALFORMED),
        (b"[1, 2]\n", "", Note.MALFORMED),
        (MIDDLE[:60] + b"\n", "", Note.MALFORMED),
        (MIDDLE[:60] + MIDDLE, "b", Note.MALFORMED),
        (encode(claude(9, "user", "迁"))[:-5] + MIDDLE, "b", Note.NOT_UTF8),
        (FIRST.strip() + MIDDLE, "b", None),
        (MIDDLE.replace(b'"b"', b'"\xff"'), "", Note.NOT_UTF8),
        (MIDDLE.replace(b'"b"', rb'"b\ud83d"'), ["b\ufffd"], None),
        (b'{"a":' * 5000 + b"1" + b"}" * 5000 + b"\n", "", Note.MALFORMED),
        (b'{"type": "user", "message": 7}\n', "", Note.MISSHAPEN),
        (b'{"type": "hologram"}\n', "", Note.UNKNOWN),
        (b"\n \r\n" + MIDDLE.strip() + b"\r\n\n", "b", None),
        (b"\0\0\0" + MIDDLE, "b", None),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_bad_line_is_counted_and_hides_nothing(home, workspace, line, kept, note):
    append(claude_file(home), b"\xef\xbb\xbf" + FIRST, line, LAST)
    history = ingest(workspace)
    assert said(history) == ["a", *kept, "c"]
    assert notes(history) == ({note: 1} if note else {})


def test_counts_add_up_over_reads_and_name_the_file(home, workspace):
    for _ in range(2):
        path = append(claude_file(home), FIRST, b"{\n", {"type": "hologram"})
        ingest(workspace)
    trouble = problems(ingest(workspace))
    assert (trouble.skipped, trouble.unknown) == (2, 2)
    assert str(trouble.all[0]) == f"{path}: 2 records skipped: not valid JSON"
    assert [e.action for e in workspace.history.events_of_type(CLAUDE_TRACE, ["other"])] == [
        "hologram"
    ]


def test_deeply_nested_arguments_are_kept(home, workspace):
    nested = json.loads("[" * 150 + '"needle"' + "]" * 150)
    append(claude_file(home), r.claude_call(1, "c1", "Plot", {"data": nested}))
    ingest(workspace)
    assert [event.tool for event in found(workspace, "needle")] == ["Plot"]


def test_a_64_megabyte_record_keeps_its_head_and_tail(home, workspace, monkeypatch):
    monkeypatch.setattr("beacon_tui.ingest.workers._WORTH_A_POOL", 1 << 40)
    output = "opening " + "lorem ipsum sit " * (4 << 20) + "closing"
    append(claude_file(home), *r.claude_run(1, "make", output))
    [event] = ingest(workspace).events(CLAUDE_TRACE)
    assert event.output.startswith("opening") and event.output.endswith("closing")
    assert event.truncated and len(event.output) < 200_000
    assert found(workspace, "closing") == [event]
    claude_file(home).unlink()


def test_a_record_over_the_limit_is_skipped_once_it_ends(home, workspace, monkeypatch):
    monkeypatch.setattr(jsonl, "RECORD_LIMIT", 1000)
    huge = encode(claude(1, "user", "x" * 5000))
    append(claude_file(home), FIRST, huge[:3000])
    assert notes(ingest(workspace)) == {}
    append(claude_file(home), huge[3000:], LAST)
    assert notes(ingest(workspace)) == {Note.TOO_LARGE: 1}
    assert said(workspace.history) == ["a", "c"]


@pytest.mark.parametrize(
    "content",
    [
        "a line of a generated file\n" * 9000,
        "-----BEGIN PRIVATE KEY-----\n" + "QUJD" * 16 + "\n-----END PRIVATE KEY-----\nend\n",
    ],
    ids=["cut", "redacted"],
)
def test_a_diff_that_loses_lines_still_parses(home, workspace, content):
    append(
        claude_file(home), r.claude_call(1, "c", "Write", {"file_path": "a", "content": content})
    )
    [event] = ingest(workspace).events(CLAUDE_TRACE)
    [patch] = PatchSet(event.diff)
    assert patch.path == "a" and 0 < patch.added < content.count("\n")


@pytest.mark.parametrize("now", [LAST, FIRST + LAST, LAST + FIRST + MIDDLE], ids=len)
def test_a_truncated_or_replaced_file_keeps_what_it_gave(home, workspace, now):
    append(claude_file(home), FIRST, MIDDLE)
    ingest(workspace)
    claude_file(home).unlink()
    append(claude_file(home), now, b"\n")
    assert said(ingest(workspace)) == ["a", "b", "c"]


def test_a_raw_record_is_shown_only_while_it_is_the_same(home, workspace):
    path = append(claude_file(home), FIRST)
    [event] = ingest(workspace).events(CLAUDE_TRACE)
    assert list(raw_records(workspace, event)) == [(path, json.loads(FIRST))]
    path.write_bytes(LAST)
    assert list(raw_records(workspace, event)) == [(path, None)]
    path.unlink()
    assert list(raw_records(workspace, event)) == [(path, None)]


@pytest.mark.parametrize(
    ("where", "target"),
    [
        *product([claude_file, r.codex_file, r.beacon_log], ["itself", "nothing"]),
        (r.beacon_log, "folder"),
    ],
)
def test_an_unreadable_store_has_its_own_message(home, workspace, where, target):
    append(claude_file(home, "other"), FIRST)
    path = where(home)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to({"itself": path, "nothing": home / "gone", "folder": home}[target])
    history = ingest(workspace)
    [problem] = problems(history).unreadable
    assert str(problem).startswith(f"{path}: cannot be read: ")
    assert said(history) == ["a"]
    revision = history.revision
    assert ingest(workspace).revision == revision
    path.unlink()
    path.touch()
    assert problems(ingest(workspace)).all == []


def test_doctor_names_the_unknown_types(home, workspace):
    append(claude_file(home), FIRST, *({"type": t} for t in ("holo", "bridge-session", "gram")))
    append(r.codex_file(home), r.codex_meta(), r.codex(1, "event_msg", "sub_agent_activity"))
    append(r.beacon_log(home), r.beacon(1, "git.pushed"), r.beacon(2, "moon.rose"))
    ingest(workspace)
    witnessed, told = [
        str(problem) for source in examine(workspace).sources for problem in source.problems
    ]
    assert told.endswith("2 records of an unknown type, kept as other: gram, holo")
    assert witnessed.endswith("1 record of an unknown type, kept as other: moon.rose")


def test_a_raised_version_keeps_what_a_replaced_file_gave(home, workspace, monkeypatch):
    append(claude_file(home), FIRST)
    ingest(workspace)
    claude_file(home).write_bytes(LAST)
    monkeypatch.setattr(ClaudeCode, "version", ClaudeCode.version + 1)
    assert said(ingest(workspace)) == ["a", "c"]


def test_a_raised_version_rereads_the_files_that_still_exist(home, workspace, monkeypatch):
    expired = append(claude_file(home, "expired"), FIRST)
    unreadable = append(claude_file(home, "unreadable"), MIDDLE)
    append(claude_file(home), claude(5, "user", "stale"))
    append(r.beacon_log(home), r.beacon_prompt(9, "witnessed"))
    ingest(workspace)
    expired.unlink()
    unreadable.unlink()
    unreadable.symlink_to(unreadable)
    monkeypatch.setattr("beacon_adapters.sources.kit.sink.typed_part", lambda text: "fresh")
    assert "fresh" not in said(ingest(workspace))
    monkeypatch.setattr(ClaudeCode, "version", ClaudeCode.version + 1)
    assert said(ingest(workspace)) == ["a", "b", "fresh", "witnessed"]
    assert (len(found(workspace, "stale")), len(found(workspace, "fresh"))) == (0, 1)


def test_a_planted_secret_is_nowhere_in_the_data_directory(home, workspace):
    body = "plantedq7w8e9r0t1y2u3i4o5"
    secret = f"ghp_{body}"
    append(
        claude_file(home),
        claude(1, "user", f"use {secret}", gitBranch=secret),
        *r.claude_run(2, f"deploy {secret}", f"{'x ' * 31_990}{secret} {'y ' * 90_000}", 1),
        r.claude_call(4, "w", "Write", {"file_path": ".env", "content": secret}),
        r.claude_call(5, "m", "mcp__a__b", {"deep": [{secret: secret}], "password": body}),
        {"type": "ai-title", "aiTitle": secret},
        {"type": secret},
    )
    append(
        r.codex_file(home),
        r.codex_meta(git={"repository_url": f"https://me:{secret}@example.com/a/b.git"}),
        r.codex_call(1, "c1", "exec", f'tools.exec_command({{cmd: "login {secret}"}})'),
    )
    append(r.beacon_log(home), r.beacon_command(7, "env", result={"output": secret}))
    history = ingest(workspace)
    events = [event for trace in history.traces() for event in history.events(trace.id)]
    assert all(event.redacted for event in events)
    assert body not in repr([list(raw_records(workspace, event)) for event in events])
    assert found(workspace, body) == [] and found(workspace, "deploy")
    with closing(sqlite3.connect(history.db.path)) as db:
        stored = [zstandard.decompress(row) for (row,) in db.execute("SELECT body FROM blocks")]
    stored += [path.read_bytes() for path in workspace.places.data.rglob("*") if path.is_file()]
    assert not any(body[:10].encode() in data for data in stored)
