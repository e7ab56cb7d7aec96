import json
import sqlite3
from contextlib import closing

import pytest

from beacon_adapters.destinations.beacon import BeaconMemory
from beacon_adapters.destinations.beacon_rows import project_document, reviewing
from beacon_index.checkout.projects import project_at
from beacon_index.model import Content, Lesson, Project, digest
from beacon_tui.delivery.export import Exporter
from tests.lessons.samples import SHOP, approved, edited

REMOTE = "git@github.com:Acme/Shop.git"
REMOTE_ID = "sha256:a31afa24553a8fd7201861d5f6ffa79769b5c3cdcd74d0ab4d02c27045bb669a"
THEN = "2026-01-01T00:00:00Z"


@pytest.fixture
def store(workspace, home):
    workspace.settings.export.beacon = [BeaconMemory(name="beacon")]
    return home / ".beacon/endpoint/memory.db"


async def drain(workspace):
    export = Exporter(workspace)
    await export.drain()
    return [delivery.error for delivery in export.states()[0].owed]


def documents(store, table):
    """Checks on the way that the columns agree with the JSON."""
    with closing(sqlite3.connect(store)) as db:
        db.row_factory = sqlite3.Row
        rows = [dict(row) for row in db.execute(f"SELECT * FROM {table} ORDER BY title")]
    found = [json.loads(row.popitem()[1]) for row in rows]
    for row, document in zip(rows, found, strict=True):
        assert row.pop("project_id") == document["project"]["id"]
        assert row == {column: document.get(column, "") for column in row}
    return found


def served(store):
    live = [one for one in documents(store, "memories") if "superseded_by" not in one]
    candidates = [one for one in documents(store, "candidates") if one["state"] == "approved"]
    assert {(m["candidate_id"], m["id"]) for m in live} == {
        (c["id"], c["memory_id"]) for c in candidates
    }
    return [memory["title"] for memory in live]


def made_by_beacon(store, workspace, review, state):
    text = {"kind": "gotcha", "title": "Pin tz", "body": "Set TZ=UTC."}
    common = text | {"project": {"id": REMOTE_ID}, "created_at": THEN}
    memory_id = "memory_b" if state == "approved" else ""
    with reviewing(store) as rows:
        rows.save(
            "candidates", common | {"id": "candidate_b", "state": state, "memory_id": memory_id}
        )
        if memory_id:
            rows.save("memories", common | {"id": memory_id, "candidate_id": "candidate_b"})
    content = Content(**text)
    lesson = Lesson(
        id="candidate_b",
        memory_id=memory_id,
        state=state,
        project=SHOP,
        content=content,
        proposed=content,
    )
    workspace.lessons.record("create", [lesson], workspace.clock())
    return review.find(lesson.id)


async def test_every_verdict_follows_under_our_ids(workspace, review, store):
    entry = approved(review, "First", tags=["a"], applicability="when testing")
    assert await drain(workspace) == []
    [memory] = documents(store, "memories")
    assert (memory["id"], memory["candidate_id"]) == (entry.lesson.memory_id, entry.id)
    assert (memory["tags"], memory["applicability"]) == (["a"], "when testing")
    workspace.lessons.outbox.forget("beacon")  # As after a crash before the answer was recorded.
    await drain(workspace)
    assert documents(store, "memories") == [memory]
    for verdict, titles in (
        (lambda: review.revise(entry, edited(entry, title="Second")), ["Second"]),
        (lambda: review.supersede(entry, approved(review, "Third").id), ["Third"]),
        (review.undo, ["Second", "Third"]),
        (review.undo, ["Second"]),
        (lambda: review.retire(entry), []),
        (review.undo, ["Second"]),
    ):
        verdict()
        assert await drain(workspace) == []
        assert served(store) == titles
    assert len(documents(store, "candidates")) == 1


async def test_beacons_own_memory_is_never_copied_or_taken_away(workspace, review, store):
    entry = made_by_beacon(store, workspace, review, "approved")
    before = documents(store, "memories"), documents(store, "candidates")
    assert await drain(workspace) == []
    await Exporter(workspace).remove("beacon")
    assert (documents(store, "memories"), documents(store, "candidates")) == before
    workspace.settings.export.beacon = [BeaconMemory(name="beacon")]
    await drain(workspace)
    review.retire(entry)
    await drain(workspace)
    assert served(store) == []
    review.undo()
    await drain(workspace)
    assert [(m["id"], m["project"]["id"]) for m in documents(store, "memories")] == [
        ("memory_b", REMOTE_ID)
    ]


async def test_beacons_candidate_is_approved_in_place(workspace, review, store):
    entry = made_by_beacon(store, workspace, review, "candidate")
    review.approve(entry, edited(entry, title="Pin the time zone"))
    await drain(workspace)
    assert served(store) == ["Pin the time zone"]
    review.undo()
    await drain(workspace)
    assert served(store) == []
    assert [(c["title"], c["state"]) for c in documents(store, "candidates")] == [
        ("Pin tz", "candidate")
    ]


async def test_a_verdict_given_in_beacon_stands(workspace, review, store):
    entry = made_by_beacon(store, workspace, review, "candidate")
    with reviewing(store) as rows:
        rows.save("candidates", rows.find("candidates", id=entry.id) | {"state": "rejected"})
    review.approve(entry)
    assert await drain(workspace) == ["It was rejected in Beacon; retire it here too."]
    assert served(store) == []


async def test_a_newer_store_is_left_as_it_is(workspace, review, store):
    store.parent.mkdir(parents=True)
    with closing(sqlite3.connect(store)) as db:
        db.execute("PRAGMA user_version = 2")
    before = store.read_bytes()
    approved(review, "First")
    [error] = await drain(workspace)
    assert "newer Beacon" in error
    assert store.read_bytes() == before


def test_the_store_is_beside_a_moved_log(home):
    (home / ".beacon/endpoint").mkdir(parents=True)
    (home / ".beacon/endpoint/config.json").write_text('{"log_path": "~/else/logs/runtime.jsonl"}')
    assert BeaconMemory(name="beacon").path == str(home / "else/memory.db")


def test_the_project_id_is_beacons(tmp_path):
    config = tmp_path / "Shop/.git/config"
    config.parent.mkdir(parents=True)

    def document(name, url):
        config.write_text(f'[remote "{name}"]\r\n\turl = {url}\r\n')
        return project_document(project_at(str(tmp_path / "Shop")))

    assert document("origin", REMOTE)["id"] == REMOTE_ID
    assert project_document(Project(id="x", path="/gone", remote_url=REMOTE))["id"] == REMOTE_ID
    root = str(tmp_path / "shop").lower()
    assert document("fork", REMOTE)["id"] == f"sha256:{digest(root, length=64)}"
    with_password = "https://me:hunter2@example.com/shop"
    found = document("origin", with_password)
    assert found["id"] == f"sha256:{digest(with_password, length=64)}"
    assert "hunter2" not in str(found)
