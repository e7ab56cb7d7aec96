"""Any MCP server with a tool that takes a lesson."""

import json
import os
import re
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    suppress,
)
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from beacon_adapters import http
from beacon_adapters.destinations.base import Destination, Ledger, Send, root_cause
from beacon_adapters.destinations.mcp_oauth import Account
from beacon_adapters.destinations.mcp_presets import PRESETS, Owner
from beacon_adapters.destinations.mcp_tools import ToolFailed, Tools
from beacon_adapters.destinations.wording import occasion, record_text
from beacon_index.model import Content, Lesson, Project, UserError
from beacon_index.text.hidden import without_hidden

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_OWN_CALLS = {"tool", "arguments", "withdraw_tool", "withdraw_arguments", "replace"}


def _values(lesson: Lesson) -> dict[str, Any]:
    content = lesson.content
    return {
        "id": lesson.memory_id,
        "revision": lesson.revision,
        "title": content.title,
        "kind": content.kind,
        "applicability": occasion(content),
        "body": content.body,
        "tags": content.tags,
        "project": "" if content.personal else without_hidden(lesson.project.id),
        "text": "\n".join(filter(None, (content.title, occasion(content), content.body))),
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


class McpServer(Destination):
    preset: str = ""
    command: list[str] = []
    url: str = ""
    env: dict[str, str] = {}
    key_env: Annotated[str, AfterValidator(http.checked_variable)] = ""
    """The environment variable that holds the server's key."""
    oauth: bool = False
    """Sign in through a browser, instead of with a key."""
    user_id: str = ""
    """Whose memories they are, at Mem0."""
    app_id: str = ""
    """The project under which Mem0's plug-in for coding agents looks for them."""
    tool: str = Field(min_length=1)
    arguments: Template
    withdraw_tool: str = ""
    withdraw_arguments: Template = {}
    replace: bool = False
    """Withdraw before each delivery, for a tool that can only append."""
    timeout: float = Field(default=30, gt=0)
    _folder: Path | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not given.get("preset"):
            return given
        name = str(given["preset"]).strip().lower()
        if name not in PRESETS:
            raise ValueError(f"set `preset` to {' or '.join(PRESETS)}")
        if needless := sorted(_OWN_CALLS & given.keys()):
            raise ValueError(f"take out `{needless[0]}`, since the preset chooses the calls")
        preset = PRESETS[name]
        address = {} if given.keys() & {"command", "url"} else preset.address
        return {**address, **preset.settings, "arguments": {}, **given, "preset": name}

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")
        if self.url and not self.url.lower().startswith(("http://", "https://")):
            raise ValueError("start `url` with http:// or https://")
        if self.oauth and self.key_env:
            raise ValueError("give `oauth` or `key_env`, not both")
        if self.oauth and not self.url:
            raise ValueError("give a `url` to sign in to, instead of `command`")
        has_key = self.key_env or self.oauth
        if has_key and self.url.lower().startswith("http:") and not http.is_local(self.url):
            raise ValueError("start `url` with https://, or the key would travel in the clear")
        if (self.withdraw_arguments or self.replace) and not self.withdraw_tool:
            raise ValueError("give `withdraw_tool` along with `withdraw_arguments` or `replace`")
        if self.preset == "mem0" and not self.user_id:
            raise ValueError("give the `user_id` under which your agents search Mem0")
        for name in Owner._fields:
            if getattr(self, name) and self.preset != "mem0":
                raise ValueError(f"take out `{name}`, which only the mem0 preset uses")
        return self

    def inside_harness(self, home: Path) -> Self | None:
        """Its command starts at home, so that the agent's repository cannot supply the code."""
        program = os.path.expanduser(self.command[0]) if self.command else ""  # noqa: PTH111
        lacks_program = program and not shutil.which(program, path=self.env.get("PATH"))
        if lacks_program or (self.key_env and not self._key.value):
            return None
        moved = self.model_copy()
        moved._folder = home
        return moved

    def preview(self, lesson: Lesson) -> str:
        if self.preset:
            return record_text(lesson)
        return json.dumps(fill(self.arguments, _values(lesson)), ensure_ascii=False)

    def account(self, tokens: Path | None) -> Account | None:
        return Account(self.name, self.url, tokens) if self.oauth else None

    def connect(self) -> AbstractAsyncContextManager[Send]:
        return self.connect_with(Ledger())

    @asynccontextmanager
    async def connect_with(self, ledger: Ledger) -> AsyncIterator[Send]:
        key, account = self._key, self.account(ledger.tokens)
        if self.key_env:
            key.require()
        refusals: list[UserError] = []

        @contextmanager
        def explained() -> Iterator[None]:
            try:
                yield
            except Exception as error:
                if refusals:
                    raise refusals.pop() from None
                if account and account.has_lapsed(error):
                    raise account.signed_out from None
                said = str(root_cause(error))
                if key.redact(said) != said:  # Servers quote a key that they refuse.
                    raise ToolFailed(key.redact(said)) from None
                raise

        with explained():
            async with self._tools(key, account, refusals) as tools:

                async def send(lesson: Lesson) -> None:
                    with explained():
                        if self.preset:
                            owner = Owner(self.user_id, self.app_id)
                            await PRESETS[self.preset].send(tools, lesson, owner, ledger)
                        else:
                            await self._send(tools, lesson)

                yield send

    async def _send(self, tools: Tools, lesson: Lesson) -> None:
        values = _values(lesson)
        withdrawal = self.withdraw_tool, fill(self.withdraw_arguments, values)
        if lesson.is_live:
            if self.replace:
                with suppress(ToolFailed):  # The first time, there is nothing to withdraw.
                    await tools.call(*withdrawal)
            await tools.call(self.tool, fill(self.arguments, values))
        elif self.withdraw_tool:
            await tools.call(*withdrawal)

    @property
    def _key(self) -> http.Key:
        return http.Key(http.first_set(os.environ, self.key_env)[1], self.key_env)

    @asynccontextmanager
    async def _tools(
        self, key: http.Key, account: Account | None, refusals: list[UserError]
    ) -> AsyncIterator[Tools]:
        import asyncio

        # The SDK takes a second to import, and most runs have nothing to export.
        import httpx2
        from mcp import Client, StdioServerParameters
        from mcp.client.stdio import stdio_client
        from mcp.client.streamable_http import streamable_http_client

        async def note_refusal(response: httpx2.Response) -> None:
            """The SDK's own error does not give the status."""
            status = response.status_code if response.request.method == "POST" else None
            if status in (401, 403) and not account:  # The SDK answers those by refreshing.
                remedy = f"check {self.key_env}" if key.value else "name its key in `key_env`"
                refusals.append(UserError(f"The server refused access (HTTP {status}); {remedy}."))
            elif status in http.BUSY:
                wait = http.retry_wait(1, response.headers.get("retry-after", ""))
                refusals.append(http.BusyError(http.host_of(self.url), status, wait))

        async with AsyncExitStack() as stack:
            server: Any
            if self.command:
                program, *arguments = map(os.path.expanduser, self.command)
                env = {name: os.path.expanduser(value) for name, value in self.env.items()}  # noqa: PTH111
                env |= {self.key_env: key.value} if key.value else {}
                launch = StdioServerParameters(
                    command=program, args=arguments, env=env, cwd=self._folder
                )
                # The server's own log would be drawn over the screen.
                log = stack.enter_context(Path(os.devnull).open("w"))  # noqa: SIM115
                server = stdio_client(launch, log)
            else:
                timeout = httpx2.Timeout(self.timeout, read=None)
                auth = await account.signed_in() if account else None
                web = http.client(
                    self.url,
                    key,
                    auth=auth,
                    timeout=timeout,
                    event_hooks={"response": [note_refusal]},
                )
                await stack.enter_async_context(web)
                server = streamable_http_client(self.url, http_client=web)
            try:
                # The SDK's first probe has a timeout of its own, and ignores ours.
                async with asyncio.timeout(self.timeout):
                    client = await stack.enter_async_context(
                        Client(server, read_timeout_seconds=self.timeout)
                    )
            except TimeoutError:
                raise TimeoutError(f"Connecting timed out after {self.timeout:g} s") from None
            refusals.clear()
            yield Tools(client, self.timeout)
