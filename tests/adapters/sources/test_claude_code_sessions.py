"""What goes beyond one turn: mid-turn text, rewinds, forks, background work and damaged lines."""

import json

import pytest

from beacon_adapters.harnesses.prompts import typed_part
from beacon_adapters.sources.claude_code import ClaudeCode
from tests import records as r
from tests.records import CLAUDE_TRACE, SESSION, append, claude, claude_file, said


def test_trap_1_text_typed_mid_turn_is_a_prompt_once(read, workspace):
    def queued(at, prompt, mode="prompt"):
        attachment = {"type": "queued_command", "commandMode": mode, "prompt": prompt}
        return claude(at, "attachment", attachment=attachment)

    read(
        claude(1, "queue-operation", "use uv"),
        queued(2, "use uv"),
        queued(3, [{"type": "text", "text": "like this"}, {"type": "image"}]),
        queued(4, "a task ended", "task-notification"),
    )
    assert said(workspace.history) == ["use uv", "like this\n[image]"]


def test_trap_3_editor_context_is_not_the_title(read, workspace):
    opened = {"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}
    read(
        claude(1, "user", [opened]),
        claude(2, "user", [{"type": "image"}, opened, {"type": "text", "text": "fix it"}]),
    )
    assert said(workspace.history) == ["fix it\n[image]"]
    assert workspace.history.trace(CLAUDE_TRACE).title.startswith("fix it")


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("<brand_new>x</brand_new>", ""),
        ("<brand-new>x</brand-new>", ""),
        ('<brand_new v="2"/>\nfix it', "fix it"),
        ("<plugins>x</plugins><environment_context>y</environment_context>", ""),
        ("<plugins>x</plugins>\n# AGENTS.md instructions for /srv\nbe brief", ""),
        ("<relevant-memories>x</relevant-memories>\nfix it", "fix it"),
        ("<task-notification>\n<task-id>cut sho", ""),
        ("<user_info>x</user_info><user_query>fix it</user_query>", "fix it"),
        ("fix it\n<ide_selection>x</ide_selection><system-reminder>y</system-reminder>", "fix it"),
        ("hide <system-reminder>\n<system-reminder>y</system-reminder>", "hide <system-reminder>"),
        ("<task>fix it</task>\n<system-reminder>y</system-reminder>", "<task>fix it</task>"),
    ],
)
def test_trap_4_wrappers_known_or_not_are_not_typed(sent, typed):
    assert typed_part(sent) == typed


@pytest.mark.parametrize(
    "typed",
    [
        "<date-picker>x</date-picker> does not render",
        '<date-picker min="1"></date-picker>',
        "<error_log>boom</error_log>\nwhy?",
        "<context>a shop</context><task>fix it</task>",
        "<system-reminder> keeps appearing, why?",
        "strip <ide_selection>x</ide_selection>",
    ],
)
def test_markup_that_people_write_is_kept(typed):
    assert typed_part(typed) == typed


def test_trap_6_half_a_surrogate_pair_is_replaced(read, home):
    [event] = read(json.dumps(claude(1, "user", "cut \ud83d")).encode())
    assert event.text == "cut \ufffd"
    assert ClaudeCode().recognises(claude_file(home))


def test_trap_7_a_half_written_line_waits_for_its_end(read):
    line = r.encode(claude(2, "user", "谢谢"))
    cut = line.index("谢".encode()) + 1
    assert len(read(claude(1, "user", "first"), line[:cut])) == 1
    assert [event.text for event in read(line[cut:])] == ["first", "谢谢"]


@pytest.mark.parametrize("ending", [b"\n", b""])
def test_trap_8_records_glued_on_one_line_are_both_read(read, home, ending):
    glued = b"".join(r.encode(claude(at, "user", f"n{at}")).strip() for at in (1, 2))
    assert [event.text for event in read(glued + ending)] == ["n1", "n2"]
    assert ClaudeCode().recognises(claude_file(home))


def test_a_rewind_keeps_what_was_undone_and_parallel_calls_are_none(read):
    events = read(
        claude(1, "user", "start", parentUuid=None),
        r.claude_call(2, "a", "Bash", {"command": "one"}, parentUuid="user-1"),
        r.claude_call(3, "b", "Bash", {"command": "two"}, parentUuid="assistant-2"),
        r.claude_result(4, "a", "", parentUuid="assistant-2"),
        r.claude_result(5, "b", "", parentUuid="assistant-3"),
        claude(6, "assistant", "done", parentUuid="user-5"),
        claude(7, "system", subtype="turn_duration", parentUuid="assistant-6"),
        claude(8, "user", "wrong", parentUuid="system-7"),
        claude(9, "user", "right", parentUuid="assistant-6"),
    )
    assert [event.action for event in events].count("session.rewound") == 1
    assert [event.text.partition(":")[0] for event in events[-3:]] == ["wrong", "Rewound", "right"]


def test_compaction_is_marked_and_its_summary_is_no_prompt(read):
    events = read(
        claude(1, "user", "start", parentUuid=None),
        claude(2, "system", subtype="compact_boundary", parentUuid=None),
        claude(3, "user", "so far", isCompactSummary=True, parentUuid="system-2"),
    )
    assert [event.action for event in events[1:]] == ["session.compacted", "session.summary"]


