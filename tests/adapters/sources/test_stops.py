"""A guard's stop, as real harnesses stored it."""

import json

import pytest

from beacon_adapters.harnesses.injected import NOT_RUN, marked
from beacon_tui.sessions.activity import activity
from tests.records import (
    CLAUDE_TRACE,
    claude,
    claude_call,
    claude_result,
    claude_run,
    copy_recorded,
    ingest,
)

REASON = marked(f'{NOT_RUN} Call again to run it.\n\nLesson memory_1: Use "od"\nNot cat.')


def test_every_harness_records_a_stop_and_no_failure(home, workspace):
    copy_recorded(home, story="stopped")
    history = ingest(workspace)
    harnesses = []
    for trace in history.sessions():
        (stop,) = (event for event in history.events(trace) if event.outcome != "ok")
        assert (stop.outcome, stop.decision, stop.output) == ("cancelled", "guard", "")
        assert stop.note == "memory_cb947ccd6191e5695d616bf661765f3f: Show line ends with od"
        assert stop.line().title.startswith("stopped by a lesson: Show line ends with od · ")
        assert "cat -A" in stop.line().title and history.failures(trace) == []
        harnesses.append(trace.split(":")[1])
    assert sorted(harnesses) == (
        "claude_code codex_cli codex_cli copilot_cli gemini_cli hermes opencode".split()
    )


def test_a_reason_kept_as_json_gives_the_title_as_written(read):
    stopped = claude_result(1, "c", json.dumps({"error": REASON}), error=True)
    (event,) = read(claude_call(0, "c", "WebFetch", {"url": "x"}), stopped)
    assert event.stopping_lesson == 'Use "od"'
    assert activity([event.line()], event.timestamp).state == "working"


@pytest.mark.parametrize("code", [0, 1])
def test_a_command_that_prints_a_reason_was_not_stopped(read, code):
    (event,) = read(*claude_run(0, "cat log", REASON, code))
    assert (event.outcome, event.decision) == ("failed" if code else "ok", "")


def test_the_next_prompt_is_no_reaction_to_a_stop(read, workspace):
    read(
        claude(0, "user", "Show the file."),
        claude_call(1, "c", "Bash", {"command": "cat -A x"}),
        claude_result(2, "c", f"PreToolUse:Bash hook error: {REASON}", error=True),
        claude(3, "user", "Use the other file."),
    )
    assert workspace.history.failures(CLAUDE_TRACE) == []
