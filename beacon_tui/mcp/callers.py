"""Who is calling a tool, and in which folders. Editors start a server outside the project."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mcp.server.mcpserver import Context
from mcp.shared.exceptions import MCPError
from mcp.types import REQUEST_TIMEOUT, InputRequiredResult, ListRootsRequest, ListRootsResult
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from beacon_index.checkout.projects import absolute
from beacon_index.model import one_line

ROOTS_SECONDS = 2.0
_ROOTS = "roots"
_ADVICE = "Pass project, the absolute path of the directory that you work in."


class Caller(NamedTuple):
    client: str
    """What the client calls itself."""
    folders: list[str]
    """The folders that it has open, the likeliest first."""
    doubt: str = ""
    """Why the first may not be the agent's project, and what to do about it."""

    @property
    def directory(self) -> str:
        return self.folders[0]


class RootsNeeded(Exception):
    """In the stateless protocol, a server asks by answering with `request`, and is called again."""

    request = InputRequiredResult(input_requests={_ROOTS: ListRootsRequest()})


class Callers:
    def __init__(self, home: Path) -> None:
        self._homes = {home.resolve(), Path.home().resolve()}
        self._stated = os.environ.get("CLAUDE_PROJECT_DIR", "")
        self._open = _open_in_cursor()
        self._silent: set[str] = set()
        """Clients that offer roots and never answer, and so are not waited for again."""

    async def of(self, context: Context) -> Caller:
        params = context.session.client_params
        client = one_line(params.client_info.name, 60) if params else ""
        if self._stated:
            return Caller(client, [self._stated])
        here = os.path.realpath(".")
        folders = self._projects(await self._roots(context, client)) or self._projects(self._open)
        if not folders:
            lost = f"This server was started outside your project, so it is unknown. {_ADVICE}"
            return Caller(client, [here], lost if self.is_no_project(here) else "")
        around = [one for one in folders if Path(here).is_relative_to(os.path.realpath(one))]
        if around or len(folders) == 1:
            return Caller(client, list(dict.fromkeys([*around, *folders])))
        several = f"Several folders are open, and the first is assumed: {', '.join(folders)}."
        return Caller(client, folders, f"{several} {_ADVICE}")

    def is_no_project(self, directory: str) -> bool:
        """Whether it is the home directory, or a folder above that."""
        return any(home.is_relative_to(os.path.realpath(directory)) for home in self._homes)

    def _projects(self, folders: Iterable[str]) -> list[str]:
        named = (absolute(folder) for folder in folders if folder and "\0" not in folder)
        return [folder for folder in dict.fromkeys(named) if not self.is_no_project(folder)]

    async def _roots(self, context: Context, client: str) -> list[str]:
        """Asked for at every call, since the user may have opened another folder."""
        able = context.client_capabilities
        if able is None or able.roots is None or client in self._silent:
            return []
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            if context.input_responses is None:
                raise RootsNeeded
            answer: object = context.input_responses.get(_ROOTS)
        else:
            try:
                ask = context.session.send_request
                answer = await ask(ListRootsRequest(), ListRootsResult, ROOTS_SECONDS)
            except (MCPError, ValidationError) as error:
                if isinstance(error, MCPError) and error.code == REQUEST_TIMEOUT:
                    self._silent.add(client)
                return []
        roots = answer.roots if isinstance(answer, ListRootsResult) else []
        return [url2pathname(urlsplit(str(root.uri)).path) for root in roots]


def starting_directory() -> str:
    """As much as is known before a client calls."""
    return os.environ.get("CLAUDE_PROJECT_DIR") or next(iter(_open_in_cursor()), ".")


def _open_in_cursor() -> list[str]:
    """Cursor separates its folders with commas, which a folder's name may also have."""
    paths = os.environ.get("WORKSPACE_FOLDER_PATHS", "")
    parts = [paths] if os.path.isdir(paths) else re.split(rf"[,{os.pathsep}]", paths)  # noqa: PTH112
    return [part.strip() for part in parts if part.strip()]
