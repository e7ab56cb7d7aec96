import pytest
from unidiff import PatchSet

from tests.records import (
    CLAUDE_TRACE,
    SESSION,
    append,
    claude,
    claude_call,
    claude_file,
    claude_result,
    claude_run,
    said,
)


def test_only_what_a_person_typed_is_a_prompt(read, workspace):
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "and the docs"}
    read(
        claude(1, "user", "a skill's body", isMeta=True),
        claude(2, "user", "<ide_selection>x = 1</ide_selection>\nfix this"),
        claude(3, "user", "<system-reminder>be brief</system-reminder>"),
        claude(4, "user", "[Request interrupted by user]"),
        claude(5, "user", "so far", isCompactSummary=True),
        claude(6, "user", "<command-name>/clear</command-name>"),
        claude(7, "user", "<command-name>/ship</command-name><command-args>v2</command-args>"),
        claude(8, "user", "<bash-input>ls</bash-input>"),
        claude(9, "user", "finished", origin={"kind": "task-notification"}),
        claude(10, "attachment", attachment=queued),
        claude(11, "queue-operation", "and the docs"),
        claude(12, "user", [{"type": "text", "text": "<div>why</div>"}, {"type": "image"}]),
    )
    expected = ["fix this", "/ship v2", "and the docs", "<div>why</div>\n[image]"]
    assert said(workspace.history) == expected
    assert workspace.history.trace(CLAUDE_TRACE).title == "fix this"


def test_the_users_title_outranks_a_later_automatic_one(read, workspace):
    read(
        claude(1, "user", "hello"),
        {"type": "custom-title", "customTitle": "Mine"},
        {"type": "ai-title", "aiTitle": "Automatic"},
    )
    assert workspace.history.trace(CLAUDE_TRACE).title == "Mine"


@pytest.mark.parametrize(
    ("output", "fields", "outcome", "code"),
    [
        ("built", {}, "ok", 0),
        ("Exit code 9 is what it printed", {}, "ok", 0),
        ("Exit code 2\nno rule", {"error": True}, "failed", 2),
        ("no rule", {"error": True}, "failed", None),
        ("", {"toolUseResult": {"returnCodeInterpretation": "No matches found"}}, "ok", None),
        ("Permission to use Bash was denied", {"error": True}, "denied", None),
        ("nope", {"error": True, "toolDenialKind": "permission-rule"}, "denied", None),
        ("<tool_use_error>Cancelled: another call failed", {"error": True}, "cancelled", None),
        ("Exit code 137\n[Request interrupted by user]", {"error": True}, "cancelled", None),
        ("half", {"toolUseResult": {"interrupted": True}}, "cancelled", None),
    ],
)
def test_a_result_updates_its_call(read, output, fields, outcome, code):
    [call] = read(claude_call(1, "c1", "Bash", {"command": "make"}))
    [event] = read(claude_result(3, "c1", output, **fields))
    assert call.outcome == "running"
    assert (event.id, event.call_id, event.duration_ms) == (call.id, "c1", 2000)
    assert (event.outcome, event.exit_code) == (outcome, code)


def test_a_denial_keeps_what_the_user_said(read):
    refusal = "The user doesn't want to proceed. To go on, the user said:\nuse just"
    [event] = read(
        claude_call(1, "c1", "Bash", {"command": "make"}),
        claude_result(2, "c1", refusal, error=True),
    )
    assert (event.outcome, event.note) == ("denied", "use just")


@pytest.mark.parametrize(
    ("status", "summary", "outcome"),
    [
        ("completed", "done (exit code 0)", "ok"),
        ("failed", "exit code 2", "failed"),
        ("killed", "", "cancelled"),
    ],
)
def test_a_background_command_runs_until_its_notice(read, status, summary, outcome):
    [event] = read(
        claude_call(1, "c1", "Bash", {"command": "make"}),
        claude_result(2, "c1", "started", toolUseResult={"backgroundTaskId": "b1"}),
    )
    assert event.outcome == "running"
    notice = f"<task-id>b1</task-id><status>{status}</status><summary>{summary}</summary>"
    events = read(claude(9, "user", f"<task-notification>{notice}</task-notification>"))
    assert events[0].outcome == outcome


