import json
import re

import pytest

from tests.adapters.sources.helpers import (
    assert_as_one_reading,
    assert_sound,
    claimants,
    contents,
    execute,
    insert,
)
from tests.records import CWD, append, beacon_log, beacon_prompt, ingest, said, stamp

TRACE = "session:cursor:c1"
TABLES = "".join(
    f"CREATE TABLE {name} (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);"
    for name in ("ItemTable", "cursorDiskKV")
)


@pytest.fixture
def db(home):
    path = home / ".config/Cursor/User/globalStorage/state.vscdb"
    execute(path, TABLES)
    return path


def chat(db, *bubbles, name="c1", unlisted=(), **fields):
    for n, bubble in enumerate(bubbles):
        value = bubble | {"createdAt": stamp(n)}
        insert(db, "cursorDiskKV", key=f"bubbleId:{name}:b{n}", value=value)
    headers = [{"bubbleId": f"b{n}"} for n in range(len(bubbles)) if n not in unlisted]
    value = {"fullConversationHeadersOnly": headers} | fields
    insert(db, "cursorDiskKV", key=f"composerData:{name}", value=value)


def typed(text):
    return {"type": 1, "text": text}


def called(name, params, result, **fields):
    call = {"name": name, "params": json.dumps(params), "result": json.dumps(result)}
    return {"type": 2, "toolFormerData": call | {"status": "completed", "toolCallId": "t"} | fields}


def ran(result, **fields):
    return called("run_terminal_cmd", {"command": "make"}, result, **fields)


def transcript(home, name="c1/c1.jsonl", project="srv-till"):
    return home / f".cursor/projects/{project}/agent-transcripts/{name}"


def asks(text):
    wrapped = f"<timestamp>Monday</timestamp>\n<user_query>\n{text}\n</user_query>"
    return {"role": "user", "message": {"content": [{"type": "text", "text": wrapped}]}}


def uses(name, text="[REDACTED]", **arguments):
    use = {"type": "tool_use", "name": name, "input": arguments}
    return {"role": "assistant", "message": {"content": [{"type": "text", "text": text}, use]}}


def test_completed_does_not_mean_that_a_command_succeeded(db, workspace):
    chat(
        db,
        ran({"exitCodeV2": 2}),
        ran({"exitCode": 0}),
        ran({"output": "no code"}),
        ran({}, additionalData={"status": "error"}),
        ran({"rejected": True}),
        ran({}, status="cancelled"),
        ran({}, status="loading"),
    )
    outcomes = [event.outcome for event in ingest(workspace).events(TRACE)]
    assert outcomes == "failed ok unknown failed denied cancelled running".split()


def test_edits_mcp_calls_and_sub_agents(db, workspace):
    insert(db, "cursorDiskKV", key="composer.content.1", value="old\n")
    insert(db, "cursorDiskKV", key="composer.content.2", value="new\n")
    versions = {"beforeContentId": "composer.content.1", "afterContentId": "composer.content.2"}
    chat(db, typed("a task"), name="c2", subagentInfo={"parentComposerId": "c1"})
    chat(
        db,
        called("edit_file_v2", {"relativeWorkspacePath": "a.py"}, versions),
        called("mcp-notes-recall", {"tools": [{"serverName": "notes", "name": "recall"}]}, {}),
        workspaceIdentifier={"uri": {"fsPath": CWD}},
    )
    events = {event.type: event for event in ingest(workspace).events(TRACE)}
    assert (events["file"].path, events["file"].diff[-10:]) == (f"{CWD}/a.py", "-old\n+new\n")
    assert (events["mcp"].mcp_tool, events["session"].agent) == ("recall", "c2")
    assert_sound(workspace)


def test_old_chats_get_their_folder_and_a_date_and_no_secret_is_read(db, workspace):
    inline = {"conversation": [typed("inline"), {"type": 2, "text": "yes"}]}
    insert(db, "cursorDiskKV", key="composerData:c1", value=inline)
    insert(db, "cursorDiskKV", key="composerData:gone", value=None)
    own, unused = (db.parents[1] / f"workspaceStorage/{name}/state.vscdb" for name in "ab")
    execute(own, TABLES)
    execute(unused, TABLES)
    append(own.with_name("workspace.json"), {"folder": "file:///d%3A/my%20work/till-app"})
    listed = {"allComposers": [{"composerId": "c1"}, {"composerId": "empty"}]}
    insert(own, "ItemTable", key="composer.composerData", value=listed)
    tabs = {"tabs": [{"tabId": "t1", "bubbles": [{"type": "user", "text": "older"}]}]}
    insert(own, "ItemTable", key="workbench.panel.aichat.view.aichat.chatdata", value=tabs)
    for path in (db, own):
        insert(path, "ItemTable", key="cursorAuth/accessToken", value="swordfish")
    history = ingest(workspace)
    assert {(t.title, t.cwd, t.started_at > 0) for t in history.traces()} == {
        (title, "D:\\my work\\till-app", True) for title in ("inline", "older")
    }
    assert "swordfish" not in str(contents(history))
    assert (claimants(db), claimants(own)) == (["cursor"], ["cursor_workspaces"])
    assert_sound(workspace)


