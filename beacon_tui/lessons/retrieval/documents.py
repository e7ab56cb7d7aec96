"""Lessons as the JSON documents that Beacon's users and agents know."""

from typing import Any

from beacon_index.model import Content, Evidence, Lesson, rfc3339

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


def candidate_document(lesson: Lesson) -> Document:
    """It keeps the text that was proposed; edits made at approval are the memory's."""
    closed = lesson.closed_at and rfc3339(lesson.closed_at)
    content = lesson.content if lesson.state == "candidate" else lesson.proposed
    return {
        **_common(lesson, lesson.id, content),
        "state": beacon_state(lesson),
        **present(
            memory_id=lesson.approved_at and lesson.memory_id,
            approved_at=lesson.approved_at and rfc3339(lesson.approved_at),
            superseded_by=lesson.superseded_by,
            review_reason=lesson.reason,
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
    document = {"id": lesson.memory_id, **served_document(lesson.content)}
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
        "project": present(**lesson.project.model_dump()),
        **content_document(content),
        **present(citations=content.citations),
        "evidence": [_evidence(evidence) for evidence in lesson.evidence],
        "created_at": rfc3339(lesson.created_at),
        "updated_at": rfc3339(lesson.updated_at),
    }


def _evidence(evidence: Evidence) -> Document:
    return present(
        trace_id=evidence.trace_id,
        event_ids=[event.id for event in evidence.events],
        summary=evidence.summary,
        redacted=any(event.redacted for event in evidence.events),
        truncated=any(event.truncated for event in evidence.events),
    )
