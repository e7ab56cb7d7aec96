"""The shapes are those of Claude Code 2.1.358, when it resumes and with --fork-session."""

import pytest

from tests import records as r
from tests.records import CLAUDE_TRACE, SESSION, append, claude, claude_file, ingest

FORK = "session:claude_code:fork"


def total(dollars, *, began=1000, session=SESSION, model="m1", **fields):
    usage = {model: {"inputTokens": 5, "costUSD": dollars}}
    state = {"type": "cost-state", "sessionId": session, "totalCostUSD": dollars}
    return state | {"startTime": began, "modelUsage": usage} | fields


def costs(events):
    return [(event.model, event.usage.cost_usd) for event in events if event.usage]


def test_each_increase_counts_once(read, workspace):
    read(claude(1, "user", "one"), total(0.25), total(0.25))
    read(claude(2, "user", "two"), total(0.75), total("much"))
    read(claude(3, "user", "three"), total(0.25, began=2000, model="m1[1m]"))
    events = read(total(9, began=3000, hasUnknownModelCost=True))
    assert costs(events) == [("m1", 0.25), ("m1", 0.5), ("m1", 0.25)]
    assert workspace.history.trace(CLAUDE_TRACE).usage.reported() == {"cost_usd": 1}


def test_it_replaces_the_cost_in_telemetry(read, home, workspace):
    append(r.beacon_log(home), r.beacon_usage(2, {"cost_usd": 0.2}, via="otlp"))
    read(claude(1, "user", "one"))
    assert workspace.history.trace(CLAUDE_TRACE).usage.cost_usd == 0.2
    assert sum(cost or 0 for _, cost in costs(read(total(0.25)))) == 0.25
    assert workspace.history.trace(CLAUDE_TRACE).usage.cost_usd == 0.25


@pytest.mark.parametrize("fork_first", [False, True])
@pytest.mark.parametrize(
    "copy",
    [
        {"sessionId": "fork"},
        {"sessionId": "fork", "forkedFrom": {"sessionId": SESSION, "messageUuid": "user-1"}},
        {},
    ],
)
def test_a_fork_does_not_repeat_its_parents_cost(home, workspace, copy, fork_first):
    new = claude(5, "user", "new", sessionId="fork")
    files = [
        (SESSION, [claude(1, "user", "old"), total(0.25)]),
        ("fork", [claude(1, "user", "old", **copy), new, total(0.75, session="fork")]),
    ]
    for name, records in reversed(files) if fork_first else files:
        append(claude_file(home, name), *records)
        history = ingest(workspace)
    assert [history.trace(one).usage.cost_usd for one in (CLAUDE_TRACE, FORK)] == [0.25, None]
