"""Beacon Cloud's memory, through its MCP server.

Its write tools' arguments are unpublished, so each call is filled from the schema in `tools/list`.
As in Beacon itself, nothing is edited: a new text is filed and approved, and supersedes the old.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from beacon_adapters.destinations.base import Ledger, PermanentError
from beacon_adapters.destinations.beacon_rows import project_document
from beacon_adapters.destinations.mcp_tools import ToolFailed, Tools, parsed
from beacon_adapters.destinations.wording import occasion, record_text
from beacon_adapters.http import ServiceError
from beacon_index.model import Lesson, UserError
from beacon_index.model.text import digest
from beacon_index.text.hidden import without_hidden

_CREATE, _REVIEW, _GET = (f"beacon_memory_candidate_{verb}" for verb in ("create", "review", "get"))
_CLOSED = ("rejected", "superseded")
_OUTCOMES = {"approve": "approved", "reject": "rejected", "supersede": "superseded"}
_NAMES = {
    "title": ("title",),
    "body": ("body",),
    "candidate": ("candidate_id", "id"),
    "verdict": ("action", "decision", "verdict", "state"),
    "replacement": ("superseded_by", "replacement_memory_id", "replacement_id", "replacement"),
    "reason": ("reason", "review_reason"),
    "repository": ("repository", "project"),
}
"""The arguments that may stand for each of our values. Any other value goes by its own name."""

_Values = Mapping[str, list[Any]]
"""The ways to write each value. The first that the schema allows is sent."""


class _Filed(BaseModel, defer_build=True):
    id: str
    fingerprint: str
    memory_id: str = ""
    is_approved: bool = False
    is_closing: bool = False
    """We have asked to close it, so it is no surprise to find it closed."""


class _Remote(BaseModel, defer_build=True):
    lesson: str
    """Our own id for the memory, by which a lesson that it supersedes finds it."""
    filed: list[_Filed] = []


class CloudDelivery:
    def __init__(
        self, tools: Tools, schemas: Mapping[str, Any], lesson: Lesson, ledger: Ledger
    ) -> None:
        self._tools, self._schemas, self._lesson, self._ledger = tools, schemas, lesson, ledger
        kept = ledger.remotes.get(lesson.id)
        self._remote = (
            _Remote.model_validate_json(kept) if kept else _Remote(lesson=lesson.memory_id)
        )

    async def run(self) -> None:
        current = await self._publish() if self._lesson.is_live else None
        replacement = current.memory_id if current else self._successor()
        for old in [filed for filed in self._remote.filed if filed is not current]:
            await self._close(old, replacement)
            self._remote.filed.remove(old)
            self._keep()

    async def _publish(self) -> _Filed:
        # Both calls are checked first, so that nothing is filed which we could not approve.
        proposal = self._proposal()
        self._verdict("candidate", "approve")
        fingerprint, current = digest(record_text(self._lesson)), None
        found: Mapping[str, Any] = {}
        for filed in (filed for filed in self._remote.filed if not filed.is_closing):
            candidate = await self._read(filed)
            _refuse_if_closed(candidate)
            if filed.fingerprint == fingerprint:
                current, found = filed, candidate
        if current is None:
            # Beacon derives the id from the text, so a repeat after a lost reply files nothing.
            found = await self._call(_CREATE, proposal)
            if not isinstance(id_ := found.get("candidate_id") or found.get("id"), str):
                raise PermanentError(f"{_CREATE} gave no id; review the lesson in Beacon Cloud.")
            _refuse_if_closed(found)
            self._remote.filed.append(current := _Filed(id=id_, fingerprint=fingerprint))
            self._keep()
        if not current.is_approved and found.get("state") != "approved":
            found = await self._call(_REVIEW, self._verdict(current.id, "approve"))
        current.is_approved = True
        current.memory_id = str(found.get("memory_id") or current.memory_id)
        self._keep()
        return current

    async def _close(self, filed: _Filed, replacement: str) -> None:
        if (await self._read(filed)).get("state") in _CLOSED:
            return
        filed.is_closing = True
        self._keep()
        try:
            verb = "supersede" if replacement else "reject"
            await self._call(_REVIEW, self._verdict(filed.id, verb, replacement))
        except (ToolFailed, PermanentError) as error:
            # Tried again, which also notices when someone has withdrawn it there.
            raise UserError(
                f"Beacon Cloud still has {filed.id}; withdraw it there ({str(error).rstrip('.')})."
            ) from None

    async def _read(self, filed: _Filed) -> Mapping[str, Any]:
        """Empty if the server gives us no way to ask."""
        with suppress(PermanentError):
            if _GET in self._schemas:
                return await self._call(
                    _GET, self._arguments(_GET, {"candidate": [filed.id]}, {}, {})
                )
        return {}

    def _successor(self) -> str:
        others = map(_Remote.model_validate_json, filter(None, self._ledger.remotes.values()))
        theirs = (one for one in others if one.filed and one.lesson == self._lesson.superseded_by)
        return next((one.filed[-1].memory_id for one in theirs), "")

    def _proposal(self) -> dict[str, Any]:
        lesson, content = self._lesson, self._lesson.content
        when, properties = occasion(content), self._schema(_CREATE).get("properties", {})
        applies = f"Applies: {when}\n" if when and "applicability" not in properties else ""
        # With the revision, a text that comes back after an undo is not taken for the closed one.
        body = f"{applies}{content.body}\n\nLesson: {lesson.memory_id}, revision {lesson.revision}"
        wanted: _Values = {
            "kind": [content.kind],
            "applicability": [when] if when else [],
            "tags": [[*content.tags, "beacon-tui"]],
            "repository": [without_hidden(lesson.project.id)],
        }
        essential = {"title": [content.title], "body": [body]}
        return self._arguments(_CREATE, essential, wanted, _origin(lesson))

    def _verdict(self, candidate: str, verb: str, replacement: str = "") -> dict[str, Any]:
        essential = {"candidate": [candidate], "verdict": [verb, _OUTCOMES[verb]]}
        essential |= {"replacement": [replacement]} if replacement else {}
        return self._arguments(
            _REVIEW, essential, {"reason": [f"beacon-tui: {_OUTCOMES[verb]}"]}, {}
        )

    def _arguments(
        self, tool: str, essential: _Values, wanted: _Values, on_demand: _Values
    ) -> dict[str, Any]:
        """`wanted` values go if the tool takes them, and `on_demand` ones if it requires them."""
        from jsonschema import Draft202012Validator
        from referencing import Registry

        schema = self._schema(tool)
        properties, required = schema.get("properties", {}), schema.get("required", ())
        # An empty registry keeps a reference in the server's schema from being fetched.
        validator = Draft202012Validator(schema, registry=Registry())
        arguments = {}
        for value, spellings in {**on_demand, **wanted, **essential}.items():
            allowed = [
                (name, spelling)
                for name in _NAMES.get(value, (value,))
                if name in properties and (name in required or value not in on_demand)
                for spelling in spellings
                if validator.evolve(schema=properties[name]).is_valid(spelling)
            ]
            if allowed:
                name, arguments[name] = min(allowed, key=lambda one: one[0] not in required)
            elif value in essential:
                raise PermanentError(f"{tool} has no argument that takes our {value}.")
        if unfilled := [name for name in required if name not in arguments]:
            raise PermanentError(
                f"{tool} requires `{unfilled[0]}`, which we cannot fill for this lesson."
            )
        return arguments

    def _schema(self, tool: str) -> Any:
        if tool not in self._schemas:
            raise ServiceError(
                f"Beacon Cloud does not offer {tool}; sign in again with `beacon-tui export "
                "login` and grant write access, on a plan that has memory."
            )
        return self._schemas[tool]

    async def _call(self, tool: str, arguments: dict[str, Any]) -> Mapping[str, Any]:
        """The candidate in the answer, alone or under its name."""
        answer = parsed(await self._tools.call(tool, arguments))
        if not isinstance(answer, dict):
            return {}
        return answer | inner if isinstance(inner := answer.get("candidate"), dict) else answer

    def _keep(self) -> None:
        kept = self._remote.model_dump_json(exclude_defaults=True) if self._remote.filed else ""
        self._ledger.keep(self._lesson.id, kept)


def _origin(lesson: Lesson) -> _Values:
    """The ids of its project and its first session. No text of the session is sent."""
    project = {"project_id": [project_document(lesson.project)["id"]]}
    if not lesson.evidence:
        return project
    trace, events = lesson.evidence[0].trace_id, [event.id for event in lesson.evidence[0].events]
    _, harness, session = [*trace.split(":", 2), "", ""][:3]
    return {
        **project,
        "trace_id": [trace],
        "harness": [harness] if harness else [],
        "session_id": [session] if session else [],
        "event_ids": [events],
        "evidence": [[{"trace_id": trace, "event_ids": events}]],
    }


def _refuse_if_closed(candidate: Mapping[str, Any]) -> None:
    if candidate.get("state") in _CLOSED:
        raise PermanentError(f"It was {candidate['state']} in Beacon Cloud; retire it here too.")
