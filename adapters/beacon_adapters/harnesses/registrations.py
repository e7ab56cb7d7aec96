"""What can be registered in a harness's files: each kind finds, adds and removes its own part."""

import os
import re
import shlex
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import PurePath
from typing import Any, ClassVar

from pydantic import BaseModel

from beacon_adapters.harnesses.jsonc import Address, Document, newline_of

NAME = "beacon-tui"
Command = list[str]
_SERVE = ["mcp", "serve"]


class Receipt(BaseModel):
    """What a file was like before we came, as far as its text no longer says."""

    created: bool = False
    blank: str | None = None
    """Its text, if that was only white space."""
    added: list[Address] = []
    """What was added only to hold our entries."""
    filled: list[tuple[Address, str]] = []
    """Containers that were empty, each with the white space between its brackets."""
    digest: str = ""


class Foreign(Exception):
    """Something of the user's own is where ours would go. The message says what."""


def _launcher(words: object, verb: list[str]) -> Command | None:
    """The words before the verb, if this command is of the shape that we write."""
    if not (isinstance(words, list) and all(isinstance(word, str) for word in words)):
        return None
    launcher = words[: -len(verb)]
    if not launcher or words[-len(verb) :] != verb:
        return None
    program = PurePath(launcher[0])
    is_ours = program.stem == NAME or launcher[1:3] == ["-m", "beacon_tui"]
    return launcher if is_ours and program.is_absolute() else None


def _server_launcher(entry: object) -> Command | None:
    match entry:
        case {"command": list(words)}:
            return _launcher(words, _SERVE)
        case {"command": str(program), "args": list(arguments)}:
            return _launcher([program, *arguments], _SERVE)
    return None


_OWN_SERVER = f"has a server named {NAME} that was set up by hand"


class Registration(ABC):
    """The methods raise `ValueError` for a text that they cannot understand."""

    what: ClassVar[str]

    @abstractmethod
    def found(self, text: str) -> list[Command | None]:
        """For each thing that should be there, how it launches us, or None if it is missing."""

    @abstractmethod
    def add(self, text: str, launcher: Command, receipt: Receipt) -> str: ...

    @abstractmethod
    def remove(self, text: str, receipt: Receipt) -> str: ...


def _json(text: str) -> Document:
    document = Document(text if text.strip() else "{}" + newline_of(text))
    if not isinstance(document.get(()), dict):
        raise ValueError("it does not hold a JSON object")
    return document


def _put(
    document: Document, parent: Address, key: str | None, value: object, receipt: Receipt
) -> None:
    """Append to a container, which is made if need be."""
    kind = dict if key else list
    if (held := document.get(parent)) is None:
        above = document.get(parent[:-1])
        if isinstance(above, dict) and parent[-1] in above:
            raise ValueError(f"`{parent[-1]}` is null")
        _put(document, parent[:-1], str(parent[-1]), {key: value} if key else [value], receipt)
        receipt.added = list(dict.fromkeys([*receipt.added, parent]))
        return
    if not isinstance(held, kind):
        raise ValueError(f"`{parent[-1]}` is not {'an object' if key else 'a list'}")
    if not (held or (inside := document.inside(parent)).strip()):
        receipt.filled = list({**dict(receipt.filled), parent: inside}.items())
    document.append(parent, key, value)


def _tidied(document: Document, receipt: Receipt) -> str:
    def is_empty(address: Address) -> bool:
        return document.get(address) in ({}, []) and not document.inside(address).strip()

    for address in sorted(receipt.added, key=len, reverse=True):
        if is_empty(address):
            document.remove(address)
    if ("version",) in receipt.added and list(document.get(())) == ["version"]:
        document.remove(("version",))
    for address, inside in receipt.filled:
        if is_empty(address):
            document.set_inside(address, inside)
    was_blank = receipt.created or receipt.blank is not None
    return "" if was_blank and document.text.strip() == "{}" else document.text


@dataclass(frozen=True)
class JsonServer(Registration):
    what = "MCP server"
    key: str = "mcpServers"
    extras: Mapping[str, object] = field(default_factory=dict)
    one_list: bool = False
    """Whether `command` holds the arguments too."""

    def found(self, text: str) -> list[Command | None]:
        entry = _json(text).get((self.key, NAME))
        if (launcher := _server_launcher(entry)) is None and entry is not None:
            raise Foreign(_OWN_SERVER)
        return [launcher]

    def add(self, text: str, launcher: Command, receipt: Receipt) -> str:
        document, words = _json(text), [*launcher, *_SERVE]
        run = {"command": words} if self.one_list else {"command": words[0], "args": words[1:]}
        if self.found(text) == [None]:
            _put(document, (self.key,), NAME, {**self.extras, **run}, receipt)
        for key, value in run.items():
            if document.get((self.key, NAME, key)) not in (value, None):
                document.replace((self.key, NAME, key), value)
        return document.text

    def remove(self, text: str, receipt: Receipt) -> str:
        if self.found(text) == [None]:
            return text
        document = _json(text)
        document.remove((self.key, NAME))
        return _tidied(document, receipt)