def test_a_row_updated_in_place_and_a_rewind(db, home, workspace):
    chat(db, typed("undone"), ran({"exitCode": 0}), name="c1")
    ingest(workspace)
    execute(db, "UPDATE cursorDiskKV SET value = replace(value, ': 0}', ': 1}')")
    assert ingest(workspace).events(TRACE)[1].exit_code == 1
    chat(db, typed("undone"), ran({"exitCode": 1}), typed("instead"), unlisted=(0, 1))
    assert_as_one_reading(workspace, home)
    assert [event.action for event in workspace.history.events(TRACE)][2] == "session.rewound"
    assert said(workspace.history, TRACE) == ["undone", "instead"]


def test_a_chat_in_both_stores_shows_each_thing_once(db, home, workspace):
    make = uses("Shell", command="make")
    look = uses("Grep", "Looking.\n\n[REDACTED]", pattern="x")
    append(transcript(home), asks("build"), look, uses("Read", path=f"{CWD}/a.py"), make, make)
    assert [e.outcome for e in ingest(workspace).events(TRACE)][2:] == ["unknown"] * 4
    chat(
        db,
        typed("build"),
        {"type": 2, "text": "Looking."},
        called("ripgrep_raw_search", {"pattern": "x"}, {}),
        called("read_file_v2", {"targetFile": f"{CWD}/a.py"}, {}),
        ran({"exitCode": 1}),
        ran({"exitCode": 0}),
    )
    events = ingest(workspace).events(TRACE)
    assert [len(event.origins) for event in events] == [2] * 6
    assert [event.outcome for event in events][-2:] == ["failed", "ok"]
    assert_as_one_reading(workspace, home)


def test_a_growing_transcript_with_a_sub_agent(home, workspace):
    path = append(transcript(home), asks("go"), uses("Task", prompt="look around"), b'{"role')
    append(path.parent / "subagents/c2.jsonl", asks("look around"), uses("Shell", command="ls"))
    append(path.parents[2] / "agent-tools/out.txt", b"user:\nnot a chat\n")
    ingest(workspace)
    append(path, json.dumps(asks("go")).encode()[6:] + b"\n", {"type": "turn_ended"})
    assert_as_one_reading(workspace, home)
    [trace] = workspace.history.traces()
    assert [event.agent for event in workspace.history.events(TRACE)] == ["", "", "c2", "c2", ""]
    assert said(workspace.history, TRACE) == ["go", "go"]
    assert abs(trace.started_at / 1e6 - path.stat().st_mtime) < 1
    assert claimants(path) == ["cursor_transcripts"]
    assert_sound(workspace)


def test_the_older_plain_text(home, workspace):
    path = append(
        transcript(home, "c1.txt"),
        b"user:\n<user_query>\nwhy\nassistant:\nthis?\n</user_query>\n\n"
        b"assistant:\n[Thinking] Hm.\n\nTrying.\n[Tool call] Shell\n  command: make\n\n"
        b"[Tool result] Shell\n\nA:\nDone.\n",
    )
    titles = [event.title for event in ingest(workspace).events(TRACE)]
    assert titles == ["why\nassistant:\nthis?", "Hm.", "Trying.", "make", "Done."]
    assert claimants(path) == ["cursor_transcripts"]
    assert claimants(append(home / "notes.txt", b"user:\nbob\n")) == []


@pytest.mark.parametrize(
    ("project", "path", "folder"),
    [
        ("d-work-till-app", "d:\\work\\till-app\\a.py", "D:\\work\\till-app"),
        ("c-Users-dev-till", "elsewhere.py", "C:\\Users\\dev\\till"),
        ("srv-my-till-v2", "/srv/my_till.v2/a.py", "/srv/my_till.v2"),
    ],
)
def test_trap_20_dashed_folder_names(home, workspace, project, path, folder):
    append(transcript(home, project=project), uses("Read", path=path))
    assert ingest(workspace).trace(TRACE).cwd == folder


def test_trap_20_the_disk_and_beacon_outrank_a_guess(home, workspace):
    (folder := home / "till-app").mkdir()
    project = re.sub(r"[^A-Za-z0-9]", "-", str(folder)).lstrip("-")
    append(transcript(home, "c2.jsonl", project), asks("hello"))
    append(transcript(home, project="a-guess"), asks("hello"))
    append(beacon_log(home), beacon_prompt(1, "hello", harness="cursor", session="c1"))
    assert {trace.cwd for trace in ingest(workspace).traces()} == {str(folder), CWD}
    assert said(workspace.history, TRACE) == ["hello"]


def test_a_duplicated_chat_holds_only_what_is_new(db, workspace):
    chat(db, typed("first"), createdAt=stamp(0))
    chat(db, typed("first"), typed("new"), name="c2", createdAt=stamp(0.5))
    fork = ingest(workspace).trace("session:cursor:c2")
    assert (fork.parent_id, said(workspace.history, fork.id)) == (TRACE, ["new"])
