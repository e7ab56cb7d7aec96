import json
import sqlite3
from contextlib import closing

import pytest

from beacon_tui.ingest.inspect import problems
from tests.adapters.sources.helpers import (
    assert_as_one_reading,
    assert_sound,
    claimants,
    execute,
    insert,
)
from tests.records import CWD, append, ingest, said

TRACE = "session:opencode:ses_a"
START = 1_772_442_000_000
FOLDER = ".local/share/opencode"
SESSION = "id PRIMARY KEY, project_id, parent_id, directory, title, version, revert, time_created"
ROW = "id PRIMARY KEY, session_id, time_created, time_updated, data"


class Database:
    def __init__(self, path):
        self.path = path
        execute(
            path,
            f"""CREATE TABLE session ({SESSION}); CREATE TABLE message ({ROW});
            CREATE TABLE part ({ROW}, message_id); CREATE TABLE session_message ({ROW}, type, seq);
            CREATE TABLE session_v2 ({SESSION}, fork_session_id);""",
        )

    def session(self, name="ses_a", at=0, table="session", **row):
        row = {"directory": CWD, "version": "1.18.0", "time_created": START + at} | row
        insert(self.path, table, id=name, **row)

    def message(self, at, role, *parts, session="ses_a", **data):
        name = f"msg_{session}_{at}"
        row = {"session_id": session, "time_created": START + at, "time_updated": START + at}
        data |= {"role": role, "time": {"created": START + at}}
        insert(self.path, "message", id=name, data=data, **row)
        for n, part in enumerate(parts):
            insert(self.path, "part", id=f"prt_{name}_{n}", message_id=name, data=part, **row)

    def message_2(self, at, kind, session="ses_a", **data):
        row = {"id": f"msg_{session}_{at}", "session_id": session, "time_created": START + at}
        insert(self.path, "session_message", type=kind, seq=at, data=data, **row)


@pytest.fixture
def db(home):
    db = Database(home / FOLDER / "opencode.db")
    db.session()
    return db


def words(text, **fields):
    return {"type": "text", "text": text} | fields


def tool(name, arguments, status="completed", **state):
    state |= {"status": status, "input": arguments}
    return {"type": "tool", "tool": name, "callID": "call:0", "state": state}


def bash(code, output="", command="make"):
    return tool("bash", {"command": command}, output=output, metadata={"exit": code})


def write_tree(home, session, at, *messages, **fields):
    def write(name, data):
        path = home / FOLDER / f"storage/{name}.json"
        path.unlink(missing_ok=True)
        return append(path, data)

    for when, role, part in messages:
        name = f"msg_{session}_{when}"
        write(f"message/{session}/{name}", {"role": role, "time": {"created": START + when}})
        write(f"part/{name}/prt_{name}_0", part)
    header = {"id": session, "directory": CWD, "time": {"created": START + at}}
    return write(f"session/global/{session}", header | fields)


def test_trap_15_the_exit_code_is_in_the_metadata(db, workspace):
    refusal = "The user rejected permission to use this tool with the following feedback: use just"
    db.message(
        1,
        "assistant",
        bash(2, "all is well"),
        bash(0, "Exit code 1"),
        bash(None),
        bash(None, "<shell_metadata>\nUser aborted the command\n</shell_metadata>"),
        bash(None, "<bash_metadata>\nterminated after exceeding timeout 5 ms\n</bash_metadata>"),
        tool("bash", {"command": "make"}, "error", error="Tool execution aborted"),
        tool("bash", {"command": "make"}, "error", error=refusal),
    )
    events = ingest(workspace).events(TRACE)
    outcomes = "failed ok unknown cancelled failed cancelled denied".split()
    assert [event.outcome for event in events] == outcomes
    assert (events[0].exit_code, events[0].call_id, events[-1].note) == (2, "call:0", "use just")


def test_trap_16_an_invalid_call_failed(db, workspace):
    db.message(1, "assistant", tool("invalid", {"tool": "bash"}, output="arguments are invalid"))
    assert [event.outcome for event in ingest(workspace).events(TRACE)] == ["failed"]


def test_trap_17_the_global_project_is_not_the_root_folder(db, workspace):
    execute(db.path, "CREATE TABLE project AS SELECT 'global' AS id, '/' AS worktree")
    db.session(project_id="global")
    db.message(1, "assistant", bash(0), path={"cwd": CWD, "root": "/"})
    assert ingest(workspace).trace(TRACE).project.id == CWD


def test_trap_18_a_session_is_followed_from_store_to_store(home, workspace):
    opening = [(1, "user", words("one")), (2, "assistant", bash(1))]
    assert claimants(write_tree(home, "ses_a", 0, *opening)) == ["opencode_files"]
    assert said(ingest(workspace), TRACE) == ["one"]
    db = Database(home / FOLDER / "opencode-beta.db")
    db.session()
    for message in [*opening, (3, "user", words("two"))]:
        db.message(*message)
    assert said(ingest(workspace), TRACE) == ["one", "two"]
    db.session(table="session_v2")
    state = {"status": "completed", "input": {"command": "make"}, "metadata": {"exit": 1}}
    call = {"type": "tool", "id": "call:0", "name": "shell", "state": state}
    db.message_2(1, "user", text="one")
    db.message_2(2, "assistant", content=[call])
    db.message_2(4, "synthetic", text="carry on")
    db.message_2(5, "user", text="three")
    db.message_2(6, "idle")
    assert said(ingest(workspace), TRACE) == ["one", "two", "three"]
    assert [e.exit_code for e in workspace.history.events_of_type(TRACE, ["command"])] == [1]
    assert claimants(db.path) == ["opencode"]
    assert_sound(workspace)


