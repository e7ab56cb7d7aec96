"""What reading a source yields, besides events."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from beacon_index.model.events import Event, Result


class Note(StrEnum):
    """Why a record did not become the event that it might have been."""

    MALFORMED = "not valid JSON"
    NOT_UTF8 = "not UTF-8"
    BROKEN_ARCHIVE = "in a damaged or unfinished archive"
    TOO_LARGE = "over the size limit"
    MISSHAPEN = "not in the expected shape"
    UNKNOWN = "of an unknown type, kept as other"
    NO_SESSION = "outside any session"

    @property
    def is_skip(self) -> bool:
        return self not in (Note.UNKNOWN, Note.NO_SESSION)


class Cursor(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """How far a store has been read. It is not redacted, so it never holds transcript text."""

    version: int = 0
    stamp: str = ""
    offset: int = 0
    check: int = 0
    latest: int = 0
    state: dict[str, Any] = {}
    notes: dict[Note, int] = {}
    error: str = ""
    size: int = 0
    # The aliases are the keys in stored cursors.
    bytes_without_events: int = Field(default=0, alias="barren")
    """How many bytes the store has grown by since it last gave an event."""
    unparsed_records: int = Field(default=0, alias="puzzles")
    """How many records were not understood in that time."""

    @property
    def gives_no_events(self) -> bool:
        """Whether the file grows but yields nothing, which suggests that its format changed."""
        return self.bytes_without_events > 500_000 or (
            self.bytes_without_events > 0 and self.unparsed_records >= 3
        )


class Fact(NamedTuple):
    """A value such as a session's name. The smallest tuple wins, whatever the reading order."""

    rank: int
    order: int
    value: str


def fold_facts(known: dict[str, Fact], claims: Mapping[str, Fact]) -> None:
    for name, claim in claims.items():
        known[name] = min(claim, known.get(name, claim))


@dataclass
class SessionRead:
    """What one read found of one session. `owner` is set when it is a sub-agent's."""

    owner: str = ""
    facts: dict[str, Fact] = field(default_factory=dict)
    entries: list[tuple[int, Event | Result]] = field(default_factory=list)
    withdrawn: set[str] = field(default_factory=set)
    """The ids of events, of this read or an earlier one, that a later record has made repeats."""
