"""Writing stores, and the checks that the tests of several sources make."""

import json
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from unidiff import PatchSet

from beacon_adapters.sources import all_sources
from beacon_tui.ingest.inspect import problems, raw_records
from beacon_tui.workspace import Places, Workspace
from tests.records import ingest


def execute(path, sql, *values):
    path.parent.mkdir(parents=True, exist_ok=True)
    values = [json.dumps(v) if isinstance(v, dict | list) else v for v in values]
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute(sql, values) if values else connection.executescript(sql)


def insert(path, table, **row):
    marks = ", ".join("?" * len(row))
    execute(path, f"REPLACE INTO {table} ({', '.join(row)}) VALUES ({marks})", *row.values())


def contents(history):
    return {
        trace.id: (
            trace,
            [event.model_dump(exclude={"origins"}) for event in history.events(trace.id)],
        )
        for trace in history.traces()
    }


def assert_as_one_reading(workspace, home):
    data = Path(tempfile.mkdtemp(dir=home.parent))
    with Workspace(Places.choose(home=home, data=data)) as fresh:
        assert contents(ingest(workspace)) == contents(ingest(fresh))


def assert_sound(workspace):
    """Nothing was skipped, each diff parses, and raw records show."""
    assert problems(workspace.history).all == []
    for trace in workspace.history.traces():
        events = workspace.history.events(trace.id)
        assert all(PatchSet(event.diff) for event in events if event.diff)
        for event in (events[0], events[-1]):
            assert all(record for _, record in raw_records(workspace, event))


def claimants(path):
    return [source.name for source in all_sources() if source.recognises(path)]


def rewrite(path, content):
    """Replace a file, and be sure that its time changes however coarse the clock is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    before = path.stat().st_mtime_ns if path.exists() else 0
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    os.utime(path, ns=(before, max(before + 1000, path.stat().st_mtime_ns)))
    return path


def commands(history, trace):
    found = history.events_of_type(trace, ["command"])
    return [(event.command, event.outcome, event.exit_code) for event in found]
