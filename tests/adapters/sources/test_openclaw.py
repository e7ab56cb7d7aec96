import json
import sqlite3
from contextlib import closing

import pytest
import zstandard

from beacon_tui.ingest.inspect import problems, raw_records
from tests import records as r
from tests.adapters.sources.helpers import claimants
from tests.records import SESSION, append, ingest, pi_call, pi_message, pi_result, said

TRACE = f"session:openclaw_gateway:{SESSION}"
STORY = [
    r.pi_header(version=3),
    *r.pi_chain(
        pi_message(1, "user", "build it"),
        pi_call(2, "c1", "exec", {"command": "make"}, usage={"input": 10, "output": 5}),
        pi_result(3, "c1", "no rule", details={"status": "completed", "exitCode": 2}),
    ),
]
BACKGROUNDED = [
    pi_call(1, "c1", "exec", {"command": "make"}),
    pi_result(2, "c1", "one", details={"status": "running", "sessionId": "swift-coral"}),
]


def claw_file(home, suffix=".jsonl"):
    return home / f".openclaw/agents/ops/sessions/{SESSION}{suffix}"


@pytest.fixture
def read(home, workspace):
    def read(*records):
        append(claw_file(home), r.pi_header(), *records)
        return ingest(workspace).events(TRACE)

    return read


def store(home, rows):
    path = home / ".openclaw/agents/ops/agent/openclaw-agent.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        columns = "session_id, seq, event_json, event_zstd, created_at"
        db.execute(f"CREATE TABLE IF NOT EXISTS transcript_events ({columns})")
        db.executemany(f"INSERT INTO transcript_events VALUES ('{SESSION}', ?, ?, ?, 1)", rows)
    return path


@pytest.mark.parametrize(
    ("output", "details", "outcome"),
    [
        ("no", {"exitCode": 2}, "failed"),
        ("no\n\n(Command exited with code 2)", {}, "failed"),
        ("yes", {"exitCode": 0}, "ok"),
        ("", {"status": "approval-pending"}, "unknown"),
        ("{}", {"status": "error", "error": "exec denied: allowlist miss"}, "denied"),
        ("{}", {"status": "error", "error": "no sandbox"}, "failed"),
    ],
)
def test_trap_14_a_result_that_is_no_error_may_be_a_failure(read, output, details, outcome):
    [event] = read(BACKGROUNDED[0], pi_result(2, "c1", output, details=details))
    assert (event.command, event.outcome) == ("make", outcome)


def test_a_polled_command_is_one_event_in_any_chunking(tmp_path):
    records = [
        r.pi_header(),
        *BACKGROUNDED,
        pi_call(3, "c2", "process", {"action": "poll", "sessionId": "swift-coral"}),
        pi_result(4, "c2", "two\n\nProcess exited with code 2.", details={"exitCode": 2}),
    ]
    whole, stepped = r.read_in_steps(tmp_path / "steps", claw_file, records)
    assert [(e.call_id, e.exit_code, e.output) for e in whole] == [("c1", 2, "one\ntwo")]
    assert stepped == whole


def test_a_killed_command_is_cancelled(read):
    kill = pi_call(3, "c2", "process", {"action": "kill", "sessionId": "swift-coral"})
    events = read(*BACKGROUNDED, kill, pi_result(4, "c2", "Killed"))
    assert [event.outcome for event in events] == ["cancelled", "ok"]


def test_only_what_a_person_sent_is_a_prompt(read, workspace):
    notice = "System: [2026-03-02 09:00:03 UTC] Exec failed (swift-co, code 2) :: no\n\n"
    sender = 'Sender (untrusted metadata):\n```json\n{"name": "A"}\n```\n\n'
    events = read(
        *BACKGROUNDED,
        pi_message(3, "user", f"{notice}{sender}[Mon 2026-03-02 09:00 GMT+1] why?"),
        pi_message(4, "user", "[cron:1 nightly] build it"),
        pi_message(5, "user", "Read HEARTBEAT.md if it exists."),
        pi_message(6, "user", "report", provenance={"kind": "inter_session"}),
        pi_message(7, "user", "[urgent] build it"),
    )
    assert said(workspace.history, TRACE) == ["why?", "[urgent] build it"]
    assert events[0].exit_code == 2


