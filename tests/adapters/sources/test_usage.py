"""All the usage that Claude Code and Codex record is counted, and counted once."""

import pytest

from tests import records as r
from tests.records import CLAUDE_TRACE, SESSION, append, claude, claude_file, codex_tokens, ingest


def spent(events):
    usages = [event.usage for event in events if event.usage]
    return sum(u.input_tokens or 0 for u in usages), sum(u.output_tokens or 0 for u in usages)


def reply(at, name, request, usage=None, **fields):
    usage = {"input_tokens": 20, "output_tokens": 50} | (usage or {})
    message = {"id": name, "model": "small", "usage": usage}
    return claude(at, "assistant", "done", message=message, requestId=request, **fields)


@pytest.mark.parametrize(("kind", "model"), [("advisor_message", "big"), ("compaction", "small")])
def test_claudes_steps_apart_count_under_their_own_model(read, kind, model):
    own = {"type": "message", "input_tokens": 20, "output_tokens": 50}
    usage = {"iterations": [own, {"type": kind, "input_tokens": 9000, "output_tokens": 700}]}
    lines = (reply(at, "m", "r", usage, advisorModel="big") for at in (2, 3))
    events = read(reply(1, "m", "r"), *lines)
    assert spent(events) == (9020, 750)
    assert [event.model for event in events if event.usage] == ["small", model]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("request_id", ["r1", "new"])
def test_what_a_side_file_repeats_stays_the_main_agents(home, workspace, step, request_id):
    side = claude_file(home).with_suffix("") / "subagents/agent-aside.jsonl"
    prompt = claude(1, "user", "go")
    files = [
        (claude_file(home), prompt, reply(2, "m1", "r1"), reply(3, "m10", "r2")),
        (side, prompt, reply(2, "m1", request_id), reply(4, "m2", "r3")),
    ]
    for file in files[::step]:
        append(*file)
        history = ingest(workspace)
    counted = [(e.id, e.agent) for e in history.events(CLAUDE_TRACE) if e.usage]
    assert counted == [("m1.r1.usage", ""), ("m10.r2.usage", ""), ("m2.r3.usage", "aside")]
    assert (history.trace(CLAUDE_TRACE).usage.total, r.said(history)) == (210, ["go"])


def request(at, sent, output, **fields):
    usage = {"input_tokens": sent, "output_tokens": output}
    return r.codex(at, "token_usage_record", response_id=f"r{sent}", usage=usage, **fields)


COMPACTION = request(3, 5000, 400)
NEXT = request(5, 30, 3)
LUMPED = codex_tokens(6, 5130, 0, 413)
LUMPED["payload"]["info"]["last_token_usage"] = NEXT["payload"]["usage"]


@pytest.mark.parametrize(
    "records",
    [
        pytest.param(
            [COMPACTION, codex_tokens(4, 100, 0, 10), NEXT, codex_tokens(6, 130, 0, 13)],
            id="left-out",
        ),
        pytest.param([COMPACTION, codex_tokens(4, 5100, 0, 410), NEXT, LUMPED], id="included"),
        pytest.param([COMPACTION, NEXT, LUMPED], id="included-later"),
        pytest.param([COMPACTION, LUMPED], id="included-with-an-unrecorded-request"),
        pytest.param([codex_tokens(2, 130, 0, 13), NEXT, COMPACTION], id="record-after-total"),
        pytest.param(
            [COMPACTION, NEXT, COMPACTION, request(7, 9, 9, thread_id="x")], id="no-total"
        ),
    ],
)
def test_a_codex_compaction_counts_once_in_any_chunking(tmp_path, records):
    opening = [r.codex_meta(), request(1, 100, 10, thread_id=SESSION), codex_tokens(2, 100, 0, 10)]
    whole, stepped = r.read_in_steps(tmp_path, r.codex_file, [*opening, *records])
    assert spent(whole) == (5130, 413)
    assert stepped == whole


def test_a_request_that_the_total_includes_later_leaves_the_totals_right(home, workspace):
    for record in (r.codex_meta(), r.codex_prompt(1, "go"), NEXT, codex_tokens(6, 30, 0, 3)):
        append(r.codex_file(home), record)
        history = ingest(workspace)
    trace = history.trace(r.CODEX_TRACE)
    assert (trace.usage.total, trace.events) == (33, 2)
