import json

import pytest

from beacon_tui.ingest.inspect import problems
from tests.adapters.sources.helpers import (
    assert_as_one_reading,
    claimants,
    commands,
)
from tests.records import CWD, append, ingest, said, stamp

TRACE = "session:copilot_cli:p1"
START = {"type": "session.start", "data": {"sessionId": "p1", "context": {"cwd": CWD}}}


def log(home, name="p1/events.jsonl"):
    return home / ".copilot/session-state" / name


def record(kind, /, **data):
    return {"type": kind, "data": data}


def numbered(*records):
    return [{"id": f"e{n}", "timestamp": stamp(n)} | r for n, r in enumerate(records)]


def started(tool="bash", **arguments):
    return record("tool.execution_start", toolCallId="c", toolName=tool, arguments=arguments)


def completed(content="", **data):
    fields = {"toolCallId": "c", "success": True, "result": {"content": content}} | data
    return record("tool.execution_complete", **fields)


def background(command, shell):
    notice = f"<command with shellId: {shell} is still running after 30 seconds.>"
    return started(command=command), completed(f"so far\n{notice}")


def shutdown(sent, output, cached=0):
    usage = {"inputTokens": sent, "outputTokens": output, "cacheReadTokens": cached}
    return record("session.shutdown", modelMetrics={"m": {"usage": usage}})


def test_trap_14_a_failure_marked_as_a_success_is_paired_with_its_fix(home, workspace):
    records = numbered(
        START,
        *(started(command="pytest"), completed("KeyError: 'DB'\n<exited with exit code 1>")),
        *(started(command="DB=x pytest"), completed("<shellId: 1 completed with exit code 0>")),
        *(started(command="a"), completed("cut", shellExecution={"exitCode": 3})),
        *(started(command="b"), completed("cut", toolTelemetry={"metrics": {"exit_code": 4}})),
        *(started(command="c"), completed("<exited with exit code 0>\nwas only its output")),
    )
    append(log(home), *records)
    history = ingest(workspace)
    assert commands(history, TRACE) == [
        ("pytest", "failed", 1),
        ("DB=x pytest", "ok", 0),
        ("a", "failed", 3),
        ("b", "failed", 4),
        ("c", "unknown", None),
    ]
    assert {f.event_id: f.fix_event_id for f in history.failures(TRACE)}["e1"] == "e3"


def test_background_commands_end_in_later_records(home, workspace):
    def notice(shell, code):
        kind = {"type": "shell_completed", "shellId": shell, "exitCode": code}
        return record("system.notification", content="It ended.", kind=kind)

    records = numbered(
        START,
        *background("polled", "secret-name"),
        *background("notified", "2"),
        *background("stopped", "3"),
        *background("left", "4"),
        started("read_bash", shellId="secret-name"),
        completed("so far\nboom\n<shellId: secret-name completed with exit code 2>"),
        notice("2", 5),
        *(started("stop_bash", shellId="3"), completed("<command with id: 3 stopped>")),
        notice("3", 0),
        shutdown(0, 0),
    )
    for start in range(0, len(records), 2):
        append(log(home), *records[start : start + 2])
        history = ingest(workspace)
        (store,) = history.stores.known("copilot_cli").values()
        assert "secret-name" not in json.dumps(store.cursor.state)
    assert commands(history, TRACE) == [
        ("polled", "failed", 2),
        ("notified", "failed", 5),
        ("stopped", "cancelled", None),
        ("left", "unknown", None),
    ]
    assert history.event(TRACE, "e1").output == "so far\nboom"
    assert_as_one_reading(workspace, home)


def test_denied_and_aborted_are_not_failed(home, workspace):
    refusal = {"kind": "denied-interactively-by-user", "feedback": "Use trash"}
    records = numbered(
        START,
        started(command="rm x"),
        record("permission.requested", permissionRequest={"fullCommandText": "rm x"}),
        record("permission.completed", toolCallId="c", result=refusal),
        completed(success=False, error={"message": "No"}),
        *(started(command="sleep 9"), record("abort", reason="user initiated")),
        completed(success=False, error={"message": "Stopped"}),
        *(started(command="oops"), completed(success=False, error={"message": "spawn ENOENT"})),
    )
    append(log(home), *records)
    history = ingest(workspace)
    assert [outcome for _, outcome, _ in commands(history, TRACE)] == [
        "denied",
        "cancelled",
        "failed",
    ]
    assert history.event(TRACE, "e1").note == "Use trash"
    assert [e.decision for e in history.events_of_type(TRACE, ["approval"])] == [
        "requested",
        "deny",
    ]


REPLY, RESUME = record("assistant.message", outputTokens=10), record("session.resume")
REQUEST = record(
    "session.usage_record", usage={"model": "m", "inputTokens": 70, "outputTokens": 10}
)


@pytest.mark.parametrize(
    ("records", "sent", "output"),
    [
        ([REPLY, REPLY], None, 20),
        ([REPLY, shutdown(100, 10, 60), shutdown(100, 10, 60)], 40, 10),
        ([REPLY, shutdown(100, 10), RESUME, REPLY, shutdown(250, 20)], 250, 20),
        ([REPLY, shutdown(100, 10), RESUME, REPLY, shutdown(150, 10)], 250, 20),
        ([REQUEST, REPLY, shutdown(70, 10), RESUME, REQUEST, REPLY], 140, 20),
    ],
    ids=["crash", "re-sent", "cumulative", "per-process", "itemised"],
)
def test_tokens_are_counted_once(home, workspace, records, sent, output):
    append(log(home), *numbered(START, *records))
    usage = ingest(workspace).trace(TRACE).usage
    assert (usage.input_tokens, usage.output_tokens) == (sent, output)


def test_a_flat_file_with_everything_that_is_not_a_prompt(home, workspace):
    records = numbered(
        record("user.message", content="Typed", transformedContent="<now>1</now> Typed"),
        record("user.message", content="Skill", source="skill-pdf"),
        record("user.message", content="Task") | {"agentId": "kid"},
        record("session.compaction_complete", summaryContent="So far"),
        record("session.snapshot_rewind", upToEventId="e0"),
        record("user.message", content="Mid-turn", delivery="steering"),
        record("brand.new"),
    )
    path = append(log(home, "p1.jsonl"), *records)
    append(log(home, "p2/files/events.jsonl"), *records)
    history = ingest(workspace)
    assert [trace.id for trace in history.traces()] == [TRACE]
    assert said(history, TRACE) == ["Typed", "Mid-turn"]
    actions = [event.action for event in history.events_of_type(TRACE, ["session"])]
    assert actions == ["session.context", "subagent.task", "session.summary", "session.rewound"]
    assert problems(history).unknown == 1
    assert claimants(path) == ["copilot_cli"]


def test_a_fork_holds_only_what_is_new(home, workspace):
    first = numbered(START, record("user.message", content="One"), REPLY)
    append(log(home), *first)
    own = {"id": "f", "timestamp": stamp(9)} | record("user.message", content="Two")
    append(log(home, "p2/events.jsonl"), first[0] | {"data": {"sessionId": "p2"}}, *first[1:], own)
    fork = ingest(workspace).trace("session:copilot_cli:p2")
    assert (fork.parent_id, fork.usage.total, said(workspace.history, fork.id)) == (
        TRACE,
        0,
        ["Two"],
    )
