import json

import pytest
from unidiff import PatchSet

from beacon_tui.ingest.inspect import raw_records
from tests.records import (
    CODEX_TRACE,
    SESSION,
    append,
    codex,
    codex_call,
    codex_exited,
    codex_file,
    codex_item,
    codex_meta,
    codex_output,
    codex_prompt,
    codex_run,
    codex_running,
    codex_tokens,
    ingest,
    said,
)

CHILD = "0198c0df-0000-7000-8000-000000000002"
SCRIPT_DONE = "Script completed\nWall time 0.2 seconds\nOutput:\n"


@pytest.fixture
def read(home, workspace):
    def read(*records, **meta):
        header = [] if codex_file(home).exists() else [codex_meta(**meta)]
        append(codex_file(home), *header, *records)
        return ingest(workspace).events(CODEX_TRACE)

    return read


def test_trap_11_each_message_is_taken_from_one_stream(read):
    def message(at, role, text):
        return codex(at, "response_item", "message", role=role, content=[{"text": text}])

    events = read(
        message(1, "user", "<environment_context>sh</environment_context>"),
        message(2, "developer", "be careful"),
        message(3, "user", "fix it"),
        codex_prompt(3, "Open tabs: a.py\n## My request for Codex:\nfix it"),
        codex(4, "event_msg", "agent_message", message="fixed"),
        message(4, "assistant", "fixed"),
        codex_item(5, "UserMessage", content=[{"type": "text", "text": "thanks"}]),
    )
    expected = [("user_message", "fix it"), ("agent_message", "fixed"), ("user_message", "thanks")]
    assert [(event.type, event.text) for event in events] == expected


SANDBOX = (
    'exec_command failed for `make`: SandboxDenied { message: "exit_code: 6, '
    'aggregated_output: StreamOutput { text: \\"no network\\", truncated_after_lines: None }" }'
)


@pytest.mark.parametrize(
    ("output", "outcome", "code", "shown"),
    [
        (json.dumps({"output": "no", "metadata": {"exit_code": 2}}), "failed", 2, "no"),
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\nExit code: 5", "ok", 0, "Exit code: 5"),
        ("Command: a\nb\n" + codex_exited(1, "no"), "failed", 1, "no"),
        (SANDBOX, "failed", 6, "no network"),
        ('exec_command failed for `make`: Rejected("no")', "denied", None, "Rejected"),
        ("Wall time: 3 seconds\naborted by user", "cancelled", None, "aborted"),
        ("something new", "unknown", None, "something new"),
    ],
)
def test_outcomes(read, output, outcome, code, shown):
    [event] = read(
        codex_call(1, "c1", "shell", {"command": ["bash", "-lc", "make all"]}),
        codex_output(2, "c1", output),
    )
    assert (event.command, event.outcome, event.exit_code) == ("make all", outcome, code)
    assert shown in event.output


def test_a_polled_command_is_one_event(read):
    [event] = read(
        codex_call(1, "c1", "exec_command", {"cmd": "make"}),
        codex_output(2, "c1", codex_running(77, "one\n")),
        codex_call(3, "c2", "write_stdin", {"session_id": 77}),
        codex_output(4, "c2", codex_running(77, "two\n")),
    )
    assert event.outcome == "running"
    [event] = read(
        codex_call(5, "c3", "write_stdin", {"session_id": 77}),
        codex_output(6, "c3", codex_exited(2, "three")),
    )
    assert (event.call_id, event.exit_code, event.output) == ("c1", 2, "one\ntwo\nthree")


def test_a_late_poll_does_not_reopen_a_finished_command(read):
    events = read(
        codex_call(1, "c1", "exec_command", {"cmd": "make"}),
        codex_output(2, "c1", codex_running(77)),
        codex_call(3, "c2", "write_stdin", {"session_id": 77}),
        codex_output(4, "c2", codex_exited(2)),
        codex_call(5, "c3", "write_stdin", {"session_id": 77}),
        codex_output(6, "c3", "write_stdin failed: Unknown process id 77"),
    )
    assert (events[0].outcome, events[0].exit_code) == ("failed", 2)


def test_an_end_event_settles_a_command_that_was_never_polled(read):
    [event] = read(
        codex_call(1, "c1", "exec_command", {"cmd": "make"}),
        codex_output(2, "c1", codex_running(77)),
        codex(3, "event_msg", "exec_command_end", call_id="c1", exit_code=2, aggregated_output="x"),
    )
    assert (event.outcome, event.output) == ("failed", "x")


def test_a_completed_script_says_nothing_of_its_commands(read):
    script = "await tools.exec_command({cmd: 'echo \\'a\\''}); tools.exec_command({cmd: `make`})"
    printed = "\n".join(json.dumps({"output": "", "exit_code": code}) for code in (0, 2))
    events = read(
        codex_call(1, "c1", "exec", script),
        codex_output(2, "c1", SCRIPT_DONE + "text"),
        codex_call(3, "c2", "exec", script),
        codex_output(4, "c2", SCRIPT_DONE + printed),
    )
    assert [(e.command, e.outcome) for e in events if e.type == "command"] == [
        ("echo 'a'", "unknown"),
        ("make", "unknown"),
        ("echo 'a'", "ok"),
        ("make", "failed"),
    ]


