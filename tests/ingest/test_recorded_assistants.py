"""Hermes and OpenClaw, on the stores that the real programs wrote; see tests/recorded."""

import pytest

from beacon_tui.workspace import Places, Workspace
from tests.adapters.sources.helpers import assert_sound, commands
from tests.records import copy_recorded, ingest, said

SHOP = "/home/dev/shop"
TESTS = "python3 -m unittest discover -s tests"
CODE_MODE = "session:openclaw_gateway:2c32ca7c-687f-4dde-8d22-13cdc317e2a0"
DIRECT = "session:openclaw_gateway:65245fe0-1acb-4f20-9ee7-a0f726058100"
ODD_SCRIPTS = "session:openclaw_gateway:827dedb5-0a54-4f04-8a49-74fdf2255a06"
HERMES = "session:hermes:20261229_170354_698393"
AFTER_CD = "session:hermes:20261229_170601_021aa7"


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    folder = tmp_path_factory.mktemp("assistants")
    home = copy_recorded(folder / "home", story="assistants")
    with Workspace(Places.choose(home=home, data=folder / "data")) as workspace:
        assert [trace.project.id for trace in ingest(workspace).traces()] == [SHOP] * 5
        assert_sound(workspace)
        yield workspace.history


@pytest.mark.parametrize(
    ("trace", "tokens"),
    [
        (CODE_MODE, [1391, 643, 91000, 2600]),
        (DIRECT, [1391, 643, 91000, 2600]),
        # The session's own, its sub-agent's and its title's.
        (HERMES, [2001 + 229 + 111, 953 + 109 + 51, 241000, 0]),
    ],
)
def test_the_story(history, trace, tokens):
    assert [prompt[:9] for prompt in said(history, trace)] == ["The tests", "No, use D"]
    events = [event for event in history.events(trace) if not event.agent]
    assert [(e.command[:13], e.exit_code) for e in events if e.type == "command"] == [
        (TESTS[:13], 1),
        ("grep -rn SHOP", 1),
        *[("SHOP_ENV=test", 0), ("git commit -a", 0)] * 2,
    ]
    assert [event.path for event in events if event.is_edit] == [f"{SHOP}/shop/pricing.py"] * 2
    assert [(e.mcp_server, e.mcp_tool) for e in events if e.type == "mcp"] == [("notes", "recall")]
    fixed = [(f.command, f.fix_command) for f in history.failures(trace) if f.fix_command]
    assert fixed == [(TESTS, f"SHOP_ENV=test {TESTS}")]
    assert [count for _, count in history.trace(trace).usage][:4] == tokens
    assert "session.rewound" not in [event.action for event in events]


def test_openclaws_scripts(history):
    assert history.trace(ODD_SCRIPTS).title == "Check the shop."
    first, second, _, polled = commands(history, ODD_SCRIPTS)
    assert (first, second) == (("sleep 1; ls missing", "running", None), ("ls", "ok", 0))
    assert polled == ("sleep 2; echo late; exit 3", "failed", 3)
    events = history.events(ODD_SCRIPTS)
    [note] = [event for event in events if event.is_edit]
    assert note.path == "/home/dev/.openclaw/workspace/note.md"
    assert note.diff.startswith(f"--- {note.path}\n")
    [thrown] = [event for event in events if "no such thing" in event.output]
    assert (thrown.type, thrown.outcome) == ("tool_call", "failed")


def test_hermes_after_a_change_of_folder(history):
    files = history.events_of_type(AFTER_CD, ["file"])
    names = ("usage", "new", "usage", "usage", "new")
    assert [event.path for event in files] == [f"{SHOP}/docs/{name}.md" for name in names]
    assert all(f"+++ {e.path}\n" in e.diff for e in files if e.is_edit and e.outcome == "ok")
    ran = history.events_of_type(AFTER_CD, ["command"])
    assert [event.cwd.removeprefix(SHOP) for event in ran] == ["", "/docs", "/tests", "/tests"]
