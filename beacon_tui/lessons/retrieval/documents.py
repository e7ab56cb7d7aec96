"""Lessons as the JSON documents that Beacon's users and agents know."""

from typing import Any

from beacon_index.model import Content, Evidence, Lesson, rfc3339
from beacon_index.text.doubt import UNCONFIRMED
from beacon_index.text.hidden import without_hidden

Document = dict[str, Any]
_SCHEMA = "beacon.learning.v1"
_BRIEF_BYTES = 1200
_CUT = "...[truncated]"


def present(**fields: Any) -> Document:
    """The fields that are not empty, zero or false."""
    return {key: value for key, value in fields.items() if value}


def beacon_state(lesson: Lesson) -> str:
    """Beacon has no retired state. Such a lesson is rejected, with a `retired_at`."""
    return "rejected" if lesson.state == "retired" else lesson.state


def candidate_document(lesson: Lesson, draft: Content | None = None) -> Document:
    """While it waits, it has the text that approval would serve. Then it has what was proposed."""
    closed = lesson.closed_at and rfc3339(lesson.closed_at)
    is_waiting = lesson.state == "candidate" or lesson.awaits_confirmation
    content = draft or lesson.content if is_waiting else lesson.proposed
    return {
        **_common(lesson, lesson.id, content),
        "state": beacon_state(lesson),
        **present(
            memory_id=lesson.approved_at and lesson.memory_id,
            approved_at=lesson.approved_at and rfc3339(lesson.approved_at),
            superseded_by=lesson.superseded_by,
            review_reason=lesson.reason,
            decided_in=lesson.decided_in,
            **{f"{state}_at": closed for state in (lesson.state, beacon_state(lesson)) if closed},
        ),
    }


def memory_document(lesson: Lesson) -> Document:
    document = _common(lesson, lesson.memory_id, lesson.content)
    created = rfc3339(lesson.approved_at)
    return document | {
        "candidate_id": lesson.id,
        "created_at": created,
        "revision": lesson.revision,
    }


def brief_document(lesson: Lesson) -> Document:
    """A search hit: the text, and the trace that it came from."""
    document = {"id": lesson.memory_id, **served_document(lesson.content), **_doubt(lesson)}
    return document | present(trace_id=lesson.evidence and lesson.evidence[0].trace_id)


def served_document(content: Content) -> Document:
    """The text as a search gives it to an agent, with a long body cut."""
    document, body = content_document(content), content.body.encode()
    if len(body) > _BRIEF_BYTES:
        document["body"] = body[: _BRIEF_BYTES - len(_CUT)].decode(errors="ignore") + _CUT
    return document


def content_document(content: Content) -> Document:
    return {
        "kind": content.kind,
        "title": content.title,
        "body": content.body,
        **present(
            applicability=content.applicability,
            tags=content.tags,
            personal=content.personal,
            guard=content.guard,
            harness=content.harness,
        ),
    }


def _common(lesson: Lesson, document_id: str, content: Content) -> Document:
    return {
        "schema_version": _SCHEMA,
        "id": document_id,
        "project": {name: without_hidden(value) for name, value in lesson.project if value},
        **content_document(content),
        **present(citations=content.citations),
        **_doubt(lesson),
        "evidence": [_evidence(evidence) for evidence in lesson.evidence],
        "created_at": rfc3339(lesson.created_at),
        "updated_at": rfc3339(lesson.updated_at),
    }


def _doubt(lesson: Lesson) -> Document:
    return present(unconfirmed=lesson.is_live and lesson.unconfirmed and UNCONFIRMED)


def _evidence(evidence: Evidence) -> Document:
    return present(
        trace_id=evidence.trace_id,
        event_ids=[without_hidden(event.id) for event in evidence.events],
        summary=evidence.summary,
        redacted=any(event.redacted for event in evidence.events),
        truncated=any(event.truncated for event in evidence.events),
    )
