"""Traces and events under the JSON keys of `beacon endpoint traces`."""

from beacon_index.model import Event, Failure, Trace, rfc3339
from beacon_tui.lessons.retrieval.documents import Document, content_document, present
from beacon_tui.lessons.review.queue import Entry

SHARING = {"state": "local_only", "visibility": "private"}
_FAILURE_KEYS = (
    "kind trace_id event_id call_id command part error_lines signature verdict fix_event_id "
    "fix_call_id fix_command steps cause reverted_by by_hand lesson_score".split()
)
_ACTORS = {
    "user_message": "user",
    "agent_message": "assistant",
    "agent_reasoning": "assistant",
    **dict.fromkeys(("tool_call", "tool_result", "command", "file", "mcp"), "tool"),
}
_CATEGORIES = {
    "user_message": "prompt",
    "agent_message": "agent",
    "agent_reasoning": "agent",
    "tool_call": "tool",
    "tool_result": "tool",
    "token_usage": "metric",
    "error": "session",
    "other": "",
}


def summary(trace: Trace) -> Document:
    retention = "metadata" if not trace.has_text else "mixed" if trace.has_withheld else "full"
    updated = trace.updated_at and rfc3339(trace.updated_at)
    return {
        "id": trace.id,
        "event_count": trace.events,
        "harness": present(
            name=trace.harness, version=trace.version, collection_methods=trace.channels
        ),
        "content": {
            "retention": retention,
            "has_redactions": trace.has_redactions,
            "has_truncations": trace.has_truncations,
        },
        "sharing": SHARING,
        **present(
            title=cut(trace.prompt or trace.name, 80),
            preview=cut(trace.prompt, 160),
            name=trace.name,
            machine=trace.machine,
            parent_id=trace.parent_id,
            started_at=trace.started_at and rfc3339(trace.started_at),
            ended_at=updated,
            updated_at=updated,
            local_event_count=trace.events,
            local_message_count=trace.messages,
            session=present(id=trace.session_id, working_directory=trace.cwd),
            repository=present(
                path=trace.cwd, branch=trace.branch, remote_url=trace.project.remote_url
            ),
            model=trace.models and {"names": trace.models, "primary": trace.models[0]},
            token_usage=present(**trace.usage.reported()),
            project=present(name=trace.project.name, id=trace.project.id),
        ),
    }


def event(source: Event, number: int, finding: str = "") -> Document:
    """`finding` is the kind of failure that the event is, if any."""
    command = present(
        command=source.command,
        duration_ms=source.duration_ms,
        output=_content(source, source.output, withheld=source.type == "command"),
    )
    if source.exit_code is not None:
        command["exit_code"] = source.exit_code
    is_spoken = source.type in ("user_message", "agent_message", "agent_reasoning")
    result = source.output if source.type != "command" else ""
    return {
        "id": source.id,
        "number": number,
        "timestamp": rfc3339(source.timestamp) if source.timestamp else "",
        "type": source.type,
        "action": source.action,
        "source_event_id": source.id,
        "outcome": source.outcome,
        **present(
            agent=source.agent,
            likely_failure=finding == "hidden",
            correction=finding == "correction" or (finding == "denial" and bool(source.note)),
            category=_CATEGORIES.get(source.type, source.type),
            tool_call_id=source.type != "token_usage" and source.call_id,
            actor=_ACTORS.get(source.type, "runtime"),
            title=source.action if source.title == source.text else source.title,
            summary=source.note,
            content=_content(source, source.text, withheld=is_spoken),
            tool=present(
                name=source.tool,
                command=source.command,
                path=source.path,
                arguments=source.arguments,
                result=result,
            ),
            command=source.type == "command" and command,
            file=source.path
            and present(
                path=source.path,
                operation=source.operation,
                diff=_content(source, source.diff, withheld=source.is_edit),
            ),
            mcp=present(server=source.mcp_server, tool=source.mcp_tool),
            approval=source.decision and present(decision=source.decision, reason=source.note),
            model=source.model,
            usage=source.usage and present(**source.usage.reported()),
        ),
    }


def failure(source: Failure) -> Document:
    document = {name: getattr(source, name) for name in _FAILURE_KEYS} | {"error": source.error}
    return document | {
        name: document[name] or None for name in ("call_id", "fix_call_id", "reverted_by")
    }


def inbox_item(entry: Entry) -> Document:
    if entry.item:
        seen = [(f.trace_id, f.event_id, f.call_id) for f in entry.item.occurrences]
    else:
        evidence = entry.lesson.evidence if entry.lesson else []
        seen = [(e.trace_id, first.id, first.call_id) for e in evidence for first in e.events[:1]]
    return {
        "id": entry.id,
        "kind": entry.item.best.kind if entry.item else "draft",
        "unsolved": bool(entry.item and entry.item.is_unsolved),
        "score": entry.score,
        "reason": entry.reason,
        "cautions": [],
        "sessions": len({trace_id for trace_id, _, _ in seen}),
        "project": present(**entry.project.model_dump()),
        "occurrences": [
            {"trace_id": trace_id, "event_id": event_id, "call_id": call_id or None}
            for trace_id, event_id, call_id in seen
        ],
        "draft": {"applicability": "", "tags": [], "guard": ""} | content_document(entry.content),
    }


def cut(text: str, size: int) -> str:
    """At most `size` bytes of UTF-8, ending on a whole character."""
    return text.encode()[:size].decode(errors="ignore")


def _content(source: Event, text: str, *, withheld: bool) -> Document | None:
    if text:
        marks = present(redacted=source.redacted, truncated=source.truncated)
        return {"retention": "full", "included": True, "text": text, **marks}
    if withheld and source.withheld:
        return {
            "retention": "metadata",
            "included": False,
            **present(**source.withheld.model_dump()),
        }
    return None
