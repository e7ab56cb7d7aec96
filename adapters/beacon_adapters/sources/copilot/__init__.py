"""GitHub Copilot CLI: `session-state/<session>/events.jsonl`, earlier `<session>.jsonl`."""

import re
from pathlib import Path
from typing import Any

from beacon_adapters.sources.copilot.tokens import Tokens
from beacon_adapters.sources.kit.calls import describe_call
from beacon_adapters.sources.kit.fields import Json, dig, embedded, integer, mapping, prose, text
from beacon_adapters.sources.kit.jsonl import JsonlSource, Reader, Record, State
from beacon_adapters.sources.kit.sink import Sink, exit_outcome, remember
from beacon_adapters.sources.kit.source import Home, Store
from beacon_index.model import EventType, Outcome, digest, parse_time
from beacon_index.model.text import first_text
from beacon_index.text import diffs

HARNESS = "copilot_cli"
_BOOKKEEPING = re.compile(
    r"hook\..*|system\.message|pending_messages\..*|.*_delta|skill\.invoked"
    r"|assistant\.(turn_start|turn_end|intent|message_start|usage)"
    r"|tool\.execution_(progress|partial_result)|subagent\.(configured|selected|deselected)"
    r"|session\.(idle|usage_info|usage_checkpoint|compaction_start|model_change|\w+_loaded"
    r"|tools_updated|(?!title_|context_)\w+_changed)"
)
_NOTICES = {
    "session.info": "session.info",
    "session.warning": "session.warning",
    "session.task_complete": "session.info",
    "session.handoff": "session.info",
    "session.truncation": "session.compacted",
    "session.context_cleared": "session.compacted",
    "subagent.started": "subagent.started",
    "subagent.completed": "subagent.stopped",
}
_SHELL_CONTROL = re.compile(r"(read|write|stop)_(?:bash|powershell)")
_EXITED = re.compile(r"<(?:exited|shellId: (.+) completed) with exit code (-?\d{1,10})>")
_RUNNING = re.compile(r"<command (?:started in .*?)?with (?:shellId|sessionId|id): ([^\s>]+).*>")
_REFUSAL = re.compile(r"The user rejected|Permission denied and could not|Permission to run this")
_CALLED_OFF = re.compile(r"(?i)(the )?(operation|tool execution|request)( was)? (aborted|cancel)")


class _Call(State):
    event: str
    type: EventType
    verb: str = ""
    """`read`, `write` or `stop`, for a call that controls the background command in `shell`."""
    shell: str = ""
    ended: Outcome | None = None


