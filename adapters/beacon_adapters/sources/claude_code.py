"""Claude Code: `projects/<folder>/<session>.jsonl`, with sub-agents' files below."""

import re
from pathlib import Path
from typing import Any

from beacon_adapters.sources.kit import diffs
from beacon_adapters.sources.kit.calls import describe_call
from beacon_adapters.sources.kit.fields import Json, dig, integer, mapping, objects, prose, text
from beacon_adapters.sources.kit.jsonl import JsonlSource, Reader, Record
from beacon_adapters.sources.kit.prompts import tagged
from beacon_adapters.sources.kit.sink import Sink, exit_outcome, remember
from beacon_adapters.sources.kit.source import Home
from beacon_index.model import EventType, Outcome, Usage, parse_time

HARNESS = "claude_code"
_BOOKKEEPING = re.compile(
    "api-request.*|file-history-.*|.*mode|last-prompt|pr-link|queue-operation|progress|atis-latch"
    "|tools-used|call-started|cost-state|agent-.*|tag|worktree-state"
)
_TITLES = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}
_BUILT_IN_COMMANDS = re.compile(
    "/(add-dir|agents|bug|clear|compact|config|context|cost|doctor|effort|exit|export|fast|help"
    "|hooks|ide|login|logout|mcp|memory|model|permissions|plugin|quit|rename|resume|rewind|status"
    "|theme|usage)"
)
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\n?")
_DENIALS = ("The user doesn't want to", "Permission to use", "Permission for this action")
_CANCELLATIONS = (
    "[Request interrupted",
    "<tool_use_error>Cancelled",
    "<tool_use_error>Sibling tool call errored",
)
_TASK_OUTCOMES: dict[str, Outcome] = {
    "completed": "ok",
    "failed": "failed",
    "killed": "cancelled",
    "stopped": "cancelled",
}


class ClaudeReader(Reader):
    session: str = ""
    timestamp: int = 0
    calls: dict[str, tuple[str, EventType]] = {}
    background: dict[str, str] = {}
    output_tokens: dict[str, int] = {}

    def read(self, record: Record, sink: Sink) -> None:
        data = record.data
        kind = text(data, "type")
        if _BOOKKEEPING.fullmatch(kind):
            return
        self._place(record, sink)
        record_id = text(data, "uuid") or record.digest
        if kind == "assistant":
            self._assistant(record_id, data, sink)
        elif kind == "user":
            self._user(record_id, data, sink)
        elif kind == "system":
            _system(record_id, data, sink)
        elif kind == "attachment":
            if text(data, "attachment", "type") == "queued_command":
                self._message(record_id, data["attachment"], data["attachment"]["prompt"], sink)
        elif kind in _TITLES:
            sink.name(text(data, _TITLES[kind]), by_user=kind == "custom-title")
        else:
            sink.unknown(record_id, kind)

    def _place(self, record: Record, sink: Sink) -> None:
        data = record.data
        self.session = text(data, "sessionId") or self.session or _session_of(record.path)
        self.timestamp = sink.timestamp = parse_time(data.get("timestamp")) or self.timestamp
        sink.enter(HARNESS, self.session)
        own_file = record.path.name.startswith("agent-")
        if own_file or data.get("isSidechain") is True:
            named = record.path.stem.removeprefix("agent-") if own_file else "sub-agent"
            sink.agent = text(data, "agentId") or named
        else:
            sink.agent = ""
        if "cwd" in data:
            sink.describe(
                cwd=text(data, "cwd"), branch=text(data, "gitBranch"), version=text(data, "version")
            )

    def _assistant(self, record_id: str, data: Json, sink: Sink) -> None:
        message = data["message"]
        model = text(message, "model")
        if model == "<synthetic>":
            if data.get("isApiErrorMessage"):
                sink.add(record_id, "error", text=prose(message["content"]), outcome="failed")
            return
        for index, block in enumerate(_blocks(dig(message, "content"))):
            event_id = f"{record_id}.{index}" if index else record_id
            kind = text(block, "type")
            if kind == "tool_use":
                event_type, fields = describe_call(text(block, "name"), mapping(block, "input"))
                call_id = text(block, "id")
                sink.add(event_id, event_type, call_id=call_id, cwd=text(data, "cwd"), **fields)
                remember(self.calls, call_id, (event_id, event_type))
            elif kind == "text" and text(block, "text").strip():
                sink.add(event_id, "agent_message", text=block["text"], model=model)
            elif kind == "thinking" and text(block, "thinking").strip():
                sink.add(event_id, "agent_reasoning", text=block["thinking"], model=model)
        self._usage(text(message, "id") or record_id, mapping(message, "usage"), model, sink)

    def _usage(self, message_id: str, usage: Json, model: str, sink: Sink) -> None:
        # Every line of a reply repeats its usage, and the output count can grow.
        output = integer(usage, "output_tokens")
        if not usage or (output or 0) <= self.output_tokens.get(message_id, -1):
            return
        remember(self.output_tokens, message_id, output or 0, most=20)
        counts = Usage(
            input_tokens=integer(usage, "input_tokens"),
            output_tokens=output,
            cache_read_input_tokens=integer(usage, "cache_read_input_tokens"),
            cache_creation_input_tokens=integer(usage, "cache_creation_input_tokens"),
            reasoning_output_tokens=integer(usage, "output_tokens_details", "thinking_tokens")
            or None,
        )
        sink.add(f"{message_id}.usage", "token_usage", usage=counts, model=model)

    def _user(self, record_id: str, data: Json, sink: Sink) -> None:
        blocks = _blocks(data["message"]["content"])
        for index, block in enumerate(blocks):
            if text(block, "type") == "tool_result":
                self._result(f"{record_id}.{index}", block, data, sink)
        said = [block for block in blocks if text(block, "type") != "tool_result"]
        if said:
            self._message(record_id, data, said, sink)

    def _message(self, record_id: str, data: Json, content: Any, sink: Sink) -> None:
        message = prose(content).strip()
        injected = (
            data.get("isMeta")
            or data.get("planContent")
            or text(data, "origin", "kind") not in ("", "human")
            or text(data, "promptSource") == "system"
            or text(data, "commandMode") not in ("", "prompt")
        )
        if message.startswith("<task-notification>"):
            self._task_ended(message, sink)
        if data.get("isCompactSummary"):
            sink.add(record_id, "session", action="session.summary", text=message)
        elif message.startswith("<command-") and (name := tagged(message, "command-name")):
            typed = f"{name} {tagged(message, 'command-args')}".strip()
            if _BUILT_IN_COMMANDS.fullmatch(name):
                sink.add(record_id, "session", action="session.command", text=typed)
            else:
                sink.add(record_id, "user_message", text=typed)
        elif message.startswith("<bash-input>"):
            typed = f"! {tagged(message, 'bash-input')}"
            sink.add(record_id, "session", action="session.command", text=typed)
        else:
            sink.prompt(record_id, message, injected=bool(injected))

    def _result(self, orphan_id: str, block: Json, data: Json, sink: Sink) -> None:
        call_id = text(block, "tool_use_id")
        output, details = prose(block.get("content")), mapping(data, "toolUseResult")
        event_id, event_type = self.calls.pop(call_id, (orphan_id, "tool_result"))
        if event_id == orphan_id:
            sink.add(event_id, "tool_result", call_id=call_id)
        fields: Json = {"output": output}
        outcome: Outcome = "ok"
        if block.get("is_error") is True:
            outcome, fields = _error(output, data, event_type)
        elif details.get("interrupted") is True:
            outcome = "cancelled"
        elif task := text(details, "backgroundTaskId") or (
            text(details, "status") == "async_launched" and text(details, "agentId")
        ):
            outcome = "running"
            remember(self.background, task, event_id)
        elif meaning := text(details, "returnCodeInterpretation"):
            fields["note"] = meaning
        elif event_type == "command":
            fields["exit_code"] = 0
        elif event_type == "file":
            fields["diff"] = diffs.file_diff(text(details, "filePath"), _hunks(details))
        sink.finish(event_id, outcome, **fields)

    def _task_ended(self, notice: str, sink: Sink) -> None:
        event_id = self.background.pop(tagged(notice, "task-id"), None)
        if event_id:
            summary = tagged(notice, "summary")
            code = re.search(r"exit code (-?\d{1,10})\)?$", summary)
            exit_code = int(code[1]) if code else None
            outcome = _TASK_OUTCOMES.get(tagged(notice, "status"), "unknown")
            if code and outcome != "cancelled":
                outcome = exit_outcome(exit_code)
            sink.finish(event_id, outcome, exit_code=exit_code, note=summary)


