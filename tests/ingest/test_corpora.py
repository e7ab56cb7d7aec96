"""Real sessions, from the corpora beside the checkout."""

import json
from collections import Counter

import pytest
from unidiff import PatchSet

from beacon_tui.ingest.inspect import problems
from beacon_tui.workspace import Places, Workspace
from tests.records import CORPUS, copy_corpus, ingest, said

HARNESSES = {"claude-code": "claude_code", "codex": "codex_cli"}
SEEN = "claude-headless claude-tui codex-headless codex-tui codex-classic opencode cursor".split()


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
    harness = HARNESSES.get(truth["harness"], truth["harness"])
    trace = corpus.trace(f"session:{harness}:{truth['session_id']}")
    events = corpus.events(trace.id)
    assert len(corpus.traces()) == len(SEEN)
    assert [text.strip('"') for text in said(corpus, trace.id)] == truth["prompts"]
    commands = [event for event in events if event.type == "command"]
    for event, ran in zip(commands, truth["commands"], strict=True):
        assert (event.command, bool(event.agent)) == (ran["command"], ran["thread"] != "main")
        assert event.exit_code in (None, ran["exit_code"])
        assert ran.get("harmless") or event.outcome == ("failed" if ran["exit_code"] else "ok")
    assert [e.path.removeprefix(f"{trace.cwd}/") for e in events if e.is_edit] == truth["edits"]
    # Beacon logs OpenCode's MCP calls as it does any other tool's.
    calls = [e.mcp_tool or "recall" for e in events if e.type == "mcp" or e.tool == "notes_recall"]
    assert calls == truth["mcp_calls"]
    fixed = [(f.command, f.fix_command) for f in corpus.failures(trace.id) if f.fix_command]
    assert fixed == [(pair["failed"], pair["fixed"]) for pair in truth["recoveries"]]
    # No file has the title's tokens, and only Codex's has the compaction's.
    threads = ["main", "subagent", *(["compaction"] if harness == "codex_cli" else [])]
    spent = [counts for thread, counts in (truth.get("tokens") or {}).items() if thread in threads]
    kinds = ("input", "cache_read", "cache_write", "output")
    assert trace.usage.total == sum(counts[kind] for counts in spent for kind in kinds)


@pytest.mark.parametrize("corpus", ["recorded", "public"], indirect=True)
def test_every_record_is_understood_and_every_diff_parses(corpus):
    diffs = [e.diff for trace in corpus.traces() for e in corpus.events(trace.id) if e.diff]
    assert problems(corpus).all == []
    assert diffs and all(files and all(files) for files in map(PatchSet, diffs))


@pytest.mark.parametrize("corpus", ["public"], indirect=True)
def test_public_counts(corpus):
    traces = corpus.traces()
    commands = [
        (trace.harness, event)
        for trace in traces
        for event in corpus.events_of_type(trace.id, ["command"])
        if event.call_id
    ]
    # One Codex file is a sub-agent of another, and 53 of its commands are copies.
    assert Counter(trace.harness for trace in traces) == {"claude_code": 11, "codex_cli": 7}
    assert Counter(harness for harness, _ in commands) == {"claude_code": 566, "codex_cli": 683}


@pytest.mark.parametrize("corpus", ["public"], indirect=True)
def test_every_labelled_failure_is_found(corpus):
    labels = map(json.loads, (CORPUS / "labels/failures.jsonl").read_bytes().splitlines())
    labelled = {label["call_id"] for label in labels if label["harness"] in HARNESSES.values()}
    assert {failure.call_id for failure in corpus.failures() if failure.call_id} == labelled
