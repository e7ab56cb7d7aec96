"""From a history, through approval, to the call that is stopped before it runs."""

import sqlite3
import time

import pytest

from beacon_index.recall.cards import RecallQuery
from beacon_index.recall.lesson_index import Strictness
from beacon_tui.demo import demo_workspace
from beacon_tui.lessons.impact.stops import set_paused
from beacon_tui.lessons.impact.story import tell
from beacon_tui.lessons.impact.worth import ImpactLedger
from beacon_tui.lessons.review.queue import queue
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.lessons.upkeep.proposer import Proposer
from tests.hook.payloads import claude, event, shell, told
from tests.lessons.review.sessions import DAY, Sessions
from tests.lessons.review.test_causes import NO_FLAG, lapsed
from tests.records import ingest


@pytest.fixture
def sessions(home, workspace):
    return Sessions(home, workspace)


def before(command, **fields):
    return shell("PreToolUse", "Bash", command, **fields)


def reason(reply):
    specific = reply["hookSpecificOutput"]
    assert specific["permissionDecision"] == "deny" and "updatedInput" not in specific
    return specific["permissionDecisionReason"]


def proposals(workspace):
    Proposer(workspace).run()
    return [entry for entry in queue(workspace) if entry.upkeep]


def test_a_call_is_stopped_once_with_the_lesson_and_then_runs(approve, ask):
    lesson = approve(title="No cat -A here", guard="cat -A", applicability="always")
    assert lesson.memory_id in told(ask(event("SessionStart")))
    reply = ask(before("cd x && cat -A y"))
    assert f"{lesson.memory_id}: No cat -A here" in reason(reply)
    assert "same call again" in reason(reply) and "No cat -A here" in reply["systemMessage"]
    again = before("cd x && cat -A y")
    again["tool_input"]["description"] = "In other words"
    assert ask(again) is None
    assert ask(before("cat -A z")) and ask(before("cd x && cat -A y", session_id="s2"))


def test_a_guard_keeps_to_its_project_and_harness_and_can_be_paused(approve, ask, workspace):
    approve(title="Only here", guard="cat -A", harness="codex_cli")
    assert ask(before("cat -A y")) is None
    assert ask(before("cat -A y", cwd="/srv/blog"), "codex_cli") is None
    set_paused(workspace, True)
    assert ask(before("cat -A y"), "codex_cli") is None
    set_paused(workspace, False)
    assert ask(before("cat -A y"), "codex_cli")


def test_a_guard_does_nothing_before_approval_or_after_an_undo(sessions, workspace, ask):
    (entry,) = sessions.add(NO_FLAG, ("frob build",)).inbox()
    review = Review(workspace)
    review.postpone(entry)
    assert ask(before("frob --turbo")) is None
    review.approve(review.find(entry.id))
    assert "Do not pass --turbo to frob" in reason(ask(before("frob --turbo")))
    review.undo()
    assert ask(before("frob x --turbo")) is None


def test_a_stop_that_cannot_be_recorded_is_not_made(approve, ask, workspace):
    approve(title="No cat -A here", guard="cat -A")
    with workspace.lessons.db.transaction(), pytest.raises(sqlite3.OperationalError):
        ask(before("cat -A y"))
    assert ask(before("cat -A y"))


def test_a_lesson_is_offered_a_guard_once_the_history_supports_one(sessions, workspace, ask):
    review = Review(workspace)
    lesson = review.approve(sessions.add(*lapsed("frob build")).inbox()[0])
    assert (lesson.content.guard, proposals(workspace)) == ("", [])
    sessions.add(*lapsed("frob build")).inbox()
    (proposal,) = proposals(workspace)
    assert proposal.reason == "would have stopped 2 failures, and none of 2 commands that worked"
    assert ask(before("frob build")) is None
    review.approve(proposal)
    assert lesson.memory_id in reason(ask(before("frob build")))
    assert proposals(workspace) == []


@pytest.mark.parametrize(
    ("kind", "output", "proposed"),
    [
        ("gotcha", "", ["unguard"]),
        ("gotcha", "cat: illegal option -- A", []),
        ("convention", "", []),
    ],
)
def test_a_guard_whose_call_then_works_is_proposed_for_retirement(
    approve, ask, sessions, workspace, kind, output, proposed
):
    lesson = approve(title="No cat -A here", guard="cat -A", kind=kind)
    command = "cat -A y | head"
    assert ask(before(command, tool_use_id="first"))
    assert ask(before(command, tool_use_id=f"call-{DAY}")) is None
    sessions.add((command, output), name="s1").inbox()
    assert [entry.upkeep.kind for entry in proposals(workspace)] == proposed
    story = [line.what for line in tell(workspace, ImpactLedger(workspace), lesson).moments]
    assert "stopped" in story and ("breached" in story) == (kind == "convention")


