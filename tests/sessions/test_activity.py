import pytest

from beacon_index.model import SECOND, Event
from beacon_tui.analysis.failures.finding import find_failures
from beacon_tui.sessions.activity import activity, repeating

START = 1_700_000_000 * SECOND
PROMPT = {"type": "user_message", "text": "go"}
REPLY = {"type": "agent_message", "text": "done"}
RUNNING = {"type": "command", "command": "make", "outcome": "running"}
RAN = RUNNING | {"outcome": "ok"}
USAGE = {"type": "token_usage"}
QUESTION = {"type": "tool_call", "tool": "AskUserQuestion", "outcome": "running"}


def events(*fields):
    return [Event(id=str(n), timestamp=START + n * SECOND, **f) for n, f in enumerate(fields)]


@pytest.mark.parametrize(
    ("last", "seconds", "expected"),
    [
        ([], 10, ("working", 0, "")),
        ([RAN, USAGE], 10, ("working", 0, "")),
        ([RUNNING, USAGE], 600, ("running", 1, "make")),
        ([RUNNING, RAN], 10, ("running", 1, "make")),
        ([RUNNING], 2000, ("idle", 1, "")),
        ([RUNNING, PROMPT], 10, ("working", 2, "")),
        ([RUNNING, REPLY], 10, ("waiting", 2, "")),
        ([RUNNING, REPLY | {"agent": "a"}], 10, ("running", 1, "make")),
        ([REPLY], 2, ("working", 0, "")),
        ([REPLY, USAGE], 10, ("waiting", 1, "")),
        ([REPLY | {"agent": "a"}], 10, ("working", 0, "")),
        ([REPLY], 1000, ("idle", 1, "")),
        ([RAN], 400, ("idle", 1, "")),
        ([RAN | {"duration_ms": 390_000}], 400, ("working", 0, "")),
        ([RAN | {"outcome": "denied"}], 2, ("waiting", 1, "")),
        ([QUESTION], 10, ("waiting", 1, "an answer")),
        ([{"type": "approval", "decision": "requested"}], 10, ("waiting", 1, "approval")),
        ([REPLY, {"type": "session", "action": "session.ended"}], 3, ("idle", 2, "")),
    ],
)
def test_what_a_session_is_doing(last, seconds, expected):
    lines = [event.line() for event in events(PROMPT, *last)]
    state, since, subject = activity(lines, START + seconds * SECOND)
    assert (state, (since - START) / SECOND, subject) == expected


def test_a_failure_repeats_from_its_third_time_until_it_is_fixed():
    def repeats(*acts):
        return [failure.event_id for failure in repeating(find_failures("t", events(*acts)))]

    def failed(port):
        return RAN | {"outcome": "failed", "output": f"fatal: cannot bind port {port}"}

    other = failed(0) | {"output": "error: the disk is full"}
    no_match = RAN | {"command": "grep x y", "outcome": "failed", "exit_code": 1}
    assert repeats(failed(1), failed(2), other) == []
    assert repeats(failed(1), failed(2), other, failed(3)) == ["0", "1", "3"]
    assert repeats(failed(1), failed(2), failed(3), RAN) == []
    assert repeats(no_match, no_match, no_match) == []
