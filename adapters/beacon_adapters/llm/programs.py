"""Asks the model behind an installed harness, through its command, with no tools.

Codex is not here, since it has no way to run without tools.
"""

import asyncio
import json
import os
import re
import shutil
import signal
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from beacon_adapters.atomic import write_atomically
from beacon_adapters.harnesses.injected import DRAFTING_SESSION, DRAFTING_VARIABLE
from beacon_adapters.http import ServiceError, UnusableError
from beacon_adapters.llm.service import Report
from beacon_adapters.llm.settings import Models
from beacon_adapters.sources.kit.fields import mapping, text
from beacon_index.model import UserError, one_line, strip_escapes

_CONFIG = "OPENCODE_CONFIG_CONTENT"
_ROLE = "You write text on request. You have no tools. Answer in JSON alone."
# Claude Code attaches the file that a prompt names as @path, even when it has no tools.
_AT, _HARMLESS_AT = "@", "＠"
_HARMLESS_AT_IN_JSON = re.compile(r"＠|\\uff20", re.IGNORECASE)


class Program:
    """A harness's command. It runs in `folder`, away from any project's instructions."""

    name: ClassVar[str]
    label: ClassVar[str]

    def __init__(self, settings: Models, environment: Mapping[str, str], folder: Path) -> None:
        self.settings, self._folder = settings, folder
        self._environment = {**environment, DRAFTING_VARIABLE: "1", "PWD": str(folder)}
        found = shutil.which(self.name, path=environment.get("PATH", ""))
        self.path = str(Path(found).absolute()) if found else ""

    @property
    def host(self) -> str:
        return self.label

    @property
    def url(self) -> str:
        return self.path or self.name

    @property
    def facts(self) -> list[tuple[str, str]]:
        return [
            ("Program", f"{self.url}, with no tools"),
            ("Model", f"the one that {self.label} is set up with, under your login there"),
        ]

    def check(self) -> None:
        if not self.path:
            raise ServiceError(f"{self.name} is not on PATH; install {self.label}, or use another.")

    def readable(self, body: str) -> str:
        return body

    def request_body(self, instructions: str, material: str, schema: Mapping[str, Any]) -> str:
        """The instructions describe the reply, since not every harness takes a schema."""
        return f"{instructions}\n\n{material}".replace(_AT, _HARMLESS_AT)

    async def ask(self, body: str, report: Report) -> str:
        self.check()
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            reply = await self._ask(body)
        except TimeoutError:
            raise ServiceError(
                f"{self.label} gave no answer in {self.settings.timeout_seconds:g} s; check that "
                "it is logged in, or raise `models.timeout_seconds`."
            ) from None
        except OSError as error:
            raise ServiceError(f"{self.url} could not be run: {error.strerror}.") from error
        if not reply.strip():
            raise UnusableError(f"{self.label} gave no text; ask again, or use another.")
        return _HARMLESS_AT_IN_JSON.sub(_AT, reply)

    async def _ask(self, body: str) -> str:
        raise NotImplementedError

    async def _run(self, arguments: list[str], stdin: str = "", **variables: str) -> list[Any]:
        """The JSON documents that it printed."""
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *(self.path, *arguments),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=self._folder,
            env=self._environment | variables,
            # Away from our terminal, and in a group that can be ended as one.
            start_new_session=True,
        )
        try:
            async with asyncio.timeout(self.settings.timeout_seconds):
                streams = await process.communicate(stdin.encode(errors="replace"))
        except BaseException:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
            raise
        out, err = (strip_escapes(stream.decode(errors="replace")) for stream in streams)
        printed = _documents(out)
        said = next(filter(None, map(_complaint, printed)), "")
        if said or process.returncode:
            said = said or next(filter(None, map(_complaint, _documents(err))), "")
            said = said or err.strip().rpartition("\n")[2] or f"status {process.returncode}"
            raise ServiceError(
                f"{self.label} failed ({one_line(said, 200)}); "
                f"check that `{self.name}` is logged in and up to date."
            )
        return printed


