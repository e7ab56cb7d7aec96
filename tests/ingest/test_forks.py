import itertools
import random
import shutil
import subprocess

import pytest

from beacon_index.history import TraceWriter
from beacon_tui.workspace import Places, Workspace
from tests import records as r
from tests.ingest.helpers import session
from tests.properties import seeds


def copied_to(home, name, lines):
    r.append(r.claude_file(home, name), *(line | {"sessionId": name} for line in lines))
    return f"session:claude_code:{name}"


def reply(at, tokens):
    message = {"id": f"msg-{at}", "usage": {"output_tokens": tokens}}
    return r.claude(at, "assistant", "done", message=message)


SHARED = [r.claude(1, "user", "first"), *r.claude_run(2, "make", "boom", 2), reply(4, 100)]


@pytest.mark.parametrize("order", [("zulu", "alpha"), ("alpha", "zulu")])
def test_trap_2_a_backgrounded_session_counts_once(home, workspace, order):
    lines = {"zulu": SHARED, "alpha": [*SHARED, r.claude(9, "user", "more"), reply(10, 7)]}
    for name in order:
        copied_to(home, name, lines[name])
        history = r.ingest(workspace, batch_bytes=1)
    fork, parent = history.traces()
    assert (fork.session_id, fork.parent_id, parent.parent_id) == ("alpha", parent.id, "")
    assert (r.said(history, parent.id), r.said(history, fork.id)) == (["first"], ["more"])
    assert (parent.usage.total, fork.usage.total) == (100, 7)
    assert len(history.failures()) == len(r.found(workspace, "boom")) == 1


@pytest.mark.parametrize("order", list(itertools.permutations("abc")))
def test_a_fork_of_a_fork_holds_only_its_own_in_any_order(home, workspace, order):
    second = [*SHARED, r.claude(20, "user", "of b")]
    lines = {
        "a": [*SHARED, r.claude(10, "user", "of a")],
        "b": [*second, r.claude(21, "user", "b again")],
        "c": [*second, *(r.claude(at, "user", "of c") for at in (30, 31))],
    }
    for name in order:
        copied_to(home, name, lines[name])
        history = r.ingest(workspace)
    told = {t.session_id: (t.parent_id[-1:], r.said(history, t.id)) for t in history.traces()}
    assert told == {
        "a": ("", ["first", "of a"]),
        "b": ("a", ["of b", "b again"]),
        "c": ("b", ["of c", "of c"]),
    }


def test_sessions_that_merely_share_ids_are_not_forks(home, workspace):
    for name in "ab":
        copied_to(home, name, [r.claude(1, "user", f"task {name}"), reply(2, 5)])
    assert [(t.parent_id, t.events) for t in r.ingest(workspace).traces()] == [("", 3)] * 2


def test_trap_21_worktrees_stay_one_project_after_they_are_removed(home, workspace, tmp_path):
    main, beside = tmp_path / "till", tmp_path / "till-hotfix"

    def git(*words):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        subprocess.run(["git", *identity, *words], cwd=main, check=True, capture_output=True)

    main.mkdir()
    git("init")
    git("remote", "add", "origin", "git@example.com:acme/till.git")
    git("commit", "--allow-empty", "-m", "start")
    git("worktree", "add", beside)
    for at, cwd in enumerate([main, beside, main / ".claude/worktrees/long-gone"]):
        session(home, f"s{at}", at, "hello", cwd=str(cwd))
    r.ingest(workspace)
    shutil.rmtree(beside)
    session(home, "s1", 50, "one more line", cwd=str(beside))
    assert [t.project.id for t in r.ingest(workspace).traces()] == ["example.com/acme/till"] * 3


@pytest.mark.parametrize("codex_first", [True, False])
def test_one_harness_record_of_the_remote_serves_the_others(home, workspace, codex_first):
    def codex():
        meta = r.codex_meta(git={"repository_url": "https://example.com/acme/till"})
        r.append(r.codex_file(home), meta, r.codex_prompt(1, "hello"))

    for write in [codex, lambda: session(home, "s", 1, "hello")][:: 1 if codex_first else -1]:
        write()
        history = r.ingest(workspace)
    assert [trace.project.id for trace in history.traces()] == ["example.com/acme/till"] * 2


def test_a_sub_agent_stands_alone_until_its_parent_is_seen(home, workspace):
    def thread(name, at, parent=None):
        spawned = {"subagent": {"thread_spawn": {"parent_thread_id": parent}}} if parent else "cli"
        meta = r.codex_meta(at, session=name, source=spawned)
        r.append(r.codex_file(home, name), meta, r.codex_prompt(at + 1, f"task of {name}"))
        return r.ingest(workspace)

    (alone,) = thread("grandchild", 20, "child").traces()
    assert (alone.title, alone.parent_id) == ("task of grandchild", "session:codex_cli:child")
    thread("root", 0)
    history = thread("child", 10, "root")
    (trace,) = history.traces()
    assert [event.agent for event in history.events(trace.id)] == ["", "child", "grandchild"]
    assert r.said(history, trace.id) == ["task of root"]


def test_a_marked_fork_holds_its_copies_until_its_parent_is_found(home, workspace):
    copies = [x | {"forkedFrom": {"sessionId": "a", "messageUuid": x["uuid"]}} for x in SHARED]
    fork = copied_to(home, "b", [*copies, r.claude(9, "user", "more")])
    assert r.said(r.ingest(workspace), fork) == ["first", "more"]
    copied_to(home, "a", [*SHARED, r.claude(20, "user", "later")])
    history = r.ingest(workspace)
    assert (r.said(history, fork), history.trace(fork).usage.total) == (["more"], 0)


def test_an_append_to_a_fork_regroups_nothing(home, workspace, monkeypatch):
    copied_to(home, "a", [*SHARED, r.claude(10, "user", "of a")])
    fork = copied_to(home, "b", [*SHARED, *(r.claude(at, "user", "of b") for at in range(20, 26))])
    r.ingest(workspace)
    monkeypatch.delattr(TraceWriter, "own_records")
    monkeypatch.delattr(TraceWriter, "regroup")
    copied_to(home, "b", r.claude_run(30, "make", "boom", 2))
    trace = r.ingest(workspace).trace(fork)
    assert (trace.parent_id[-1], trace.events, trace.failures) == ("a", 7, 1)


@pytest.mark.property
@seeds(6)
def test_forks_read_as_they_grow_equal_forks_read_whole(home, workspace, tmp_path, seed):
    chance, clock = random.Random(seed), itertools.count(10)
    lines = {"a": list(SHARED)}
    copied_to(home, "a", SHARED)
    for _ in range(14):
        name = chance.choice("abcd")
        copied = [] if name in lines else lines[chance.choice(sorted(lines))]
        copied = copied[: chance.randint(len(SHARED), 12)]
        new = [*copied, *(r.claude(next(clock), "user", name) for _ in range(chance.randint(0, 2)))]
        lines[name] = lines.get(name, []) + new
        copied_to(home, name, new)
        r.ingest(workspace)
    with Workspace(Places.choose(home, tmp_path / "whole")) as whole:
        assert workspace.history.traces() == r.ingest(whole).traces()
