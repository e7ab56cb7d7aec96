import json

from unidiff import PatchSet

from beacon_adapters.sources.cline import ClineSessions, ClineTasks
from beacon_adapters.sources.kit.source import Home
from beacon_tui.ingest.inspect import problems
from tests.adapters.sources.helpers import (
    assert_as_one_reading,
    claimants,
    commands,
    rewrite,
)
from tests.records import CWD, ingest, said

TRACE = "session:cline:c1"
EPOCH = 1_772_442_000_000
TASK = ".config/Some Fork/User/globalStorage/saoudrizwan.claude-dev/tasks/c1"


def session(*messages):
    stamped = [{"id": f"m{n}", "ts": EPOCH + n} | m for n, m in enumerate(messages)]
    return {"version": 1, "agent": "lead", "sessionId": "c1", "messages": stamped}


def store(home, name="c1.messages.json"):
    return home / ".cline/data/sessions/c1" / name


def typed(text):
    return {"role": "user", "content": [{"type": "text", "text": text}]}


def call(tool, arguments, content, **fields):
    use = {"type": "tool_use", "id": "c", "name": tool, "input": arguments}
    answer = {"type": "tool_result", "tool_use_id": "c", "content": content} | fields
    return {"role": "assistant", "content": [use]}, {"role": "user", "content": [answer]}


def panel(*messages):
    return [
        {"ts": EPOCH + n, "type": "say", "say": kind, "conversationHistoryIndex": turn}
        | {"text": text if isinstance(text, str) else json.dumps(text)}
        for n, (turn, kind, text) in enumerate(messages)
    ]


def conversation(*results):
    opening = f"<task>Go</task>\n# Current Working Directory ({CWD}) Files"
    messages = [typed(opening)]
    for blocks in results:
        content = [{"type": "text", "text": text} for text in blocks]
        messages += [{"role": "assistant", "content": "…"}, {"role": "user", "content": content}]
    return messages


def test_each_command_of_a_call_has_its_own_outcome(home, workspace):
    results = [
        {"query": "a", "result": "Command exited with code 7", "success": True},
        {"query": "b", "result": "boom", "error": "Command exited with code 2", "success": False},
        {"query": "c", "result": "", "error": "Command was aborted", "success": False},
    ]
    several = {"commands": ["a", "b", {"command": "c", "args": ["x y"]}]}
    document = session(
        *call("run_commands", several, json.dumps(results)),
        *call("run_commands", {"commands": "d"}, '{"error": "Rejected by user"}', is_error=True),
        *call("run_commands", {"commands": ["e", "a"]}, results[:1]),
        *call("notes__recall", {}, '{"content": [], "isError": true}'),
    )
    rewrite(store(home), document)
    history = ingest(workspace)
    assert commands(history, TRACE) == [
        ("a", "ok", 0),
        ("b", "failed", 2),
        ("c 'x y'", "cancelled", None),
        ("d", "denied", None),
        ("e", "unknown", None),
        ("a", "ok", 0),
    ]
    assert {event.call_id for event in history.events(TRACE)} == {"c"}
    assert history.events(TRACE)[-1].outcome == "failed"


def test_a_session_is_followed_as_it_is_rewritten(home, workspace):
    messages = [
        typed('<mode_notice>Act now</mode_notice><user_input mode="act">Build</user_input>'),
        *call("run_commands", {"commands": ["make"]}, [{"query": "make", "success": True}]),
        typed("<mode_notice>Plan now</mode_notice>"),
        {"content": "no role"},
        typed("[SYSTEM] Carry on"),
    ]
    rewrite(store(home), session(*messages[:2]))
    assert commands(ingest(workspace), TRACE) == [("make", "running", None)]
    rewrite(store(home), json.dumps(session(*messages)).encode()[:-20])
    assert len(ingest(workspace).events(TRACE)) == 2
    rewrite(store(home), session(*messages))
    for title in ("A name", "Better name"):
        rewrite(store(home, "c1.json"), {"cwd": CWD, "metadata": {"title": title}})
        history = ingest(workspace)
    assert (history.trace(TRACE).cwd, history.trace(TRACE).title) == (CWD, "Better name")
    assert (said(history, TRACE), commands(history, TRACE)) == (["Build"], [("make", "ok", 0)])
    assert problems(history).skipped == 1
    assert_as_one_reading(workspace, home)


