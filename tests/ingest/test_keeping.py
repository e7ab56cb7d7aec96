"""What stays in the history, and what goes."""

import random
import shutil

import pytest

from beacon_index.model import SECOND, Content, parse_time
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.ingest.retention import forget, stored_bytes
from beacon_tui.lessons.review.queue import copy_evidence
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.workspace import Workspace
from tests import records as r
from tests.ingest.helpers import configured, everything_in, ids, session

DAY = 86_400


def test_a_session_outlives_its_files(home, workspace):
    trace = session(home, "old", 1, "find the quokka")
    r.ingest(workspace)
    shutil.rmtree(home / ".claude")
    assert r.said(r.ingest(workspace), trace) == ["find the quokka"]
    assert len(r.found(workspace, "quokka")) == 1


def test_a_forgotten_session_leaves_no_bytes_and_never_returns(home, places, workspace):
    session(home, "kept", 50, "wombat")
    r.append(r.beacon_log(home), r.beacon_prompt(1, "quokka"))
    r.append(r.claude_file(home), r.claude(1, "user", "quokka"), *r.claude_run(2, "quokka", "x", 1))
    r.append(r.claude_file(home), {"type": "ai-title", "aiTitle": "quokka"})
    fork = [
        r.claude(at, "user", text, sessionId="fork") for at, text in ((1, "quokka"), (9, "emu"))
    ]
    r.append(r.claude_file(home, "fork"), *fork)
    r.ingest(workspace)
    assert b"quokka" in everything_in(places.data)

    forget(workspace, r.CLAUDE_TRACE)
    r.append(r.claude_file(home), r.claude(60, "user", "quokka again"))
    r.append(r.beacon_log(home), r.beacon_prompt(60, "quokka again"))
    helper = r.claude_file(home).with_suffix("") / "subagents/agent-a.jsonl"
    r.append(helper, r.claude(61, "assistant", "quokka"))
    assert ids(r.ingest(workspace)) == {"kept", "fork"}
    assert b"quokka" not in everything_in(places.data)
    assert len(r.found(workspace, "wombat")) == len(r.found(workspace, "emu")) == 1


def test_forgetting_works_while_another_process_ingests(home, places, workspace):
    trace = session(home, "s", 1, "quokka")
    holder = Ingestor(workspace)
    with holder.turn(), Workspace(places) as other:
        list(holder.steps(holder.sources))
        forget(other, trace)
        assert r.found(other, "quokka") == []
        list(holder.steps([]))
        assert b"quokka" not in everything_in(places.data)


def test_the_age_limit_spares_lessons_and_their_evidence(home, places, workspace):
    old, _ = session(home, "old", 1, "quokka"), session(home, "new", 9 * DAY, "wombat")
    history = r.ingest(workspace)
    evidence = copy_evidence(history, old, [history.lines(old)[0].id])
    lesson = Review(workspace).create(Content(title="t"), history.trace(old).project, [evidence])
    today = parse_time(r.stamp(0)) + 10 * DAY * SECOND
    with configured(places, "history.max_age_days = 7", clock=lambda: today) as limited:
        assert ids(r.ingest(limited)) == ids(r.ingest(limited)) == {"new"}
        assert r.found(limited, "quokka") == []
        assert limited.lessons.find(lesson.id).evidence[0].events[0].text == "quokka"


def test_the_size_limit_takes_the_oldest_first(home, places):
    noise = random.Random(1)
    for at in range(12):
        session(home, f"s{at}", at, noise.randbytes(40_000).hex(" ", 4))
    with configured(places, "history.max_size_mb = 1") as workspace:
        left = ids(r.ingest(workspace))
        assert 2 < len(left) < 12
        assert left == {f"s{at}" for at in range(12 - len(left), 12)}
        assert stored_bytes(workspace) < 1024 * 1024


@pytest.mark.parametrize(
    "rule",
    [
        'projects = ["Ledger"]',
        'projects = ["ledg*"]',
        'paths = ["/srv/clients/"]',
        'paths = ["*/ledger"]',
        'paths = ["~/.claude/projects/*/private.jsonl"]',
    ],
)
def test_an_excluded_session_is_not_stored_until_the_rule_goes(home, places, rule):
    session(home, "public", 1, "wombat", cwd="/srv/clients-demo")
    session(home, "private", 2, "quokka", cwd="/srv/clients/ledger")
    r.append(r.claude_file(home, "private"), {"type": "ai-title", "aiTitle": "quokka"})
    with configured(places, f"[exclude]\n{rule}") as workspace:
        assert ids(r.ingest(workspace)) == {"public"}
    assert b"quokka" not in everything_in(places.data)
    with configured(places, "") as workspace:
        assert ids(r.ingest(workspace)) == {"public", "private"}


def test_excluding_hides_what_was_imported_and_can_be_taken_back(home, places, workspace):
    session(home, "s", 1, "quokka")
    r.ingest(workspace)
    shutil.rmtree(home / ".claude")
    with configured(places, 'exclude.projects = ["till"]') as excluding:
        assert (ids(r.ingest(excluding)), r.found(excluding, "quokka")) == (set(), [])
    assert ids(r.ingest(workspace)) == {"s"}
    assert len(r.found(workspace, "quokka")) == 1


@pytest.mark.parametrize("pool_from", [0, 1 << 40], ids=["workers", "inline"])
def test_own_patterns_are_redacted_in_every_field(home, places, monkeypatch, pool_from):
    monkeypatch.setattr("beacon_tui.ingest.workers._WORTH_A_POOL", pool_from)
    secret = "acme-40417"
    edit = {"file_path": f"/{secret}.py", "old_string": "a", "new_string": secret}
    r.append(
        r.claude_file(home),
        r.claude(1, "user", secret, gitBranch=secret, cwd=f"/srv/{secret}"),
        *r.claude_run(2, f"use {secret}", f"error: {secret}", 1),
        r.claude_call(4, "e", "Edit", edit),
        r.claude_call(5, "m", "mcp__a__b", {secret: [secret]}),
        {"type": "custom-title", "customTitle": secret},
    )
    with configured(places, r"redact.patterns = ['acme-\d+']") as workspace:
        assert r.ingest(workspace).traces()[0].title == "[REDACTED]"
    assert b"40417" not in everything_in(places.data)


def test_lifting_a_limit_reads_again_what_it_removed(home, places, workspace):
    session(home, "old", 1, "quokka")
    with configured(places, "history.max_age_days = 1") as limited:
        assert ids(r.ingest(limited)) == set()
    assert ids(r.ingest(workspace)) == {"old"}


def test_a_files_order_outranks_its_clock(home, workspace):
    for at, kind, text in ((1, "user", "a"), (90, "assistant", "b"), (2, "user", "c")):
        r.append(r.claude_file(home), r.claude(at, kind, text))
        events = r.ingest(workspace).events(r.CLAUDE_TRACE)
    assert [event.text for event in events] == ["a", "b", "c"]
    assert events[2].timestamp == parse_time(r.stamp(2))
