"""Further homes, forwarded logs, and files opened by name."""

import gzip

import pytest
import zstandard

from beacon_index.model import Note, UserError
from beacon_tui.ingest.discovery import opened_workspace
from beacon_tui.ingest.inspect import problems, raw_records
from tests import records as r
from tests.ingest.helpers import configured, ids, session

PACKERS = {".gz": gzip.compress, ".zst": zstandard.compress, "": bytes}


def labels(history):
    return {trace.session_id: trace.machine for trace in history.traces()}


def test_each_session_has_its_machines_label(home, places):
    for name, homes in {
        "here": [home],
        "there": [home / "sync"],
        "both": [home, home / "sync"],
    }.items():
        for one in homes:
            session(one, name, len(name), name)
    settings = '[[machines]]\nlabel = "{}"\nhome = "~/sync"'
    with configured(places, settings.format("laptop")) as workspace:
        history = r.ingest(workspace)
        assert labels(history) == {"here": "", "there": "laptop", "both": ""}
        assert r.said(history, "session:claude_code:both") == ["both"]
        assert {t.session_id for t in history.traces() if t.is_from("Laptop")} == {"there", "both"}
    with configured(places, settings.format("old laptop")) as workspace:
        assert labels(r.ingest(workspace))["there"] == "old laptop"


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_forwarded_log_is_read_with_its_archives(home, places, suffix):
    for name, word in (("ci.log.1", "one"), ("ci.log", "two")):
        lines = (r.beacon_prompt(len(word) + n - len(name), f"{word} {n}") for n in range(2))
        packed = suffix if name.endswith("1") else ""
        (home / f"{name}{packed}").write_bytes(PACKERS[packed](r.encode(*lines)))
    with configured(places, '[[machines]]\nlabel = "ci"\nlogs = ["~/ci.log"]') as workspace:
        history = r.ingest(workspace, batch_bytes=1)
        assert r.said(history) == ["one 0", "one 1", "two 0", "two 1"]
        assert labels(history) == {r.SESSION: "ci"}
        ((_, raw),) = raw_records(workspace, history.events(r.CLAUDE_TRACE)[1])
        assert raw["prompt"] == {"text": "one 1"}


def test_artefacts_that_arrive_in_a_folder_are_read_even_if_cut_short(home, places):
    whole = gzip.compress(r.encode(*(r.beacon_prompt(n, f"{n**9}") for n in range(3000))))
    with configured(places, '[[machines]]\nlabel = "ci"\nlogs = ["~/runs"]') as workspace:
        assert ids(r.ingest(workspace)) == set()
        artefact = r.append(home / "runs/7/out.jsonl.gz", whole[: len(whole) // 2])
        assert 0 < len(r.said(r.ingest(workspace))) < 3000
        assert [p.note for p in problems(workspace.history).all] == [Note.BROKEN_ARCHIVE]
        artefact.write_bytes(whole)
        assert len(r.said(r.ingest(workspace))) == 3000
        assert problems(workspace.history).all == []


def test_opened_files_are_known_by_content_and_leave_the_history_alone(home, places, tmp_path):
    session(home, "mine", 1, "not this")
    sent = tmp_path / "sent"
    renamed = r.append(tmp_path / "a mystery", r.claude(1, "user", "one", sessionId="claude"))
    r.append(sent / "deep/x.jsonl", r.codex_meta(session="codex"), r.codex_prompt(1, "two"))
    r.append(sent / "y.jsonl", r.beacon_prompt(1, "three", session="logged"))
    r.append(sent / "package.json", {"name": "unrelated"})
    with opened_workspace(places, [renamed, sent]) as workspace:
        assert ids(r.ingest(workspace)) == {"claude", "codex", "logged"}
        scratch = workspace.places.history
    assert not scratch.exists()
    assert not (places.data / "history.db").exists()


@pytest.mark.parametrize(
    ("content", "message"), [(None, "does not exist"), (b"hi\n", "Claude Code")]
)
def test_a_path_that_cannot_be_opened_says_why(places, tmp_path, content, message):
    if content:
        (tmp_path / "notes.txt").write_bytes(content)
    with (
        pytest.raises(UserError, match=message),
        opened_workspace(places, [tmp_path / "notes.txt"]),
    ):
        pass
