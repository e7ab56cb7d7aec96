"""beacon-tui's own export of a trace: a header line, then one line for each event."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from beacon_adapters.sources.kit.fields import Json, text
from beacon_adapters.sources.kit.jsonl import JsonlSource, Reader, Record
from beacon_adapters.sources.kit.sink import Sink
from beacon_adapters.sources.kit.source import Home
from beacon_index.model import Event, Trace, UserError

_FORMAT = "beacon-tui-trace"
_VERSION = 1
_FACTS = ("cwd", "branch", "remote", "version", "parent")
# These tell where the exporting machine found an event. What is exported is already merged.
_LOCAL = {"origins", "sighting"}


def export_lines(trace: Trace, events: Iterable[Event], about: Json) -> Iterator[str]:
    """`about` goes into the header for other readers; it is worked out again when read back."""
    facts = (trace.cwd, trace.branch, trace.project.remote_url, trace.version, trace.parent_id)
    session = {"name": trace.name, **dict(zip(_FACTS, facts, strict=True))}
    header = {"format": _FORMAT, "version": _VERSION, "trace": trace.id, "session": session}
    yield json.dumps(header | about)
    for event in events:
        fields = event.model_dump(mode="json", exclude_defaults=True, exclude=_LOCAL)
        yield json.dumps({"trace": trace.id, "event": fields | {"outcome": event.outcome}})


class ExportReader(Reader):
    trace: str = ""
    place: int = 0
    agent: str = ""

    def read(self, record: Record, sink: Sink) -> None:
        data = record.data
        kind, harness, session_id = data["trace"].split(":", 2)
        if kind != "session" or not (harness and session_id):
            raise ValueError("not a trace's id")
        sink.enter(harness, session_id)
        if data["trace"] != self.trace:
            self.trace, self.place, self.agent = data["trace"], 0, ""
        if data.get("format") == _FORMAT:
            self._header(data, sink)
        else:
            self._event(Event.model_validate(data["event"]), sink)

    def _header(self, data: Json, sink: Sink) -> None:
        if data["version"] > _VERSION:
            raise UserError("a newer beacon-tui exported it; upgrade to open it")
        sink.describe(**{name: text(data["session"], name) for name in _FACTS})
        sink.name(text(data["session"], "name"))

    def _event(self, event: Event, sink: Sink) -> None:
        given = event.model_dump(exclude={"id", "type", *_LOCAL})
        added = sink.add(event.id, event.type, **given)
        # Keep the file's order, although events with the same time are usually sorted by agent.
        earliest = self.place + (event.agent < self.agent)
        self.place = max(event.not_before or event.timestamp, earliest)
        self.agent = event.agent
        added.not_before = self.place if self.place != event.timestamp else 0


class Exported(JsonlSource):
    name = "exported"
    label = "beacon-tui export"
    patterns = ("*.jsonl",)
    reader = ExportReader

    def claims(self, record: Json) -> bool:
        is_event = text(record, "trace").startswith("session:") and "event" in record
        return record.get("format") == _FORMAT or is_event

    def roots(self, home: Home) -> list[Path]:
        """An export is read only where the user points to it."""
        return []


SOURCES = (Exported,)
