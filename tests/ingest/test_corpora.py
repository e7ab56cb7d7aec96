"""Real sessions, from the corpora beside the checkout."""

import json
from collections import defaultdict

import pytest
from unidiff import PatchSet

from beacon_adapters.sources.beacon.names import harness_name
from beacon_tui.ingest.discovery import opened_workspace
from beacon_tui.ingest.inspect import problems
from beacon_tui.workspace import Places, Workspace
from tests.records import CORPUS, copy_corpus, ingest, said

SEEN = (
    "claude-headless claude-tui codex-headless codex-tui codex-classic opencode gemini cline pi "
    "copilot cursor".split()
)


@pytest.fixture(scope="module")
def corpus(request, tmp_path_factory):
    home = copy_corpus(request.param, tmp_path_factory.mktemp("home"))
    with Workspace(Places.choose(home=home)) as workspace:
        yield ingest(workspace)


@pytest.mark.parametrize("corpus", ["recorded"], indirect=True)
@pytest.mark.parametrize("name", SEEN)
def test_a_recorded_session_is_as_it_happened(corpus, name):
    sessions = json.loads((CORPUS / "recorded/truth.json").read_bytes())["sessions"]
    truth = next(session for session in sessions if session["name"] == name)
    harness = harness_name(truth["harness"])
    trace = corpus.trace(f"session:{harness}:{truth['session_id']}")
    events = corpus.events(trace.id)
    assert len(corpus.traces()) == len(SEEN)
    assert said(corpus, trace.id) == truth["prompts"]
    commands = [event for event in events if event.type == "command"]
    for event, ran in zip(commands, truth["commands"], strict=True):
        assert (event.command, bool(event.agent)) == (ran["command"], ran["thread"] != "main")
        assert event.exit_code in (None, ran["exit_code"])
        assert ran.get("harmless") or event.outcome == ("failed" if ran["exit_code"] else "ok")
    assert [e.path.removeprefix(f"{trace.cwd}/") for e in events if e.is_edit] == truth["edits"]
    assert [event.mcp_tool for event in events if event.type == "mcp"] == truth["mcp_calls"]
    fixed = [(f.command, f.fix_command) for f in corpus.failures(trace.id) if f.fix_command]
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


@pytest.mark.parametrize("corpus", ["recorded", "public"], indirect=True)
def test_every_record_is_understood_and_every_diff_parses(corpus):
    diffs = [e.diff for trace in corpus.traces() for e in corpus.events(trace.id) if e.diff]
    assert problems(corpus).all == []
    assert diffs and all(files and all(files) for files in map(PatchSet, diffs))


@pytest.mark.parametrize("corpus", ["public"], indirect=True)
def test_public_counts(corpus):
    """Traces, commands and failed commands. The corpus's own rough counts differ in two rows.

    Claude Code (566 and 64 there): a sub-agent's 6 commands are only in `progress` records, and
    one error has no exit code. Codex (8, 721 and 67): one file is another's sub-agent and repeats
    53 of its commands, 3 of them failed; 143 commands inside scripts are in neither count.
    The corpus's "other errors" are `denied` or `cancelled` here, as are 5 stopped commands.
    """
    counts = defaultdict(lambda: [0, 0, 0])
    for trace in corpus.traces():
        commands = [e for e in corpus.events_of_type(trace.id, ["command"]) if e.call_id]
        found = (1, len(commands), sum(event.outcome == "failed" for event in commands))
        counts[trace.harness] = [a + b for a, b in zip(counts[trace.harness], found, strict=True)]
    assert counts == {
        "claude_code": [11, 572, 65],
        "codex_cli": [7, 668, 64],
        "copilot_cli": [3, 200, 27],
        "opencode": [4, 65, 20],
        "gemini_cli": [3, 39, 13],
        "pi_cli": [2, 275, 25],
        "cursor": [2, 0, 0],
    }


@pytest.mark.parametrize("corpus", ["public"], indirect=True)
def test_every_labelled_failure_is_found(corpus):
    labels = map(json.loads, (CORPUS / "labels/failures.jsonl").read_bytes().splitlines())
    labelled = [(f"session:{x['harness']}:{x['session_id']}", x["call_id"]) for x in labels]
    found = [(f.trace_id, f.call_id) for f in corpus.failures() if f.call_id]
    assert sorted(found) == sorted(labelled)


@pytest.mark.parametrize("corpus", ["recorded"], indirect=True)
def test_opening_a_home_as_a_folder_finds_the_same_sessions(corpus, home, places):
    with opened_workspace(places, [copy_corpus("recorded", home)]) as workspace:
        opened = ingest(workspace).traces()
    assert [(t.id, t.events) for t in opened] == [(t.id, t.events) for t in corpus.traces()]
