"""Codex's generations of files, and what goes beyond one turn."""

import pytest
import zstandard

from beacon_adapters.sources.codex import Codex
from beacon_tui.ingest.inspect import problems
from tests import records as r
from tests.records import CODEX_TRACE, SESSION, append, codex, codex_file, codex_meta, ingest, said

CHILD = "0198c0df-0000-7000-8000-000000000002"


@pytest.fixture
def read(home, workspace):
    def read(*records, **meta):
        append(codex_file(home), codex_meta(**meta), *records)
        return ingest(workspace).events(CODEX_TRACE)

    return read


def message(at, role, *texts):
    return codex(at, "response_item", "message", role=role, content=[{"text": t} for t in texts])


@pytest.mark.parametrize("shown", [[], [r.codex_prompt(2, "fix it")]], ids=len)
def test_trap_4_a_new_wrapper_before_the_known_ones_is_no_prompt(read, workspace, shown):
    injected = ("<novelty>x</novelty>", "<environment_context>sh</environment_context>")
    read(message(1, "user", *injected), message(2, "user", "fix it"), *shown)
    assert said(workspace.history, CODEX_TRACE) == ["fix it"]


def test_what_was_shown_as_typed_overrules_a_guess(tmp_path):
    records = [message(1, "user", "Mind"), message(2, "user", "go"), r.codex_prompt(2, "go")]
    whole, stepped = r.read_in_steps(tmp_path / "steps", codex_file, [codex_meta(), *records])
    assert [event.text for event in whole if event.type == "user_message"] == ["go"]
    assert stepped == whole


def test_trap_9_an_older_total_sent_again_is_not_new(read, workspace):
    read(*(r.codex_tokens(at, sent, 0, 0) for at, sent in enumerate([100, 300, 100, 300, 350])))
    assert workspace.history.trace(CODEX_TRACE).usage.total == 350


@pytest.mark.parametrize("copies", [True, False])
def test_trap_10_a_forks_tokens_start_from_its_parents(home, workspace, copies):
    slow_copy = [
        codex_meta(60),
        codex(60, "event_msg", "task_started", turn_id=SESSION),
        r.codex_prompt(63, "inherited"),
    ]
    append(
        codex_file(home, CHILD),
        codex_meta(60, CHILD, forked_from_id=SESSION),
        *(slow_copy if copies else []),
        codex(64, "event_msg", "task_started", turn_id=CHILD),
        r.codex_tokens(64, 100, 0, 0),
        message(65, "assistant", "new"),
        r.codex_tokens(65, 130, 0, 0),
    )
    [trace] = ingest(workspace).traces()
    assert (trace.parent_id, trace.usage.total, trace.messages) == (CODEX_TRACE, 30, 1)


def test_trap_11_an_end_event_after_the_output_is_the_same_command(read):
    end = codex(2, "event_msg", "exec_command_end", call_id="call-1", exit_code=2)
    [event] = read(*r.codex_run(1, "make", "no", 2), end)
    assert (event.command, event.exit_code, event.output) == ("make", 2, "no")


def test_trap_11_an_item_settles_the_command_that_a_script_spelled_out(read):
    _, event = read(
        r.codex_call(1, "c1", "exec", 'tools.exec_command({cmd: "make"})'),
        r.codex_item(2, "CommandExecution", id="e1", command=["sh", "-c", "make"], exit_code=2),
        r.codex_output(3, "c1", "Script completed\nOutput:\n"),
    )
    assert (event.command, event.outcome) == ("make", "failed")


def test_trap_12_a_paginated_file_has_prompts(read, workspace):
    item = r.codex_item(1, "UserMessage", content=[{"type": "text", "text": "fix it"}])
    read(message(1, "user", "fix it"), item, history_mode="paginated")
    assert said(workspace.history, CODEX_TRACE) == ["fix it"]


def test_trap_13_a_compressed_session_stays_and_can_be_resumed(home, workspace):
    plain = codex_file(home)
    content = r.encode(codex_meta(), r.codex_prompt(1, "old"), *r.codex_run(2, "make", "no", 2))
    append(plain.with_suffix(".jsonl.zst"), zstandard.compress(content))
    assert said(ingest(workspace), CODEX_TRACE) == ["old"]
    append(plain, content, r.codex_prompt(9, "resumed"))
    assert [e.title for e in ingest(workspace).events(CODEX_TRACE)] == ["old", "make", "resumed"]


def test_trap_20_a_drive_letter_in_a_url(read):
    [event] = read(r.codex_item(1, "CommandExecution", command="dir", cwd="file:///D:/till"))
    assert event.cwd == "D:/till"


def test_a_file_with_no_wrapper(home, workspace):
    records = [
        message(0, "user", "<environment_context><cwd>/srv/till</cwd></environment_context>"),
        message(0, "user", "again"),
        *r.codex_run(0, "make", "no", 2),
        message(0, "user", "again"),
    ]
    header = {"id": SESSION, "timestamp": r.stamp(0), "instructions": None}
    append(codex_file(home), header, {"record_type": "state"}, *(x["payload"] for x in records))
    history = ingest(workspace)
    assert [event.title for event in history.events(CODEX_TRACE)] == ["again", "make", "again"]
    assert (history.trace(CODEX_TRACE).cwd, problems(history).all) == ("/srv/till", [])
    assert Codex().recognises(codex_file(home))


@pytest.mark.parametrize("marks", [{}, {"metadata": {"compaction_output": True}}], ids=len)
def test_a_compactions_summary_is_not_a_reply(read, marks):
    events = read(
        message(1, "assistant", "done"),
        message(2, "assistant", "so far") | marks,
        codex(3, "compacted", message="Another model wrote:\nso far"),
    )
    assert [event.action for event in events] == ["agent.message", "session.compacted"]


def test_a_rollback_keeps_what_was_undone(read):
    undone = codex(2, "event_msg", "thread_rolled_back", num_turns=2)
    events = read(r.codex_prompt(1, "wrong"), undone)
    assert [event.text for event in events] == ["wrong", "Rewound: 2 turns undone"]


def test_the_latest_name_in_the_index_is_the_title(read, home, workspace):
    names = [(SESSION, "First"), (SESSION, "Second"), (CHILD, "Its file is gone")]
    append(home / ".codex/session_index.jsonl", *({"id": i, "thread_name": n} for i, n in names))
    read(r.codex_prompt(1, "hello"))
    assert [trace.title for trace in workspace.history.traces()] == ["Second"]


PREAMBLE = (
    "# AGENTS.md instructions for /srv\n\n<INSTRUCTIONS>\nNo `</INSTRUCTIONS>`.\n</INSTRUCTIONS>"
)
QUESTION = "# AGENTS.md instructions\nWhy do they end with\n</INSTRUCTIONS>"


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        (PREAMBLE, []),
        (PREAMBLE[:55], []),
        (QUESTION, [QUESTION]),
        ("# AGENTS.md instructions are ignored", ["# AGENTS.md instructions are ignored"]),
        (f"{PREAMBLE}\n<environment_context>x</environment_context>\nFix it", ["Fix it"]),
        (f"{PREAMBLE}\n\n{QUESTION}".replace("\n", "\r\n"), [QUESTION.replace("\n", "\r\n")]),
        ("[Request interrupted by user]\nUse make", ["Use make"]),
    ],
)
def test_a_preamble_is_known_by_its_whole_shape(home, workspace, sent, typed):
    message = r.codex(1, "response_item", "message", role="user", content=sent)
    r.append(r.codex_file(home), r.codex_meta(), message)
    assert r.said(r.ingest(workspace), r.CODEX_TRACE) == typed
