import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

from pydantic import BaseModel

from beacon_index.model.text import clip, one_line

EventType = Literal[
    "user_message",
    "agent_message",
    "agent_reasoning",
    "tool_call",
    "tool_result",
    "command",
    "file",
    "mcp",
    "approval",
    "token_usage",
    "session",
    "error",
    "other",
]
EVENT_TYPES: tuple[EventType, ...] = get_args(EventType)
CALL_TYPES = frozenset({"tool_call", "tool_result", "command", "file", "mcp"})
Outcome = Literal["ok", "failed", "denied", "cancelled", "running", "unknown"]
GUARD = "guard"
"""The `decision` of a call that a guard cancelled. Its `note` is the lesson, as "ID: TITLE"."""
_STOPPED = "stopped by a lesson: "
Phase = Literal["approval", "start", "end", "whole"]
_DIFF_HEADER = re.compile(r"^--- .*\n\+\+\+ .*\n@@", re.MULTILINE)


RUNNING_COST = ".running-cost"
"""Ends the id of a cost that was taken from a session's running total."""


class Usage(BaseModel):
    """Disjoint input and cache counts; reasoning is inside output. None is "not recorded"."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    reasoning_output_tokens: int | None = None
    cost_usd: float | None = None

    @property
    def total(self) -> int:
        cached = (self.cache_read_input_tokens or 0) + (self.cache_creation_input_tokens or 0)
        return (self.input_tokens or 0) + (self.output_tokens or 0) + cached

    @property
    def new_tokens(self) -> int:
        """Rereading the cache costs little, and is left out."""
        return self.total - (self.cache_read_input_tokens or 0)

    def reported(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class Origin(NamedTuple):
    """Where a raw record is. `check` tells whether it is still the same record."""

    store: int
    place: int | str
    check: int


class Withheld(BaseModel):
    """All that is left of text which the source chose not to keep."""

    hash: str = ""
    bytes: int | None = None


class Sighting(BaseModel):
    """How an event was recorded by a source other than the harness's files, such as a hook."""

    channel: str
    phase: Phase = "whole"
    sequence: int = 0
    report: str = ""
    cumulative: bool = False


class Result(BaseModel):
    """What a later record adds to the call `id`."""

    id: str
    outcome: Outcome
    timestamp: int = 0
    exit_code: int | None = None
    duration_ms: int | None = None
    output: str = ""
    continues: bool = False
    diff: str = ""
    decision: str = ""
    note: str = ""
    redacted: bool = False
    truncated: bool = False
    origins: tuple[Origin, ...] = ()


class Line(NamedTuple):
    """An event without its payload: enough to list it."""

    id: str
    type: EventType
    action: str
    timestamp: int
    outcome: Outcome
    agent: str
    label: str
    title: str
    exit_code: int | None
    duration_ms: int | None
    added: int
    removed: int

    @property
    def was_stopped_by_lesson(self) -> bool:
        return self.outcome == "cancelled" and self.title.startswith(_STOPPED)


