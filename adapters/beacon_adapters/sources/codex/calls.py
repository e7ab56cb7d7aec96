"""Following Codex's tool calls from their start to their result."""

import re
from typing import Any
from urllib.parse import unquote

from beacon_adapters.sources.codex import shell
from beacon_adapters.sources.kit.fields import Json, dig, embedded, integer, mapping, prose, text
from beacon_adapters.sources.kit.jsonl import State
from beacon_adapters.sources.kit.sink import Sink, exit_outcome, remember
from beacon_index.model import EventType, Outcome, digest
from beacon_index.text import diffs

_SHELL_TOOLS = ("exec_command", "shell_command", "shell", "local_shell", "container.exec")
_OPERATIONS = {"add": "create", "delete": "delete"}


class Call(State):
    """A call awaiting its output. A poll's output belongs to the event that it polls."""

    event_id: str
    kind: str
    polls: bool = False
    settled: bool = False
    command_digest: str = ""
    inner: list["Call"] = []


class Calls(State):
    """Codex logs a call's output for the model, and an execution record, which *settles* it."""

    open: dict[str, Call] = {}
    processes: dict[str, Call] = {}
    answered: dict[str, str] = {}

    def start(self, event_id: str, payload: Json, sink: Sink, *, itemised: bool) -> None:
        tool = text(payload, "name") or text(payload, "type").removesuffix("_call")
        call_id = text(payload, "call_id")
        given = payload.get("arguments") or payload.get("input") or payload.get("action")
        arguments = embedded(given)
        if tool in ("write_stdin", "wait"):
            process = str(dig(arguments, "session_id") or dig(arguments, "cell_id"))
            if polled := self._poll(process):
                remember(self.open, call_id, polled)
                return
        if tool == "exec":
            sink.add(event_id, "session", action="script", text=text(given), outcome="running")
            inner = [] if itemised else self._inner(event_id, text(given), sink)
            call = Call(event_id=event_id, kind="script", inner=inner)
        else:
            event_type, fields = _describe(tool, text(payload, "namespace"), arguments)
            sink.add(event_id, event_type, call_id=call_id, tool=tool, **fields)
            call = Call(event_id=event_id, kind=event_type)
        remember(self.open, call_id, call)

    def answer(self, orphan_id: str, payload: Json, sink: Sink) -> None:
        call_id = text(payload, "call_id")
        output = shell.read_output(payload.get("output"))
        call = self.open.get(call_id)
        if call is None:
            sink.add(orphan_id, "tool_result", call_id=call_id)
            call = Call(event_id=orphan_id, kind="command")
        if output.outcome != "running" or call.polls:
            self.open.pop(call_id, None)
            if not call.polls:
                # The execution record can come after the output.
                remember(self.answered, call_id, call.event_id, most=50)
        self._apply(call, output, sink)

    def settle(self, event_id: str, kind: str, item: Json, sink: Sink) -> None:
        """Apply an execution record. For a call inside a script, it is the only record."""
        call_id = text(item, "call_id") or text(item, "id")
        event_type, fields, outcome, result = EXECUTION_RECORDS[kind](item)
        inner = [each for script in self.open.values() for each in script.inner]
        command = digest(fields.get("command", ""), length=8)
        spelled_out = (c for c in inner if c.command_digest == command and not c.settled)
        if call := self.open.get(call_id) or next(spelled_out, None):
            event_id = call.event_id
            scripts = (each for script in self.processes.values() for each in script.inner)
            for waiting in (*self.open.values(), *self.processes.values(), *inner, *scripts):
                waiting.settled |= waiting.event_id == event_id
        elif call_id in self.answered:
            event_id = self.answered.pop(call_id)
        else:
            sink.add(event_id, event_type, call_id=call_id, **fields)
        sink.finish(event_id, outcome, **result)

    def _inner(self, script_id: str, script: str, sink: Sink) -> list[Call]:
        inner = []
        for index, (command, process) in enumerate(shell.script_calls(script), start=1):
            if command:
                event_id = f"{script_id}.{index}"
                sink.add(event_id, "command", tool="exec_command", command=command)
                mark = digest(command, length=8)
                inner.append(Call(event_id=event_id, kind="command", command_digest=mark))
            elif polled := self._poll(process):
                inner.append(polled)
        return inner

    def _poll(self, process: str) -> Call | None:
        call = self.processes.get(process)
        return call.model_copy(update={"polls": True}, deep=True) if call else None

    def _apply(self, call: Call, output: shell.Output, sink: Sink) -> None:
        outcome = output.outcome
        if outcome == "running":
            remember(self.processes, output.process, call.model_copy(deep=True), most=50)
        elif call.polls and output.exit_code is None and call.kind == "command":
            # The poll failed or was interrupted, which says nothing about the command.
            outcome = "running"
        elif outcome == "unknown" and call.kind != "command":
            outcome = "ok"
        if outcome != "running":
            # A poll that comes after the end must not set the command running again.
            running = self.processes.items()
            self.processes = {name: c for name, c in running if c.event_id != call.event_id}
        if call.settled:
            return
        shown = output.text
        if call.inner and outcome != "running":
            results = shell.script_outputs(output.text, len(call.inner))
            for inner, result in zip(call.inner, results, strict=True):
                self._apply(inner, result, sink)
            shown = "" if all(result.text for result in results) else shown
        exit_code = output.exit_code if call.kind == "command" else None
        sink.finish(call.event_id, outcome, output=shown, exit_code=exit_code, continues=call.polls)


