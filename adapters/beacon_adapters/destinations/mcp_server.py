"""Any MCP server with a tool that takes a lesson."""

import asyncio
import os
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from beacon_adapters.destinations.base import Destination, Send
from beacon_index.model import Content, Lesson, Project

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def _values(lesson: Lesson) -> dict[str, Any]:
    content = lesson.content
    return {
        "id": lesson.memory_id,
        "revision": lesson.revision,
        "title": content.title,
        "kind": content.kind,
        "applicability": content.applicability,
        "body": content.body,
        "tags": content.tags,
        "project": "" if content.personal else lesson.project.id,
        "text": "\n".join(filter(None, (content.title, content.applicability, content.body))),
    }


def fill(template: Any, values: dict[str, Any]) -> Any:
    """A string that is one placeholder keeps the value's type. Values are never filled again."""
    if isinstance(template, dict):
        return {key: fill(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if whole := _PLACEHOLDER.fullmatch(template):
        return values[whole[1]]

    def as_text(match: re.Match[str]) -> str:
        value = values[match[1]]
        return ", ".join(value) if isinstance(value, list) else str(value)

    return _PLACEHOLDER.sub(as_text, template)


def _checked(template: dict[str, Any]) -> dict[str, Any]:
    values = _values(Lesson(id="", project=Project(id=""), content=Content(), proposed=Content()))
    try:
        fill(template, values)
    except KeyError as error:
        known = ", ".join(f"{{{name}}}" for name in values)
        raise ValueError(f"{{{error.args[0]}}} is not a placeholder; use {known}") from None
    return template


Template = Annotated[dict[str, Any], AfterValidator(_checked)]


class ToolFailed(Exception):
    pass


class McpServer(Destination):
    command: list[str] = []
    url: str = ""
    env: dict[str, str] = {}
    tool: str = Field(min_length=1)
    arguments: Template
    withdraw_tool: str = ""
    withdraw_arguments: Template = {}
    timeout: float = Field(default=30, gt=0)

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")
        if self.url and not self.url.lower().startswith(("http://", "https://")):
            raise ValueError("start `url` with http:// or https://")
        if self.withdraw_arguments and not self.withdraw_tool:
            raise ValueError("give `withdraw_tool` along with `withdraw_arguments`")
        return self

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Send]:
        # The SDK takes a second to import, and most runs have nothing to export.
        from mcp import Client, StdioServerParameters
        from mcp.client.stdio import stdio_client
        from mcp.types import TextContent

        async with AsyncExitStack() as stack:
            server: Any = self.url
            if self.command:
                program, *arguments = map(os.path.expanduser, self.command)
                launch = StdioServerParameters(command=program, args=arguments, env=self.env)
                # The server's own log would be drawn over the screen.
                log = stack.enter_context(Path(os.devnull).open("w"))  # noqa: SIM115
                server = stdio_client(launch, log)
            try:
                # The SDK's first probe has a timeout of its own, and ignores ours.
                async with asyncio.timeout(self.timeout):
                    client = await stack.enter_async_context(
                        Client(server, read_timeout_seconds=self.timeout)
                    )
            except TimeoutError:
                raise TimeoutError(f"Connecting timed out after {self.timeout:g} s") from None

            async def send(lesson: Lesson) -> None:
                tool, template = self.tool, self.arguments
                if not lesson.is_live:
                    tool, template = self.withdraw_tool, self.withdraw_arguments
                if not tool:
                    return
                result = await client.call_tool(tool, fill(template, _values(lesson)))
                if result.is_error:
                    said = (part.text for part in result.content if isinstance(part, TextContent))
                    raise ToolFailed(" ".join(said) or f"{tool} failed")

            yield send
