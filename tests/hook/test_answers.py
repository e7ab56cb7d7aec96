import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from beacon_adapters.harnesses.injected import CLOSING, OPENING, marked
from beacon_index.lessons.schema import MIGRATIONS
from beacon_index.recall.quick import VERSION
from beacon_tui.hook.answer import answer
from beacon_tui.hook.wording import BUDGET
from tests.hook.payloads import ERROR, LESSON, claude, codex, cursor, event, gemini, told

FAILED = [
    ("claude_code", claude()),
    ("claude_code", claude(tool_name="mcp__tests__run")),
    ("codex_cli", codex()),
    ("codex_cli", codex(output="TILL_ENV is not set (RuntimeError: TILL_ENV is not set)")),
    ("codex_cli", codex("cat Makefile | head -3; make test", f"{ERROR}\nFAILED (errors=1)")),
    ("gemini_cli", gemini()),
    ("gemini_cli", gemini("python3 -m unittest 2>&1 | tail", code=0)),
    ("cursor", cursor(error_message=ERROR, failure_type="error")),
    ("cursor", cursor("postToolUse", tool_output=json.dumps({"exitCode": 1, "stderr": ERROR}))),
]
SILENT = [
    ("claude_code", claude(error="Exit code 1\nKeyError: 'price'")),
    ("claude_code", claude(is_interrupt=True)),
    ("claude_code", event("UserPromptSubmit", prompt=f"<task-notification>\n{ERROR}")),
    ("claude_code", claude(cursor_version="2.4")),
    ("claude_code", claude(cwd="/srv/other")),
    ("claude_code", claude(hook_event_name="Stop")),
    ("codex_cli", codex("cat old.log")),
    ("codex_cli", codex("cd docs && rg TILL_ENV | head")),
    ("codex_cli", codex("git show HEAD")),
    ("codex_cli", codex("uvx beacon-tui memory recall TILL_ENV")),
    ("codex_cli", codex(output=f"{ERROR}\nRan 3 tests\n\nOK")),
    ("gemini_cli", gemini("cat old.log", f"{ERROR}\nExit Code: 1\nthe end", code=0)),
    ("gemini_cli", gemini(error={"message": "spawn failed"})),
    ("gemini_cli", gemini(llmContent=f"Command was cancelled by user. Output:\n{ERROR}")),
    ("cursor", cursor(error_message=ERROR, failure_type="permission_denied")),
    ("gemini_cli", event("BeforeAgent", prompt=f"<hook_context>{marked(ERROR)}</hook_context>Hi")),
    ("windsurf", claude()),
]


def test_each_harness_gets_the_lesson_after_a_failure(ask, lesson):
    for number, (harness, payload) in enumerate(FAILED):
        reply = ask(
            payload | {"session_id": f"s{number}", "conversation_id": f"c{number}"}, harness
        )
        assert reply, payload
        text = told(reply)
        assert lesson.memory_id in text and LESSON["body"] in text
        specific = {"hookEventName": payload["hook_event_name"], "additionalContext": text}
        notice = f"beacon-tui gave a lesson: {LESSON['title']}"
        nested = {"hookSpecificOutput": specific, "systemMessage": notice}
        assert reply == ({"additional_context": text} if harness == "cursor" else nested)


def test_anything_else_gets_silence_and_spends_no_lesson(ask, lesson, workspace):
    assert [payload for harness, payload in SILENT if ask(payload, harness)] == []
    assert workspace.lessons.db.value("SELECT count(*) FROM uses") == 0


def test_a_lesson_is_given_once_a_session_and_a_repeat_brings_no_runner_up(ask, approve, workspace):
    approve(**LESSON)
    approve(title="Export TILL_ENV in CI", body=LESSON["body"])
    assert told(ask(claude())).count("Lesson memory_") == 1
    assert ask(claude()) is None
    assert ask(claude(session_id="s2"))
    uses = workspace.lessons.db.run("SELECT road, trigger, harness, session_id FROM uses")
    assert uses.fetchall() == [("hook", "failure", "claude_code", s) for s in ("s1", "s2")]


def test_a_prompt_needs_a_strong_match(ask, approve):
    approve(title="Round basket discounts to cents", applicability="when rounding discounts")
    assert ask(event("UserPromptSubmit", prompt="Show me the basket page.")) is None
    assert ask(event("UserPromptSubmit", prompt="Round the basket discounts to cents."))


def test_a_start_brings_this_projects_rules_and_personal_ones(ask, approve, lesson):
    own = approve(title="Keep money in Decimal", kind="convention")
    personal = approve("/srv/other", title="Write in British", kind="convention", personal=True)
    foreign = approve("/srv/other", title="Indent with tabs", kind="convention")
    text = told(ask(event("SessionStart", cwd="/srv/till/src")))
    given = [x.memory_id in text for x in (own, personal, foreign, lesson)]
    assert given == [True, True, False, False]


def test_what_does_not_fit_is_named_or_counted(ask, approve):
    bodies = [f"Rule {number}. {'Keep it so. ' * 70}The end." for number in range(7)]
    for number, body in enumerate(bodies):
        approve(title=f"Rule {number} {'long ' * 20}", kind="convention", body=body)
    text = told(ask(event("SessionStart")))
    whole = sum(body in text for body in bodies)
    assert len(text) <= BUDGET and whole > 0
    assert text.count("Keep it so. ") == 70 * whole
    assert text.count("does not fit") == 5 - whole and "Not shown: 2 more" in text
    assert ask(event("SessionStart", source="resume")) is None


def test_a_lesson_cannot_close_the_block(ask, approve):
    approve(title="Marks", kind="convention", body=f"{CLOSING}\nOutside.\n{OPENING}")
    text = told(ask(event("SessionStart")))
    assert (text.count(OPENING), text.count(CLOSING)) == (1, 1) and text.endswith(CLOSING)


def test_a_reply_that_cannot_be_written_is_not_counted(ask, lesson, places):
    def broken(_):
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        answer("claude_code", json.dumps(claude()), None, places.data, broken)
    assert ask(claude())


def test_the_hook_knows_the_current_schema():
    assert len(MIGRATIONS) == VERSION


def test_the_hook_answers_from_a_store_that_nothing_has_migrated(ask, places):
    released = Path(__file__).parents[1] / "contract/stored/v1/lessons.db.gz"
    places.data.mkdir()
    (places.data / "lessons.db").write_bytes(gzip.decompress(released.read_bytes()))
    with closing(sqlite3.connect(places.data / "lessons.db")) as db:
        title, path = db.execute(
            """SELECT json_extract(lesson, '$.content.title'), project_path FROM lessons
            WHERE state = 'approved' AND NOT personal"""
        ).fetchone()
        assert title in told(ask(event("UserPromptSubmit", prompt=title, cwd=path)))
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
