import hashlib
import json

from beacon_adapters.sources.gemini import GeminiLogs
from beacon_adapters.sources.kit.source import Home
from beacon_tui.ingest.inspect import problems
from tests.adapters.sources.helpers import (
    assert_as_one_reading,
    claimants,
    commands,
    rewrite,
)
from tests.records import CWD, append, encode, ingest, said, stamp

TRACE = "session:gemini_cli:g1"
HEADER = {
    "sessionId": "g1",
    "projectHash": hashlib.sha256(CWD.encode()).hexdigest(),
    "startTime": stamp(0),
}


def chat(home, name="session-1.jsonl", project="till"):
    return home / f".gemini/tmp/{project}/chats/{name}"


def user(at, content, **fields):
    return {"id": f"u{at}", "timestamp": stamp(at), "type": "user", "content": content} | fields


def reply(at, *calls, content="", **fields):
    message = {"id": f"r{at}", "timestamp": stamp(at), "type": "gemini", "content": content}
    return message | {"toolCalls": list(calls)} | fields


def result(**response):
    return [{"functionResponse": {"id": "c", "response": response}}]


def shell(command, status="success", shown="", **response):
    call = {"id": "c", "name": "run_shell_command", "args": {"command": command}, "status": status}
    return call | ({"result": result(**response), "resultDisplay": shown} if response else {})


def test_trap_19_messages_inside_set_are_read_once(home, workspace):
    first = [
        user(1, [{"text": "Fix it"}]),
        reply(2, shell("make", output="Output: \nExit Code: 2")),
    ]
    later = {"$set": {"messages": [*first, user(3, "Again")]}}
    append(chat(home), HEADER, {"$set": {"messages": first}}, later)
    history = ingest(workspace)
    assert said(history, TRACE) == ["Fix it", "Again"]
    assert commands(history, TRACE) == [("make", "failed", 2)]


def test_outcomes_of_calls_that_share_an_id(home, workspace):
    old = "Command: a\nDirectory: (root)\nOutput: boom\nError: (none)\nExit Code: {}\nSignal: {}"
    cases = [
        (shell("old", output=old.format(3, "(none)")), "failed", 3),
        (shell("crash", output=old.format("(none)", 11)), "failed", None),
        (shell("stopped", output=old.format("(none)", 15)), "unknown", None),
        (shell("new", output="Output: Exit Code: 9\nfine\nProcess Group PGID: 4"), "ok", 0),
        (shell("echo", shown="a\nExit Code: 9", output="Output: a\nExit Code: 9"), "ok", 0),
        (shell("summarised", output="The build seems to be done."), "unknown", None),
        (shell("serve", output="Command moved to background (PID: 4)."), "unknown", None),
        (shell("no", "cancelled", error="[Operation Cancelled] User denied it"), "denied", None),
        (shell("esc", "cancelled", error="[Operation Cancelled] Reason: x"), "cancelled", None),
        (shell("rule", "error", error="Tool execution denied by policy."), "denied", None),
        (shell("spawn", "error", error="spawn bash ENOENT"), "failed", None),
        (shell("waiting", "scheduled"), "running", None),
    ]
    append(chat(home), HEADER, reply(1, *(call for call, _, _ in cases)))
    history = ingest(workspace)
    assert commands(history, TRACE) == [(c["args"]["command"], *end) for c, *end in cases]
    assert history.events(TRACE)[0].output == "boom"


def test_only_what_was_typed_is_a_prompt(home, workspace):
    append(chat(home, "session-idle.jsonl"), HEADER | {"sessionId": "idle"})
    preamble = user(1, "<session_context>\nLinux\n</session_context>")
    append(chat(home, "session-idle.jsonl"), preamble)
    append(
        chat(home),
        HEADER,
        preamble,
        user(2, [{"text": "See @a.py"}, {"text": "\n--- Content from referenced files ---\nx"}]),
        user(3, "A long template", displayContent=[{"text": "/review"}]),
        user(4, "System: Please continue."),
        user(5, result(output="done")),
        user(6, "<state_snapshot>So far</state_snapshot>"),
        user(7, "/compress"),
    )
    history = ingest(workspace)
    assert [trace.title for trace in history.traces()] == ["See @a.py"]
    assert said(history, TRACE) == ["See @a.py", "/review"]


