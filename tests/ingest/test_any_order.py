"""Any chunking, restart, rotation or order of sources gives what one reading gives."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from beacon_tui.ingest.inspect import problems
from beacon_tui.workspace import Places, Workspace
from tests import records as r
from tests.properties import examples

QUERIES = ("make", "rule", "迁移", "SHOP_ENV", "pricing.py")
CHILD = "0198c0df-0000-7000-8000-000000000002"
LOG = r.beacon_log(Path())
MOVES = st.lists(
    st.tuples(
        st.integers(0, 20),
        st.integers(1, 100),
        st.sampled_from([1, 900, 10**7]),
        st.sampled_from(["read", "read", "restart", "rotate", "wait"]),
    ),
    min_size=3,
    max_size=14,
)


def story():
    """Each file's bytes, by its path below the home directory."""
    spawned = {"subagent": {"thread_spawn": {"parent_thread_id": r.SESSION}}}
    edit = {"file_path": "pricing.py", "old_string": "a", "new_string": "b"}
    level = {"metric_name": "tokens", "metric_temporality": "cumulative"}
    files = {
        r.claude_file(Path()): [
            r.claude(1.1, "user", "迁移 the build"),
            *r.claude_run(2.1, "make", "no rule", 2),
            b"not json\n",
            r.claude_call(4.1, "e", "Edit", edit),
            r.claude_result(4.5, "e", "edited"),
            *r.claude_run(5.1, "make"),
            *(
                r.claude(at, "assistant", "ok", message={"id": "m", "usage": {"output_tokens": at}})
                for at in (7, 8)
            ),
        ],
        r.claude_file(Path(), "agent-a1"): [r.claude(3, "user", "look"), *r.claude_run(3.2, "ls")],
        r.codex_file(Path()): [
            r.codex_meta(),
            r.codex_prompt(1, "make it"),
            r.codex_call(2, "c1", "exec_command", {"cmd": "make"}),
            r.codex_output(3, "c1", r.codex_running(7, "no ")),
            r.codex_tokens(3.5, 100, 50, 5),
            r.codex_call(4, "c2", "write_stdin", {"session_id": 7}),
            r.codex_output(5, "c2", r.codex_exited(2, "rule")),
            *r.codex_run(8, "CC=cc make"),
            r.codex_tokens(9, 300, 70, 9),
        ],
        r.codex_file(Path(), CHILD): [
            r.codex_meta(6, CHILD, source=spawned),
            r.codex_prompt(6.1, "look"),
            *r.codex_run(6.2, "cat pricing.py", "missing", 1),
        ],
        LOG: [
            r.beacon_prompt(1, "迁移 the build"),
            r.beacon_command(2, "make", "tool.invoked"),
            r.beacon_command(2, "make", "tool.failed"),
            r.beacon_command(5, "make", "tool.invoked"),
            r.beacon_command(5, "make"),
            r.beacon_command(2.7, "make", via="otlp", call="call-2.1"),
            r.beacon_command(5.1, "make", via="otlp", call="c1", harness="codex"),
            r.beacon_prompt(3, "one rule", harness="cursor"),
            r.beacon_prompt(3, "two", harness="cursor"),
            r.beacon_usage(9, {"input_tokens": 30}, harness="cursor", raw=level),
            r.beacon_usage(8, {"input_tokens": 10}, harness="cursor", raw=level),
            r.beacon_prompt(3, "one rule", harness="cursor"),
            r.beacon(9, "session.ended"),
        ],
    }
    return {path: r.encode(*lines) for path, lines in files.items()}


def everything_known(workspace):
    history = workspace.history
    traces = history.traces()
    hits = (workspace.search.page(query, limit=999).hits for query in QUERIES)
    return {
        "traces": traces,
        "lines": [history.lines(trace.id) for trace in traces],
        "events": [e.model_dump(exclude={"origins"}) for t in traces for e in history.events(t.id)],
        "failures": history.failures(),
        "hits": [sorted((hit.trace_id, hit.event.id) for hit in some) for some in hits],
        "indexed": workspace.search.size,
        "skipped": problems(history).skipped,
    }


def play(folder, files, moves):
    """Each move writes a share of one file, cut anywhere, and then does something."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        home, left = Path(scratch), dict(files)
        workspace = Workspace(Places.choose(home=home))
        for choice, percent, batch_bytes, action in moves:
            path = LOG if action == "rotate" else sorted(files)[choice % len(files)]
            cut = len(left[path]) * percent // 100
            if action == "rotate":
                cut = left[path].find(b"\n", cut) + 1 or len(left[path])
            r.append(home / path, left[path][:cut])
            left[path] = left[path][cut:]
            if action == "rotate":
                r.rotate(home)
            elif action == "restart":
                workspace.close()
                workspace = Workspace(workspace.places)
            if action != "wait":
                r.ingest(workspace, batch_bytes=batch_bytes)
        for path, rest in left.items():
            r.append(home / path, rest)
        with workspace:
            r.ingest(workspace)
            return everything_known(workspace)


def check(folder, files, count):
    expected = play(folder, files, [])
    assert expected["failures"] and any(expected["hits"])

    @given(MOVES)
    @examples(count)
    def agrees(moves):
        for name, value in play(folder, files, moves).items():
            assert value == expected[name], name

    agrees()


@pytest.mark.property
def test_a_story_told_by_all_three_sources(tmp_path):
    check(tmp_path, story(), count=8)


@pytest.mark.property
def test_the_recorded_sessions(home, tmp_path):
    r.copy_recorded(home)
    files = {path.relative_to(home): path.read_bytes() for path in home.rglob("*.jsonl")}
    check(tmp_path, files, count=3)