class ClaudeCode(JsonlSource):
    name = HARNESS
    label = "Claude Code"
    patterns = ("*.jsonl",)
    reader = ClaudeReader
    forks_by_copying = True

    def claims(self, record: Json) -> bool:
        return "sessionId" in record and "uuid" in record and "type" in record

    def roots(self, home: Home) -> list[Path]:
        folders = (home.folder("CLAUDE_CONFIG_DIR", ".claude"), home.path / ".config/claude")
        return [folder / "projects" for folder in folders]


def _session_of(path: Path) -> str:
    return next((p.parent.name for p in path.parents if p.name == "subagents"), path.stem)


def _blocks(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else objects(content)


def _hunks(details: Json) -> list[str]:
    return [
        diffs.hunk(
            [line for line in hunk.get("lines", ()) if isinstance(line, str)],
            integer(hunk, "oldStart") or 1,
            integer(hunk, "newStart") or 1,
        )
        for hunk in objects(details, "structuredPatch")
    ]


def _error(output: str, data: Json, event_type: EventType) -> tuple[Outcome, Json]:
    """`is_error` also covers calls that were refused or called off."""
    code = _EXIT_CODE.match(output)
    rest = output[code.end() :] if code else output
    if rest.startswith(_CANCELLATIONS):
        return "cancelled", {"output": rest}
    if code:
        return "failed", {"output": rest, "exit_code": int(code[1])}
    blocked = event_type == "command" and output.startswith("<tool_use_error>Blocked")
    if blocked or data.get("toolDenialKind") or output.startswith(_DENIALS):
        said = text(data, "userFeedback") or output.partition("the user said:")[2].strip()
        return "denied", {"output": output, "note": said}
    return "failed", {"output": output}


def _system(record_id: str, data: Json, sink: Sink) -> None:
    subtype = text(data, "subtype")
    if subtype == "compact_boundary":
        sink.add(record_id, "session", action="session.compacted", text=text(data, "content"))
    elif subtype == "api_error":
        detail = text(data, "content") or prose(data.get("error"))
        sink.add(record_id, "error", text=detail, outcome="failed")


SOURCES = (ClaudeCode,)
