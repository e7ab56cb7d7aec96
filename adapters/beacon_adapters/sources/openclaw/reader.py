"""What OpenClaw adds to pi's entries: chat channels, background commands and Code Mode."""

import re
from pathlib import PureWindowsPath
from typing import ClassVar

from beacon_adapters.harnesses.prompts import typed_part
from beacon_adapters.sources.kit.calls import absolute, describe_call, with_paths
from beacon_adapters.sources.kit.fields import Json, integer, mapping, prose, text
from beacon_adapters.sources.kit.jsonl import Record
from beacon_adapters.sources.kit.sink import Sink, exit_outcome, remember
from beacon_adapters.sources.pi import results
from beacon_adapters.sources.pi.reader import PiReader, session_named
from beacon_index.model import EventType, Outcome, digest, parse_time

# What the gateway puts before a message from a chat channel.
_ENVELOPE = re.compile(
    r"\s*(?:System(?: \(untrusted\))?: \[[^\n]*"
    r"|[^\n]{1,60}\(untrusted[^\n)]*\):\n```json\n.*?\n```"
    r"|Delivery: (?:to send a message|Final assistant text|No visible reply)[^\n]*"
    r"|Context:\n<active_memory_plugin>.*?</active_memory_plugin>"
    r"|\[message_id: [^\]\n]*\]"
    r"|\[Queued messages while agent was busy\]|---\nQueued #\d+[^\n]*"
    r"|\[[^\]\n]{0,120}\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d)?(?:Z| [A-Z]{2,5}[-+\d:]*)\])",
    re.DOTALL,
)
_AUTOMATIC = (
    "[cron:",
    "[Subagent Context]",
    "[System Message]",
    "[Inter-session message]",
    "[OpenClaw heartbeat poll]",
    "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>",
    "Read HEARTBEAT.md",
    "A new session was started via",
    "A scheduled reminder has been triggered",
    "An async command ",
    "Pre-compaction memory flush",
)
_ENDED = re.compile(
    r"^System\b.*?\] Exec (?:completed|failed) \(([\w-]+), code (-?\d{1,10})\)", re.MULTILINE
)
_NOTICE_NAME_LENGTH = 8
_NESTED_CALL = "openclaw.nested-tool.v1"
_WORKSPACE = re.compile(
    r"[/\\](?:\.openclaw[^/\\]*[/\\]workspace[^/\\]*|workspace(?:-[\w-]+)?|clawd)$"
)


