"""A first read does its work while the events are in memory, and gives what a later one does."""

from beacon_index.history import blocks
from beacon_tui.ingest import batch
from beacon_tui.workspace import Places, Workspace
from tests import records as r
from tests.ingest.test_any_order import CHILD, everything_known
from tests.ingest.test_long_sessions import long_session


def test_a_first_import_unpacks_no_event(home, workspace, monkeypatch):
    own = r.claude_file(home)
    r.append(own, *long_session(1, steps=100))
    helper = r.claude_run(55, "cargo build", "error: no lock", 1, agentId="x", isSidechain=True)
    r.append(own.with_suffix("") / "subagents/agent-x.jsonl", *helper)
    spawned = {"subagent": {"thread_spawn": {"parent_thread_id": r.SESSION}}}
    r.append(r.codex_file(home), r.codex_meta(), *r.codex_run(1, "ls"))
    child = r.codex_meta(2, CHILD, source=spawned), *r.codex_run(3, "go vet", "no go.mod", 1)
    r.append(r.codex_file(home, CHILD), *child)
    with monkeypatch.context() as patch:
        patch.delattr(blocks.BlockReader, "body")
        history = r.ingest(workspace)
    assert {"make lint", "cargo build", "go vet"} <= {one.command for one in history.failures()}
    assert len(r.found(workspace, "cargo")) == 1


def test_the_early_analysis_equals_that_of_the_stored_events(home, tmp_path, monkeypatch):
    def imported(name):
        with Workspace(Places.choose(home, tmp_path / name)) as workspace:
            db = r.ingest(workspace).db
            tables = ("failures", "successes", "actions", "clues")
            rows = [sorted(db.run(f"SELECT * FROM {table}"), key=repr) for table in tables]
            return everything_known(workspace), rows

    r.copy_recorded(home)
    r.append(r.claude_file(home), *long_session(2, steps=200))
    early = imported("early")
    monkeypatch.setattr(batch, "analyse_early", lambda *_: None)
    assert imported("late") == early
