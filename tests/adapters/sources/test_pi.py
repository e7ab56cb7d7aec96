from itertools import permutations

import pytest
from unidiff import PatchSet

from tests import records as r
from tests.records import SESSION, append, ingest, pi_call, pi_chain, pi_message, pi_result

TRACE = f"session:pi_cli:{SESSION}"
USAGE = {"input": 10, "output": 5, "cacheRead": 100, "cacheWrite": 20}
STORY = [
    pi_message(1, "user", "build it"),
    pi_call(2, "c1", "bash", {"command": "make"}, usage=USAGE),
    pi_result(3, "c1", "no rule\n\nCommand exited with code 2", error=True),
]


def pi_file(home, session=SESSION):
    return home / f".pi/agent/sessions/--srv-till--/2026-03-02T09-00-00-000Z_{session}.jsonl"


@pytest.fixture
def read(home, workspace):
    def read(*records):
        append(pi_file(home), r.pi_header(), *records)
        return ingest(workspace).events(TRACE)

    return read


@pytest.mark.parametrize(
    ("output", "error", "outcome", "code"),
    [
        ("Command exited with code 9", False, "ok", 0),
        ("Command aborted\n\nCommand exited with code 2", True, "failed", 2),
        ("half\n\nCommand aborted", True, "cancelled", None),
        ("Skipped due to queued user message.", True, "cancelled", None),
        ("blocked\n\nCommand timed out after 5 seconds", True, "failed", None),
        ("Blocked by user", True, "denied", None),
        ("Use just instead", True, "unknown", None),
    ],
)
def test_outcomes(read, output, error, outcome, code):
    [event] = read(pi_call(2, "c1", "bash", {}), pi_result(3, "c1", output, error=error))
    assert (event.call_id, event.outcome, event.exit_code) == ("c1", outcome, code)


def test_a_call_in_a_reply_that_broke_off_is_cancelled(read):
    events = read(pi_call(1, "c1", "bash", {"command": "make"}, stopReason="aborted"))
    assert [event.outcome for event in events] == ["cancelled"] * 2


def test_an_upgrade_rewrites_the_file_and_doubles_nothing(read, home, workspace):
    before = read(*STORY)
    upgraded = pi_chain(*STORY, pi_message(9, "user", "build it"))
    pi_file(home).write_bytes(r.encode(r.pi_header(version=3), *upgraded))
    *kept, new = ingest(workspace).events(TRACE)
    assert [event.line() for event in kept] == [event.line() for event in before]
    assert (new.text, workspace.history.trace(TRACE).usage.total) == ("build it", 135)


def test_a_branch_keeps_what_was_left_in_any_chunking(tmp_path):
    summary = {"type": "branch_summary", "timestamp": r.stamp(5), "summary": "make failed"}
    branch = pi_chain(summary, pi_message(6, "user", "use just"), after=r.stamp(1))
    records = [r.pi_header(version=3), *pi_chain(*STORY), *branch]
    whole, stepped = r.read_in_steps(tmp_path / "steps", pi_file, records)
    actions = "command.executed token.usage session.rewound session.summary prompt.submitted"
    assert [event.action for event in whole[1:]] == actions.split()
    assert stepped == whole


def test_a_lost_line_is_not_a_branch(read):
    first, _, last = pi_chain(*(pi_message(at, "user", "go") for at in (1, 2, 3)))
    assert [event.text for event in read(first, b'{"type": "mess\n', last)] == ["go", "go"]


@pytest.mark.parametrize("key", ["parentSession", "branchedFrom"])
def test_trap_10_a_fork_holds_only_what_is_new(read, home, workspace, key):
    header = r.pi_header(60, "fork", **{key: f"D:\\sessions\\{pi_file(home).name}"})
    append(pi_file(home, "fork"), header, *pi_chain(*STORY, pi_message(61, "user", "new")))
    assert len(read(*STORY)) == 3
    fork = workspace.history.trace("session:pi_cli:fork")
    assert (fork.parent_id, fork.events, fork.title) == (TRACE, 1, "new")


def fork(home, name, at, parent, *entries):
    """An old build's, which gives its copies new times."""
    copies = [entry | {"timestamp": r.stamp(at)} for entry in entries]
    header = r.pi_header(at, name, branchedFrom=str(pi_file(home, parent)))
    append(pi_file(home, name), header, *copies, pi_message(at + 1, "user", name))
    return f"session:pi_cli:{name}"


def test_a_fork_holds_the_copies_until_its_parent_is_found(read, home, workspace):
    name = fork(home, "fork", 60, SESSION, *STORY)
    history = ingest(workspace)
    assert (r.said(history, name), history.trace(name).usage.total) == (["build it", "fork"], 135)
    assert len(read(*STORY[:1])) == 1
    assert (r.said(history, name), history.trace(name).events) == (["fork"], 3)


@pytest.mark.parametrize("order", list(permutations("abc")))
def test_forks_of_a_missing_parent_hold_each_event_once(home, workspace, order):
    forks = {
        "a": (60, SESSION, *STORY),
        "b": (70, SESSION, *STORY),
        "c": (80, "b", *STORY, pi_message(71, "user", "b")),
    }
    for name in order:
        fork(home, name, *forks[name])
        history = ingest(workspace)
    told = {trace.session_id: r.said(history, trace.id) for trace in history.traces()}
    assert told == {"a": ["build it", "a"], "b": ["b"], "c": ["c"]}
    assert sum(trace.usage.total for trace in history.traces()) == 135


def test_the_humans_commands_and_injected_text_are_neither_calls_nor_prompts(read, workspace):
    events = read(
        pi_message(1, "bashExecution", command="make", output="no", exitCode=2),
        {"type": "custom_message", "timestamp": r.stamp(2), "content": "mind the rules"},
        {"type": "compaction", "timestamp": r.stamp(3), "summary": "so far"},
        {"type": "session_info", "timestamp": r.stamp(4), "name": "Mine"},
    )
    assert [event.type for event in events] == ["session"] * 3
    assert (events[0].text, events[0].outcome, events[0].output) == ("! make", "failed", "no")
    assert workspace.history.trace(TRACE).title == "Mine"


def test_an_edit_has_the_files_line_numbers(read):
    listing = "    ...\n 40 a\n-41 b\n+41 c\n+42 d\n    ...\n 90 \n-91 z"
    [event] = read(
        pi_call(1, "c1", "edit", {"path": "a.py", "edits": [{"oldText": "b", "newText": "c"}]}),
        pi_result(2, "c1", "Successfully replaced 2 block(s) in a.py.", details={"diff": listing}),
    )
    [patch] = PatchSet(event.diff)
    assert [(hunk.source_start, hunk.target_start) for hunk in patch] == [(40, 40), (90, 91)]
    assert (patch.path, patch.added, patch.removed) == ("a.py", 2, 2)
