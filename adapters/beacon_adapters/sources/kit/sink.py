"""Collects the events that a reader makes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from beacon_adapters.harnesses.injected import stopped_by, without_injected
from beacon_adapters.harnesses.prompts import typed_part
from beacon_index.model import (
    GUARD,
    Event,
    EventType,
    Fact,
    Note,
    Origin,
    Outcome,
    Result,
    SessionRead,
    fold_facts,
    trace_id,
)
from beacon_index.text.characters import readable

_ACTIONS = {
    "user_message": "prompt.submitted",
    "agent_message": "agent.message",
    "agent_reasoning": "agent.reasoning",
    "tool_call": "tool.invoked",
    "tool_result": "tool.completed",
    "command": "command.executed",
    "mcp": "mcp.tool_invoked",
    "token_usage": "token.usage",
    "error": "session.error",
    "read": "file.read",
    "create": "file.created",
    "file": "file.modified",
}
_CALLS = ("tool_call", "command", "file", "mcp")
MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError)
"""What a reader raises when a record is not what it expects."""


class Sink:
    """Takes what a reader makes of each record, and adds where and when it came from."""

    def __init__(self, notes: dict[Note, int], *, store: int = 0, witness: bool = False) -> None:
        self.sessions: dict[str, SessionRead] = {}
        self.notes = dict(notes)
        self.records: dict[str, object] = {}
        self.origin = Origin(store, 0, 0)
        self.position = 0
        self.timestamp = 0
        self.latest: int | None = None
        """The latest time so far, where records are appended as they happen."""
        self.agent = ""
        self._rank = int(witness)
        self._session: SessionRead | None = None
        self._prefix = ""

    def begin(self, prefix: str) -> None:
        """Start afresh on the next part of a store, whose records' keys get this prefix."""
        self.notes, self._session, self._prefix = {}, None, prefix
        self.position, self.timestamp, self.agent = 0, 0, ""

    @contextmanager
    def record(self, key: str, record: object) -> Iterator[None]:
        """Events added in this block come from `record`. If it is malformed, only it is skipped."""
        place = readable(f"{self._prefix}{key}")  # A key from SQLite may be null or a number.
        self.origin, self.records[place] = self.origin._replace(place=place), record
        try:
            yield
        except MISSHAPEN:
            self.note(Note.MISSHAPEN)

    def enter(self, harness: str, session_id: str, *, owner: str = "") -> None:
        """What follows belongs to this session. A sub-agent's names its parent as `owner`."""
        name = readable(trace_id(harness, session_id))
        self._session = self.sessions.get(name) or self.sessions.setdefault(name, SessionRead())
        if owner:
            self._session.owner = readable(trace_id(harness, owner))

    def describe(self, **facts: str) -> None:
        """Report `cwd`, `branch`, `remote`, `version` or `parent`. The earliest report counts."""
        order = self.timestamp or 1 << 62
        known = self._current.facts
        for name, value in facts.items():
            # Most records repeat what an earlier one said.
            if value and (name not in known or known[name][:2] >= (self._rank, order)):
                fold_facts(known, {name: Fact(self._rank, order, readable(value))})

    def worked_in(self, folder: str, commands: int) -> None:
        """Report a `cwd` that counts before any described. The one with most commands wins."""
        if folder:
            fold_facts(self._current.facts, {"cwd": Fact(-1, -commands, folder)})

    def name(self, name: str, *, by_user: bool = False) -> None:
        """Report the session's title. The latest counts, and the user's before the harness's."""
        if name:
            fold_facts(
                self._current.facts, {"name": Fact(not by_user, -self.position, readable(name))}
            )

    def add(self, event_id: str, event_type: EventType, **fields: Any) -> Event:
        """A call is running, and anything else is ok, unless `outcome` says otherwise."""
        defaults: dict[str, Any] = {
            "timestamp": self.timestamp,
            "outcome": "running" if event_type in _CALLS else "ok",
            "action": _ACTIONS.get(fields.get("operation", "")) or _ACTIONS.get(event_type, ""),
        }
        event = Event(
            id=readable(event_id), type=event_type, origins=(self.origin,), **defaults | fields
        )
        if event.output:
            _take_out_lessons(event)
        if self.latest is not None:
            event.not_before = self.latest if self.latest > event.timestamp else 0
            self.latest = max(self.latest, event.timestamp)
        if self.agent:
            event.hand_to(readable(self.agent))
        self._append(event)
        return event

    def finish(self, event_id: str, outcome: Outcome, **fields: Any) -> None:
        """Add a result to a call that was added earlier, in this read or another."""
        fields.setdefault("timestamp", self.timestamp)
        result = Result(id=readable(event_id), outcome=outcome, origins=(self.origin,), **fields)
        _take_out_lessons(result)
        self._append(result)

    def prompt(self, event_id: str, message: str, *, injected: bool = False) -> None:
        """Add something sent in the user's name: a prompt if a person typed it, else context."""
        if not injected and (typed := typed_part(message)):
            self.add(event_id, "user_message", text=typed)
        elif message.strip():
            self.add(event_id, "session", action="session.context", text=message)

    def reply(self, event_id: str, said: str, model: str, *, thinking: bool = False) -> None:
        """Add what the agent said, or was thinking, unless it is blank."""
        if said.strip():
            event_type: EventType = "agent_reasoning" if thinking else "agent_message"
            self.add(event_id, event_type, text=said, model=model)

    def withdraw(self, event_id: str) -> None:
        """Take back an event that was added earlier, because another now tells the same."""
        self._current.withdrawn.add(event_id)

    def rewound(self, event_id: str, detail: str) -> None:
        """The user went back. What was undone did happen, so it stays, with this after it."""
        self.add(event_id, "session", action="session.rewound", text=f"Rewound: {detail}")

    def unknown(self, event_id: str, kind: str) -> None:
        self.note(Note.UNKNOWN)
        self.add(event_id, "other", action=kind or "untyped record", outcome="unknown")

    def note(self, note: Note) -> None:
        self.notes[note] = self.notes.get(note, 0) + 1

    def _append(self, entry: Event | Result) -> None:
        self._current.entries.append((self.position, entry))
        # Positions are byte offsets. A record has more bytes than events, so they stay in order.
        self.position += 1

    @property
    def _current(self) -> SessionRead:
        if self._session is None:
            raise LookupError("a record came before its session was named")
        return self._session


def _take_out_lessons(call: Event | Result) -> None:
    """Harnesses store a guard's stop as a failure or a denial, and it is neither."""
    if call.outcome != "ok" and not call.exit_code and (lesson := stopped_by(call.output)):
        call.outcome, call.decision, call.note = "cancelled", GUARD, lesson
        call.output, call.exit_code = "", None
    call.output = without_injected(call.output)


def exit_outcome(exit_code: int | None) -> Outcome:
    return "unknown" if exit_code is None else "failed" if exit_code else "ok"


def remember(recent: dict[str, Any], key: str, value: Any, most: int = 200) -> None:
    """Set a key, dropping the oldest beyond `most`, so that a reader's saved state stays small."""
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > most:
        del recent[next(iter(recent))]
