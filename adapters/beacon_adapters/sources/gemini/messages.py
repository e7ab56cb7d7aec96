"""What a Gemini message means."""

import re
from typing import Any

from beacon_adapters.sources.gemini.log import parts
from beacon_adapters.sources.kit.calls import describe_call, mcp_named
from beacon_adapters.sources.kit.fields import Json, integer, mapping, objects, prose, text
from beacon_adapters.sources.kit.sink import Sink, exit_outcome
from beacon_index.model import Event, Outcome, Usage, parse_time
from beacon_index.model.text import first_text
from beacon_index.text import diffs

_BUILT_IN_COMMAND = re.compile(
    r"/(about|auth|bug|chat|clear|compress|copy|dir|directory|docs|editor|exit|extensions|help"
    r"|hooks|ide|mcp|memory|model|quit|restore|resume|rewind|settings|stats|theme|tools|vim)"
    r"(?:\s|$)"
)
_INJECTED = (
    "System: Please continue.",
    "System: Potential loop detected",
    "I ran the following shell command:",
    "This is the Gemini CLI. We are setting up the context",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
)
_EXPANSION = re.compile(r"^--- Content from ", re.MULTILINE)
_MCP_TITLE = re.compile(r"(.+) \((.+) MCP Server\)")
_WAITING = frozenset({"validating", "scheduled", "executing", "awaiting_approval"})
_REFUSAL = re.compile(
    r"User denied|User did not allow|denied by policy|blocked by|Command rejected"
    r"|is not allowed|not in the list of allowed|Command injection detected|execution blocked"
)
_CALLED_OFF = (
    "[Operation Cancelled]",
    "Command was cancelled by user",
    "Command was automatically cancelled",
)
_BACKGROUND = ("Command moved to background", "Command is running in background")
_ASKED_TO_STOP = ("1", "2", "15", "SIGHUP", "SIGINT", "SIGTERM")
_TRAILER = ("Process Group PGID", "Background PIDs", "Signal", "Exit Code")
_OUTPUT_LABEL = re.compile(r"(?:Command: .*?\nDirectory: [^\n]*\n)?(?:Output|Stdout): ", re.DOTALL)


class Messages:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._waiting: dict[str, Event] = {}

    def read(self, key: str, message: Json) -> None:
        sink, kind = self._sink, text(message, "type")
        sink.timestamp = parse_time(message.get("timestamp")) or sink.timestamp
        if "$rewindTo" in message:
            sink.rewound(key, "back to an earlier message")
        elif kind == "user":
            self._user(key, message)
        elif kind == "gemini":
            self._reply(key, message)
        elif kind == "error":
            sink.add(key, "error", text=_said(message.get("content")), outcome="failed")
        elif kind in ("info", "warning"):
            if said := _said(message.get("content")):
                sink.add(key, "session", action=f"session.{kind}", text=said)
        else:
            sink.unknown(key, kind)

    def _user(self, key: str, message: Json) -> None:
        sink = self._sink
        answers = [p for p in parts(message["content"]) if "functionResponse" in p]
        for part in answers:
            if event := self._waiting.pop(text(part, "functionResponse", "id"), None):
                self._finish(event, {"result": part})
        said = _said(message.get("displayContent")) or _said(message["content"])
        if said.startswith(("<state_snapshot>", "<scratchpad>")) and "</state_snapshot>" in said:
            sink.add(key, "session", action="session.summary", text=said)
        elif _BUILT_IN_COMMAND.match(said):
            sink.add(key, "session", action="session.command", text=said)
        else:
            injected = bool(answers) or said.startswith(_INJECTED)
            sink.prompt(key, _EXPANSION.split(said, maxsplit=1)[0], injected=injected)

    def _reply(self, key: str, message: Json) -> None:
        sink, model, start = self._sink, text(message, "model"), self._sink.position
        content = parts(message.get("content"))
        thoughts = [
            "\n".join(filter(None, (text(thought, "subject"), text(thought, "description"))))
            for thought in objects(message, "thoughts")
        ] or [text(part, "text") for part in content if part.get("thought")]
        sink.reply(f"{key}.thoughts", "\n\n".join(thoughts).strip(), model, thinking=True)
        # Thoughts, text, usage and calls get fixed positions, because they arrive in any order.
        sink.position = start + 1
        sink.reply(key, _said(content, separator=""), model)
        sink.position = start + 2
        if tokens := mapping(message, "tokens"):
            sink.add(f"{key}.usage", "token_usage", usage=_usage(tokens), model=model)
        requested = [mapping(p, "functionCall") for p in content if "functionCall" in p]
        for index, call in enumerate(objects(message, "toolCalls") or requested):
            sink.position = start + 3 + 2 * index
            self._call(f"{key}.{index}", call)

    def _call(self, event_id: str, call: Json) -> None:
        name, arguments = text(call, "name"), mapping(call, "args")
        event_type, fields = describe_call(name, arguments, _mcp(call))
        if event_type == "command":
            fields["cwd"] = first_text(arguments, ("dir_path", "directory"))
        elif event_type == "file" and "isNewFile" in (shown := mapping(call, "resultDisplay")):
            fields["operation"] = "create" if shown["isNewFile"] else "modify"
        event = self._sink.add(event_id, event_type, call_id=text(call, "id"), **fields)
        status = text(call, "status")
        if call.get("result") or (status and status not in _WAITING):
            self._finish(event, call)
        if not call.get("result"):
            self._waiting[event.call_id] = event

    def _finish(self, event: Event, call: Json) -> None:
        status, result = text(call, "status"), parts(call.get("result"))
        responses = (mapping(part, "functionResponse", "response") for part in result)
        response = next(filter(None, responses), {})
        error = prose(response.get("error"))
        output = _unwrapped(
            prose(response.get("output") or response.get("content")) or _said(result)
        )
        fields: Json = {"output": "\n".join(filter(None, (output, error)))}
        outcome: Outcome = "ok" if status == "success" or response else "unknown"
        if status in ("cancelled", "error") or error:
            called_off = status == "cancelled" or error.startswith(_CALLED_OFF)
            outcome = "cancelled" if called_off else "failed"
            # An MCP server's own error can say anything.
            if _REFUSAL.search(error.partition("\n")[0]) and not error.startswith("MCP tool"):
                outcome = "denied"
        elif event.type == "command":
            outcome, fields = _shell(output, text(call, "resultDisplay"))
        elif event.type == "file":
            fields["diff"] = _diff(text(call, "resultDisplay", "fileDiff"), event.path)
        ended = parse_time(call.get("timestamp")) or self._sink.timestamp
        self._sink.finish(event.id, outcome, timestamp=ended, **fields)


