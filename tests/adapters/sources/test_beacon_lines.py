import pytest
from unidiff import PatchSet

from beacon_adapters.sources.beacon.names import harness_name
from beacon_tui.ingest.inspect import problems
from tests.records import (
    append,
    beacon,
    beacon_command,
    beacon_log,
    beacon_prompt,
    beacon_usage,
    ingest,
)


@pytest.fixture
def read(home, workspace):
    def read(*lines):
        append(beacon_log(home), *lines)
        [trace] = ingest(workspace).traces()
        return workspace.history.events(trace.id)

    return read


@pytest.fixture
def total(read, workspace):
    def total(*lines):
        read(*lines)
        return workspace.history.traces()[0].usage.reported()

    return total


def test_hook_and_telemetry_copies_are_one_event_with_the_best_of_each(read):
    [event] = read(
        beacon_command(1, "make", "tool.invoked", call="c1"),
        beacon_command(2, "make", result={"exit_code": 2, "output": "no rule"}, call="c1"),
        beacon_command(2.2, "make", result={"duration_ms": 870}, call="c1", via="otlp"),
    )
    assert (event.type, event.outcome, event.exit_code) == ("command", "failed", 2)
    assert (event.output, event.duration_ms) == ("no rule", 870)


def test_a_backfill_repeats_nothing_but_a_real_repeat_stays(read):
    def story(delay, **blocks):
        return [
            beacon_prompt(1 + delay, "again", **blocks),
            beacon_command(2 + delay, "make", call="c1", **blocks),
            beacon_prompt(30 + delay, "again", **blocks),
            beacon_command(31 + delay, "make", call="c2", **blocks),
        ]

    events = read(*story(0), *story(0.2, via="poll"), *story(0.2, via="poll", message="rerun"))
    assert [event.title for event in events] == ["again", "make"] * 2


def test_a_command_run_twice_without_call_ids(read):
    events = read(
        beacon_command(1, "make", "tool.invoked"),
        beacon_command(2, "make", "tool.failed"),
        beacon_command(3, "make", "tool.invoked"),
        beacon_command(4, "make"),
    )
    assert [event.outcome for event in events] == ["failed", "ok"]


def test_parallel_calls_without_ids_both_end(read):
    events = read(
        beacon_command(1, "make", "tool.invoked"),
        beacon_command(2, "make", "tool.invoked"),
        beacon_command(3, "make"),
        beacon_command(4, "make"),
    )
    assert [event.outcome for event in events] == ["ok", "ok"]


def test_metadata_only_content_keeps_its_hash_and_size(read, workspace):
    events = read(
        *(
            beacon(n, "prompt.submitted", content={"included": False, "hash": f"h{n}", "bytes": 9})
            for n in (1, 2)
        ),
        beacon(3, "file.modified", file={"path": "a.py", "diff_hash": "h3", "diff_bytes": 9}),
    )
    assert [(e.withheld.hash, e.withheld.bytes) for e in events] == [(f"h{n}", 9) for n in "123"]
    assert events[0].line().title == "(text not recorded)"
    [trace] = workspace.history.traces()
    assert trace.has_withheld and not trace.has_text


def test_cut_text_is_marked(read):
    assert read(beacon_prompt(1, "a long story...[truncated]"))[0].truncated


@pytest.mark.parametrize(
    "messages",
    [
        [{"role": "assistant", "parts": [{"content": "one"}, {"type": "text", "text": "two"}]}],
        [{"content": [{"text": "one"}]}, "two"],
    ],
)
def test_replies(read, messages):
    [event] = read(beacon(1, "agent.message", gen_ai={"output": {"messages": messages}}))
    assert (event.type, event.text) == ("agent_message", "one\n\ntwo")


def test_a_task_notice_is_no_prompt_and_the_end_of_a_turn_is_no_call(read):
    events = read(
        beacon_prompt(1, "<task-notification>done</task-notification>"),
        beacon(2, "tool.completed", message="Agent response completed"),
    )
    assert [event.type for event in events] == ["session", "session"]


@pytest.mark.parametrize(
    "diff", ["--- a.py\n+++ a.py\n-old\n+new\n", "-old\n+new", "@@ -4,9 +4,9 @@\n-old\n+new\n"]
)
def test_a_loose_or_cut_diff_is_made_whole(read, diff):
    [event] = read(beacon(1, "file.modified", file={"path": "a.py", "diff": diff}))
    [patch] = PatchSet(event.diff)
    assert (patch.added, patch.removed) == (event.line().added, event.line().removed) == (1, 1)


def test_codex_turn_metrics_stop_counting_once_spans_appear(total):
    metric = {"harness": "codex", "via": "otlp", "raw": {"metric_name": "codex.turn.token_usage"}}
    assert total(
        beacon_usage(1, {"input_tokens": 1}, **metric),
        beacon_usage(2, {"input_tokens": 10}, **metric | {"raw": {"source": "codex_turn_span"}}),
        beacon_usage(3, {"input_tokens": 100}, **metric),
    ) == {"input_tokens": 11}


def test_polled_usage_loses_the_fields_that_are_reported_live(total):
    assert total(
        beacon_usage(1, {"input_tokens": 1}, via="poll"),
        beacon_prompt(2, "go", via="otlp"),
        beacon_usage(3, {"input_tokens": 10, "output_tokens": 5}, via="poll"),
        beacon_usage(4, {"input_tokens": 100}, via="otlp"),
    ) == {"input_tokens": 101, "output_tokens": 5}