class CopilotReader(Reader):
    session: str = ""
    timestamp: int = 0
    calls: dict[str, _Call] = {}
    shells: dict[str, _Call] = {}
    refused: dict[str, bool] = {}
    tokens: Tokens = Tokens()
    itemised: dict[str, bool] = {}
    """The latest requests that had a usage record of their own."""

    def read(self, record: Record, sink: Sink) -> None:
        kind, data = text(record.data, "type"), mapping(record.data, "data")
        if _BOOKKEEPING.fullmatch(kind):
            return
        self._place(record, sink)
        record_id = text(record.data, "id") or record.digest
        if kind in ("session.start", "session.resume", "session.context_changed"):
            _describe(data, sink)
            if kind == "session.resume":
                self._abandon("unknown", sink)
                self.tokens.restart()
        elif kind == "session.shutdown":
            self._abandon("unknown", sink)
            self.tokens.settle(record_id, mapping(data, "modelMetrics"), sink)
        elif kind == "user.message":
            by_person = text(data, "source") in ("", "user")
            injected = not by_person or bool(data.get("isAutopilotContinuation"))
            sink.prompt(record_id, prose(data["content"]), injected=injected)
        elif kind in ("assistant.message", "assistant.reasoning"):
            self._reply(record_id, kind, data, sink)
        elif kind == "session.usage_record":
            self._usage(record_id, mapping(data, "usage"), sink)
        elif kind == "tool.execution_start":
            self._start(record_id, data, sink)
        elif kind == "tool.execution_complete":
            self._complete(record_id, data, sink)
        elif kind in ("permission.requested", "permission.completed"):
            self._permission(record_id, data, sink)
        else:
            self._notice(record_id, kind, data, sink)

    def _place(self, record: Record, sink: Sink) -> None:
        data, path = record.data, record.path
        if not self.session:
            named = text(data, "data", "sessionId") if data["type"] == "session.start" else ""
            stem = path.name.partition(".")[0]
            self.session = named or (path.parent.name if stem == "events" else stem)
        self.timestamp = sink.timestamp = parse_time(data.get("timestamp")) or self.timestamp
        sink.enter(HARNESS, self.session)
        sink.agent = text(data, "agentId") or text(data, "data", "parentToolCallId")

    def _notice(self, record_id: str, kind: str, data: Json, sink: Sink) -> None:
        said = first_text(data, ("message", "summary", "error", "agentDisplayName", "reason"))
        if kind in _NOTICES:
            sink.add(record_id, "session", action=_NOTICES[kind], text=said)
        elif kind in ("session.error", "subagent.failed"):
            sink.add(record_id, "error", text=said, outcome="failed")
        elif kind == "abort":
            self._abandon("cancelled", sink)
            sink.add(record_id, "session", action="session.interrupted", text=said)
        elif kind == "system.notification":
            code = integer(data, "kind", "exitCode")
            shell = self.shells.get(_key(dig(data, "kind", "shellId")))
            if shell and not shell.ended and text(data, "kind", "type").endswith("completed"):
                shell.ended = exit_outcome(code)
                sink.finish(shell.event, shell.ended, exit_code=code)
            sink.prompt(record_id, text(data, "content"), injected=True)
        elif kind == "session.compaction_complete":
            if summary := text(data, "summaryContent"):
                sink.add(record_id, "session", action="session.summary", text=summary)
            if not self.itemised:
                used = mapping(data, "compactionTokensUsed")
                self.tokens.count(f"{record_id}.usage", text(used, "model"), used, sink)
        elif kind == "session.snapshot_rewind":
            sink.rewound(record_id, "back to an earlier message")
        elif kind == "session.title_changed":
            sink.name(text(data, "title"))
        elif kind == "tool.user_requested":
            typed = text(data, "arguments", "command") or text(data, "toolName")
            sink.add(record_id, "session", action="session.command", text=f"! {typed}")
        else:
            sink.unknown(record_id, kind)

    def _reply(self, record_id: str, kind: str, data: Json, sink: Sink) -> None:
        model, said = text(data, "model"), text(data, "content")
        thought = said if kind == "assistant.reasoning" else text(data, "reasoningText")
        sink.reply(f"{record_id}.reasoning", thought, model, thinking=True)
        if kind == "assistant.message":
            sink.reply(record_id, said, model)
        if not self.itemised:
            self.tokens.count(f"{record_id}.usage", model, data, sink)

    def _usage(self, record_id: str, usage: Json, sink: Sink) -> None:
        account = mapping(usage, "accounting")
        key = _key(sorted(account.items())) if account else record_id
        if key not in self.itemised:
            remember(self.itemised, key, True, most=20)
            self.tokens.count(record_id, text(usage, "model"), usage, sink)

    def _start(self, record_id: str, data: Json, sink: Sink) -> None:
        tool, call_id = text(data, "toolName"), text(data, "toolCallId")
        arguments, server = embedded(data.get("arguments")), text(data, "mcpServerName")
        own_name = text(data, "mcpToolName") or tool.removeprefix(f"{server}-")
        named = tool
        if tool == "str_replace_editor":
            named = text(arguments, "command").replace("str_replace", "edit")
        event_type, fields = describe_call(named, arguments, (server, own_name) if server else None)
        control = _SHELL_CONTROL.fullmatch(tool)
        shell = _key(dig(arguments, "shellId") or dig(arguments, "sessionId"))
        call = _Call(
            event=record_id, type=event_type, verb=control[1] if control else "", shell=shell
        )
        # A poll is part of the command that it waits for.
        if call.verb == "read" and shell in self.shells:
            call.event = ""
        else:
            sink.add(record_id, event_type, call_id=call_id, **fields | {"tool": tool})
        remember(self.calls, f"{sink.agent} {call_id}", call)

    def _complete(self, record_id: str, data: Json, sink: Sink) -> None:
        call_id = text(data, "toolCallId")
        call = self.calls.pop(f"{sink.agent} {call_id}", None)
        call = call or self.calls.pop(f" {call_id}", None)
        output = prose(dig(data, "result", "content"))
        if call is None:
            call = _Call(event=record_id, type="tool_result")
            sink.add(record_id, "tool_result", call_id=call_id)
        fields: Json = {"output": output}
        outcome: Outcome = "ok" if data.get("success") is True else "unknown"
        refused = self.refused.pop(call_id, False)
        code, body, shell = _ending(output, data)
        if refused or data.get("success") is False:
            error = text(data, "error", "message") or text(data, "error")
            fields["output"] = error or output
            outcome = "denied" if refused else call.ended or _failure(error, data)
            if outcome == "failed" and call.type == "command":
                fields["exit_code"] = code
        elif call.type == "command" or (call.type == "tool_result" and code is not None):
            outcome, fields = exit_outcome(code), {"output": body, "exit_code": code}
            if code is None and shell:
                outcome = "running"
                self._replace_shell(shell, _Call(event=call.event, type="command"), sink)
        elif call.verb:
            self._attend(call, code, body, sink)
        elif call.type == "file" and text(data, "result", "detailedContent").startswith("\ndiff"):
            fields["diff"] = _diff(data)
        if call.event:
            sink.finish(call.event, outcome, **fields)

    def _replace_shell(self, key: str, command: _Call, sink: Sink) -> None:
        if (earlier := self.shells.get(key)) and not earlier.ended:
            sink.finish(earlier.event, "unknown", timestamp=0)
        remember(self.shells, key, command)

    def _attend(self, call: _Call, code: int | None, output: str, sink: Sink) -> None:
        """Each poll repeats the command's output from its start."""
        command = self.shells.get(call.shell)
        if command is None or command.ended == "cancelled":
            return
        if code is not None:
            del self.shells[call.shell]
            sink.finish(command.event, exit_outcome(code), exit_code=code, output=output)
        elif not command.ended and call.verb == "stop":
            del self.shells[call.shell]
            sink.finish(command.event, "cancelled")
        elif not command.ended:
            sink.finish(command.event, "running", output=output)

    def _permission(self, record_id: str, data: Json, sink: Sink) -> None:
        if request := mapping(data, "permissionRequest"):
            asked = first_text(request, ("fullCommandText", "fileName", "path", "url", "intention"))
            sink.add(
                record_id, "approval", action="approval.requested", decision="requested", text=asked
            )
            return
        answer = text(data, "result", "kind")
        if answer.startswith("approved"):
            sink.add(record_id, "approval", action="approval.allowed", decision="allow")
        elif answer.startswith(("denied", "reject")):
            remember(self.refused, text(data, "toolCallId"), True)
            said = text(data, "result", "feedback")
            fields: Json = {"decision": "deny", "outcome": "denied", "text": answer, "note": said}
            sink.add(record_id, "approval", action="approval.denied", **fields)
            if call := self.calls.get(f"{sink.agent} {text(data, 'toolCallId')}"):
                call.ended = "denied"
                sink.finish(call.event, "denied", note=said)
        else:
            sink.add(
                record_id, "approval", action="approval.closed", text=answer, outcome="unknown"
            )

    def _abandon(self, outcome: Outcome, sink: Sink) -> None:
        """An abort ends the calls in flight. Only an exit also ends the background commands."""
        exited = outcome == "unknown"
        for call in (*self.calls.values(), *(self.shells.values() if exited else ())):
            if call.event and not call.ended:
                call.ended = outcome
                sink.finish(call.event, outcome, timestamp=0)
        if exited:
            self.calls, self.shells = {}, {}