def test_a_session_starts_with_the_lessons_whose_causes_keep_coming(sessions, workspace, ask):
    for _ in range(3):
        sessions.add(*lapsed("frob build"))
    recurring, once = map(Review(workspace).approve, sessions.add(NO_FLAG, ("frob build",)).inbox())
    start = told(ask(event("SessionStart")))
    assert recurring.memory_id in start and once.memory_id not in start
    (command, output, _), _ = lapsed("frob build", 31)
    failure = claude(error=output, tool_input={"command": command})
    assert recurring.memory_id in told(ask(failure))


def test_a_lesson_is_given_again_after_a_compaction_and_to_a_sub_agent(lesson, ask):
    assert ask(claude()) and ask(claude()) is None
    assert ask(claude(agent_id="helper")) and ask(claude(agent_id="helper")) is None
    ask(event("SessionStart", source="compact"))
    assert ask(claude()) and ask(claude()) is None


def test_a_learned_lesson_answers_its_own_error_and_no_neighbour(sessions, workspace, ask):
    refused = '{}.OperationalError: connection to server at "{}", port 5432 failed: {}'
    failing = ("pytest", refused.format("psycopg", "localhost", "Connection refused"), 1)
    (entry,) = sessions.add(failing, ("docker compose up -d db",), ("pytest",)).inbox()
    lesson = Review(workspace).approve(entry)
    password = refused.format("psycopg", "localhost", "FATAL: password authentication failed")
    assert ask(claude(error=password, tool_input={"command": "pytest"})) is None
    same = refused.format("psycopg2", "127.0.0.1", "Connection refused")
    assert lesson.memory_id in told(ask(claude(error=same)))


def test_a_quoted_error_is_known_behind_a_pipe_and_from_another_tool(approve, ask):
    body = "Run `make all LDLIBS=-lm`. Without it: `undefined reference to 'sqrt'`."
    linking = approve(title="Link the maths library", body=body)
    output = "a.c:(.text+0x1d): undefined reference to `sqrt'\nmake: *** [all] Error 1"
    piped = shell("PostToolUse", "Bash", "make all | tail", tool_response={"stdout": output})
    assert linking.memory_id in told(ask(piped))
    skill = approve(title="Commit by hand", body="It says `Unknown skill: ship`.")
    failed = event("PostToolUseFailure", tool_name="Skill", error="Unknown skill: ship")
    assert skill.memory_id in told(ask(failed))


def test_a_quoted_error_with_another_root_cause_is_not_answered(approve, ask, workspace):
    start = 'connection to server at "localhost", port 5432 failed:'
    approve(title="Start the database", body=f"On `{start} Connection refused`, run `make db`.")
    other = f"psycopg.OperationalError: {start} FATAL: password authentication failed"
    assert ask(claude(error=other)) is None
    index = workspace.lessons.lesson_index
    assert index.find(RecallQuery(other, "pytest"), None, Strictness.ASKED) == []
    assert ask(claude(error=f"psycopg2.OperationalError: {start} Connection refused"))


def test_in_the_demo_an_approved_guard_stops_the_next_agent():
    with demo_workspace() as workspace:
        history, deadline = ingest(workspace), time.monotonic() + 30
        Review(workspace).approve(queue(workspace)[0])
        while not (lines := ingest(workspace).lines("session:claude_code:demo-next-agent")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        outcomes = [line.was_stopped_by_lesson for line in lines if line.type == "command"]
        assert outcomes == [True, False]
        assert history.failures("session:claude_code:demo-next-agent", kinds=None) == []


def test_a_learned_guard_that_later_sessions_contradict_is_reviewed_first(sessions, workspace, ask):
    review = Review(workspace)
    review.approve(sessions.add(NO_FLAG, ("frob build",)).inbox()[0])
    sessions.add(("frob build --turbo",), *lapsed("quux deploy")).inbox()
    assert proposals(workspace) == []
    sessions.add(("frob test --turbo",)).inbox()
    (proposal,) = proposals(workspace)
    assert queue(workspace)[0].id == proposal.id and "and 2 of 4 commands" in proposal.reason
    review.approve(proposal)
    assert ask(before("frob --turbo")) is None and proposals(workspace) == []


def test_a_guard_that_was_left_off_is_not_proposed_again(sessions, workspace):
    (entry,) = sessions.add(NO_FLAG, ("frob build",)).inbox()
    Review(workspace).approve(entry, entry.content.model_copy(update={"guard": ""}))
    sessions.add(NO_FLAG).add(NO_FLAG).inbox()
    assert proposals(workspace) == []
