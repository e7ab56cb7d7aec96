"""Beacon's own store, so that its MCP server and its commands have our lessons too."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from pydantic import Field, ValidationInfo, field_validator

from beacon_adapters.destinations.base import Destination, Send
from beacon_adapters.destinations.beacon_rows import Document, Rows, project_document, reviewing
from beacon_adapters.sources.kit.source import Home
from beacon_index.model import Content, Lesson, UserError, rfc3339

# Beacon drops unknown keys, so this word marks our rows: as a tag on candidates that we made, and
# as a prefix of the reason in our verdicts, which a later review in Beacon overwrites.
_MARK = "beacon-tui"
_VERDICT_KEYS = ("rejected_at", "superseded_at", "superseded_by", "review_reason")


class BeaconMemory(Destination):
    path: str = Field(default="", validate_default=True)
    """By default, where Beacon keeps `memory.db` in user mode."""

    @field_validator("path")
    @classmethod
    def _found(cls, path: str, info: ValidationInfo) -> str:
        from beacon_adapters.sources.beacon import BeaconLog

        home, folder = info.context or (Path.home(), Path.cwd())
        if path:
            return str(home / path[2:] if path.startswith("~/") else folder / path)
        logs = BeaconLog().roots(Home(home))[-1]
        return str((logs.parent if logs.name == "logs" else logs) / "memory.db")

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Send]:
        import asyncio

        yield lambda lesson: asyncio.to_thread(self._send, lesson)

    def _send(self, lesson: Lesson) -> None:
        project = project_document(lesson.project)
        with reviewing(Path(self.path)) as rows:
            candidate = rows.find("candidates", id=lesson.id)
            memory = rows.find("memories", candidate_id=lesson.id)
            if candidate and _is_closed_by_beacon(candidate):
                if lesson.is_live:
                    raise UserError(f"It was {candidate['state']} in Beacon; retire it here too.")
            elif lesson.is_live:
                _approve(rows, lesson, candidate or _candidate(lesson, project), memory)
            elif candidate:
                _withdraw(rows, lesson, candidate, memory)


def _is_closed_by_beacon(candidate: Document) -> bool:
    is_closed = candidate["state"] in ("rejected", "superseded")
    return is_closed and not candidate.get("review_reason", "").startswith(f"{_MARK}: ")


def _approve(rows: Rows, lesson: Lesson, candidate: Document, memory: Document | None) -> None:
    """What came from Beacon keeps its ids, project and evidence; only the memory's text is ours."""
    if memory is None:
        memory = {key: candidate.get(key) for key in ("schema_version", "project", "evidence")}
        memory["id"] = candidate.get("memory_id") or lesson.memory_id
        memory |= {"candidate_id": lesson.id, "created_at": rfc3339(lesson.approved_at)}
    rows.save("memories", memory | _text(lesson.content) | {"superseded_by": ""})
    if candidate["state"] != "approved":
        verdict = {
            "state": "approved",
            "memory_id": memory["id"],
            "approved_at": rfc3339(lesson.approved_at),
            "review_reason": lesson.reason,
        }
        rows.save("candidates", _reopened(candidate) | verdict)


def _withdraw(rows: Rows, lesson: Lesson, candidate: Document, memory: Document | None) -> None:
    closed_at = rfc3339(lesson.closed_at)
    reason = {"review_reason": f"{_MARK}: {lesson.reason or lesson.state}"}
    if lesson.state == "superseded":
        replaced = {"superseded_by": lesson.superseded_by}
        verdict = {"state": "superseded", "superseded_at": closed_at, **replaced, **reason}
        rows.save("candidates", _reopened(candidate) | verdict)
        if memory:
            rows.save("memories", memory | replaced)
    elif _MARK in (candidate.get("tags") or ()):
        rows.delete("memories", memory)
        rows.delete("candidates", candidate)
    elif lesson.state == "candidate":
        rows.delete("memories", memory)
        pending = {"state": "candidate", "memory_id": "", "approved_at": ""}
        rows.save("candidates", _reopened(candidate) | pending)
    elif lesson.closed_at:  # Otherwise it has only left this destination, and stays Beacon's.
        rows.delete("memories", memory)
        verdict = {"state": "rejected", "rejected_at": closed_at, **reason}
        rows.save("candidates", _reopened(candidate) | verdict)


def _reopened(candidate: Document) -> Document:
    return {key: value for key, value in candidate.items() if key not in _VERDICT_KEYS}


def _candidate(lesson: Lesson, project: Document) -> Document:
    """Uses the approved text. The first draft was never reviewed, so it is not exported."""
    evidence = (
        {"trace_id": one.trace_id, "event_ids": [e.id for e in one.events], "summary": one.summary}
        for one in lesson.evidence
    )
    return {
        "schema_version": "beacon.learning.v1",
        "id": lesson.id,
        "project": project,
        "state": "candidate",
        **_text(lesson.content),
        "tags": list(dict.fromkeys([*lesson.content.tags, _MARK])),
        "evidence": [{key: value for key, value in one.items() if value} for one in evidence],
        "created_at": rfc3339(lesson.created_at),
    }


def _text(content: Content) -> Document:
    return content.model_dump(include={"kind", "title", "body", "applicability", "tags"})
