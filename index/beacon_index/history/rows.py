"""Events as rows. Packing needs no database, so worker processes can do it."""

import zlib
from typing import NamedTuple

from beacon_index.model import CALL_TYPES, Event, Line, Outcome, Phase, Usage, digest, one_line

ORDER = "place, turn, agent, position, id"
NEWEST_FIRST = ", ".join(f"{column} DESC" for column in ORDER.split(", "))
LINE_COLUMNS = ", ".join(Line._fields)
AGENT_COLUMN = Line._fields.index("agent")
USAGE_COLUMNS = tuple(Usage.model_fields)
MESSAGE_TYPES = ("user_message", "agent_message", "agent_reasoning")
_SERIALISER = Event.__pydantic_serializer__
_NO_USAGE = (None,) * len(USAGE_COLUMNS)
HAS_TEXT, IS_WITHHELD, IS_REDACTED, IS_TRUNCATED = 1, 2, 4, 8


class Copy(NamedTuple):
    """One source's record of an event, for merging. The harness's own has an empty `channel`."""

    row: int
    event: int | None
    position: int
    id: str
    timestamp: int
    sequence: int
    channel: str
    phase: Phase
    call_id: str
    subject: str
    outcome: Outcome


class Packed(NamedTuple):
    copy: Copy
    columns: tuple[object, ...]
    body: bytes


def pack(event: Event, position: int) -> Packed:
    seen = event.sighting
    copy = Copy(
        0,
        None,
        position,
        event.id,
        event.not_before or event.timestamp,
        seen.sequence if seen else 0,
        seen.channel if seen else "",
        seen.phase if seen else "whole",
        event.call_id,
        _subject(event),
        event.outcome,
    )
    return Packed(copy, event_columns(event), _SERIALISER.to_json(event, exclude_defaults=True))


def checksum(body: bytes) -> int:
    """Signed, so that SQLite stores it in four bytes."""
    return zlib.crc32(body) - (1 << 31)


def line_of(columns: tuple[object, ...]) -> Line:
    return Line._make(columns[: len(Line._fields)])


def event_columns(event: Event) -> tuple[object, ...]:
    """The columns of `events` from `id` on."""
    flags = (
        bool(event.text or event.command or event.output or event.diff) * HAS_TEXT
        + (event.withheld is not None) * IS_WITHHELD
        + event.redacted * IS_REDACTED
        + event.truncated * IS_TRUNCATED
    )
    return (*event.line(), event.model, flags, *usage_columns(event.usage))


def usage_columns(usage: Usage | None) -> tuple[object, ...]:
    return tuple(vars(usage).values()) if usage else _NO_USAGE


def usage_from(columns: tuple[object, ...]) -> Usage:
    return Usage.model_validate(dict(zip(USAGE_COLUMNS, columns, strict=True)))


def _subject(event: Event) -> str:
    """A key that is equal in every source's copy of an event, even if one cut its text."""
    kind: str
    if event.usage:
        kind, text = "usage", repr((usage_columns(event.usage), event.model, event.sighting))
    elif event.command:
        kind, text = "command", event.command
    elif event.path:
        kind, text = "read" if event.operation == "read" else "edit", event.path
    elif event.type in CALL_TYPES or event.tool:
        kind, text = "tool", event.mcp_tool or event.tool
    else:
        kind, text = event.type, event.text
        if event.type in ("session", "other", "approval", "error"):
            text = f"{event.action} {text}"
    text = one_line(text).strip('"')
    return f"{kind}:{digest(text, length=8) if text else ''}"
