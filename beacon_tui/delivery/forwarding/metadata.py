"""What is left of an event or a session when no transcript text may leave.

Each is built anew from the fields named here, so a field that the model gains stays behind.
"""

import re
from functools import lru_cache

from beacon_index.model import GUARD, Event, Project, Trace, Withheld, digest

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:/@\[\]-]{0,127}")
_ACTIONS = frozenset(
    f"{category}.{action}"
    for category, actions in {
        "prompt": "submitted",
        "tool": "invoked started completed failed",
        "command": "executed invoked",
        "file": "read modified created",
        "mcp": "tool_invoked tool_listed connection",
        "approval": "requested allowed denied closed",
        "policy": "blocked",
        "agent": "message reasoning response response.completed plan detected",
        "assistant": "message",
        "session": "started ended activity status error context summary event compacting "
        "compacted handoff shared command interrupted rewound info warning",
        "subagent": "started stopped task",
        "model": "retry",
        "token": "usage",
        "cost": "usage",
    }.items()
    for action in actions.split()
)
_OPERATIONS = ("read", "create", "modify", "delete", "rename")
_DECISIONS = (GUARD, "requested", "allow", "allowed", "approved", "deny", "denied", "rejected")


@lru_cache(maxsize=1024)
def name(text: str) -> str:
    """A model can put a sentence where a name belongs, and then only its digest is sent."""
    return text if not text or _NAME.fullmatch(text) else digest(text)


def bare_event(event: Event) -> Event:
    decision = event.decision.partition(" ")[0]
    texts = (event.text, event.command, event.output, event.diff, event.path, event.arguments)
    return Event(
        id=name(event.id),
        type=event.type,
        action=event.action if event.action in _ACTIONS else "",
        timestamp=event.timestamp,
        not_before=event.not_before,
        outcome=event.outcome,
        agent=event.agent and digest(event.agent),  # Some harnesses name one after its task.
        call_id=name(event.call_id),
        tool=name(event.tool),
        exit_code=event.exit_code,
        duration_ms=event.duration_ms,
        operation=event.operation if event.operation in _OPERATIONS else "",
        mcp_server=name(event.mcp_server),
        mcp_tool=name(event.mcp_tool),
        decision=decision if decision in _DECISIONS else "",
        model=name(event.model),
        usage=event.usage,
        withheld=Withheld() if event.withheld or any(texts) else None,
    )


def bare_trace(trace: Trace) -> Trace:
    """A branch, like a working directory, is often named after the task."""
    return Trace(
        id=trace.id,
        harness=trace.harness,
        project=Project(id=trace.project.id),
        parent_id=trace.parent_id,
        version=name(trace.version),
        started_at=trace.started_at,
        updated_at=trace.updated_at,
        events=trace.events,
        messages=trace.messages,
        failures=trace.failures,
        fixed=trace.fixed,
        machines=trace.machines,
        models=[name(model) for model in trace.models],
        channels=[name(channel) for channel in trace.channels],
        usage=trace.usage,
        has_withheld=True,
    )
