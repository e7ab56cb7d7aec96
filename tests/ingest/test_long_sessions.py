"""An append re-reads only the end of a session, and must still give what one reading gives."""

import random

import pytest

from beacon_index.history import blocks
from beacon_tui.ingest import regrouping
from beacon_tui.workspace import Places, Workspace
from tests import records as r
from tests.properties import seeds

RUNS = [
    ("pytest tests/unit", "RuntimeError: APP_ENV is not set", 1),
    ("APP_ENV=test pytest tests/unit", "4 passed", 0),
    ("make lint", "a.py:1:1: E1 bad", 2),
    ("git checkout .", "", 0),
    *[(f"cat part{n}.txt", "text " * 40, 0) for n in range(60)],
]


def long_session(seed, steps=900):
    chance = random.Random(seed)
    # Chance alone does not always give a failure that an edit fixes.
    yield from r.claude_run(1, *RUNS[2])
    yield r.claude_call(3, "e", "Edit", {"file_path": "a.py", "old_string": "", "new_string": "a"})
    yield r.claude_result(4, "e", "edited")
    yield from r.claude_run(5, "make lint", "", 0)
    for at in range(10, 10 * steps, 10):
        kind = chance.random()
        if kind < 0.02:
            yield r.claude(at, "user", "No, don't do that. Always use make instead.")
        elif kind < 0.3:
            usage = {"id": f"m{at}", "usage": {"output_tokens": at}}
            yield r.claude(at, "assistant", "Done; I used npm.", message=usage)
        elif kind < 0.35:
            edit = {"file_path": "a.py", "old_string": "a", "new_string": f"b{at}"}
            yield r.claude_call(at, f"e{at}", "Edit", edit)
            yield r.claude_result(at + 1, f"e{at}", "edited")
        else:
            yield from r.claude_run(at, *chance.choice([*RUNS, ("make lint", "", 0)]))


def told(history):
    trace = history.trace(r.CLAUDE_TRACE)
    return trace, history.failures(trace.id, kinds=None), history.events(trace.id)


@pytest.mark.property
@seeds(2)
def test_a_long_session_read_as_it_grows_equals_one_read_whole(home, workspace, tmp_path, seed):
    records = list(long_session(seed))
    for start in range(0, len(records), 47):
        r.append(r.claude_file(home), *records[start : start + 47])
        r.ingest(workspace)
    with Workspace(Places.choose(home, tmp_path / "whole")) as whole:
        expected = told(r.ingest(whole))
    assert {"corrected", "edited"} <= {failure.verdict for failure in expected[1]}
    assert told(workspace.history) == expected


def test_an_append_unpacks_only_the_end_of_a_session(home, workspace, monkeypatch):
    r.append(r.claude_file(home), *long_session(3, steps=3000))
    r.ingest(workspace)
    unpacked, unpack = [], blocks.BlockReader.event
    monkeypatch.setattr(blocks.BlockReader, "event", lambda *at: unpacked.append(1) or unpack(*at))
    r.append(r.claude_file(home), *r.claude_run(40_000, "ls"))
    assert r.ingest(workspace).lines(r.CLAUDE_TRACE)[-1].title == "ls"
    assert 0 < len(unpacked) < 600


def witnessed_session(seed, steps):
    """The harness's records and Beacon's lines. Each misses some, and hooks round their times."""
    chance, own, logged = random.Random(seed), [], []
    for step in range(steps):
        at, kind = 10 + step * 0.7, chance.random()
        late = at + chance.choice([-0.9, 0.1, 0.3, 1.4])
        if kind < 0.15:
            text = f"do part {chance.randrange(steps // 4)}"
            records = [r.claude(at, "user", text)]
            lines = [r.beacon_prompt(int(late), text * (seed % 2 or kind > 0.02))]
        elif kind < 0.3:
            usage = {"id": f"m{step}", "usage": {"output_tokens": step}}
            records = [r.claude(at, "assistant", f"Done {step}.", message=usage)]
            level = {"metric_name": "tokens", "metric_temporality": "cumulative"}
            lines = [
                r.beacon_usage(late, {"input_tokens": step * 9}, via="otlp", raw=level),
                r.beacon_usage(late, {"cost_usd": 0.5}, via="poll"),
            ]
        else:
            command = f"make part{chance.randrange(steps // 4)}"
            records = r.claude_run(at, command, "no rule", chance.choice([0, 2]))
            lines = [
                r.beacon_command(int(late), command, "tool.invoked"),
                r.beacon_command(int(late + 0.5), command),
                r.beacon_command(late, command, via="otlp", call=f"call-{at}"),
            ]
        own += records * (chance.random() < 0.8)
        logged += [line for line in lines if chance.random() < 0.8]
    return own, logged


@pytest.mark.property
@seeds(4)
def test_a_session_that_beacon_also_logs_is_merged_as_it_grows(home, workspace, tmp_path, seed):
    own, logged = witnessed_session(seed, 60)
    chance = random.Random(seed)
    while own or logged:
        path, left = chance.choice([(r.claude_file(home), own), (r.beacon_log(home), logged)])
        r.append(path, *(left.pop(0) for _ in range(min(chance.randint(1, 12), len(left)))))
        r.ingest(workspace)
    with Workspace(Places.choose(home, tmp_path / "whole")) as whole:
        expected = r.ingest(whole)
        assert workspace.history.trace(r.CLAUDE_TRACE) == expected.trace(r.CLAUDE_TRACE)
        assert workspace.history.lines(r.CLAUDE_TRACE) == expected.lines(r.CLAUDE_TRACE)


def test_an_append_merges_only_the_copies_that_it_could_be(home, workspace, monkeypatch):
    own, logged = witnessed_session(1, 400)
    r.append(r.claude_file(home), *own)
    r.append(r.beacon_log(home), *logged)
    before = r.ingest(workspace).trace(r.CLAUDE_TRACE).events
    merged, merge = [], regrouping.merge
    monkeypatch.setattr(regrouping, "merge", lambda copies: merged.extend(copies) or merge(copies))
    r.append(r.claude_file(home), *r.claude_run(900, "ls"))
    r.append(r.beacon_log(home), r.beacon_command(900, "ls"))
    assert r.ingest(workspace).trace(r.CLAUDE_TRACE).events == before + 1
    assert len({copy.row for copy in merged}) == 2