def test_items_are_the_record_of_a_scripts_commands(read):
    ran = {"command": ["/bin/zsh", "-lc", "make"], "cwd": "file:///srv/my%20till", "exit_code": 2}
    _, event = read(
        codex_call(1, "c1", "exec", 'tools.exec_command({cmd: "make"})'),
        codex_item(2, "CommandExecution", id="e1", **ran),
        codex_output(3, "c1", SCRIPT_DONE),
        history_mode="paginated",
    )
    assert (event.command, event.cwd, event.outcome) == ("make", "/srv/my till", "failed")


def test_a_patch_of_several_files(read):
    patch = (
        "*** Begin Patch\n*** Update File: a.py\n@@ def f():\n keep\n\n-old\n+new\n@@\n-gone\n"
        "*** Add File: b.py\n+one\n+two\n*** Delete File: c.py\n*** End Patch\n"
    )
    [event] = read(codex_call(1, "c1", "apply_patch", patch), codex_output(2, "c1", "Success."))
    changes = [(file.path, file.added, file.removed) for file in PatchSet(event.diff)]
    assert changes == [("a.py", 1, 2), ("b.py", 2, 0)]
    assert (event.is_edit, event.outcome) == (True, "ok")


def test_a_file_change_item(read):
    changes = {"a.py": {"type": "update", "unified_diff": "@@ -7 +7 @@\n-a\n+b"}}
    changes["b.py"] = {"type": "add", "content": "new\n"}
    [event] = read(codex_item(1, "FileChange", id="e1", changes=changes))
    first, second = PatchSet(event.diff)
    assert (first[0].source_start, second.path) == (7, "b.py")


def test_an_mcp_call_that_failed(read):
    [event] = read(
        codex_call(1, "c1", "get", {"page": "tax"}, namespace="mcp__wiki__"),
        codex(2, "event_msg", "mcp_tool_call_end", call_id="c1", result={"Err": "gone"}),
        codex_output(3, "c1", "gone"),
    )
    assert (event.type, event.title, event.outcome) == ("mcp", "wiki get", "failed")


def test_trap_9_resent_totals_count_once_and_input_leaves_out_the_cache(read, workspace):
    read(
        codex(1, "event_msg", "token_count", info=None),
        codex_tokens(2, 100, 60, 5),
        codex_tokens(3, 100, 60, 5),
        codex_tokens(4, 300, 200, 12),
    )
    usage = workspace.history.trace(CODEX_TRACE).usage
    assert (usage.input_tokens, usage.cache_read_input_tokens, usage.output_tokens) == (
        100,
        200,
        12,
    )


@pytest.mark.parametrize("child_first", [True, False])
def test_trap_5_a_sub_agent_belongs_to_its_parent(read, home, workspace, child_first):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": SESSION}}}
    child = [codex_meta(2, CHILD, source=source), codex_prompt(3, "look"), *codex_run(4, "ls")]
    if not child_first:
        read(codex_prompt(1, "delegate"))
    append(codex_file(home, CHILD), *child)
    ingest(workspace)
    events = read(codex_prompt(1, "delegate"))
    expected = [("user_message", ""), ("session", CHILD), ("command", CHILD)]
    assert [(event.type, event.agent) for event in events] == expected
    assert [trace.id for trace in workspace.history.traces()] == [CODEX_TRACE]


def test_trap_10_a_fork_holds_only_what_is_new(home, workspace):
    append(
        codex_file(home, CHILD),
        codex_meta(60, CHILD, forked_from_id=SESSION),
        codex_meta(60),
        codex_prompt(60, "inherited"),
        codex_tokens(60, 100, 0, 0),
        codex(60.1, "event_msg", "task_started", turn_id=CHILD),
        codex_prompt(60.1, "new"),
        codex_tokens(62, 130, 0, 0),
    )
    [trace] = ingest(workspace).traces()
    assert (trace.parent_id, trace.usage.total) == (CODEX_TRACE, 30)
    assert said(workspace.history, trace.id) == ["new"]


def test_archiving_a_session_changes_nothing(read, home, workspace):
    before = read(codex_prompt(1, "hello"), *codex_run(2, "make", "no", 2))
    archived = home / ".codex/archived_sessions" / codex_file(home).name
    archived.parent.mkdir()
    codex_file(home).rename(archived)
    after = ingest(workspace).events(CODEX_TRACE)
    assert [event.line() for event in after] == [event.line() for event in before]
    assert [path for path, _ in raw_records(workspace, after[1])] == [archived] * 2


def test_the_prompt_that_review_mode_writes_is_not_the_users(home, workspace):
    append(
        codex_file(home),
        codex_meta(),
        codex(1, "event_msg", "entered_review_mode"),
        codex_prompt(2, "Look over the changes"),
        codex(3, "event_msg", "exited_review_mode"),
        codex_prompt(4, "thanks"),
    )
    assert said(ingest(workspace), CODEX_TRACE) == ["thanks"]