def test_archives_checkpoints_and_the_database_count_once(home, workspace):
    append(claw_file(home, ".jsonl.reset.2026-03-02T10-00-00.000Z"), *STORY)
    append(claw_file(home, ".checkpoint.1.jsonl"), r.pi_header(session="other"), *STORY[1:3])
    append(claw_file(home, ".trajectory.jsonl"), {"type": "trace.metadata"})
    for _ in range(2):
        history = ingest(workspace)
        [trace] = history.traces()
        assert (trace.id, trace.events, trace.usage.total) == (TRACE, 3, 15)
        assert (history.events(TRACE)[1].exit_code, problems(history).all) == (2, [])
        if not (home / ".openclaw/agents/ops/agent").exists():
            store(home, [(seq, json.dumps(entry), None) for seq, entry in enumerate(STORY)])


def test_the_database_is_followed_and_compressed_rows_are_read(home, workspace):
    store(home, [(seq, json.dumps(entry), None) for seq, entry in enumerate(STORY[:3])])
    assert ingest(workspace).events(TRACE)[1].outcome == "running"
    store(home, [(3, None, zstandard.compress(r.encode(STORY[3]))), (4, "{", None)])
    prompt, command, _ = ingest(workspace).events(TRACE)
    assert (command.outcome, len(problems(workspace.history).all)) == ("failed", 1)
    assert [record for _, record in raw_records(workspace, prompt)] == [STORY[1]]


def test_a_file_is_told_from_pis_wherever_it_lies(home):
    assert claimants(append(claw_file(home), *STORY[:2])) == ["openclaw_gateway"]
    assert claimants(append(home / "a.jsonl", *STORY)) == ["openclaw_gateway"]
    assert claimants(append(home / "b.jsonl", *STORY[:2])) == ["pi_cli"]
    assert claimants(store(home, [])) == ["openclaw_database"]


@pytest.mark.parametrize(
    "sent",
    [
        'Sender: ⟦openclaw:ctx⟧\r\n```json\r\n{"name": "Ada",\r\n\r\n"id": 5}\r\n```\r\nwhy?',
        "Chat history: ⟦openclaw:ctx⟧\n#1 Ada: hi\n#2 Bo: hi\n\n[Mon 2026-03-02 09:00 UTC] why?",
        "Delivery: to send a message, use the `message` tool.\n\nSender: ⟦openclaw:ctx⟧\n\nwhy?",
        "why?\n\nContext: ⟦openclaw:ctx⟧\nAda\n\n+15555550100",
    ],
)
def test_a_channels_context_is_not_the_persons_words(read, sent):
    assert [(e.type, e.text) for e in read(pi_message(1, "user", sent))] == [
        ("user_message", "why?")
    ]


def test_calls_that_a_script_starts_together_are_all_kept_in_any_chunking(tmp_path):
    def nested(written, command, workdir):
        result = {"content": [], "details": {"exitCode": 0}}
        details = {"toolName": "exec", "input": {"command": command, "workdir": workdir}}
        details |= {"result": result, "isError": False}
        entry = pi_message(1, "custom", "", customType="openclaw.nested-tool.v1", details=details)
        return entry | {"timestamp": r.stamp(written)}

    header = r.pi_header(cwd="/home/a/.openclaw/workspace")
    calls = [nested(2, "ls", "/tmp"), nested(3, "make", r.CWD), nested(4, "make test", r.CWD)]
    whole, stepped = r.read_in_steps(tmp_path / "steps", claw_file, [header, *calls])
    assert [event.command for event in whole] == ["ls", "make", "make test"]
    assert stepped == whole
