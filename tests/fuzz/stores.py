"""Valid stores of every source, and what reading one must do when a record in it is spoiled.

A file in `stores/` is a list of samples. Each has a `path` and its `records`, which are the lines
of a log, the rows of a database made by `schema`, the list at `key` in a `document`, or the files
around a `head`.
"""

import copy
import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from beacon_index.model import Cursor, Event, UserError
from beacon_tui.ingest.batch import read_batches
from beacon_tui.ingest.tasks import Task
from beacon_tui.redaction import Redactor

ODD = [
    *(None, True, 0, -1, 2**63, 10**400, 1e308, -0.5, "", " ", "\0", "\ud83d", "-1", "nan", "²"),
    *("{", "[1]", '{"a": null}', "9999-99-99", "0001-01-01T00:00:00+23:00", "9" * 5000, "../a"),
    *([], [None], [[]], [{}], ["a", 1], {}, {"type": []}, {"text": {}}),
    json.loads("[" * 150 + "]" * 150),
]
_REDACTOR = Redactor()


def samples(source):
    return json.loads((Path(__file__).parent / f"stores/{source.name}.json").read_text("utf-8"))


class Spoiler:
    """Input: a byte for the sample, one for the record, two for each change, then 0xFF and text."""

    def __init__(self, source, folder):
        self.source, self.folder, self.samples = source, folder, samples(source)
        self._owed = {}

    def seeds(self):
        return [
            bytes([number, place, 3, 0]) + b"\xffmake test"
            for number, sample in enumerate(self.samples)
            for place in range(len(sample["records"]))
        ]

    def __call__(self, data):
        with suppress(UserError):  # A header may say that the whole file is of a newer version.
            self._check(data)

    def _check(self, data):
        choices, _, text = data[2:].partition(b"\xff")
        number, place = data[:2].ljust(2, b"\0")
        sample = self.samples[number := number % len(self.samples)]
        records = list(sample["records"])
        place %= len(records)
        if (number, place) not in self._owed:
            whole = self._said(sample, records)
            assert whole, "the sample is not a valid store"
            without = self._said(sample, records[:place] + records[place + 1 :])
            self._owed[number, place] = whole & without
        records[place] = _spoiled(records[place], choices[:8], text.decode(errors="replace"))
        hidden = self._owed[number, place] - self._said(sample, records)
        if hidden and self.source.name == "gemini_cli":
            # A later line of this log may reword an event, which hides nothing if the event stays.
            kept = {event.id for event in _events(self._read(sample, records))}
            before = _events(self._read(sample, sample["records"]))
            hidden -= {event.command or event.text for event in before if event.id in kept}
            _write(self.folder / sample["path"], sample, records)
        assert not hidden, f"{records[place]!a:.2000} hid {hidden}"
        store = self.source.store_at(self.folder / sample["path"])
        [batch] = read_batches([Task(self.source, store, 1, Cursor(), 1 << 30)], _REDACTOR)
        assert not batch.cursor.error
        Cursor.model_validate_json(batch.cursor.model_dump_json())

    def _read(self, sample, records):
        path = self.folder / sample["path"]
        _write(path, sample, records)
        return self.source.read(self.source.store_at(path), 1, Cursor(), 1 << 30)

    def _said(self, sample, records):
        """Every prompt, reply and command; or the titles, from a store that holds nothing else."""
        reading = self._read(sample, records)
        titles = (session.facts.get("name") for session in reading.sessions.values())
        return {title.value for title in titles if title and self.source.name == "codex_titles"} | {
            event.command or event.text
            for event in _events(reading)
            if event.type in ("user_message", "agent_message", "command")
        } - {""}


def _events(reading):
    entries = (entry for session in reading.sessions.values() for _, entry in session.entries)
    return [entry for entry in entries if isinstance(entry, Event)]


def _slots(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _slots(value[key])


def _spoiled(record, choices, text):
    holder = [copy.deepcopy(record)]
    for where, what in zip(choices[::2], choices[1::2], strict=False):
        slots = list(_slots(holder))
        parent, key = slots[where % len(slots)]
        values = [text, *ODD, ...]
        if (value := values[what % len(values)]) is not ...:
            parent[key] = copy.deepcopy(value)
        elif parent is not holder:
            del parent[key]
    return holder[0]


def _write(path, sample, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    if "schema" in sample:
        _write_database(path, sample["schema"], records)
    elif "head" in sample:
        for old in path.parents[2].rglob("*.json"):
            old.unlink()
        path.write_text(json.dumps(sample["head"]))
        for record in (one for one in records if isinstance(one, dict)):
            for name in (name for name in record if name.endswith(".json")):
                (path.parents[2] / name).parent.mkdir(parents=True, exist_ok=True)
                (path.parents[2] / name).write_text(json.dumps(record[name]))
    elif "document" in sample:
        path.write_text(json.dumps(sample["document"] | {sample["key"]: records}))
    elif path.suffix == ".json":
        path.write_text(json.dumps(records))
    else:
        path.write_text("".join(f"{json.dumps(record)}\n" for record in records))


def _write_database(path, schema, rows):
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.executescript(schema)
        for row in rows:
            # A row that SQLite refuses is one that no harness can have written.
            with suppress(sqlite3.Error, AttributeError, TypeError, ValueError, OverflowError):
                [(table, cells)] = row.items()
                names = ", ".join(f'"{name}"' for name in cells)
                values = [
                    json.dumps(cell) if isinstance(cell, dict | list) else cell
                    for cell in cells.values()
                ]
                marks = ", ".join("?" * len(values))
                db.execute(f'INSERT INTO "{table}" ({names}) VALUES ({marks})', values)
        path.write_bytes(db.serialize())