Execution = tuple[EventType, Json, Outcome, Json]


def _describe(tool: str, namespace: str, arguments: Any) -> tuple[EventType, Json]:
    if tool in _SHELL_TOOLS:
        escalated = text(arguments, "sandbox_permissions") == "require_escalated"
        return "command", {
            "command": shell.command_line(dig(arguments, "cmd") or dig(arguments, "command")),
            "cwd": text(arguments, "workdir"),
            "text": text(arguments, "justification"),
            "decision": "escalated" if escalated else "",
        }
    if tool == "apply_patch":
        return "file", diffs.apply_patch(text(arguments) or text(arguments, "input"))
    qualified = f"{namespace.rstrip('_')}__{tool}" if namespace else tool
    if qualified.startswith("mcp__"):
        server, _, name = qualified.removeprefix("mcp__").partition("__")
        return "mcp", {"mcp_server": server, "mcp_tool": name, "arguments": arguments}
    return "tool_call", {"arguments": arguments}


def _outcome(item: Json, otherwise: Outcome) -> Outcome:
    return "denied" if text(item, "status") == "declined" else otherwise


def _folder(cwd: str) -> str:
    if not cwd.startswith("file://"):
        return cwd
    return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(cwd.removeprefix("file://")))


def _command(item: Json) -> Execution:
    fields = {
        "tool": "exec_command",
        "command": shell.command_line(item.get("command")),
        "cwd": _folder(text(item, "cwd")),
    }
    code = integer(item, "exit_code")
    failed = code is None and text(item, "status") == "failed"
    result = {"output": text(item, "aggregated_output"), "exit_code": code}
    return "command", fields, _outcome(item, "failed" if failed else exit_outcome(code)), result


def _file_change(item: Json) -> Execution:
    changes = mapping(item, "changes")
    patches = []
    for path, change in changes.items():
        content = text(change, "content")
        old, new = (content, "") if text(change, "type") == "delete" else ("", content)
        hunks = text(change, "unified_diff") or diffs.replacement(old, new)
        patches.append(diffs.mended(diffs.file_diff(path, [hunks]), path))
    path = next(iter(changes), "")
    operation = _OPERATIONS.get(text(changes, path, "type"), "modify")
    fields = {"tool": "apply_patch", "path": path, "operation": operation}
    failed = item.get("success") is False or text(item, "status") == "failed"
    result = {"diff": "".join(patches), "output": text(item, "stdout") + text(item, "stderr")}
    return "file", fields, _outcome(item, "failed" if failed else "ok"), result


def _mcp_call(item: Json) -> Execution:
    invocation = mapping(item, "invocation") or item
    fields = {
        "mcp_server": text(invocation, "server"),
        "mcp_tool": text(invocation, "tool"),
        "arguments": invocation.get("arguments"),
    }
    error = dig(item, "result", "Err") or item.get("error")
    answer = dig(item, "result", "Ok") or item.get("result")
    failed = error or dig(answer, "isError") or text(item, "status") == "failed"
    output = prose(dig(error, "message") or error or answer)
    return "mcp", fields, _outcome(item, "failed" if failed else "ok"), {"output": output}


EXECUTION_RECORDS = {
    "CommandExecution": _command,
    "exec_command_end": _command,
    "FileChange": _file_change,
    "patch_apply_end": _file_change,
    "McpToolCall": _mcp_call,
    "mcp_tool_call_end": _mcp_call,
}
