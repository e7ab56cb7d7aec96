"""A session that both its harness and Beacon recorded."""

from itertools import permutations

import pytest

from beacon_tui.ingest.inspect import raw_records
from tests.records import (
    CLAUDE_TRACE,
    CODEX_TRACE,
    append,
    beacon,
    beacon_command,
    beacon_log,
    beacon_prompt,
    beacon_usage,
    claude,
    claude_file,
    claude_run,
    codex_file,
    codex_meta,
    codex_run,
    found,
    ingest,
    said,
)


@pytest.mark.parametrize("order", list(permutations(["native", "hook", "otlp"])), ids="-".join)
def test_each_thing_is_there_once_and_earlier_ids_resolve(home, workspace, order):
    usage = {"id": "r1", "usage": {"input_tokens": 50}}
    accounts = {
        "native": [
            claude(1.2, "user", "build it"),
            *claude_run(2.2, "make", "no rule", 2),
            *claude_run(4.2, "CC=cc make", "built"),
            claude(6.2, "assistant", "Done.", message=usage),
        ],
        "hook": [
            beacon_prompt(1, "build it"),
            beacon_command(2, "make", "tool.invoked"),
            beacon_command(2, "make", "tool.failed"),
            beacon_command(4, "CC=cc make", "tool.invoked"),
            beacon_command(4, "CC=cc make"),
            beacon(6, "agent.message", gen_ai={"output": {"messages": ["Done."]}}),
        ],
        "otlp": [
            beacon_prompt(1.3, "build it", via="otlp"),
            beacon_command(2.8, "make", call="call-2.2", via="otlp"),
            beacon_usage(6.3, {"input_tokens": 50, "cost_usd": 0.25}, via="otlp"),
        ],
    }
    earlier = {}
    for name in order:
        append(claude_file(home) if name == "native" else beacon_log(home), *accounts[name])
        earlier |= {event.id: event.title for event in ingest(workspace).events(CLAUDE_TRACE)}
    history = workspace.history
    events = [event for event in history.events(CLAUDE_TRACE) if not event.usage]
    assert [event.title for event in events] == ["build it", "make", "CC=cc make", "Done."]
    assert (events[1].exit_code, events[1].output) == (2, "no rule")
    assert len(list(raw_records(workspace, events[1]))) == 5
    assert {key: history.event(CLAUDE_TRACE, key).title for key in earlier} == earlier
    [trace] = history.traces()
    assert trace.usage.reported() == {"input_tokens": 50, "cost_usd": 0.25}
    assert [(f.command, f.fix_command) for f in history.failures()] == [("make", "CC=cc make")]
    assert len(found(workspace, "make")) == 2


def test_a_witness_that_missed_a_run_joins_the_nearest(home, workspace):
    append(claude_file(home), *claude_run(1, "make"), *claude_run(60, "make"))
    append(beacon_log(home), beacon_command(61, "make"))
    assert [len(event.origins) for event in ingest(workspace).events(CLAUDE_TRACE)] == [2, 3]


def test_a_prompt_that_beacon_cut_or_withheld_is_the_harnesss_prompt(home, workspace):
    long = "word " * 2000 + "end"
    append(claude_file(home), claude(1, "user", long), claude(9, "user", "private"))
    append(
        beacon_log(home),
        beacon_prompt(1, long[:4096] + "...[truncated]"),
        beacon(9, "prompt.submitted", content={"included": False, "hash": "h", "bytes": 7}),
    )
    assert said(ingest(workspace)) == [long, "private"]


def test_codex_desktop_is_the_same_session(home, workspace):
    append(codex_file(home), codex_meta(), *codex_run(1, "make"))
    append(beacon_log(home), beacon_command(1.5, "make", harness="codex_desktop", call="call-1"))
    [trace] = ingest(workspace).traces()
    assert (trace.id, trace.events, trace.channels) == (CODEX_TRACE, 1, ["native", "hook"])