def test_a_growing_log_keeps_what_is_rewound_masked_or_compacted(home, workspace):
    tokens = {"input": 100, "cached": 60, "output": 5, "thoughts": 2}
    masked = [{"id": "c", "result": result(output="<tool_output_masked>…")}]
    content = [{"text": "Hmm", "thought": True}, {"text": "On it"}]
    log = encode(
        HEADER,
        user(1, "Build"),
        reply(2, shell("make", "scheduled")),
        {"$set": {"summary": "A first title"}},
        reply(2, shell("make", output="Output: boom\nExit Code: 1"), tokens=tokens),
        {"$patch": {"updates": [{"id": "r2", "content": content, "toolCalls": masked}]}},
        {"$rewindTo": "u1"},
        user(3, "Build it properly"),
        {"$set": {"messages": [], "summary": "Building", "sessionId": "other"}},
    )
    for start in range(0, len(log), 190):
        append(chat(home), log[start : start + 190])
        history = ingest(workspace)
    assert [event.output or event.text or event.type for event in history.events(TRACE)] == [
        *("Build", "Hmm", "On it", "token_usage", "boom"),
        *("Rewound: back to an earlier message", "Build it properly"),
    ]
    trace = history.trace(TRACE)
    assert (trace.name, trace.usage.input_tokens, trace.usage.output_tokens) == ("Building", 40, 7)
    assert_as_one_reading(workspace, home)


def test_a_document_is_rewritten_and_then_resumed_as_a_log(home, workspace):
    path = chat(home, "session-1.json")
    whole = HEADER | {"messages": [user(1, "One"), 7, reply(2, tokens={"input": 9})]}
    rewrite(path, HEADER | {"messages": whole["messages"][:1]})
    ingest(workspace)
    rewrite(path, json.dumps(whole).encode()[:-30])
    assert said(ingest(workspace), TRACE) == ["One"]
    rewrite(path, whole)
    assert problems(ingest(workspace)).skipped == 1
    append(chat(home), HEADER, user(1, "One"), reply(2, tokens={"input": 10}), user(3, "Two"))
    (trace,) = ingest(workspace).traces()
    assert (said(workspace.history, TRACE), trace.usage.total) == (["One", "Two"], 10)
    assert_as_one_reading(workspace, home)


def test_a_result_in_the_next_message_finishes_its_call(home, workspace):
    call = {"functionCall": {"id": "c", "name": "run_shell_command", "args": {"command": "ls"}}}
    answer = user(2, result(output="Output: no\nExit Code: 2"))
    append(chat(home), HEADER, reply(1, content=[call]), answer)
    assert commands(ingest(workspace), TRACE) == [("ls", "failed", 2)]


def test_the_project_is_named_listed_proved_by_its_hash_or_guessed(home, workspace):
    reading = reply(1, {"name": "read_file", "args": {"file_path": f"{CWD}/src/a.py"}})
    preamble = "<session_context>\n- **Workspace Directories:**\n  - /guess\n</session_context>"
    for name in ("named", "listed", "hashed"):
        append(chat(home, project=name), HEADER | {"sessionId": name}, reading | {"id": name})
    guessed = {"sessionId": "guessed", "projectHash": "0"}
    append(chat(home, project="guessed"), guessed, user(1, preamble), user(2, "Hello"))
    rewrite(home / ".gemini/tmp/named/.project_root", b"D:\\my-shop\r\n")
    rewrite(home / ".gemini/projects.json", {"projects": {"/srv/listed": "listed"}})
    assert {trace.session_id: trace.cwd for trace in ingest(workspace).traces()} == {
        "named": "D:\\my-shop",
        "listed": "/srv/listed",
        "hashed": CWD,
        "guessed": "/guess",
    }
    rewrite(home / ".gemini/tmp/guessed/.project_root", b"/truth")
    assert ingest(workspace).trace("session:gemini_cli:guessed").cwd == "/truth"


def test_a_sub_agent_cannot_overwrite_its_parent(home, workspace):
    append(chat(home), HEADER, user(1, "Mine"))
    child = HEADER | {"sessionId": "kid", "kind": "subagent"}
    append(chat(home, "g1/kid.jsonl"), child, user(1, "Search"), {"$set": {"summary": "Found"}})
    history = ingest(workspace)
    assert [trace.title for trace in history.traces()] == ["Mine"]
    assert [(e.agent, e.text) for e in history.events(TRACE)] == [("", "Mine"), ("kid", "Search")]


def test_where_chats_are_and_whose(home):
    log = append(chat(home / "moved"), HEADER, user(1, "Hi"))
    append(home / "moved/.gemini/tmp/till/logs/debug.jsonl", {"level": "info"})
    moved = Home(home, {"GEMINI_CLI_HOME": str(home / "moved")})
    assert [store.path for store in GeminiLogs().stores(moved)] == [log]
    assert claimants(log) == ["gemini_cli"]
    assert claimants(rewrite(home / "saved", HEADER | {"messages": []})) == ["gemini_cli_json"]
