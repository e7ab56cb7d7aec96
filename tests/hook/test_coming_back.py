"""What we tell an agent is stored in its transcript, and must not be learned a second time."""

import pytest

from beacon_adapters.harnesses.injected import CLOSING, marked
from beacon_adapters.harnesses.prompts import typed_part
from beacon_tui.analysis.failures.finding import find_failures
from tests import records
from tests.hook.payloads import COMMAND, ERROR, gemini_content

RULE = "No, that's wrong. From now on always use Decimal instead of float."
QUOTE = "Traceback (most recent call last):\nKeyError: 'TILL_KEY' is missing"
OURS = marked(f"{RULE}\n{QUOTE}")
WRAPPED = f"<hook_context>{OURS}</hook_context>"


def learned(workspace, trace):
    events = list(records.ingest(workspace).events(trace))
    prompts = [event.text for event in events if event.type == "user_message"]
    return prompts, events, find_failures(trace, events)


@pytest.mark.parametrize(
    "message",
    [
        f"{OURS}\nGo on.",
        f"Go on.\n\n{OURS}",
        f"{WRAPPED}\n\nGo on.\n{WRAPPED}",
        f"Go on.\n<system-reminder>\nhook additional context: {OURS}\n</system-reminder>",
        f"Go on.\n{WRAPPED.partition(CLOSING)[0]}...[truncated]",
        f"Go on.\n{OURS}".replace("\n", "\r\n"),
    ],
)
def test_only_the_typed_words_are_the_users(message):
    assert typed_part(message) == "Go on."


def test_a_person_may_mention_the_mark():
    assert typed_part("What is [beacon-tui lessons] for?") == "What is [beacon-tui lessons] for?"


def test_claude_code(home, workspace):
    attachment = {"type": "hook_additional_context", "content": [OURS]}
    records.append(
        records.claude_file(home),
        records.claude(0, "user", "Run the tests."),
        records.claude_call(1, "m", "mcp__beacon-tui__get_memory", {"id": "memory_1"}),
        records.claude_result(2, "m", f"{RULE}\n{QUOTE}"),
        *records.claude_run(3, "beacon-tui memory show memory_1", f"{RULE}\n{QUOTE}"),
        records.claude(4, "attachment", attachment=attachment),
        records.claude(5, "user", OURS),
    )
    prompts, _, failures = learned(workspace, records.CLAUDE_TRACE)
    assert (prompts, failures) == (["Run the tests."], [])


def test_beacons_log(home, workspace):
    records.append(
        records.beacon_log(home),
        records.beacon_prompt(0, f"{WRAPPED}\n\nRun the tests."),
        records.beacon_command(1, "make", result={"output": f"Built.\n{WRAPPED}", "exit_code": 0}),
        records.beacon_prompt(2, OURS),
    )
    prompts, _, failures = learned(workspace, records.CLAUDE_TRACE)
    assert (prompts, failures) == (["Run the tests."], [])


def test_gemini_keeps_the_exit_code_that_our_text_follows(home, workspace):
    response = {"output": f"{gemini_content()}\n\n{WRAPPED}"}
    call = {"id": "1", "name": "run_shell_command", "args": {"command": COMMAND}}
    call |= {"status": "success", "result": [{"functionResponse": {"response": response}}]}
    messages = [
        {"type": "user", "content": [{"text": f"{WRAPPED}\n\nRun the tests."}]},
        {"type": "gemini", "content": "", "toolCalls": [call]},
        {"type": "user", "content": [{"text": "Go on."}, {"text": WRAPPED}]},
    ]
    records.append(
        home / ".gemini/tmp/till/chats/session-2026-03-02T09-00-g1.jsonl",
        {"sessionId": "g1", "projectHash": "0", "startTime": records.stamp(0), "kind": "main"},
        *({"id": f"m{n}", "timestamp": records.stamp(n)} | x for n, x in enumerate(messages)),
    )
    prompts, events, failures = learned(workspace, "session:gemini_cli:g1")
    (ran,) = (event for event in events if event.type == "command")
    assert prompts == ["Run the tests.", "Go on."]
    assert (ran.outcome, ran.exit_code, ran.output) == ("failed", 1, ERROR)
    assert [failure.command for failure in failures] == [COMMAND]