def test_a_task_of_the_extension(home, workspace):
    change = "------- SEARCH\nold\n=======\nnew\n+++++++ REPLACE"
    shown = panel(
        (-1, "text", "Go"),
        (-1, "api_req_started", {"tokensIn": 5, "tokensOut": 2, "cacheReads": 9, "cost": 0.5}),
        (0, "command", "makeREQ_APP"),
        (1, "command_output", "building"),
        (1, "api_req_started", {}),
        (2, "command", "make"),
        (4, "command", "rm x"),
        (5, "user_feedback", "Keep x"),
        (6, "tool", {"tool": "editedExistingFile", "path": "a.py", "content": change}),
        (8, "command", "ls"),
        (10, "command", "make"),
        (12, "use_mcp_server", {"serverName": "notes", "toolName": "recall", "arguments": "{}"}),
        (14, "deleted_api_reqs", {"tokensIn": 5}),
    )
    told = conversation(
        ["[TASK RESUMPTION] This task was interrupted"],
        ["[execute_command for 'make'] Result:", "Command failed with exit code 2.\nOutput:\nboom"],
        ["[execute_command for 'rm x'] Result:\nThe user denied this operation."],
        ["[replace_in_file for 'a.py'] Result:", "The content was successfully saved"],
        ["[execute_command for 'ls'] Result:", "Command executed.\nOutput:\nexit code 0"],
        ["[execute_command for 'make'] Result:\nCommand executed successfully (exit code 0)."],
        ["[use_mcp_tool for 'notes'] Result:", "Nothing"],
    )
    for count in (4, 6, len(shown)):
        rewrite(home / TASK / "ui_messages.json", shown[:count])
        ingest(workspace)
    rewrite(home / TASK / "api_conversation_history.json", told)
    history = ingest(workspace)
    assert commands(history, TRACE) == [
        ("make", "unknown", None),
        ("make", "failed", 2),
        ("rm x", "denied", None),
        ("ls", "unknown", None),
        ("make", "ok", 0),
    ]
    trace, events = history.trace(TRACE), history.events(TRACE)
    assert (trace.cwd, trace.usage.total, said(history, TRACE)) == (CWD, 16, ["Go", "Keep x"])
    (edit,) = (event for event in events if event.is_edit)
    assert (edit.outcome, PatchSet(edit.diff).added, PatchSet(edit.diff).removed) == ("ok", 1, 1)
    assert (events[-2].mcp_tool, events[-2].output) == ("recall", "Nothing")
    assert events[-1].action == "session.rewound"
    assert problems(history).all == []
    assert_as_one_reading(workspace, home)


def test_only_its_own_entry_in_the_list_of_tasks_has_a_task_read_again(home, workspace):
    path = rewrite(home / TASK / "ui_messages.json", panel((0, "task", "Go")))
    listing = path.parents[2] / "state/taskHistory.json"
    ingest(workspace)
    rewrite(listing, [{"id": "c1", "cwdOnTaskInitialization": CWD}])
    assert ingest(workspace).trace(TRACE).cwd == CWD
    before = ClineTasks().stamp(path)
    rewrite(listing, [{"id": "c1", "cwdOnTaskInitialization": CWD}, {"id": "c2"}])
    assert ClineTasks().stamp(path) == before


def test_where_sessions_are_and_whose(home):
    variables = {"CLINE_DIR": "/a"}
    for added, root in [
        ({}, "/a/data/sessions"),
        ({"CLINE_DATA_DIR": "/b"}, "/b/sessions"),
        ({"CLINE_SESSION_DATA_DIR": "/c"}, "/c"),
    ]:
        variables |= added
        assert list(map(str, ClineSessions().roots(Home(home, variables)))) == [root]
    assert claimants(rewrite(home / "one", session(typed("Hi")))) == ["cline"]
    assert claimants(rewrite(home / "two", panel((0, "task", "Go")))) == ["cline_tasks"]
    assert claimants(rewrite(home / "vendor.roo-cline/two", panel((0, "task", "Go")))) == []