class ClaudeCode(Program):
    name, label = "claude", "Claude Code"

    async def _ask(self, body: str) -> str:
        # `--tools ""` alone would still run hooks, and `--bare` would not read the login.
        alone = ["--safe-mode", "--strict-mcp-config", "--tools", "", "--no-session-persistence"]
        asking = ["-p", "--system-prompt", _ROLE, "--output-format", "json"]
        printed = await self._run([*alone, *asking, "--session-id", _session_id()], body)
        return "".join(text(one, "result") for one in printed)


class Gemini(Program):
    name, label = "gemini", "Gemini CLI"
    _FILES = {
        "deny.toml": '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n',
        "role.md": _ROLE,
        ".gemini/settings.json": json.dumps({"hooksConfig": {"enabled": False}}),
    }

    async def _ask(self, body: str) -> str:
        (self._folder / ".gemini").mkdir(exist_ok=True)
        for name, content in self._FILES.items():
            write_atomically(self._folder / name, content)
        alone = ["--policy", "deny.toml", "-e", "none", "--allowed-mcp-server-names", "none"]
        asking = ["-p", "Answer now.", "-o", "json", "--session-id", _session_id()]
        # It reads the settings of a folder only if that is trusted, and this one is ours.
        variables = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_SYSTEM_MD": "role.md"}
        printed = await self._run([*alone, *asking], body, **variables)
        return "".join(text(one, "response") for one in printed)


class OpenCode(Program):
    name, label = "opencode", "OpenCode"
    _AGENT = "beacon-tui-drafting"

    async def _ask(self, body: str) -> str:
        alone = {"OPENCODE_DB": ":memory:", "OPENCODE_DISABLE_PROJECT_CONFIG": "1"}
        # Servers start unless each is disabled by name.
        resolved = await self._run(["debug", "config", "--pure"], **alone)
        servers = {name: {"enabled": False} for one in resolved for name in mapping(one, "mcp")}
        agent = {"mode": "primary", "prompt": _ROLE, "permission": {"*": "deny"}}
        ours = {"mcp": servers, "agent": {self._AGENT: agent}, "share": "disabled"}
        theirs = mapping(next(iter(_documents(self._environment.get(_CONFIG, ""))), {}))
        alone[_CONFIG] = json.dumps(theirs | ours)
        asking = ["run", "--pure", "--format", "json", "--title", "draft", "--agent", self._AGENT]
        printed = await self._run(asking, body, **alone)
        return "".join(text(one, "part", "text") for one in printed if text(one, "type") == "text")


PROGRAMS = {program.name: program for program in (ClaudeCode, Gemini, OpenCode)}


def program_named(name: str) -> type[Program]:
    if program := PROGRAMS.get(name.strip().lower()):
        return program
    why = "Codex cannot run without tools" if "codex" in name.lower() else f"{name} is unknown"
    raise UserError(f"{why}; choose one of {', '.join(PROGRAMS)}.")


def _session_id() -> str:
    return DRAFTING_SESSION + str(uuid.uuid4())[len(DRAFTING_SESSION) :]


def _documents(printed: str) -> list[Any]:
    """Those that begin a line, since harnesses print notices around them. A list is taken apart."""
    found, end = [], 0
    for start in (match.start() for match in re.finditer(r"^[{[]", printed, re.MULTILINE)):
        if start >= end:
            with suppress(ValueError, RecursionError):
                document, end = json.JSONDecoder().raw_decode(printed, start)
                found += document if isinstance(document, list) else [document]
    return found


def _complaint(document: Any) -> str:
    if mapping(document).get("is_error"):
        return text(document, "result") or text(document, "subtype")
    error = mapping(document, "error")
    return text(error, "message") or text(error, "data", "message") or text(error, "name")
