"""Anyone who can write to the shared index chose its text, so it is checked as it arrives."""

import json
import re
from typing import Any

from beacon_adapters.forwarders.opensearch.documents import Json
from beacon_index.model import Event, Trace, one_line
from beacon_index.model.text import clip
from beacon_index.text.visible import visible
from beacon_tui.redaction import Redactor
from beacon_tui.sessions.session import redacted, redacted_event

_LONGEST_PAYLOAD = 4_000_000
_LONGEST_NAME = 1000
_MOST_ITEMS = 2000
_DEEPEST = 40
# The year 3000, in microseconds. Later times cannot be shown, and no count or duration is larger.
_LARGEST_NUMBER = 32_503_680_000_000_000
_TRACE_ID = re.compile(r"session:[^:\x00-\x1f]{1,80}:[^\x00-\x1f]{1,500}")
_SUMMARY_TEXT = ("name", "prompt", "cwd", "branch", "version", "parent_id")


class Arrivals:
    """What is malformed or too large comes back as None."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor

    def name(self, text: object) -> str:
        return visible(one_line(self._redactor.text(str(text)[:_LONGEST_PAYLOAD]), _LONGEST_NAME))

    def machine(self, source: Json) -> str:
        """Never empty, which would mean this machine."""
        return one_line(self.name(source.get("machine", "")), 64) or "unnamed"

    def trace_id(self, source: Json) -> str | None:
        given = source.get("trace")
        return given if isinstance(given, str) and _TRACE_ID.fullmatch(given) else None

    def trace(self, source: Json) -> Trace | None:
        if (trace_id := self.trace_id(source)) is None:
            return None
        known = {"id": trace_id, "harness": trace_id.split(":")[1], "machines": []}
        try:
            trace = redacted(Trace.model_validate(_payload(source) | known), self._redactor)
        except (ValueError, RecursionError):
            return None
        short = {name: getattr(trace, name)[:_LONGEST_NAME] for name in _SUMMARY_TEXT}
        trace = Trace.model_validate(_clipped(trace.model_dump()) | short)
        return trace.model_copy(update={"machines": [self.machine(source)]})

    def event(self, source: Json) -> Event | None:
        try:
            given = Event.model_validate(_payload(source) | {"origins": (), "sighting": None})
        except (ValueError, RecursionError):
            return None
        if max(map(len, (given.id, given.call_id, given.agent))) > _LONGEST_NAME:
            return None
        # Redacted first, since no rule knows half of a secret.
        fields = redacted_event(given, self._redactor).model_dump(exclude_defaults=True)
        short = _clipped(fields)
        return Event.model_validate(short | ({} if short == fields else {"truncated": True}))


def _payload(source: Json) -> Json:
    text = source.get("payload")
    if not isinstance(text, str) or len(text) > _LONGEST_PAYLOAD:
        raise ValueError("no payload of a usable size")
    if not isinstance(payload := _tamed(json.loads(text)), dict):
        raise ValueError("not an object")
    return payload


def _tamed(value: Any, depth: int = 0) -> Any:
    """Without what SQLite, UTF-8 or a calendar would refuse."""
    if depth > _DEEPEST:
        return None
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, list):
        return [_tamed(item, depth + 1) for item in value[:_MOST_ITEMS]]
    if isinstance(value, dict):
        items = list(value.items())[:_MOST_ITEMS]
        return {_tamed(key): _tamed(item, depth + 1) for key, item in items}
    if isinstance(value, int | float) and not abs(value) < _LARGEST_NUMBER:
        return 0
    return value


def _clipped(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_clipped, value))
    if isinstance(value, dict):
        return {clip(key): _clipped(item) for key, item in value.items()}
    return clip(value) if isinstance(value, str) else value
