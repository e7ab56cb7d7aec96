"""Tool calls, described alike for the database and transcripts, so that the two can be joined."""

import re
from collections.abc import Callable
from typing import Any

from beacon_adapters.sources.kit import calls
from beacon_adapters.sources.kit.fields import (
    Json,
    dig,
    embedded,
    integer,
    mapping,
    objects,
    prose,
    text,
)
from beacon_adapters.sources.kit.sink import exit_outcome
from beacon_index.model import EventType, Outcome
from beacon_index.model.text import first_text
from beacon_index.text import diffs

HARNESS = "cursor"
_PATH = ("file_path", "path", "target_file", "targetFile", "relativeWorkspacePath")
_OPERATIONS = {
    "ReadFile": "read",
    "EditFile": "modify",
    "EditNotebook": "modify",
    "Delete": "delete",
}
# The database's names, where they are not a transcript's name written like_this.
_NAMES = {
    "run_terminal_cmd": "Shell",
    "run_terminal_command": "Shell",
    "read_file": "Read",
    "search_replace": "StrReplace",
    "delete_file": "Delete",
    "list_dir": "LS",
    "glob_file_search": "Glob",
    "file_search": "Glob",
    "rg": "Grep",
    "grep_search": "Grep",
    "ripgrep_raw_search": "Grep",
    "codebase_search": "SemanticSearch",
    "semantic_search_full": "SemanticSearch",
}


def describe(tool: str, arguments: Any, cwd: str) -> tuple[EventType, Json]:
    if mcp := _mcp(tool, arguments):
        return calls.describe_call(tool, arguments, mcp)
    plain = re.sub(r"_v\d+$", "", tool)
    name = _NAMES.get(plain) or "".join(w[:1].upper() + w[1:] for w in plain.split("_"))
    path = calls.absolute(first_text(arguments, _PATH), cwd)
    if name in _OPERATIONS and path:
        return "file", {"tool": name, "path": path, "operation": _OPERATIONS[name]}
    event_type, fields = calls.describe_call(name, arguments)
    if event_type == "tool_call" and path:
        located = calls.describe_call(name, arguments | {"path": path})
        event_type, fields = located if located[0] == "file" else (event_type, fields)
    if event_type == "file":
        fields["path"] = calls.absolute(fields["path"], cwd) or path
    elif event_type == "command":
        fields["cwd"] = first_text(arguments, ("working_directory", "cwd")) or cwd
    return event_type, fields


def describe_stored(call: Json, cwd: str, content: Callable[[str], str]) -> tuple[EventType, Json]:
    """A bubble's `toolFormerData`. `content` fetches a version of a file by its id."""
    sent, parsed, result = (embedded(call.get(key)) for key in ("rawArgs", "params", "result"))
    arguments: Any = mapping(sent) or mapping(parsed) or sent
    tool = text(call, "name") or f"tool {call.get('tool', '')}".strip()
    if served := objects(parsed, "tools"):
        mcp = (text(served[0], "serverName"), text(served[0], "name"))
        event_type, fields = calls.describe_call(
            tool, arguments, mcp if all(mcp) else _mcp(tool, {})
        )
    else:
        event_type, fields = describe(tool, arguments, cwd)
    if event_type == "tool_call" and mapping(parsed):
        retried = describe(tool, parsed, cwd)
        event_type, fields = retried if retried[0] != "tool_call" else (event_type, fields)
    code = None
    if event_type == "command":
        # The user can edit a command before it runs.
        fields["command"] = text(parsed, "command") or fields["command"]
        codes = (integer(result, key) for key in ("exitCodeV2", "exitCode"))
        code = next((code for code in codes if code is not None), None)
    elif event_type == "file" and fields["operation"] != "read":
        fields["diff"] = _diff(fields["path"], result, content) or fields.get("diff", "")
    error = embedded(call.get("error"))
    output = (
        first_text(error, ("modelVisibleErrorMessage", "clientVisibleErrorMessage"))
        or first_text(result, ("output", "contents", "resultForModel"))
        or prose(error or ("" if event_type in ("command", "file") else result or ""))
    )
    outcome = _outcome(call, result, code, is_command=event_type == "command")
    return event_type, fields | {
        "call_id": text(call, "toolCallId"),
        "outcome": outcome,
        "output": output,
        "exit_code": None if outcome == "denied" else code,
    }


def _outcome(call: Json, result: Any, code: int | None, *, is_command: bool) -> Outcome:
    """`status` is `completed` for calls that failed and for calls that were refused."""
    status, detail = text(call, "status"), text(call, "additionalData", "status")
    if "rejected" in (status, detail) or dig(result, "rejected") is True:
        return "denied"
    # An edit with a result did run: there, `rejected` means that the user undid it later.
    if text(call, "userDecision") == "rejected" and (is_command or not result):
        return "denied"
    if {status, detail} & {"cancelled", "aborted"} or dig(result, "notInterrupted") is False:
        return "cancelled"
    if code or "error" in (status, detail):
        return "failed"
    if status in ("loading", "running", "pending") or dig(result, "isRunningInBackground") is True:
        return "running"
    if is_command:
        return "ok" if detail == "success" else exit_outcome(code)
    return "ok" if status == "completed" else "unknown"


def _diff(path: str, result: Any, content: Callable[[str], str]) -> str:
    chunks = "".join(
        f"@@ -{integer(chunk, 'oldStart') or 1} +{integer(chunk, 'newStart') or 1} @@\n"
        + re.sub(r"(?m)^([-+ ]) ", r"\1", text(chunk, "diffString"))
        + "\n"
        for chunk in objects(result, "diff", "chunks")
    )
    if chunks:
        return diffs.mended(chunks, path)
    before, after = (text(result, key) for key in ("beforeContentId", "afterContentId"))
    old, new = before and content(before), after and content(after)
    return diffs.file_diff(path, [diffs.replacement(old, new)]) if new else ""


def _mcp(tool: str, arguments: Any) -> tuple[str, str] | None:
    if tool in ("CallMcpTool", "call_mcp_tool"):
        return text(arguments, "server"), text(arguments, "toolName")
    dashed = re.fullmatch(r"mcp-(.+)-([^-]+)", tool)
    return calls.mcp_named(tool) or ((dashed[1], dashed[2]) if dashed else None)
