"""Real sessions, from the corpora beside the checkout."""

import json
from collections import defaultdict

import pytest
from unidiff import PatchSet

from beacon_tui.ingest.inspect import problems
from beacon_tui.workspace import Places, Workspace
from tests.ingest.test_recorded import assert_as_it_happened
from tests.records import CORPUS, copy_corpus, ingest


@pytest.fixture(scope="module")
def corpus(request, tmp_path_factory):
    home = copy_corpus(request.param, tmp_path_factory.mktemp("home"))
    with Workspace(Places.choose(home=home)) as workspace:
        yield ingest(workspace)


@pytest.mark.parametrize("corpus", ["recorded"], indirect=True)
def test_the_untrimmed_recordings_are_as_they_happened(corpus):
    sessions = json.loads((CORPUS / "recorded/truth.json").read_bytes())["sessions"]
    assert len(corpus.traces()) == len(sessions) == 11
    for truth in sessions:
        assert_as_it_happened(corpus, truth)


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