class Event(BaseModel):
    """One thing that happened. A tool call and its result are one event."""

    id: str
    type: EventType
    action: str = ""
    timestamp: int = 0
    not_before: int = 0
    """Set where an earlier record of the same file bears a later time: the file's order holds."""
    outcome: Outcome = "unknown"
    agent: str = ""
    call_id: str = ""
    text: str = ""
    tool: str = ""
    arguments: Any = None
    command: str = ""
    cwd: str = ""
    exit_code: int | None = None
    duration_ms: int | None = None
    output: str = ""
    path: str = ""
    operation: str = ""
    diff: str = ""
    mcp_server: str = ""
    mcp_tool: str = ""
    decision: str = ""
    note: str = ""
    model: str = ""
    usage: Usage | None = None
    withheld: Withheld | None = None
    redacted: bool = False
    truncated: bool = False
    sighting: Sighting | None = None
    origins: tuple[Origin, ...] = ()

    @property
    def title(self) -> str:
        mcp = f"{self.mcp_server} {self.mcp_tool}".strip()
        return self.command or self.path or mcp or self.tool or self.text or self.action

    @property
    def is_edit(self) -> bool:
        return self.type == "file" and self.operation != "read"

    @property
    def stopping_lesson(self) -> str:
        """The title of the lesson whose guard stopped this call, if one did."""
        return self.note.partition(": ")[2] if self.decision == GUARD else ""

    def finish(self, result: Result) -> None:
        self.outcome = result.outcome
        output = self.output + result.output if result.continues else result.output
        self.output = clip(output) or self.output
        self.exit_code = result.exit_code
        self.diff = result.diff or self.diff
        self.decision = result.decision or self.decision
        self.note = result.note or self.note
        self.redacted |= result.redacted
        self.truncated |= result.truncated or len(self.output) < len(output)
        self.origins = (*self.origins[:1], *result.origins)
        if result.duration_ms is not None:
            self.duration_ms = result.duration_ms
        elif 0 < self.timestamp < result.timestamp:
            self.duration_ms = (result.timestamp - self.timestamp) // 1000

    def hand_to(self, agent: str) -> None:
        """Mark as a sub-agent's. Its prompts were written by another agent, not by a person."""
        self.agent = agent
        if self.type == "user_message":
            self.type, self.action = "session", "subagent.task"

    def hand_to_session(self, trace_id: str) -> None:
        """For a sub-agent that has a session of its own. A name that it has already is kept."""
        self.hand_to(self.agent or trace_id.split(":", 2)[2])

    def line(self) -> Line:
        title = self.title
        if title == self.tool and isinstance(self.arguments, dict):
            subject = next((v for v in self.arguments.values() if isinstance(v, str)), "")
            title = f"{title} {subject}"
        elif self.usage:
            title = f"{self.usage.total:,} tokens {self.model}"
        elif self.withheld and title == self.action:
            title = "(text not recorded)"
        if self.stopping_lesson:
            title = f"{_STOPPED}{self.stopping_lesson} · {title}"
        changes = _DIFF_HEADER.sub("", self.diff)
        return Line(
            self.id,
            self.type,
            self.action,
            self.timestamp,
            self.outcome,
            self.agent,
            self.operation or self.decision,
            one_line(title),
            self.exit_code,
            self.duration_ms,
            changes.count("\n+"),
            changes.count("\n-"),
        )


_CERTAINTY = {"running": 0, "unknown": 1, "ok": 2, "failed": 3, "cancelled": 4, "denied": 4}
_VAGUE_TYPES = ("approval", "tool_call", "tool_result")
_PROSE = ("text", "command", "output", "diff")


def combine(copies: Sequence[Event]) -> Event:
    """Join several sources' copies of one event, keeping the fullest value of each field."""
    if len(copies) == 1:
        return copies[0]
    event = copies[0].model_copy()
    trusted = event.sighting is None and event.outcome not in ("running", "unknown")
    for copy in copies[1:]:
        if not trusted and _CERTAINTY[copy.outcome] > _CERTAINTY[event.outcome]:
            event.outcome, event.action = copy.outcome, copy.action
            event.exit_code = copy.exit_code
        if event.type in _VAGUE_TYPES and copy.type not in ("approval", "tool_result"):
            event.type = copy.type
        if event.decision == "requested":
            event.decision = copy.decision or event.decision
        for name, value in copy:
            own = getattr(event, name)
            # The harness's own text is complete. Other sources cut theirs, so take the longest.
            fuller = name in _PROSE and event.sighting is not None and len(value) > len(own)
            if name != "sighting" and (own is None or own == "" or fuller):
                setattr(event, name, value)
        event.redacted |= copy.redacted
        event.origins += copy.origins
    if event.text or event.output or event.diff:
        event.withheld = None
    return event
