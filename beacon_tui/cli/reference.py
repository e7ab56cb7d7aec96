"""The reference of commands, flags and settings. `make docs` writes it to docs/reference.md."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from beacon_adapters.destinations import hosted
from beacon_tui.cli.main import app
from beacon_tui.settings import with_destinations

_INTRODUCTION = """\
# Reference

<!-- Generated from the commands and the settings by `make docs`. -->

Every command, flag and setting. See also [Scripting](commands.md) and [Settings](settings.md).
"""


def commands(command: Any = None, path: str = "beacon-tui") -> Iterator[tuple[str, Any]]:
    """Every command, by its full name. Their classes are private to Typer, so untyped here."""
    command = command or typer.main.get_command(app)
    yield path, command
    for name, below in sorted(getattr(command, "commands", {}).items()):
        yield from commands(below, f"{path} {name}")


def settings() -> dict[str, dict[str, Any]]:
    """The JSON schema of each setting, by its dotted name. `[]` marks a list of tables."""
    schema = with_destinations(hosted.kinds()).model_json_schema()

    def leaves(node: dict[str, Any], name: str) -> Iterator[tuple[str, dict[str, Any]]]:
        inner, table = node.get("items"), node.get("additionalProperties")
        if "$ref" in node:
            yield from leaves(schema["$defs"][node["$ref"].rpartition("/")[2]], name)
        elif "properties" in node:
            for key, child in node["properties"].items():
                yield from leaves(child, f"{name}.{key}".lstrip("."))
        elif inner and "$ref" in inner:
            yield from leaves(inner, f"{name}[]")
        elif isinstance(table, dict) and "$ref" in table:
            yield from leaves(table, f"{name}.NAME")
        else:
            yield name, node

    return dict(leaves(schema, ""))


def reference() -> str:
    rows = (
        f"| `{name}` | {_kind(node)} | {_default(node)} |\n" for name, node in settings().items()
    )
    return "\n".join(
        [
            _INTRODUCTION,
            "## Commands\n",
            *filter(None, (_described(*command) for command in commands())),
            "## Settings\n",
            "| Key | Holds | Default |\n|---|---|---|\n" + "".join(rows),
        ]
    )


def _described(path: str, command: Any) -> str:
    if command.hidden or (hasattr(command, "commands") and not command.invoke_without_command):
        return ""
    context = typer.Context(command)
    usage = " ".join([path, *(one.metavar for one in command.params if one.opts[0][0] != "-")])
    records = (one.get_help_record(context) for one in command.params if one.opts[0][0] == "-")
    flags = "".join(
        f"- `{flag}`{': ' * bool(said)}{' '.join(said.split())}\n"
        for flag, said in filter(None, records)
    )
    return f"### `{usage}`\n\n{' '.join(command.help.split())}\n" + f"\n{flags}" * bool(flags)


def _kind(node: dict[str, Any]) -> str:
    if "enum" in node:
        return ", ".join(f"`{value}`" for value in node["enum"])
    if "anyOf" in node:
        return " or ".join(_kind(one) for one in node["anyOf"] if one.get("type") != "null")
    names = {"array": "list", "object": "table", "string": "text", "boolean": "true or false"}
    return str(names.get(node["type"], node["type"]))


def _default(node: dict[str, Any]) -> str:
    default = node.get("default")
    return "" if default in (None, "", [], {}) else f"`{json.dumps(default)}`"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(), "utf-8")