def test_metrics_lose_the_fields_that_events_report(total):
    metric = {"metric_name": "claude_code.token.usage"}
    assert total(
        beacon_usage(1, {"input_tokens": 10, "cost_usd": 0.5}, via="otlp", raw=metric),
        beacon_usage(2, {"input_tokens": 10}, via="otlp"),
    ) == {"input_tokens": 10, "cost_usd": 0.5}


def test_cumulative_metrics_count_their_rise_and_restart_after_a_drop(total):
    raw = {"metric_name": "tokens", "metric_temporality": "Cumulative"}
    lines = [beacon_usage(at, {"input_tokens": n}, raw=raw) for at, n in enumerate([10, 25, 4])]
    assert total(lines[0], lines[2]) == {"input_tokens": 14}
    assert total(lines[1]) == {"input_tokens": 29}


def test_an_approval_joins_its_call(read):
    allowed, denied, blocked = read(
        beacon_command(1, "make", "approval.requested", call="c1"),
        beacon_command(2, "make", "approval.allowed", call="c1"),
        beacon_command(3, "make", call="c1"),
        beacon_command(4, "make nuke", "tool.invoked", call="c2"),
        beacon_command(5, "make nuke", "approval.requested", call="c2"),
        beacon_command(6, "make nuke", "approval.denied", call="c2", approval={"reason": "no"}),
        beacon(7, "policy.blocked", policy={"reason": "off limits"}),
    )
    assert (allowed.type, allowed.outcome, allowed.decision) == ("command", "ok", "allowed")
    assert (denied.outcome, denied.decision, denied.note) == ("denied", "denied", "no")
    assert (blocked.type, blocked.outcome, blocked.note) == ("approval", "denied", "off limits")


def test_an_inferred_approval_says_so(read):
    event = {"action": "approval.allowed", "fidelity": "inferred"}
    assert read(beacon(1, "", event=event))[0].decision == "allowed (nobody was asked)"


@pytest.mark.parametrize(
    ("blocks", "outcome", "code"),
    [
        ({"severity": "high", "result": {"exit_code": 3}}, "failed", 3),
        ({}, "ok", None),
        ({"action": "tool.failed"}, "failed", None),
        ({"action": "tool.failed", "raw": {"claude_interrupted": True}}, "cancelled", None),
        ({"via": "otlp", "raw": {"attributes": {"success": "false"}}}, "failed", None),
        ({"via": "otlp", "raw": {"attributes": {"success": "true"}}}, "ok", None),
        ({"via": "otlp"}, "unknown", None),
        ({"via": "poll", "severity": "medium", "result": {"output": "Exit code 2"}}, "failed", 2),
        ({"result": {"output": "Exit code: 7 was expected\nok"}}, "ok", None),
        ({"harness": "codex", "result": {"output": "Exit code: 4\nOutput:\nx"}}, "failed", 4),
        (
            {"harness": "codex", "result": {"output": "Wall time\nOutput:\nExit code: 4"}},
            "unknown",
            None,
        ),
        ({"harness": "cursor", "error": {"type": "tool_execution_failed"}}, "failed", None),
        ({"harness": "opencode", "result": {"exit_code": 0}}, "ok", 0),
        ({"harness": "opencode", "result": {"exit_code": "1"}}, "failed", 1),
        ({"harness": "gemini"}, "unknown", None),
    ],
)
def test_each_writers_way_of_failing(read, blocks, outcome, code):
    [event] = read(beacon_command(1, "make", **blocks))
    assert (event.type, event.outcome, event.exit_code) == ("command", outcome, code)


def test_an_mcp_result_can_be_an_error(read):
    result = {"tool": {"call": {"result": {"isError": True, "content": [{"text": "gone"}]}}}}
    [event] = read(beacon(1, "mcp.tool_invoked", mcp={"server": "w", "tool": "get"}, gen_ai=result))
    assert (event.type, event.title, event.outcome, event.output) == (
        "mcp",
        "w get",
        "failed",
        "gone",
    )


def test_lines_without_a_session_make_no_trace_and_no_problem(read, workspace):
    events = read(
        beacon(1, "agent.detected", session=None),
        beacon_prompt(2, "lost", session=" "),
        beacon_prompt(3, "kept", session=None, trace={"id": "session:cursor:s9"}),
    )
    assert [event.text for event in events] == ["kept"]
    assert workspace.history.traces()[0].id == "session:cursor:s9"
    assert problems(workspace.history).all == []


@pytest.mark.parametrize(
    ("written", "name"),
    [
        (" Claude-Code ", "claude_code"),
        ("claude co-work", "claude_cowork"),
        ("claude.ai", "claude_web"),
        ("codex_desktop", "codex_cli"),
        ("copilot-chat", "vscode_copilot"),
        ("GitHub Copilot", "copilot_cli"),
        ("oh-my-pi", "omp"),
        ("qwen cli", "qwen_code"),
        ("devin-cli", "devin-cli"),
        ("a:b", "a_b"),
    ],
)
def test_harness_names(written, name):
    assert harness_name(written) == name


@pytest.mark.parametrize("wrong", [7, "text", [1], True, None, {"id": [], "text": {}, "usage": 3}])
def test_any_block_may_have_the_wrong_type(read, workspace, wrong):
    keys = "timestamp sequence severity tool file mcp approval error content gen_ai raw model"
    lines = [
        beacon_command(n, f"make {n}", call=f"c{n}") | {key: wrong}
        for n, key in enumerate(keys.split())
    ]
    assert {event.command for event in read(*lines)} == {f"make {n}" for n in range(len(lines))}
    assert problems(workspace.history).all == []