def is_preamble(message: Json) -> bool:
    """Starting Gemini writes this, even if nobody then says anything."""
    said = _said(message.get("content"))
    return said.startswith("<session_context>") and said.endswith("</session_context>")


def _said(content: Any, separator: str = "\n") -> str:
    pieces = (
        "[image]"
        if text(part, "inlineData", "mimeType").startswith("image")
        else text(part, "text")
        for part in parts(content)
        if not part.get("thought")
    )
    return separator.join(filter(None, pieces)).strip()


def _usage(tokens: Json) -> Usage:
    sent, cached, tool, output, thoughts = (
        integer(tokens, name) or 0 for name in ("input", "cached", "tool", "output", "thoughts")
    )
    return Usage(
        input_tokens=max(sent - cached, 0) + tool,
        cache_read_input_tokens=cached,
        output_tokens=output + thoughts,
        reasoning_output_tokens=thoughts or None,
    )


def _mcp(call: Json) -> tuple[str, str] | None:
    # The name alone is ambiguous when a server's has an underscore in it.
    if titled := _MCP_TITLE.fullmatch(text(call, "displayName")):
        return titled[2], titled[1]
    return mcp_named(text(call, "name"))


def _unwrapped(output: str) -> str:
    """What a hook adds comes last, after the lines that tell how a command ended."""
    if output.endswith("</hook_context>"):
        output = output.rpartition("\n\n<hook_context>")[0] or output
    inner = output.removeprefix("<untrusted_context>\n")
    return output if inner == output else inner.removesuffix("\n</untrusted_context>")


def _diff(patch: str, path: str) -> str:
    """Gemini's own header names the file without its folder."""
    _, marker, hunks = patch.partition("\n@@")
    return diffs.mended(diffs.file_diff(path, [f"@@{hunks}"]), path) if marker else ""


def _shell(output: str, shown: str) -> tuple[Outcome, Json]:
    """The status is `success` whenever the command ran. How it ended is in the last lines."""
    if output.startswith(_CALLED_OFF):
        return "cancelled", {"output": output}
    if output.startswith(_BACKGROUND):
        return "unknown", {"output": output, "note": "left running in the background"}
    if output.startswith(("Command rejected", "Command injection detected")):
        return "denied", {"output": output}
    label = _OUTPUT_LABEL.match(output)
    body, trailer = output[label.end() if label else 0 :], {}
    for name in _TRAILER:
        rest, _, line = body.rpartition("\n")
        # What the user was shown is the command's own output, whatever it looks like.
        if line.startswith(f"{name}: ") and body.strip() != shown.strip():
            body, trailer[name] = rest, line.removeprefix(f"{name}: ")
    body = body.removesuffix("\nError: (none)").removesuffix("\nStderr: (empty)")
    fields: Json = {"output": "" if body == "(empty)" else body}
    code = integer(trailer, "Exit Code")
    if not code and (signal := trailer.get("Signal", "0")) not in ("0", "(none)"):
        outcome: Outcome = "unknown" if signal in _ASKED_TO_STOP else "failed"
        return outcome, fields | {"note": f"ended by signal {signal}"}
    # Newer builds leave out a code of 0. A summary of the output has no code either way.
    if "Exit Code" not in trailer and (label or trailer):
        code = 0
    return exit_outcome(code), fields | {"exit_code": code}
