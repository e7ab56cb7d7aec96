"""Each reader on a whole session that its real harness wrote; see tests/recorded."""

import json

import pytest

from beacon_adapters.sources.beacon.names import harness_name
from beacon_tui.ingest.discovery import opened_workspace
from tests.adapters.sources.helpers import assert_sound
from tests.records import RECORDED, copy_recorded, ingest, said

TRUTH = {one["name"]: one for one in json.loads((RECORDED / "truth.json").read_bytes())["sessions"]}
FOLDERS = {
    ".claude": ["claude-tui"],
    ".codex": ["codex-headless", "codex-classic"],
    ".local/share/opencode": ["opencode"],
    ".gemini": ["gemini"],
    ".cline": ["cline"],
    ".pi": ["pi"],
    ".copilot": ["copilot"],
}


def assert_as_it_happened(history, truth):
    harness = harness_name(truth["harness"])
    trace = history.trace(f"session:{harness}:{truth['session_id']}")
    events = history.events(trace.id)
    assert said(history, trace.id) == truth["prompts"]
    commands = [event for event in events if event.type == "command"]
    for event, ran in zip(commands, truth["commands"], strict=True):
        assert (event.command, bool(event.agent)) == (ran["command"], ran["thread"] != "main")
        assert event.exit_code in (None, ran["exit_code"])
        assert ran.get("harmless") or event.outcome == ("failed" if ran["exit_code"] else "ok")
    assert [e.path.removeprefix(f"{trace.cwd}/") for e in events if e.is_edit] == truth["edits"]
    assert [event.mcp_tool for event in events if event.type == "mcp"] == truth["mcp_calls"]
    fixed = [(f.command, f.fix_command) for f in history.failures(trace.id) if f.fix_command]
    assert fixed == [(pair["failed"], pair["fixed"]) for pair in truth["recoveries"]]
    # No file has the title's tokens, and only Codex's has the compaction's.
    threads = ["main", "subagent", *(["compaction"] if harness == "codex_cli" else [])]
    spent = [counts for thread, counts in (truth.get("tokens") or {}).items() if thread in threads]
    true = [
        sum(c[kind] for c in spent) for kind in ("input", "output", "cache_read", "cache_write")
    ]
    if harness == "cline":  # Its files leave reasoning out.
        true[1] -= sum(counts["reasoning"] for counts in spent)
    assert [count or 0 for _, count in trace.usage][:4] == true


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_harness_alone(home, workspace, folder):
    """Without Beacon's log, which would fill in what a reader missed."""
    copy_recorded(home, only=folder)
    history = ingest(workspace)
    assert len(history.traces()) == len(FOLDERS[folder])
    assert_sound(workspace)
    for name in FOLDERS[folder]:
        assert_as_it_happened(history, TRUTH[name])


def test_all_harnesses_with_beacons_log_in_a_home_or_an_opened_folder(home, places, workspace):
    copy_recorded(home)
    history = ingest(workspace)
    assert len(history.traces()) == len(TRUTH)
    assert_sound(workspace)
    for truth in TRUTH.values():
        assert_as_it_happened(history, truth)
    with opened_workspace(places, [home]) as opened:
        found = ingest(opened).traces()
    assert [(t.id, t.events) for t in found] == [(t.id, t.events) for t in history.traces()]
