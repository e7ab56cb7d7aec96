"""A stand-in for Mem0's hosted MCP server, on loopback, in a thread.

Like the real one it has no idempotency key, and answers with JSON text even for an error.
"""

import json
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from mcp.server.mcpserver import MCPServer
from starlette.responses import JSONResponse

from tests.servers.loopback import listening

KEY = "plain-words-that-no-pattern-redacts"


class Mem0:
    def __init__(self):
        self.url = ""
        self.reset()

    def reset(self):
        self.memories = []
        self.fault = ""
        self._queued = []

    def add_memory(
        self,
        text: str,
        user_id: str,
        metadata: dict[str, Any] | None = None,
        infer: bool = True,
        app_id: str | None = None,
    ) -> str:
        if self.fault == "quota":
            return json.dumps({"error": f"{KEY} is over its quota", "status": 429})
        stored = "A model's paraphrase" if infer else text
        memory = {"id": str(uuid4()), "memory": stored, "user_id": user_id, "metadata": metadata}
        memory["app_id"] = app_id
        if self.fault == "queue":
            self._queued.append(memory)
            return json.dumps({"status": "PENDING", "event_id": "1"})
        self.memories.append(memory)
        if self.fault == "lose the answer":
            raise ConnectionError
        return json.dumps({"status": "SUCCEEDED", "results": [{"id": memory["id"]}]})

    def get_memories(self, filters: dict[str, Any], page: int = 1, page_size: int = 10) -> str:
        if self.fault == "list":
            return json.dumps({"error": "Bad gateway", "status": 502})
        asked = {key: value for clause in filters["AND"] for key, value in clause.items()}
        found = [one for one in self.memories if one["user_id"] == asked["user_id"]]
        if "app_id" in asked or self.fault == "hide apps":
            found = [one for one in found if one.get("app_id") == asked.get("app_id")]
        if self.fault != "ignore the filter":
            found = [m for m in found if asked["metadata"].items() <= (m["metadata"] or {}).items()]
        self.memories += self._queued
        self._queued = []
        return json.dumps(
            {"count": len(found), "results": found[(page - 1) * page_size :][:page_size]}
        )

    def delete_memory(self, memory_id: str) -> str:
        self.memories = [one for one in self.memories if one["id"] != memory_id]
        return json.dumps({"message": "Memory deleted successfully!"})


@contextmanager
def serving():
    mem0, tools = Mem0(), MCPServer("mem0", log_level="CRITICAL")
    for tool in (mem0.add_memory, mem0.get_memories, mem0.delete_memory):
        tools.add_tool(tool)
    app = tools.streamable_http_app()

    async def guarded(scope, receive, send):
        headers = dict(scope.get("headers", ()))
        if scope["type"] == "http" and headers.get(b"authorization") != f"Bearer {KEY}".encode():
            await JSONResponse({"detail": "Invalid key"}, 401)(scope, receive, send)
        else:
            await app(scope, receive, send)

    with listening() as (url, serve):
        mem0.url = f"{url}/mcp"
        serve(guarded)
        yield mem0
