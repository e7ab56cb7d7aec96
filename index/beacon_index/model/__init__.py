"""The vocabulary that every other package shares."""

from beacon_index.model.errors import UserError
from beacon_index.model.events import (
    CALL_TYPES,
    EVENT_TYPES,
    GUARD,
    Event,
    EventType,
    Line,
    Origin,
    Outcome,
    Phase,
    Result,
    Sighting,
    Usage,
    Withheld,
    combine,
)
from beacon_index.model.failures import Failure, Verdict
from beacon_index.model.lessons import KINDS, Content, Draft, Evidence, Kind, Lesson, State
from beacon_index.model.reading import Cursor, Fact, Note, SessionRead, fold_facts
from beacon_index.model.text import clip, digest, one_line
from beacon_index.model.times import SECOND, Clock, now, parse_time, rfc3339
from beacon_index.model.traces import Project, Trace, trace_id
from beacon_index.text.characters import strip_escapes

__all__ = [
    "CALL_TYPES",
    "EVENT_TYPES",
    "GUARD",
    "KINDS",
    "SECOND",
    "Clock",
    "Content",
    "Cursor",
    "Draft",
    "Event",
    "EventType",
    "Evidence",
    "Fact",
    "Failure",
    "Kind",
    "Lesson",
    "Line",
    "Note",
    "Origin",
    "Outcome",
    "Phase",
    "Project",
    "Result",
    "SessionRead",
    "Sighting",
    "State",
    "Trace",
    "Usage",
    "UserError",
    "Verdict",
    "Withheld",
    "clip",
    "combine",
    "digest",
    "fold_facts",
    "now",
    "one_line",
    "parse_time",
    "rfc3339",
    "strip_escapes",
    "trace_id",
]
