import asyncio
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from beacon_adapters.destinations.beacon import BeaconMemory
from beacon_index.recall.guards import likely
from tests.lessons.exchange.conftest import REMOTE


class Beacon:
    def __init__(self, home):
        self.path = home / ".beacon/endpoint/memory.db"
        self.path.parent.mkdir(parents=True)
        self.run("PRAGMA journal_mode = WAL")
        self.run("CREATE TABLE candidates (id TEXT PRIMARY KEY, candidate_json TEXT)")
        self.run("CREATE TABLE memories (id TEXT PRIMARY KEY, candidate_id, memory_json TEXT)")

    def run(self, sql, *values):
        with closing(sqlite3.connect(self.path, isolation_level=None)) as connection:
            connection.execute(sql, values)

    def put(self, key, body, state, memory="", **more):
        document = {
            "title": "Pin the zone",
            "body": body,
            "state": state,
            "project": {"id": "sha256:0", "path": "/elsewhere/shop", "remote_url": REMOTE},
            "evidence": None if memory else [{"trace_id": "session:cursor:s1"}],
            **more,
        }
        self.run("REPLACE INTO candidates VALUES (?, ?)", key, json.dumps(document))
        if memory:
            self.run("REPLACE INTO memories VALUES (?, ?, ?)", memory, key, json.dumps(document))


@pytest.fixture
def beacon(ann):
    return Beacon(ann.workspace.places.home.path)


def test_candidates_wait_and_memories_are_served(ann, beacon):
    beacon.put("candidate_1", "Pending.", "candidate")
    beacon.put("candidate_2", "Live.", "approved", "memory_2")
    beacon.put("candidate_3", "Rejected.", "rejected")
    beacon.put("candidate_4", "Evaluation signals: 0.9", "approved", "memory_4")
    beacon.run("INSERT INTO candidates VALUES ('candidate_5', '{')")
    before = beacon.path.read_bytes()
    assert ann.served() == ["Live."]
    assert ann.store.find("memory_2").project.id == "example.com/acme/shop"
    waiting = {entry.id: entry.reason for entry in ann.inbox()}
    assert waiting == {"candidate_1": "from Beacon", "candidate_4": "from Beacon"}
    assert ["candidate_5" in problem for problem in ann.gather()] == [True]
    assert [path.read_bytes() for path in beacon.path.parent.iterdir()] == [before]


def test_verdicts_given_in_beacon_follow(ann, beacon):
    beacon.put("candidate_1", "Pending.", "candidate")
    beacon.put("candidate_2", "Old.", "approved", "memory_2")
    ann.gather()
    beacon.put("candidate_1", "Edited.", "approved", "memory_1")
    beacon.put("candidate_2", "Old.", "superseded", "memory_2", superseded_by="memory_1")
    assert (ann.served(), ann.inbox()) == (["Edited."], [])
    assert ann.store.find("memory_2").superseded_by == "memory_1"


def test_our_own_exports_do_not_come_back(ann, beacon):
    own = ann.learn("Pin the zone", "Own.")
    beacon.put(own.id, "Stale.", "approved", own.memory_id)
    beacon.put("candidate_1", "Pending.", "candidate")
    accepted = ann.accept()
    beacon.put("candidate_1", "Pending.", "approved", accepted.memory_id)
    ann.review.undo()
    assert ann.served() == ["Own."]
    ann.accept()
    beacon.put("candidate_1", "Pending.", "rejected", review_reason="beacon-tui: retired")
    beacon.run("DELETE FROM memories")
    assert ann.served() == ["Own.", "Pending."]


def test_a_newer_store_is_refused_by_name(ann, beacon):
    beacon.put("candidate_1", "Pending.", "candidate")
    beacon.run("PRAGMA user_version = 2")
    assert "version 2" in ann.gather()[0]
    assert ann.inbox() == []


def test_a_real_export_is_read_by_another_store_and_not_by_its_own(ann, bob):
    path = ann.workspace.places.home.path / ".beacon/endpoint/memory.db"
    own = ann.learn("Pin the zone", "Own.")

    async def export():
        async with BeaconMemory(name="beacon", path=str(path)).connect() as send:
            await send(own)

    path.parent.mkdir(parents=True)
    asyncio.run(export())
    shutil.copytree(path.parent, bob.workspace.places.home.path / ".beacon/endpoint")
    assert ann.served() == bob.served() == ["Own."]
    assert ann.store.find(own.id) == own
    assert bob.store.find(own.memory_id).project.id == own.project.id


def test_a_guard_in_beacons_store_is_off_until_it_is_approved_here(ann, beacon):
    beacon.put("candidate_1", "Live.", "approved", "memory_1", guard="git status")
    assert ann.served() == ["Live."] and not likely(ann.store.db.connection, "git status")
    ann.accept()
    assert likely(ann.store.db.connection, "git status") and ann.inbox() == []
