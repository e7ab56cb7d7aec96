"""The destinations that are not files, and their settings as a person types them."""

import json
import os
import shlex
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, get_origin

from beacon_adapters import plugins
from beacon_adapters.destinations import hosted
from beacon_adapters.destinations.base import Destination
from beacon_adapters.destinations.beacon import BeaconMemory
from beacon_adapters.destinations.mcp_server import McpServer
from beacon_index.model import Lesson, UserError


class ServerKind(NamedTuple):
    label: str
    section: str
    """Its list under `[export]` in the settings."""
    model: type[Destination]
    asked: Mapping[str, str]
    """The settings that a form offers, each with what to type there."""
    fixed: Mapping[str, str] = {}


class NewServer(NamedTuple):
    """A destination that is checked, but not yet saved."""

    destination: Destination
    section: str
    table: dict[str, Any]
    """What goes in the settings file."""

    @property
    def facts(self) -> list[tuple[str, str]]:
        """Where lessons would go, with what a preset fills in."""
        places = {"command", "url", "key_env", "path", "folder", "namespace", "oauth"}
        shown = {*self.table, *places} - {"project", "personal"}
        given = self.destination.model_dump(include=shown)
        return [(key, _as_typed(value)) for key, value in given.items() if value]

    def texts(self, lessons: Iterable[Lesson]) -> list[str]:
        """What each lesson would be sent as, where the destination can say."""
        sent = (lesson.model_copy(update={"content": lesson.exported}) for lesson in lessons)
        return list(filter(None, map(self.destination.preview, sent)))


_KINDS = {
    "memory": ServerKind(
        "Reference memory server",
        "mcp",
        McpServer,
        {
            "env": "MEMORY_FILE_PATH=~/memory.jsonl",
            "command": "your own copy; by default npx downloads it",
        },
        {"preset": "memory"},
    ),
    "mem0": ServerKind(
        "Mem0",
        "mcp",
        McpServer,
        {
            "user_id": "the one under which your agents search",
            "key_env": "the variable with the key; by default MEM0_API_KEY",
            "url": "by default Mem0's own",
        },
        {"preset": "mem0"},
    ),
    "mcp": ServerKind(
        "Any MCP server",
        "mcp",
        McpServer,
        {
            "command": "notes-server --stdio",
            "url": "instead of a command",
            "tool": "add_note",
            "arguments": "key={id} text={text}",
            "withdraw_tool": "delete_note; without one, it keeps retired lessons",
            "withdraw_arguments": "key={id}",
            "key_env": "the variable with its key, if it needs one",
            "oauth": "true, to sign in through a browser instead",
        },
    ),
    "beacon": ServerKind(
        "Beacon's memory", "beacon", BeaconMemory, {"path": "by default beside Beacon's log"}
    ),
    "beacon_cloud": ServerKind(
        "Beacon Cloud",
        "mcp",
        McpServer,
        {"url": "by default Beacon's own"},
        {"preset": "beacon_cloud"},
    ),
}


def server_kinds() -> dict[str, ServerKind]:
    """Ours, and those that plug-ins add."""
    stores = {name: ServerKind(m.label, name, m, m.asked) for name, m in hosted.kinds().items()}
    added = {
        name: ServerKind(name, name, model, _described(model))
        for name, model in plugins.load(plugins.DESTINATIONS, Destination).loaded.items()
    }
    return {**_KINDS, **stores, **added}


def table_for(kind: ServerKind, typed: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """A list is typed as words, and a table as KEY=VALUE words or as JSON. Blank is not given."""
    table: dict[str, Any] = dict(kind.fixed)
    known = _described(kind.model).keys() - kind.fixed.keys()
    for written, text in typed:
        key = written.strip().lower().replace("-", "_")
        if key not in known:
            raise UserError(f"`{written}` is not a setting here; use {', '.join(kind.asked)}.")
        if text := text.strip():
            try:
                table[key] = _value(kind.model.model_fields[key].annotation, text)
            except ValueError as error:
                raise UserError(f"`{key}` cannot be read: {str(error).lower()}.") from error
    if kind.model is BeaconMemory and not table.get("path", "~").startswith("~"):
        # In the settings, a relative path would start at their folder.
        table["path"] = os.path.realpath(table["path"])
    return table


def _value(annotation: Any, text: str) -> Any:
    shape = get_origin(annotation) or annotation
    if shape is list:
        return _words(text)
    if shape is dict:
        if text.startswith("{"):
            return json.loads(text)
        pairs = [word.partition("=") for word in _words(text)]
        if not all(name and sign for name, sign, _ in pairs):
            raise ValueError("write each part as name=value")
        return {name: value for name, _, value in pairs}
    if shape in (bool, int, float):
        try:
            return json.loads(text.lower())
        except ValueError:
            raise ValueError("write true or false" if shape is bool else "write a number") from None
    return text


def _words(text: str) -> list[str]:
    """On Windows a backslash is part of a path."""
    return shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)


def _as_typed(value: object) -> str:
    if isinstance(value, dict):
        return " ".join(f"{name}={part}" for name, part in value.items())
    return shlex.join(map(str, value)) if isinstance(value, list) else str(value)


def _described(model: type[Destination]) -> dict[str, str]:
    return {
        name: field.description or ("required" if field.is_required() else "optional")
        for name, field in model.model_fields.items()
        if name not in Destination.model_fields
    }
