"""Events, verdicts and stops in the envelope of Beacon's log, which its dashboards expect."""

import getpass
import socket
import sys
from contextlib import suppress
from typing import Any

from beacon_adapters.forwarders.base import Record, compact
from beacon_index.lessons.records import Stop
from beacon_index.model import CALL_TYPES, GUARD, Event, Lesson, Trace, Usage, rfc3339
from beacon_index.model.text import clip
from beacon_tui.delivery.forwarding.metadata import bare_event, bare_trace, name
from beacon_tui.workspace import Workspace

Json = dict[str, Any]
_LONGEST_TEXT = 8000
_TYPES = {
    "user_message": ("prompt", "prompt.submitted"),
    "agent_message": ("agent", "agent.message"),
    "agent_reasoning": ("agent", "agent.reasoning"),
    "tool_call": ("tool", "tool.invoked"),
    "tool_result": ("tool", "tool.completed"),
    "command": ("command", "command.executed"),
    "file": ("file", "file.modified"),
    "mcp": ("mcp", "mcp.tool_invoked"),
    "approval": ("approval", "approval.requested"),
    "token_usage": ("metric", "token.usage"),
    "session": ("session", "session.event"),
    "error": ("session", "session.error"),
    "other": ("session", "session.event"),
}
"""Each type's category, and its action if the event names none."""
_FILE_ACTIONS = {"read": "file.read", "create": "file.created"}
_SEVERITIES = {"failed": "high", "denied": "medium"}
_PARTS = {"agent_message": "text", "agent_reasoning": "reasoning"}


class Envelopes:
    """The one place where text is let through or held back."""

    def __init__(self, workspace: Workspace, *, content: bool) -> None:
        self._workspace, self._content = workspace, content
        system = "windows" if sys.platform == "win32" else sys.platform
        self._endpoint = {"os": system, "hostname": socket.gethostname()}
        self._user: Json = {}
        with suppress(KeyError, OSError):  # A container's user may have no name.
            self._user = {"name": getpass.getuser()}

    def summary(self, trace: Trace) -> Trace:
        return trace if self._content else bare_trace(trace)

    def of_event(self, id_: str, revision: int, summary: Trace, event: Event) -> Record:
        event = event if self._content else bare_event(event)
        at = event.timestamp or summary.updated_at or self._workspace.clock()
        envelope = self._opening(id_, at, _TYPES[event.type][0], _action(event), event.outcome)
        details = _details(event)
        envelope |= _filled(
            sequence=revision,
            harness=_filled(name=summary.harness, version=summary.version),
            session=_filled(id=summary.session_id, working_directory=event.cwd or summary.cwd),
            trace={"id": summary.id},
            repository=summary.project.id,
            branch=summary.branch,
            model=event.model,
            **details,
        )
        if summary.machine:
            envelope["endpoint"] = self._endpoint | {"hostname": summary.machine}
            envelope.pop("user", None)
        if event.withheld:
            envelope["content"] = {"retention": "metadata", "included": False}
        elif self._content:
            is_cut = event.truncated or "field_truncated" in details
            envelope["content"] |= {"redacted": event.redacted, "truncated": is_cut}
        return Record(id_, at, envelope, summary, event)

    def of_verdict(self, id_: str, at: int, action: str, lesson: Lesson) -> Record:
        envelope = self._opening(id_, at, "lesson", f"lesson.{action}", "ok")
        about = self._lesson(lesson) | _filled(
            state=lesson.state,
            revision=lesson.revision,
            origin=lesson.origin,
            decided_in=name(lesson.decided_in),
            unconfirmed=lesson.unconfirmed,
            body=self._text(lesson.content.body),
            applicability=self._text(lesson.content.applicability),
            reason=self._text(lesson.reason),
        )
        return Record(id_, at, envelope | _filled(repository=lesson.project.id, lesson=about))

    def of_stop(self, id_: str, stop: Stop, lesson: Lesson, repository: str) -> Record:
        """With `overridden_at`, it tells that the agent insisted and the call ran."""
        at = stop.overridden_at or stop.at
        action, decision = ("overridden", "allow") if stop.overridden_at else ("blocked", "deny")
        envelope = self._opening(id_, at, "approval", f"policy.{action}", "denied")
        envelope["event"]["outcome"] = "unknown" if stop.overridden_at else "cancelled"
        about, call = self._lesson(lesson), name(stop.overriding_call_id or stop.call_id)
        envelope |= _filled(
            harness={"name": stop.harness, "collection_method": "hook"},
            session=_filled(id=stop.session_id),
            repository=repository,
            policy=_filled(
                id=about["id"], name=about.get("title"), decision=decision, enforcement=GUARD
            ),
            gen_ai={"tool": {"call": {"id": call}}} if call else None,
            lesson=about,
        )
        return Record(id_, at, envelope)

    def _opening(self, id_: str, at: int, category: str, action: str, outcome: str) -> Json:
        event = {"kind": "agent_runtime", "id": id_, "action": action, "category": category}
        return _filled(
            timestamp=f"{rfc3339(at)[:-1]}000Z",
            vendor="beacon",
            product="endpoint-agent",
            schema_version="1.0",
            forwarder="beacon-tui",
            event=event | {"outcome": outcome},
            severity=_SEVERITIES.get(outcome, "info"),
            endpoint=self._endpoint,
            user=self._user,
            harness={"name": "endpoint"},
            message=action,
            content={
                "retention": "redacted" if self._content else "metadata",
                "included": self._content,
            },
        )

    def _lesson(self, lesson: Lesson) -> Json:
        return _filled(
            id=name(lesson.id),
            memory_id=name(lesson.memory_id),
            kind=lesson.content.kind,
            personal=lesson.content.personal,
            title=self._text(lesson.content.title),
            guard=self._text(lesson.content.guard),
        )

    def _text(self, text: str) -> str:
        """Unlike an event, a lesson may have been typed, and so has not been redacted yet."""
        return clip(self._workspace.redactor.text(text), _LONGEST_TEXT) if self._content else ""