class Copilot(JsonlSource):
    name = HARNESS
    label = "Copilot CLI"
    patterns = ("*.jsonl",)
    version = 2
    reader = CopilotReader
    forks_by_copying = True

    def claims(self, record: Json) -> bool:
        known = ("session.start", "user.message", "assistant.message", "tool.execution_start")
        return record.get("type") in known and "id" in record and bool(mapping(record, "data"))

    def roots(self, home: Home) -> list[Path]:
        return [home.folder("COPILOT_HOME", ".copilot") / "session-state"]

    def stores(self, home: Home) -> list[Store]:
        """A session's folder also holds whatever files its agent made."""
        (root,) = self.roots(home)
        return [
            store
            for store in super().stores(home)
            if store.path.parent == root
            or store.path == root / store.path.parent.name / "events.jsonl"
            or store.path == root
        ]


def _describe(data: Json, sink: Sink) -> None:
    context = mapping(data, "context") or data
    github = "github.com" if text(context, "hostType") in ("", "github") else ""
    host, repository = text(context, "repositoryHost") or github, text(context, "repository")
    sink.describe(
        cwd=text(context, "cwd"),
        branch=text(context, "branch"),
        remote=f"https://{host}/{repository}" if host and repository else "",
        version=text(data, "copilotVersion"),
    )


def _key(name: Any) -> str:
    """The model names its shells, and saved state is not redacted, so only a hash is kept."""
    return digest(str(name))


def _ending(output: str, data: Json) -> tuple[int | None, str, str]:
    """A command's exit code, its output, and its shell if it is still running."""
    body, _, last = output.rstrip().rpartition("\n")
    exited, running = _EXITED.fullmatch(last), _RUNNING.fullmatch(last)
    if running and not last.endswith(" stopped>"):
        return None, body, _key(running[1])
    codes = (
        integer(data, "shellExecution", "exitCode"),
        int(exited[2]) if exited else None,
        integer(data, "toolTelemetry", "metrics", "exit_code"),
    )
    return next((code for code in codes if code is not None), None), body if exited else output, ""


def _failure(error: str, data: Json) -> Outcome:
    code = text(data, "error", "code")
    if code in ("denied", "rejected") or _REFUSAL.match(error):
        return "denied"
    return "cancelled" if code in ("aborted", "cancelled") or _CALLED_OFF.match(error) else "failed"


def _diff(data: Json) -> str:
    """The diff in the result, which has real line numbers. Empty if the file was only viewed."""
    patch = text(data, "result", "detailedContent")
    _, marker, hunks = patch.partition("\n@@")
    named = re.search(r"^\+\+\+ b/(.+)$", patch, re.MULTILINE)
    has_changes = marker and re.search(r"^[-+]", hunks, re.MULTILINE)
    if not (named and has_changes) or "\ndiff --git" in hunks:
        return ""
    path = named[1] if re.match(r"[A-Za-z]:", named[1]) else f"/{named[1]}"
    return diffs.mended(diffs.file_diff(path, [f"@@{hunks}"]), path)


SOURCES = (Copilot,)