def test_trap_18_tables_that_moved_are_reported(db, workspace):
    execute(db.path, "DROP TABLE session; ALTER TABLE session_v2 RENAME TO session_v3")
    assert [problem.path for problem in problems(ingest(workspace)).unreadable] == [db.path]


def test_only_what_was_typed_is_a_prompt(db, workspace):
    db.message(1, "user", words("the open file", synthetic=True), words('"say \\"hi\\" twice"'))
    db.message(2, "user", words('"a" is not "b"'))
    db.message(3, "user", {"type": "compaction"})
    db.message(4, "assistant", words("so far"), summary=True)
    db.message(5, "user", words("The following tool was executed by the user", synthetic=True))
    db.message(6, "assistant", bash(0, command="ls"))
    history = ingest(workspace)
    assert said(history, TRACE) == ['say "hi" twice', '"a" is not "b"']
    assert {event.type for event in history.events(TRACE)} == {"user_message", "session"}


def test_reasoning_is_counted_once_in_every_version(db, workspace):
    tokens = {"input": 10, "output": 7, "reasoning": 3, "cache": {"read": 100, "write": 0}}
    db.message(1, "assistant", {"type": "step-finish", "tokens": tokens}, tokens=tokens)
    db.message(2, "assistant", tokens=tokens | {"total": 117})
    db.session("ses_old", version="1.3.13")
    db.message(1, "assistant", tokens=tokens, session="ses_old")
    history = ingest(workspace)
    assert [event.usage.output_tokens for event in history.events(TRACE)] == [10, 7]
    assert history.trace("session:opencode:ses_old").usage.output_tokens == 7


def test_forks_hold_what_is_new_and_sub_agents_join_their_parent(db, home, workspace):
    db.message(1, "user", words("first"))
    db.session("ses_b", 10)
    db.message(1, "user", words("first"), session="ses_b")
    db.message(11, "user", words("new"), session="ses_b")
    db.session("ses_c", 10, "session_v2", fork_session_id="ses_a")
    db.message_2(1, "user", "ses_c", text="first")
    db.message_2(11, "user", "ses_c", text="new")
    write_tree(home, "ses_a", 0, (1, "user", words("first")))
    write_tree(home, "ses_d", 10, (1, "user", words("first")), (11, "user", words("new")))
    db.session("ses_child", 20, parent_id="ses_a")
    db.message(21, "user", words("a task"), session="ses_child")
    history = ingest(workspace, batch_bytes=1)
    forks = [trace for trace in history.traces() if trace.id != TRACE]
    assert [(t.parent_id, said(history, t.id)) for t in forks] == [(TRACE, ["new"])] * 3
    assert [event.agent for event in history.events(TRACE)] == ["", "ses_child"]


def test_rows_that_change_in_place_under_an_open_writer(db, home, workspace):
    with closing(sqlite3.connect(db.path)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute("SELECT * FROM part").fetchall()
        db.session(title="A first title")
        db.message(1, "assistant", words(""), tool("bash", {"command": "make"}, "running"))
        assert [event.outcome for event in ingest(workspace).events(TRACE)] == ["running"]
        db.session(title="Renamed [/x]")
        db.message(1, "assistant", words("Building"), bash(1))
        assert_as_one_reading(workspace, home)
    assert workspace.history.trace(TRACE).title == "Renamed [/x]"


def test_a_rewritten_part_file_is_read_again(home, workspace):
    write_tree(home, "ses_a", 0, (1, "assistant", tool("bash", {"command": "make"}, "running")))
    ingest(workspace)
    next((home / FOLDER).rglob("prt_*.json")).write_text(json.dumps(bash(3)))
    assert [event.exit_code for event in ingest(workspace).events(TRACE)] == [3]


def test_what_was_reverted_stays(db, workspace):
    db.message(1, "user", words("undone"))
    db.session(revert={"messageID": "msg_ses_a_1"})
    ingest(workspace)
    execute(db.path, "DELETE FROM message; DELETE FROM part; UPDATE session SET revert = NULL")
    db.message(2, "user", words("instead"))
    actions = [event.action for event in ingest(workspace).events(TRACE)]
    assert actions == ["prompt.submitted", "session.rewound", "prompt.submitted"]


def test_a_bad_part_costs_only_itself(db, workspace):
    db.message(1, "assistant", '{"type": "te', {"type": "hologram"}, words("cut \ud83d"))
    found = problems(ingest(workspace))
    assert (found.skipped, found.unknown) == (1, 1)
    assert workspace.history.events(TRACE)[-1].text == "cut \ufffd"