@pytest.mark.parametrize(
    "copy",
    [{}, {"sessionId": "fork", "forkedFrom": {"sessionId": SESSION, "messageUuid": "user-1"}}],
)
def test_trap_10_a_fork_that_names_its_parent_holds_only_what_is_new(read, home, workspace, copy):
    new = claude(5, "user", "new", sessionId="fork")
    append(claude_file(home, "fork"), claude(1, "user", "old", **copy), new)
    assert [event.text for event in read(claude(1, "user", "old"))] == ["old"]
    fork = workspace.history.trace("session:claude_code:fork")
    assert (fork.parent_id, said(workspace.history, fork.id)) == (CLAUDE_TRACE, ["new"])


BACKGROUNDED = [
    r.claude_call(1, "c1", "Bash", {"command": "make"}),
    r.claude_result(2, "c1", "Command running in background with ID: b1"),
]


def poll(at, tool, answer):
    call = r.claude_call(at, f"c{at}", tool, {"task_id": "b1"})
    return call, r.claude_result(at + 0.5, f"c{at}", answer)


def test_polls_join_their_command_in_any_chunking(tmp_path):
    ended = "<status>completed</status><exit_code>2</exit_code><stderr>two</stderr>"
    records = [
        *BACKGROUNDED,
        *poll(3, "BashOutput", "<status>running</status><stdout><exit_code>0</exit_code></stdout>"),
        *poll(4, "BashOutput", ended),
    ]
    whole, stepped = r.read_in_steps(tmp_path / "steps", claude_file, records)
    [event] = whole
    assert (event.call_id, event.outcome, event.exit_code) == ("c1", "failed", 2)
    assert event.output.endswith("</exit_code>\ntwo\n") and stepped == whole


def test_output_fetched_after_the_notice_changes_no_outcome(read):
    notice = "<task-id>b1</task-id><status>failed</status><summary>exit code 2</summary>"
    event, _ = read(
        *BACKGROUNDED,
        claude(3, "user", f"<task-notification>{notice}</task-notification>"),
        *poll(9, "TaskOutput", "<status>completed</status><output>no rule</output>"),
    )
    assert (event.exit_code, event.output, event.duration_ms) == (2, "no rule\n", 2000)


def test_a_killed_command_is_cancelled(read):
    killed = "<status>failed</status><exit_code>137</exit_code>"
    events = read(*BACKGROUNDED, *poll(3, "KillShell", "killed"), *poll(4, "BashOutput", killed))
    assert [event.outcome for event in events] == ["cancelled", "ok"]


@pytest.mark.parametrize("kept", [True, False])
def test_persisted_output_is_read_only_from_the_sessions_folder(read, home, kept):
    elsewhere = append(home / "out.txt", b"not the session's")
    if kept:
        append(claude_file(home).with_suffix("") / "tool-results/out.txt", b"all of it")
    preview = f"<persisted-output>\nOutput too large. Full output saved to: {elsewhere}\n\nall"
    [event] = read(*r.claude_run(1, "make", preview))
    assert (event.output, event.truncated) == (("all of it", False) if kept else (preview, True))


@pytest.mark.parametrize("own_file", ["never", "before", "after"])
def test_a_sub_agent_in_progress_records_counts_once(read, home, workspace, own_file):
    usage = {"id": "r1", "usage": {"output_tokens": 7}}
    own = r.claude_run(2, "ls", "no", 2, message=usage)
    relayed = [
        claude(3, "progress", data={"type": "agent_progress", "agentId": "a1", "message": record})
        for record in own
    ]
    path = claude_file(home).with_suffix("") / "subagents/agent-a1.jsonl"
    if own_file == "before":
        append(path, *own)
    read(claude(1, "user", "delegate"), *relayed)
    if own_file == "after":
        append(path, *own)
    commands = [(e.agent, e.exit_code) for e in read() if e.type == "command"]
    assert (commands, workspace.history.trace(CLAUDE_TRACE).usage.total) == ([("a1", 2)], 7)


def test_a_sub_agent_inline_is_marked(read):
    events = read(claude(1, "user", "delegate"), claude(2, "user", "look", isSidechain=True))
    assert [event.action for event in events] == ["prompt.submitted", "subagent.task"]


def test_scrubbed_ids_neither_collapse_nor_repeat_usage(read, workspace):
    def line(at, sent, output):
        message = {"id": "REDACTED", "usage": {"input_tokens": sent, "output_tokens": output}}
        return claude(at, "assistant", "so", message=message, requestId="REDACTED")

    read(line(1, 100, 2), line(2, 100, 30), line(3, 140, 5))
    usage = workspace.history.trace(CLAUDE_TRACE).usage
    assert (usage.input_tokens, usage.output_tokens) == (240, 35)


def test_a_result_written_before_its_call_still_joins_it(tmp_path):
    call, result = r.claude_run(1, "make", "no rule", 2)
    whole, stepped = r.read_in_steps(tmp_path / "steps", claude_file, [result, call])
    [event] = whole
    assert (event.command, event.exit_code, event.output) == ("make", 2, "no rule")
    assert (event.duration_ms, stepped) == (500, whole)