def test_parallel_calls_pair_by_id_and_an_id_may_be_used_again(read):
    events = read(
        claude_call(1, "a", "Bash", {"command": "one"}),
        claude_call(2, "b", "Bash", {"command": "two"}),
        claude_result(3, "b", "2"),
        claude_result(4, "a", "1"),
        claude_call(5, "a", "Bash", {"command": "three"}),
        claude_result(6, "a", "3"),
    )
    assert [(e.command, e.output) for e in events] == [("one", "1"), ("two", "2"), ("three", "3")]


HUNK = {"oldStart": 40, "newStart": 40, "lines": ["-a", "\\ No newline at end of file", "+b", "+c"]}


@pytest.mark.parametrize(
    ("tool", "arguments", "details", "counts"),
    [
        ("Edit", {"old_string": "a\n\nz", "new_string": "b\n\nz"}, {}, (1, 1)),
        ("Edit", {"old_string": "-- note\nz", "new_string": "++ i\nz"}, {}, (1, 1)),
        ("Edit", {"old_string": "a\r\nz\f\r\n", "new_string": ""}, {}, (0, 2)),
        ("Edit", {"old_string": "a", "new_string": "b"}, {"structuredPatch": [HUNK]}, (2, 1)),
        ("Write", {"content": "a\n\nb\n"}, {"structuredPatch": []}, (3, 0)),
        ("MultiEdit", {"edits": [{"old_string": "a", "new_string": "b"}] * 2}, {}, (2, 2)),
    ],
)
def test_edits_are_unified_diffs(read, tool, arguments, details, counts):
    [event] = read(
        claude_call(1, "c1", tool, {"file_path": "my app.py"} | arguments),
        claude_result(2, "c1", "done", toolUseResult={"filePath": "my app.py"} | details),
    )
    [patch] = PatchSet(event.diff)
    assert event.is_edit and patch.path == "my app.py"
    assert (patch.added, patch.removed) == (event.line().added, event.line().removed) == counts


def test_an_mcp_call(read):
    [event] = read(
        claude_call(1, "c1", "mcp__team_wiki__get_page", {"page": "tax"}),
        claude_result(2, "c1", [{"type": "text", "text": "19%"}]),
    )
    assert (event.type, event.mcp_server, event.mcp_tool) == ("mcp", "team_wiki", "get_page")
    assert (event.arguments, event.output) == ({"page": "tax"}, "19%")


def test_a_reply_counts_once_at_its_largest(read, workspace):
    for at, (reply, output) in enumerate([("r1", 2), ("r1", 30), ("r1", 30), ("r2", 5)]):
        usage = {"input_tokens": 100, "cache_read_input_tokens": 1000, "output_tokens": output}
        read(claude(at, "assistant", "so", message={"id": reply, "model": "m1", "usage": usage}))
    counted = workspace.history.trace(CLAUDE_TRACE).usage.reported()
    assert counted == {"input_tokens": 200, "cache_read_input_tokens": 2000, "output_tokens": 35}


@pytest.mark.parametrize("place", [f"{SESSION}/subagents/agent-a1.jsonl", "agent-a1.jsonl"])
def test_trap_5_a_sub_agent_belongs_to_its_parent(read, home, workspace, place):
    append(claude_file(home).parent / place, claude(2, "user", "look"), *claude_run(3, "ls"))
    events = read(claude(1, "user", "delegate"))
    expected = [("user_message", ""), ("session", "a1"), ("command", "a1")]
    assert [(event.type, event.agent) for event in events] == expected
    assert len(workspace.history.traces()) == 1
