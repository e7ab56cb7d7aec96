"""Calling an MCP server's tools, and reading what they take."""

import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcp import Client


class ToolFailed(Exception):
    pass


class Tools:
    def __init__(self, client: "Client", timeout: float) -> None:
        self._client = client
        self.timeout = timeout
        self._schemas: dict[str, dict[str, Any]] = {}

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        result = await self._client.call_tool(tool, arguments)
        said = " ".join(part.text for part in result.content if part.type == "text")
        if result.is_error:
            raise ToolFailed(said or f"{tool} failed")
        return said

    async def listed(self, tool: str, arguments: dict[str, Any], key: str) -> list[Any]:
        """The list in a JSON answer. Treating a bad answer as empty would make duplicates."""
        said = await self.call(tool, arguments)
        answer = parsed(said)
        found = answer.get(key) if isinstance(answer, dict) else answer
        if not isinstance(found, list):
            raise ToolFailed(f"{tool} gave no list of {key}: {said}")
        return found

    async def takes(self, tool: str, argument: str) -> bool:
        return argument in (await self.schemas()).get(tool, {}).get("properties", {})

    async def schemas(self) -> dict[str, dict[str, Any]]:
        """What each tool takes, from every page of the list."""
        if self._schemas:
            return self._schemas
        schemas, seen = dict[str, dict[str, Any]](), set[str | None]()
        cursor: str | None = None
        while cursor not in seen:  # The last page leads back to None.
            seen.add(cursor)
            page = await self._client.list_tools(cursor=cursor)
            schemas |= {tool.name: tool.input_schema for tool in page.tools}
            cursor = page.next_cursor or None
        self._schemas = schemas
        return schemas


def parsed(said: str) -> Any:
    try:
        return json.loads(said)
    except ValueError:
        return None
