"""Devin's Knowledge. A note has no metadata, so its name ends with the lesson's id."""

import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Annotated, Any

from beacon_adapters.destinations.hosted.records import Creation, Page, Record, Store
from beacon_adapters.destinations.hosted.rest import (
    Address,
    Api,
    KeyedMemory,
    Missing,
    Variable,
    shaped,
)
from beacon_adapters.destinations.wording import occasion, record_text
from beacon_index.model import Lesson, one_line
from beacon_index.model.text import digest

_TEXTS = ("name", "trigger", "body")
_FILING = ("pinned_repo", "folder_id", "is_enabled")
"""An update replaces the whole note, so these are sent back as they were found."""


class DevinKnowledge(KeyedMemory):
    label = "Devin Knowledge"
    asked = {
        "org_id": "org-…",
        "pinned_repo": "owner/repository, if its sessions should always read them",
        "folder_id": "by default the root",
        "key_env": "the variable with the key; by default DEVIN_TOKEN",
    }

    org_id: Annotated[str, shaped(r"(?a)[\w-]+", "give the organisation's id, as org-…")]
    pinned_repo: Annotated[str, shaped(r"(\S+/\S+)?", "write it as owner/repository")] = ""
    """The repository to which new notes are pinned."""
    folder_id: str = ""
    """The folder in which new notes are filed."""
    url: Address = "https://api.devin.ai"
    key_env: Variable = "DEVIN_TOKEN"

    @asynccontextmanager
    async def store(self) -> AsyncIterator[Store]:
        api = self.api(f"/v3/organizations/{self.org_id}/knowledge/notes", "Authorization", {})
        filing = {"pinned_repo": self.pinned_repo, "folder_id": self.folder_id}
        yield _Notes(api, {name: value for name, value in filing.items() if value})


class _Notes(Store):
    ignores_repeats = False

    def __init__(self, api: Api, filing: Mapping[str, str]) -> None:
        self._api, self._filing = api, filing

    def fingerprint(self, lesson: Lesson) -> str:
        return _fingerprint(_note(lesson))

    async def page(self, cursor: str | None) -> Page:
        def read(reply: Any) -> Page:
            if reply["has_next_page"] and not reply["end_cursor"]:
                raise ValueError("the next page has no cursor")
            after = reply["end_cursor"] if reply["has_next_page"] else None
            return list(map(_record, reply["items"])), after

        return await self._api.call("GET", read, query={"first": "200", "after": cursor})

    async def get(self, record_id: str) -> Record | None:
        with suppress(Missing):
            return await self._api.call("GET", _record, record_id)
        return None

    async def create(self, lesson: Lesson, creation: Creation) -> str:
        return (await self._api.call("POST", _record, body={**_note(lesson), **self._filing})).id

    async def update(self, record: Record, lesson: Lesson) -> None:
        filing = {name: record.fields[name] for name in _FILING if name in record.fields}
        await self._api.call("PUT", _record, record.id, body=_note(lesson) | filing)

    async def delete(self, record: Record) -> None:
        with suppress(Missing):
            await self._api.call("DELETE", bool, record.id)


def _note(lesson: Lesson) -> dict[str, str]:
    content = lesson.content
    trigger = occasion(content) if content.applicability.strip() else ""
    subject = "always" if content.always_applies else content.title
    return {
        "name": f"{one_line(content.title, 120)} [beacon-tui {lesson.memory_id}]",
        "trigger": trigger or ", ".join(filter(None, [occasion(content), subject])),
        "body": record_text(lesson),
    }


def _fingerprint(note: Mapping[str, Any]) -> str:
    """Saving a note in a browser can change its white space, which is no edit."""
    return digest(*(" ".join((note[name] or "").split()) for name in _TEXTS), length=32)


def _record(note: Any) -> Record:
    marked = re.search(r"\[beacon-tui (\S+)\]\s*$", note["name"])
    return Record(note["note_id"], marked[1] if marked else "", _fingerprint(note), note)
