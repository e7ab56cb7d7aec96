"""Files and folders whose names are not UTF-8 are read like any others."""

import json

import pytest

from beacon_tui.ingest.discovery import opened_workspace
from beacon_tui.ingest.doctor import examine
from beacon_tui.workspace import Places, Workspace
from tests import records as r
from tests.adapters.sources.helpers import assert_sound

ODD = "caf\udce9"


@pytest.fixture
def odd(tmp_path):
    try:
        (tmp_path / ODD).mkdir()
    except OSError:
        pytest.skip("this file system refuses such names")
    return tmp_path / ODD


def test_every_harness_in_such_a_home(odd, tmp_path):
    r.copy_recorded(odd, story="assistants")
    r.copy_recorded(odd)
    with Workspace(Places.choose(home=odd, data=tmp_path / "data")) as workspace:
        history = r.ingest(workspace)
        revision = history.revision
        assert len(history.traces()) == 14
        assert_sound(workspace)
        assert r.ingest(workspace).revision == revision


def test_sessions_that_are_named_after_such_files(odd, home, places, workspace):
    prompt = r.claude(1, "user", "go")
    del prompt["sessionId"]
    r.append(home / f".claude/projects/{ODD}/{ODD}.jsonl", prompt, b"{\n")
    r.append(home / f".claude/projects/a/{ODD}/subagents/agent-{ODD}.jsonl", prompt | {"uuid": "b"})
    r.append(home / f".pi/agent/sessions/{ODD}/{ODD}.jsonl", r.pi_message(1, "user", "go"))
    typed = {"type": "user.message", "id": "1", "data": {"content": "go"}}
    r.append(home / f".copilot/session-state/{ODD}/events.jsonl", typed)
    typed = {"role": "user", "message": {"content": [{"type": "text", "text": "go"}]}}
    r.append(home / f".cursor/projects/{ODD}/agent-transcripts/{ODD}.jsonl", typed)
    typed = {"ts": 1, "type": "say", "say": "task", "text": "go"}
    r.append(home / f".cline/data/tasks/{ODD}/ui_messages.json", [typed])
    traces = r.ingest(workspace, batch_bytes=1).traces()
    assert [(trace.session_id, trace.title) for trace in traces] == [("caf\ufffd", "go")] * 5
    assert "caf\ufffd.jsonl" in examine(workspace).model_dump_json()
    with opened_workspace(places, [home / ".cline"]) as opened:
        assert len(r.ingest(opened).traces()) == 1


def test_a_session_that_ran_in_such_a_folder(odd, home, workspace, tmp_path):
    (odd / ".git").mkdir()
    (odd / ".git/config").touch()
    (tmp_path / "link").symlink_to(odd)
    for name, cwd in {"a": str(odd), "b": str(tmp_path / "link"), "c": "/srv/a\0b"}.items():
        line = json.dumps(r.claude(len(cwd), "user", name, cwd=cwd, sessionId=name))
        r.append(r.claude_file(home, name), f"{line}\n".encode())
    names = {trace.title: trace.project.name for trace in r.ingest(workspace).traces()}
    assert names == {"a": "caf\ufffd", "b": "caf\ufffd", "c": "a\0b"}
