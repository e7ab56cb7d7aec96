import json
import shutil

import pytest

from beacon_tui.ingest.inspect import problems, raw_records
from beacon_tui.workspace import Places, Workspace
from tests.records import (
    CLAUDE_TRACE,
    append,
    beacon_log,
    beacon_prompt,
    encode,
    ingest,
    rotate,
    said,
)


def test_archives_with_gaps_are_read_oldest_first_and_siblings_are_not(home, workspace):
    for number, text in ((10, "a"), (4, "b"), (1, "c"), (0, "d")):
        append(beacon_log(home, number), beacon_prompt(0, text))
    for name in ("runtime.jsonl.lock", "runtime.jsonl.0", "runtime.jsonl.1.gz", "system.jsonl"):
        append(beacon_log(home).with_name(name), beacon_prompt(0, name))
    assert said(ingest(workspace)) == ["a", "b", "c", "d"]


def test_rotation_loses_and_repeats_nothing(home, workspace):
    append(beacon_log(home), beacon_prompt(1, "a"))
    ingest(workspace)
    append(beacon_log(home), beacon_prompt(2, "b"))
    rotate(home)
    assert said(ingest(workspace)) == ["a", "b"]
    append(beacon_log(home), beacon_prompt(3, "c"))
    first = ingest(workspace).events(CLAUDE_TRACE)[0]
    assert list(raw_records(workspace, first)) == [(beacon_log(home, 1), beacon_prompt(1, "a"))]
    beacon_log(home, 1).unlink()
    assert said(ingest(workspace)) == ["a", "b", "c"]


def test_the_live_file_swapped_for_a_copy(home, workspace):
    log = append(beacon_log(home), beacon_prompt(1, "a"), b"broken\n")
    ingest(workspace)
    shutil.copy(log, log.with_name("copy")).replace(log)
    append(log, beacon_prompt(1, "b"))
    history = ingest(workspace)
    assert said(history) == ["a", "b"]
    assert problems(history).skipped == 1


@pytest.mark.parametrize("before", [[], ["a"]])
def test_an_unfinished_line_waits_for_its_end(home, workspace, before):
    line = encode(beacon_prompt(2, "b"))
    append(beacon_log(home), *(beacon_prompt(1, text) for text in before))
    cut = line.index(b"}") + 1
    for piece in (line[:20], line[20:cut]):
        append(beacon_log(home), piece)
        assert said(ingest(workspace)) == before
    append(beacon_log(home), line[cut:])
    assert said(ingest(workspace)) == [*before, "b"]
    assert problems(workspace.history).all == []


def test_a_late_line_takes_its_place_and_changes_no_id(home, workspace):
    append(beacon_log(home), beacon_prompt(1, "a"), beacon_prompt(9, "d", sequence=2))
    ids = [line.id for line in ingest(workspace).lines(CLAUDE_TRACE)]
    append(beacon_log(home), beacon_prompt(9, "c", sequence=1), beacon_prompt(5, "b"))
    history = ingest(workspace)
    assert said(history) == ["a", "b", "c", "d"]
    assert [line.id for line in history.lines(CLAUDE_TRACE)][::3] == ids


@pytest.mark.parametrize("named", ["~/elsewhere/agents.log", "{home}/elsewhere/agents.log"])
def test_the_config_names_the_log(home, workspace, named):
    config = json.dumps({"log_path": named.format(home=home)}, indent=2).encode()
    append(home / ".beacon/endpoint/config.json", config)
    append(home / "elsewhere/agents.log.2", beacon_prompt(1, "a"))
    append(home / "elsewhere/agents.log", beacon_prompt(2, "b"))
    assert said(ingest(workspace)) == ["a", "b"]


@pytest.mark.parametrize("config", [b"{", b"[]", b'{"log_path": 4}', b"\xff"])
def test_a_broken_config_leaves_the_default_log(home, workspace, config):
    append(home / ".beacon/endpoint/config.json", config)
    append(beacon_log(home), beacon_prompt(1, "a"))
    assert said(ingest(workspace)) == ["a"]


def test_a_named_log_replaces_the_default(home, tmp_path):
    append(beacon_log(home), beacon_prompt(1, "default"))
    log = append(tmp_path / "named.jsonl", beacon_prompt(1, "named"))
    with Workspace(Places.choose(home=home, data=tmp_path / "data", log=log)) as workspace:
        assert said(ingest(workspace)) == ["named"]