def _action(event: Event) -> str:
    """We keep a call and its result as one event, where Beacon has an action for each."""
    usual = _TYPES[event.type][1]
    if event.type not in CALL_TYPES:
        return event.action if "." in event.action else usual
    if event.outcome == "running":
        return "tool.invoked"
    if event.outcome == "denied" or event.decision == GUARD:
        return "approval.denied"
    if event.type in ("tool_call", "tool_result"):
        return "tool.failed" if event.outcome == "failed" else "tool.completed"
    return _FILE_ACTIONS.get(event.operation, usual)


def _details(event: Event) -> Json:
    arguments = event.arguments
    whole = (event.text, event.command, event.output, event.diff, event.note, event.path)
    text, command, output, diff, note, path = cut = tuple(clip(x, _LONGEST_TEXT) for x in whole)
    if arguments is not None and len(written := compact(arguments)) > _LONGEST_TEXT:
        arguments = clip(written, _LONGEST_TEXT)
    details: Json = {"field_truncated": (cut != whole or arguments is not event.arguments) or None}
    gen_ai = _filled(agent=_filled(id=event.agent), usage=event.usage and _usage(event.usage))
    if event.type == "user_message":
        details["prompt"] = _filled(text=text)
    elif text and event.type in _PARTS:
        parts = [{"type": _PARTS[event.type], "content": text}]
        gen_ai["output"] = {"messages": [{"role": "assistant", "parts": parts}]}
    elif text:
        details["message"] = text
    if event.type in CALL_TYPES or event.type == "approval":
        is_shell = event.type == "command" or bool(command)
        took = event.duration_ms
        result = None if is_shell else output
        if call := _filled(id=event.call_id, arguments=arguments, result=result):
            gen_ai["tool"] = {"call": call}
        details |= {
            "tool": _filled(name=event.tool, duration_ms=None if is_shell else took),
            "file": _filled(path=path, operation=event.operation, diff=diff),
            "mcp": _filled(server=event.mcp_server, tool=event.mcp_tool),
        }
        if is_shell:
            details["command"] = _filled(
                command=command, exit_code=event.exit_code, duration_ms=took, output=output
            )
    if event.decision == GUARD:
        details["policy"] = _filled(decision="deny", enforcement=GUARD, reason=note)
    elif event.decision or event.outcome == "denied":
        details["approval"] = _filled(decision=event.decision or "denied", reason=note)
    if event.outcome == "failed":
        kind = "tool_execution_failed" if event.type in CALL_TYPES else "session_error"
        details["error"] = {"type": kind}
    return _filled(**details, gen_ai=gen_ai)


def _usage(usage: Usage) -> Json:
    return _filled(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read=_filled(input_tokens=usage.cache_read_input_tokens),
        cache_creation=_filled(input_tokens=usage.cache_creation_input_tokens),
        reasoning=_filled(output_tokens=usage.reasoning_output_tokens),
        cost_usd=usage.cost_usd,
    )


def _filled(**members: Any) -> Json:
    """Beacon leaves out what is empty. Zero and false are not."""
    return {key: value for key, value in members.items() if value or value == 0}