class OpenClawReader(PiReader):
    harness: ClassVar[str] = "openclaw_gateway"

    processes: dict[str, str] = {}
    folder: str = ""
    """Where the agent started: as a rule its own workspace, which is no project."""
    commands_in: dict[str, int] = {}
    """How many commands ran in each folder, by the folder's digest."""

    def read(self, record: Record, sink: Sink) -> None:
        original, is_copy, _ = record.path.name.partition(".checkpoint.")
        if is_copy and not self.session:
            # Read as the session itself, a copy's events have the same ids and count once.
            self.session = session_named(original)
        super().read(record, sink)

    @property
    def _is_in_workspace(self) -> bool:
        return _WORKSPACE.search(self.folder.rstrip("/\\")) is not None

    def _header(self, header: Json, sink: Sink) -> None:
        super()._header(header, sink)
        self.folder = text(header, "cwd")

    def _event(self, event_id: str, kind: str, body: Json, sink: Sink) -> None:
        if text(body, "customType") == _NESTED_CALL:
            self._nested(event_id, body.get("details") or body["data"], sink)
        else:
            super()._event(event_id, kind, body, sink)

    def _nested(self, entry_id: str, details: Json, sink: Sink) -> None:
        """In Code Mode the model writes a script, and each call that it makes is one such entry."""
        tool, given = details["toolName"], details.get("input")
        # Calls that start together have the same time, and their entries have no content.
        event_id = f"{entry_id}.{digest(text(details, 'toolCallId'), repr(given), length=8)}"
        call_id = text(details, "toolCallId") or event_id
        ended = sink.timestamp
        sink.timestamp = parse_time(details.get("startedAt")) or ended
        # An input that is too long is replaced by a notice.
        arguments = given if isinstance(given, dict) else {"omitted": given}
        self._call(event_id, {"id": call_id, "name": tool, "arguments": arguments}, "running", sink)
        sink.timestamp = ended
        result = details.get("result")
        answer = result if isinstance(result, dict) else {"content": result}
        about = {"toolCallId": call_id, "toolName": tool, "isError": details.get("isError")}
        self._result(f"{event_id}.result", answer | about, sink)

    def _describe(self, tool: str, arguments: Json, sink: Sink) -> tuple[EventType, Json]:
        if tool == "exec" and ("code" in arguments or "omitted" in arguments):
            return "tool_call", {"tool": tool, "arguments": arguments}
        server, _, own_name = tool.removeprefix("mcp__").partition("__")
        event_type, fields = describe_call(
            tool, arguments, (server, own_name) if own_name else None
        )
        fields["cwd"] = absolute(text(arguments, "workdir"), self.folder)
        if event_type == "command":
            self._ran_in(fields["cwd"] or self.folder, sink)
        elif event_type == "file":
            fields["path"] = self._whole(fields["path"])
            fields["diff"] = with_paths(fields.get("diff", ""), self._whole)
        return event_type, fields

    def _whole(self, path: str) -> str:
        """A relative path is in the workspace, wherever the session's commands run."""
        return absolute(path, self.folder) if self._is_in_workspace else path

    def _ran_in(self, folder: str, sink: Sink) -> None:
        """The session belongs where most of its commands ran, its workspace aside."""
        if self._is_in_workspace:
            if PureWindowsPath(folder) == PureWindowsPath(self.folder):
                return
        elif self.folder and PureWindowsPath(folder).is_relative_to(self.folder):
            folder = self.folder
        key = digest(folder, length=8)
        remember(self.commands_in, key, self.commands_in.get(key, 0) + 1, most=50)
        sink.worked_in(folder, self.commands_in[key])

    def _user(self, event_id: str, message: Json, sink: Sink) -> None:
        whole = prose(message["content"])
        for name, code in _ENDED.findall(whole):
            # A notice has only the start of the process's name.
            named = [key for key in self.processes if name in (key, key[:_NOTICE_NAME_LENGTH])]
            if len(named) == 1:
                ended = self.processes.pop(named[0])
                sink.finish(ended, exit_outcome(int(code)), exit_code=int(code))
        typed, at = typed_part(whole), 0
        while envelope := _ENVELOPE.match(typed, at):
            at = envelope.end()
        typed = typed[at:].strip()
        by_person = text(message, "provenance", "kind") in ("", "external_user")
        if typed and by_person and not typed.startswith(_AUTOMATIC):
            sink.prompt(event_id, typed)
        else:
            sink.prompt(event_id, whole, injected=True)

    def _assistant(self, event_id: str, message: Json, sink: Sink) -> None:
        # A mirror repeats what was sent to the channel.
        if text(message, "model") != "delivery-mirror":
            super()._assistant(event_id, message, sink)

    def _call(self, event_id: str, block: Json, outcome: Outcome, sink: Sink) -> None:
        action, process = text(block, "arguments", "action"), text(block, "arguments", "sessionId")
        follows = text(block, "name") == "process" and process in self.processes
        if not (follows and action == "poll"):
            super()._call(event_id, block, outcome, sink)
        if follows and action in ("poll", "kill"):
            remember(self.calls, text(block, "id"), (event_id, f"{action} {process}"))

    def _result(self, orphan_id: str, message: Json, sink: Sink) -> None:
        call_id = text(message, "toolCallId")
        action, _, process = self.calls.get(call_id, ("", ""))[1].partition(" ")
        command = self.processes.get(process)
        if action == "poll":
            del self.calls[call_id]
            outcome, fields = _exec_result(message)
            # A poll that fails says nothing about the command.
            if command and (outcome == "running" or "exit_code" in fields):
                sink.finish(command, outcome, continues=True, **fields)
                if outcome != "running":
                    del self.processes[process]
            return
        super()._result(orphan_id, message, sink)
        if command and not _is_error(message):
            sink.finish(self.processes.pop(process), "cancelled")

    def _outcome(self, event_id: str, kind: str, message: Json) -> tuple[Outcome, Json]:
        if kind != "command":
            flagged = message | {"isError": _is_error(message)}
            outcome, fields = super()._outcome(event_id, kind, flagged)
            return outcome, fields | {"diff": with_paths(fields.get("diff", ""), self._whole)}
        outcome, fields = _exec_result(message)
        if outcome == "running" and (process := text(message, "details", "sessionId")):
            remember(self.processes, process, event_id, most=50)
        return outcome, fields


def _is_error(message: Json) -> bool:
    return message.get("isError") is True or text(message, "details", "status") == "error"


def _exec_result(message: Json) -> tuple[Outcome, Json]:
    """`isError` can be false for a command that failed."""
    details, whole = mapping(message, "details"), prose(message.get("content"))
    status = text(details, "status")
    if status == "running":
        return "running", {"output": f"{whole}\n"}
    output, printed = results.split_exit_code(whole)
    code = integer(details, "exitCode")
    if code is None:
        code = printed
    if code is not None:
        return exit_outcome(code), {"output": output, "exit_code": code}
    if _is_error(message) or status == "failed":
        outcome, _ = results.error(text(details, "error") or whole, "command")
        return "failed" if outcome == "unknown" else outcome, {"output": whole}
    return "unknown", {"output": whole}
