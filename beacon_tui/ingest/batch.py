"""One step of reading: parse, redact, compress, analyse and prepare the search text.

It touches no database, so it can run in a worker process.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from beacon_adapters.sources.kit.source import Busy, Reading
from beacon_index.history import pack
from beacon_index.history.parcels import Parcel
from beacon_index.model import Cursor, Event, Fact, Note, Result, SessionRead, clip
from beacon_index.search.schema import PreparedTexts
from beacon_index.text.characters import readable
from beacon_index.text.diffs import mended
from beacon_index.text.searchable import search_text
from beacon_tui.ingest.findings import Arrival, EarlyAnalysis, analyse_early
from beacon_tui.ingest.tasks import Task
from beacon_tui.redaction import Redactor

_UNREDACTED = frozenset({"id", "type", "outcome", "call_id", "agent"})


@dataclass
class Changes:
    """A session's new events, and results for calls that an earlier batch stored."""

    owner: str
    facts: dict[str, Fact]
    events: Parcel
    results: list[Result]
    withdrawn: set[str]


@dataclass
class Batch:
    cursor: Cursor
    sessions: dict[str, Changes] = field(default_factory=dict)
    finished: bool = True
    replaced: bool = False
    texts: PreparedTexts = field(default_factory=dict)
    analyses: dict[str, EarlyAnalysis] = field(default_factory=dict)


def read_batches(tasks: Sequence[Task], redactor: Redactor) -> list[Batch]:
    """A batch for each task. On a first read, each session is analysed with its sub-agents."""
    arrivals: dict[str, list[Arrival]] = defaultdict(list)
    batches = [_read(task, redactor, arrivals) for task in tasks]
    if all(task.is_first for task in tasks):
        for batch in batches:
            for name, changes in batch.sessions.items():
                if early := analyse_early(name, changes.facts, arrivals.pop(name, [])):
                    batch.analyses[name] = early
    return batches


def _read(task: Task, redactor: Redactor, arrivals: dict[str, list[Arrival]]) -> Batch:
    source, cursor, stamp = task.source, task.cursor, ""
    try:
        stamp = source.stamp(task.store.path)
        size = task.store.path.stat().st_size
        reading = source.read(task.store, task.row, cursor, task.budget)
    except Exception as error:  # One store that cannot be read must not stop the rest.
        if isinstance(error, FileNotFoundError) and not _is_dangling(task.store.path):
            return Batch(cursor)  # Moved or deleted since it was listed.
        reason = error.strerror if isinstance(error, OSError) else None
        problem = redactor.text(readable(reason or str(error) or type(error).__name__))
        # Recording the stamp means that the store is not tried again until it changes.
        stamp = "" if isinstance(error, Busy) else stamp
        return Batch(cursor.model_copy(update={"stamp": stamp, "error": problem}))
    finished = reading.finished and not reading.replaced
    marks: dict[str, object] = {"version": source.version, "stamp": stamp if finished else ""}
    marks |= _health(cursor, reading, reading.cursor.offset or size)
    batch = Batch(reading.cursor.model_copy(update=marks), {}, finished, reading.replaced)
    for name, session in reading.sessions.items():
        events, results = _finished_events(session, redactor)
        kept = [(at, event) for at, event in events.values() if event.id not in session.withdrawn]
        if session.owner:
            for _, event in kept:
                event.hand_to_session(name)
        arrived = [Arrival(task.row, event, pack(event, at)) for at, event in kept]
        # A sub-agent stands alone until its parent is read, which may be never.
        arrivals[session.owner if session.owner in arrivals else name] += arrived
        parcel = Parcel.of([one.packed for one in arrived])
        for (_, event), checksum in zip(kept, parcel.checksums, strict=True):
            # Beacon's copies are mostly merged into others, so their text would go unused.
            if event.type != "token_usage" and not event.sighting:
                batch.texts[event.id, checksum] = search_text(event)
        facts = {
            key: fact._replace(value=redactor.text(fact.value)[:1000])
            for key, fact in session.facts.items()
        }
        withdrawn = session.withdrawn - events.keys()
        batch.sessions[name] = Changes(session.owner, facts, parcel, results, withdrawn)
    return batch


def _health(before: Cursor, reading: Reading, size: int) -> dict[str, int]:
    """Count bytes and records that gave no events: the sign that a format has changed."""
    entries = (entry for session in reading.sessions.values() for _, entry in session.entries)
    named = any("name" in session.facts for session in reading.sessions.values())
    if named or any(not isinstance(entry, Event) or entry.type != "other" for entry in entries):
        return {"size": size}
    was, now = (
        sum(count for note, count in cursor.notes.items() if note is not Note.NO_SESSION)
        for cursor in (before, reading.cursor)
    )
    grown = max(size - before.size, 0)
    unparsed = before.unparsed_records + max(now - was, 0)
    return {
        "size": size,
        "bytes_without_events": before.bytes_without_events + grown,
        "unparsed_records": unparsed,
    }


def _is_dangling(path: Path) -> bool:
    return path.is_symlink() and not path.exists()


def _finished_events(
    session: SessionRead, redactor: Redactor
) -> tuple[dict[str, tuple[int, Event]], list[Result]]:
    """Each event with its position, by id, and the results whose calls were read earlier."""
    events: dict[str, tuple[int, Event]] = {}
    results = []
    for position, entry in session.entries:
        _make_safe(entry, redactor)
        first_position, known = events.get(entry.id, (position, None))
        if isinstance(entry, Event):
            if known is None or known.outcome == "running" or entry.outcome != "running":
                events[entry.id] = (first_position, entry)
        elif known:
            known.finish(entry)
        else:
            results.append(entry)
    return events, results


def _make_safe(entry: Event | Result, redactor: Redactor) -> None:
    """Redact first: cutting first could leave half a secret that no rule knows."""
    fields = vars(entry)
    for name in entry.model_fields_set - _UNREDACTED:
        value = fields[name]
        if type(value) is str and value:
            clipped = clip(redacted := redactor.text(value))
        elif value and isinstance(value, dict | list):
            clipped = _clipped(redacted := redactor.value(value))
        else:
            continue
        if clipped != value:
            # A diff that has lost lines no longer agrees with its hunks' counts.
            setattr(entry, name, mended(str(clipped), "") if name == "diff" else clipped)
            entry.redacted |= redacted != value
            entry.truncated |= clipped != redacted


def _clipped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _clipped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_clipped(item) for item in value]
    return clip(value) if isinstance(value, str) else value
