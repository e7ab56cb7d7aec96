"""A memory store of Anthropic's Managed Agents. A lesson is a file with a fixed path."""

import hashlib
from collections.abc import AsyncIterator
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
from beacon_adapters.destinations.wording import record_text
from beacon_index.model import Lesson

_HEADERS = {"anthropic-version": "2023-06-01", "anthropic-beta": "agent-memory-2026-07-22"}


class AnthropicMemory(KeyedMemory):
    label = "Anthropic memory store"
    asked = {
        "store_id": "memstore_…",
        "folder": "by default /beacon-tui/",
        "workspace_id": "for a key that spans workspaces",
        "key_env": "the variable with the key; by default ANTHROPIC_API_KEY",
    }

    store_id: Annotated[str, shaped(r"(?a)memstore_\w+", "give the store's id, as memstore_…")]
    folder: Annotated[
        str, shaped(r"(?a)(/\w[\w.-]{0,49}){1,19}/?", "write a folder such as /lessons/")
    ] = "/beacon-tui/"
    workspace_id: Annotated[str, shaped(r"(?a)(wrkspc_\w+)?", "give its id, as wrkspc_…")] = ""
    """For a key that spans workspaces."""
    url: Address = "https://api.anthropic.com"
    key_env: Variable = "ANTHROPIC_API_KEY"

    @asynccontextmanager
    async def store(self) -> AsyncIterator[Store]:
        workspace = {"anthropic-workspace-id": self.workspace_id} if self.workspace_id else {}
        path = f"/v1/memory_stores/{self.store_id}/memories"
        yield _Memories(self.api(path, "x-api-key", _HEADERS | workspace), self.folder)


class _Memories(Store):
    ignores_repeats = True  # A path that is taken is refused.

    def __init__(self, api: Api, folder: str) -> None:
        self._api, self._folder = api, f"{folder.rstrip('/')}/"

    def fingerprint(self, lesson: Lesson) -> str:
        return hashlib.sha256(record_text(lesson).encode(errors="replace")).hexdigest()

    async def page(self, cursor: str | None) -> Page:
        def read(reply: Any) -> Page:
            memories = (item for item in reply["data"] if item["type"] == "memory")
            return list(map(self._record, memories)), reply.get("next_page")

        query = {"path_prefix": self._folder, "limit": "100", "page": cursor}
        return await self._api.call("GET", read, query=query)

    async def get(self, record_id: str) -> Record | None:
        with suppress(Missing):
            return await self._api.call("GET", self._record, record_id, query={"view": "basic"})
        return None

    async def create(self, lesson: Lesson, creation: Creation) -> str:
        body = {"path": f"{self._folder}{lesson.memory_id}.md", "content": record_text(lesson)}
        return (await self._api.call("POST", self._record, body=body)).id

    async def update(self, record: Record, lesson: Lesson) -> None:
        unchanged = {"type": "content_sha256", "content_sha256": record.fingerprint}
        body = {"content": record_text(lesson), "precondition": unchanged}
        await self._api.call("POST", self._record, record.id, body=body)

    async def delete(self, record: Record) -> None:
        unchanged = {"expected_content_sha256": record.fingerprint}
        with suppress(Missing):
            await self._api.call("DELETE", bool, record.id, query=unchanged)

    def _record(self, memory: Any) -> Record:
        name = memory["path"].removeprefix(self._folder)
        mark = name.removesuffix(".md") if name.endswith(".md") else ""
        return Record(memory["id"], mark, memory["content_sha256"], memory)
