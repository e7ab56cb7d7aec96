"""Harnesses give the same few tools slightly different names and arguments."""

import re
from collections.abc import Callable
from typing import Any

from beacon_adapters.sources.kit.fields import Json, objects, text
from beacon_index.model import EventType
from beacon_index.model.text import first_text
from beacon_index.text import diffs

_SHELLS = frozenset("bash powershell shell exec terminal run_shell_command execute_command".split())
_READERS = frozenset({"read", "view", "read_file"})
_EDITORS = frozenset("edit multiedit replace patch editor strreplace search_replace".split())
_WRITERS = frozenset({"write", "create", "write_file", "write_to_file"})
_PATH = ("file_path", "filePath", "path", "absolute_path", "target_file", "targetFile")
_OLD = ("old_string", "oldString", "old_str", "oldText", "old_text")
_NEW = ("new_string", "newString", "new_str", "newText", "new_text")
_CONTENT = ("content", "contents", "file_text")
_DIFF_HEADER = re.compile(r"^--- (.*)\n\+\+\+ (.*)\n(?=@@)", re.MULTILINE)


def mcp_named(tool: str) -> tuple[str, str] | None:
    """The server and tool in a name of the form `mcp_server_tool`."""
    named = re.fullmatch(r"mcp_([^_]+)_(.+)", tool)
    return (named[1], named[2]) if named else None


def describe_call(
    tool: str, arguments: Any, mcp: tuple[str, str] | None = None
) -> tuple[EventType, Json]:
    """The type and fields of the event for a call.

    `mcp` is its server and tool, where the harness says so other than as `mcp__server__tool`.
    """
    name, path = tool.lower(), first_text(arguments, _PATH)
    if mcp is None and tool.startswith("mcp__"):
        server, _, own_name = tool.removeprefix("mcp__").partition("__")
        mcp = (server, own_name)
    if mcp:
        server, own_name = mcp
        names = {"tool": tool, "mcp_server": server, "mcp_tool": own_name}
        return "mcp", names | {"arguments": arguments}
    if name in _SHELLS:
        purpose = first_text(arguments, ("description", "explanation"))
        return "command", {"tool": tool, "command": text(arguments, "command"), "text": purpose}
    if name in ("apply_patch", "applypatch"):
        patch = text(arguments) or first_text(arguments, ("input", "patch", "patchText"))
        return "file", {"tool": tool, **diffs.apply_patch(patch)}
    if path and name in _READERS:
        return "file", {"tool": tool, "path": path, "operation": "read"}
    if path and name in _EDITORS | _WRITERS:
        hunks = (
            diffs.replacement(first_text(edit, _OLD), first_text(edit, _NEW + _CONTENT))
            for edit in objects(arguments, "edits") or [arguments]
        )
        operation = "create" if name in _WRITERS else "modify"
        diff = diffs.file_diff(path, hunks)
        return "file", {"tool": tool, "path": path, "operation": operation, "diff": diff}
    return "tool_call", {"tool": tool, "arguments": arguments}


def absolute(path: str, cwd: str) -> str:
    if not (path and cwd) or re.match(r"[/\\~]|[A-Za-z]:", path):
        return path
    return "\\".join([cwd, *path.split("/")]) if "\\" in cwd else f"{cwd}/{path}"


def with_paths(diff: str, whole: Callable[[str], str]) -> str:
    """The diff, with `whole` applied to the name of each of its files."""

    def header(names: re.Match[str]) -> str:
        old, new = (name if name == "/dev/null" else whole(name) for name in names.groups())
        return f"--- {old}\n+++ {new}\n"

    return _DIFF_HEADER.sub(header, diff)
