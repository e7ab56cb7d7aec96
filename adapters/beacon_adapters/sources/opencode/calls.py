"""What a tool part did, and how it ended."""

import re

from beacon_adapters.sources.kit.calls import absolute, describe_call
from beacon_adapters.sources.kit.fields import Json, dig, integer, mapping, objects, prose, text
from beacon_adapters.sources.kit.sink import Sink, exit_outcome
from beacon_index.model import Outcome
from beacon_index.text import diffs

# An MCP tool is named `<server>_<tool>`, and few of OpenCode's own have an underscore.
_OWN_TOOLS = re.compile(r"apply_patch|plan_(enter|exit)|lsp_.*|(list|read)_mcp_resource.*")
_DENIAL = re.compile(
    r"(Error: )?(The user (rejected permission|dismissed this|has specified a rule)"
    r"|Permission denied: \w+$)"
)
_ABORT = re.compile(r"(Error: )?(Tool execution (was )?(aborted|interrupted)|Cancelled|Aborted)")
_SHELL_NOTICE = re.compile(r"<(?:bash|shell)_metadata>\s*([^<]*)</(?:bash|shell)_metadata>\s*$")


def add_call(event_id: str, part: Json, cwd: str, sink: Sink, *, is_over: bool) -> None:
    """`is_over` says that the reply has ended, so that an unfinished call never will finish."""
    tool, state = text(part, "tool") or text(part, "name"), part["state"]
    arguments = mapping(state, "input")
    server, _, name = tool.partition("_")
    is_mcp = server and name and not _OWN_TOOLS.fullmatch(tool)
    event_type, fields = describe_call(tool, arguments, (server, name) if is_mcp else None)
    fields |= _ending(tool, state, is_command=event_type == "command")
    if is_over and fields["outcome"] == "running" and text(state, "status") != "completed":
        fields["outcome"] = "unknown"
    if event_type == "file":
        fields |= _change(mapping(state, "metadata"), fields["path"])
    start = integer(state, "time", "start") or integer(part, "time", "ran")
    end = integer(state, "time", "end") or integer(part, "time", "completed")
    workdir = text(arguments, "workdir")
    sink.add(
        event_id,
        event_type,
        call_id=text(part, "callID") or text(part, "id"),
        cwd=cwd if workdir in ("", ".") else absolute(workdir, cwd),
        duration_ms=end - start if start and end and end >= start else None,
        truncated=dig(state, "metadata", "truncated") is True,
        **fields,
    )


def _ending(tool: str, state: Json, *, is_command: bool) -> Json:
    status = text(state, "status")
    details = mapping(state, "metadata") | mapping(state, "structured")
    output = text(state, "output") or prose(state.get("content")) or text(details, "output")
    if status == "error":
        error = text(state, "error") or text(state, "error", "message")
        outcome = _error_outcome(error, text(state, "error", "type"), details)
        feedback = error.partition("following feedback:")[2].strip() if outcome == "denied" else ""
        return {"outcome": outcome, "output": f"{output}\n{error}".strip(), "note": feedback}
    if status != "completed":
        is_live = status in ("pending", "streaming", "running")
        return {"outcome": "running" if is_live else "unknown", "output": output}
    if not is_command:
        # `invalid` stands in for a call whose name or arguments made no sense.
        return {"outcome": "failed" if tool == "invalid" else "ok", "output": output}
    code = integer(details, "exit")
    notice = found[1] if (found := _SHELL_NOTICE.search(output)) else ""
    outcome = exit_outcome(code)
    if "User aborted" in notice:
        outcome = "cancelled"
    elif code is None and ("timeout" in notice or details.get("timeout") is True):
        outcome = "failed"
    elif code is None and text(details, "status") == "running":
        outcome = "running"
    return {"outcome": outcome, "output": output, "exit_code": code}


def _error_outcome(error: str, kind: str, details: Json) -> Outcome:
    if kind.startswith("permission") or _DENIAL.match(error):
        return "denied"
    if kind == "aborted" or details.get("interrupted") is True or _ABORT.match(error):
        return "cancelled"
    return "failed"


def _change(details: Json, path: str) -> Json:
    """OpenCode's own diff has the true line numbers."""
    patches = (text(file, "patch") for file in objects(details, "files"))
    diff = diffs.mended(text(details, "diff") or "".join(patches), path)
    overwrote = {"operation": "modify"} if details.get("exists") is True else {}
    return overwrote | ({"diff": diff} if diff else {})
