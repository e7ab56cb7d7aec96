"""Our MCP server, in a file of JSON, TOML or YAML."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from beacon_adapters.harnesses import yaml_text
from beacon_adapters.harnesses.registrations.base import (
    NAME,
    Command,
    Foreign,
    Receipt,
    Registration,
    json_document,
    launcher_in,
    put,
    tidied,
    with_comments_kept,
    with_toml_table,
    without_toml_table,
    yaml_added,
    yaml_tidied,
)

_SERVE = ["mcp", "serve"]


def _server_launcher(entry: object) -> Command | None:
    """None if there is no entry. Raises `Foreign` for one that we would not have written."""
    launcher = None
    match entry:
        case {"command": list(words)}:
            launcher = launcher_in(words, _SERVE)
        case {"command": str(program), "args": list(arguments)}:
            launcher = launcher_in([program, *arguments], _SERVE)
    if launcher is None and entry is not None:
        raise Foreign(f"has a server named {NAME} that was set up by hand")
    return launcher


def _entry(launcher: Command) -> dict[str, object]:
    return {"command": launcher[0], "args": [*launcher[1:], *_SERVE]}


@dataclass(frozen=True)
class JsonServer(Registration):
    what = "MCP server"
    under: tuple[str, ...] = ("mcpServers",)
    extras: Mapping[str, object] = field(default_factory=dict)
    one_list: bool = False
    """Whether `command` holds the arguments too."""
    json5: bool = False

    def found(self, text: str) -> list[Command | None]:
        return [_server_launcher(json_document(text, json5=self.json5).get((*self.under, NAME)))]

    def add(self, text: str, launcher: Command, receipt: Receipt) -> str:
        document = json_document(text, json5=self.json5)
        run = {"command": [*launcher, *_SERVE]} if self.one_list else _entry(launcher)
        if self.found(text) == [None]:
            put(document, self.under, NAME, {**self.extras, **run}, receipt)
        for key, value in run.items():
            if document.get((*self.under, NAME, key)) not in (value, None):
                document.replace((*self.under, NAME, key), value)
        return document.text

    def remove(self, text: str, receipt: Receipt) -> str:
        if self.found(text) == [None]:
            return text
        document = json_document(text, json5=self.json5)
        document.remove((*self.under, NAME))
        return tidied(document, receipt)


class TomlServer(Registration):
    what = "MCP server"
    _KEY = "mcp_servers"

    def _servers(self, text: str) -> dict[str, Any]:
        servers = tomllib.loads(text).get(self._KEY, {})
        if not isinstance(servers, dict):
            raise ValueError(f"`{self._KEY}` is not a table")
        return servers

    def _table(self, entry: Mapping[str, object]) -> str:
        import tomlkit

        return tomlkit.dumps({self._KEY: {NAME: entry}}).strip()

    def found(self, text: str) -> list[Command | None]:
        return [_server_launcher(self._servers(text).get(NAME))]

    def add(self, text: str, launcher: Command, receipt: Receipt) -> str:
        import tomlkit

        entry, (present,) = _entry(launcher), self.found(text)
        if present == launcher:
            return text
        if not present:
            entry["startup_timeout_sec"] = 30  # A busy machine can outlast the usual 10.
            if longer := with_toml_table(text, self._table(entry)):
                return longer
        document: Any = tomlkit.parse(text)
        document[self._KEY].setdefault(NAME, tomlkit.inline_table()).update(entry)
        return tomlkit.dumps(document)

    def remove(self, text: str, receipt: Receipt) -> str:
        import tomlkit

        if self.found(text) == [None]:
            return text
        others = self._servers(text)
        shorter = without_toml_table(text, self._table(others.pop(NAME)))
        with suppress(ValueError):
            if self._servers(shorter) == others:
                return shorter
        document: Any = tomlkit.parse(text)
        del document[self._KEY][NAME]
        return with_comments_kept(text, tomlkit.dumps(document))


class YamlServer(Registration):
    what = "MCP server"
    _UNDER = ("mcp_servers",)
    _OURS = (*_UNDER, NAME)

    def found(self, text: str) -> list[Command | None]:
        return [_server_launcher(yaml_text.get(text, self._OURS))]

    def add(self, text: str, launcher: Command, receipt: Receipt) -> str:
        if self.found(text) == [launcher]:
            return text
        if present := yaml_text.get(text, self._OURS):
            text = yaml_text.removed(text, self._OURS)
        return yaml_added(text, self._UNDER, NAME, (present or {}) | _entry(launcher), receipt)

    def remove(self, text: str, receipt: Receipt) -> str:
        if self.found(text) == [None]:
            return text
        return yaml_tidied(yaml_text.removed(text, self._OURS), self._UNDER, receipt)