@dataclass(frozen=True)
class Hooks(Registration):
    what = "hooks"
    harness: str
    events: Mapping[str, str]
    """Each event, with the tool that it is limited to, if any."""
    timeout: int = 5
    flat: bool = False
    """Cursor's shape: no groups, and a version."""

    def _ours(self, document: Document, event: str) -> Iterator[tuple[Address, Command]]:
        def elements(*address: str | int) -> list[Address]:
            held = document.get(address)
            return [(*address, n) for n in range(len(held) if isinstance(held, list) else 0)]

        for group in elements("hooks", event):
            for hook in [group] if self.flat else elements(*group, "hooks"):
                words = []
                with suppress(ValueError):  # Another program's hook need not be for this shell.
                    words = shlex.split(str(document.get((*hook, "command"))))
                if launcher := _launcher(words, ["hook", self.harness]):
                    yield hook, launcher

    def found(self, text: str) -> list[Command | None]:
        document = _json(text)
        return [next((run for _, run in self._ours(document, e)), None) for e in self.events]

    def add(self, text: str, launcher: Command, receipt: Receipt) -> str:
        document, command = _json(text), shlex.join([*launcher, "hook", self.harness])
        if self.flat and "version" not in document.get(()):
            _put(document, (), "version", 1, receipt)
            receipt.added.append(("version",))
        for event, tool in self.events.items():
            ours = list(self._ours(document, event))
            for address in (address for address, run in ours if run != launcher):
                document.replace((*address, "command"), command)
            if not ours:
                hook = {"command": command, "timeout": self.timeout}
                entry = hook if self.flat else {"hooks": [{"type": "command", **hook}]}
                matcher = {"matcher": tool} if tool else {}
                _put(document, ("hooks", event), None, {**matcher, **entry}, receipt)
        return document.text

    def remove(self, text: str, receipt: Receipt) -> str:
        if not any(self.found(text)):
            return text
        document = _json(text)
        for event in self.events:
            for address, _ in reversed(list(self._ours(document, event))):
                is_alone = len(document.get(address[:-1])) == 1
                document.remove(address[:3] if is_alone else address)
        return _tidied(document, receipt)


class TomlServer(Registration):
    what = "MCP server"
    _KEY = "mcp_servers"

    def _servers(self, text: str) -> dict[str, Any]:
        servers = tomllib.loads(text).get(self._KEY, {})
        if not isinstance(servers, dict):
            raise ValueError(f"`{self._KEY}` is not a table")
        return servers

    def _table(self, entry: Mapping[str, object], newline: str) -> str:
        import tomlkit

        return tomlkit.dumps({self._KEY: {NAME: entry}}).strip().replace("\n", newline)

    def found(self, text: str) -> list[Command | None]:
        entry = self._servers(text).get(NAME)
        if (launcher := _server_launcher(entry)) is None and entry is not None:
            raise Foreign(_OWN_SERVER)
        return [launcher]

    def add(self, text: str, launcher: Command, receipt: Receipt) -> str:
        import tomlkit

        entry: dict[str, object] = {"command": launcher[0], "args": [*launcher[1:], *_SERVE]}
        (present,), newline = self.found(text), newline_of(text)
        if present == launcher:
            return text
        if not present:
            entry["startup_timeout_sec"] = 30  # A busy machine can outlast the usual 10.
            # At the very end, where it parts no table from the comment above it.
            table, body = self._table(entry, newline), text.removesuffix(newline)
            longer = f"{body}{newline * 2}{table}{text[len(body) :]}" if text else table + newline
            with suppress(tomllib.TOMLDecodeError):  # An inline table cannot be continued.
                tomllib.loads(longer)
                return longer
        document: Any = tomlkit.parse(text)
        document[self._KEY].setdefault(NAME, tomlkit.inline_table()).update(entry)
        return tomlkit.dumps(document)

    def remove(self, text: str, receipt: Receipt) -> str:
        import tomlkit

        if self.found(text) == [None]:
            return text
        others, newline = self._servers(text), newline_of(text)
        table = re.escape(self._table(others.pop(NAME), newline))
        as_written = rf"(?:\r?\n){{2}}{table}(?![^\r\n])|\A{table}\r?\n"
        with suppress(ValueError):
            if self._servers(shorter := re.sub(as_written, "", text, count=1)) == others:
                return shorter
        document: Any = tomlkit.parse(text)
        del document[self._KEY][NAME]
        shorter = tomlkit.dumps(document)
        # tomlkit takes the comments above the next table to be part of this one.
        start = os.path.commonprefix([text, shorter]).rfind("\n") + 1  # noqa: RUF071
        cut = text[start : start + len(text) - len(shorter)]
        comments = re.search(r"(?m)(?:^[ \t]*#.*\n\s*)+\Z", cut)
        return shorter[:start] + (comments[0] if comments else "") + shorter[start:]


@dataclass(frozen=True)
class Skill(Registration):
    """A whole file. Once the user has edited it, it is theirs."""

    what = "skill"
    text: str

    def found(self, text: str) -> list[Command | None]:
        return [[] if text else None]

    def add(self, text: str, launcher: Command, receipt: Receipt) -> str:
        self.remove(text, receipt)
        receipt.digest = sha256(self.text.encode()).hexdigest()
        return self.text

    def remove(self, text: str, receipt: Receipt) -> str:
        if text not in ("", self.text) and sha256(text.encode()).hexdigest() != receipt.digest:
            raise Foreign("has been edited")
        return ""
