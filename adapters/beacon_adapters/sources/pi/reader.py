"""Turns pi's entries into events. OpenClaw's reader builds on it."""

from pathlib import PureWindowsPath
from typing import ClassVar

from beacon_adapters.sources.kit.calls import describe_call
from beacon_adapters.sources.kit.fields import (
    UUID,
    Json,
    content_blocks,
    integer,
    mapping,
    prose,
    text,
    usage_in,
)
from beacon_adapters.sources.kit.jsonl import Reader, Record
from beacon_adapters.sources.kit.sink import Sink, exit_outcome, remember
from beacon_adapters.sources.pi import results
from beacon_index.model import EventType, Outcome, digest, parse_time, trace_id
from beacon_index.model.text import first_text

_BOOKKEEPING = ("model_change", "thinking_level_change", "custom", "label", "leaf", "system")
_INJECTED = ("custom_message", "hookMessage")
_COMPACTIONS = ("compaction", "compactionSummary")
_BRANCH_SUMMARIES = ("branch_summary", "branchSummary")


class PiReader(Reader):
    harness: ClassVar[str] = "pi_cli"

    session: str = ""
    forked_at: int = 0
    timestamp: int = 0
    alike: dict[str, int] = {}
    leaf: str = ""
    noted: int = 0
    calls: dict[str, tuple[str, str]] = {}

    def read(self, record: Record, sink: Sink) -> None:
        if not self.session:
            named = text(record.data, "id") if record.data.get("type") == "session" else ""
            self.session = named or session_named(record.path.name)
        self.entry(record.data, sink)

    def entry(self, entry: Json, sink: Sink, stored_at: int = 0) -> None:
        kind, message = text(entry, "type"), mapping(entry, "message")
        sent_at = parse_time(message.get("timestamp"))
        moment = parse_time(entry.get("timestamp")) or sent_at or stored_at or self.timestamp
        # A fork's copies were sent before its header, although old builds stamp them anew.
        is_copy = kind != "session" and (sent_at or moment) < self.forked_at
        if is_copy and moment >= self.forked_at:
            moment = sent_at
        if moment != self.timestamp:
            self.alike = {}
        self.timestamp = sink.timestamp = moment
        sink.enter(self.harness, self.session)
        if kind == "session":
            self._header(entry, sink)
            return
        event_id = self._identify(sent_at or moment, kind, message or entry)
        went_back = self._goes_back(entry, sink)
        if is_copy and kind == "session_info":
            return  # The parent's title.
        if went_back and not is_copy:
            sink.rewound(f"{event_id}.rewound", "back to an earlier message")
        if kind == "message":
            role = entry["message"]["role"]
            self._event(event_id, "custom_message" if role == "custom" else role, message, sink)
        else:
            self._event(event_id, kind, entry, sink)

    def _header(self, header: Json, sink: Sink) -> None:
        sink.describe(cwd=text(header, "cwd"))
        parent = session_named(first_text(header, ("parentSession", "branchedFrom")))
        if parent and parent != self.session:
            self.forked_at = self.timestamp
            sink.describe(parent=trace_id(self.harness, parent))

    def _identify(self, moment: int, kind: str, body: Json) -> str:
        """An id from the content. Format 1 has no ids, and upgrading a file invents random ones."""
        said = [body.get(key) for key in ("content", "command", "summary", "toolCallId")]
        mark = digest(f"{moment} {kind} {said!r}", length=20)
        earlier = self.alike.get(mark, 0)
        remember(self.alike, mark, earlier + 1, most=50)
        return f"{mark}-{earlier}" if earlier else mark

    def _goes_back(self, entry: Json, sink: Sink) -> bool:
        leaf, noted = self.leaf, self.noted
        self.leaf = text(entry, "id")
        self.noted = sum(sink.notes.values())
        # After a line that could not be read, the parent may have been that line.
        known = leaf and "parentId" in entry and noted == self.noted
        return bool(known) and entry["parentId"] != leaf

    def _event(self, event_id: str, kind: str, body: Json, sink: Sink) -> None:
        if kind == "user":
            self._user(event_id, body, sink)
        elif kind == "assistant":
            self._assistant(event_id, body, sink)
        elif kind == "toolResult":
            self._result(event_id, body, sink)
        elif kind == "bashExecution":
            _human_command(event_id, body, sink)
        elif kind in _INJECTED:
            sink.prompt(event_id, prose(body.get("content")), injected=True)
        elif kind in _COMPACTIONS + _BRANCH_SUMMARIES:
            action = "session.compacted" if kind in _COMPACTIONS else "session.summary"
            sink.add(event_id, "session", action=action, text=text(body, "summary"))
            _usage(event_id, body, sink)
        elif kind == "session_info":
            sink.name(text(body, "name"), by_user=True)
        elif kind not in _BOOKKEEPING:
            sink.unknown(event_id, kind)

    def _user(self, event_id: str, message: Json, sink: Sink) -> None:
        sink.prompt(event_id, prose(message["content"]))

    def _assistant(self, event_id: str, message: Json, sink: Sink) -> None:
        model, stop = text(message, "model"), text(message, "stopReason")
        for index, block in enumerate(content_blocks(message.get("content"))):
            part_id, kind = f"{event_id}.{index}", text(block, "type")
            if kind == "toolCall":
                # The calls of a reply that broke off are never run.
                outcome: Outcome = "cancelled" if stop in ("aborted", "error") else "running"
                self._call(part_id, block, outcome, sink)
            elif kind in ("text", "thinking"):
                sink.reply(part_id, text(block, kind), model, thinking=kind == "thinking")
        if stop == "aborted":
            sink.add(event_id, "session", action="session.interrupted", outcome="cancelled")
        elif stop == "error":
            sink.add(event_id, "error", text=text(message, "errorMessage"), outcome="failed")
        _usage(event_id, message, sink)

    def _call(self, event_id: str, block: Json, outcome: Outcome, sink: Sink) -> None:
        arguments = mapping(block, "arguments")
        event_type, fields = self._describe(text(block, "name"), arguments, sink)
        call_id = text(block, "id")
        sink.add(event_id, event_type, call_id=call_id, outcome=outcome, **fields)
        if outcome == "running":
            remember(self.calls, call_id, (event_id, event_type))

    def _describe(self, tool: str, arguments: Json, sink: Sink) -> tuple[EventType, Json]:
        event_type, fields = describe_call(tool, arguments)
        return event_type, fields | {"cwd": text(arguments, "workdir")}

    def _result(self, orphan_id: str, message: Json, sink: Sink) -> None:
        call_id = text(message, "toolCallId")
        event_id, kind = self.calls.pop(call_id, (orphan_id, "tool_result"))
        if event_id == orphan_id:
            sink.add(event_id, "tool_result", call_id=call_id, tool=text(message, "toolName"))
        outcome, fields = self._outcome(event_id, kind, message)
        sink.finish(event_id, outcome, duration_ms=integer(message, "durationMs"), **fields)

    def _outcome(self, event_id: str, kind: str, message: Json) -> tuple[Outcome, Json]:
        output = prose(message.get("content"))
        if message.get("isError") is True:
            return results.error(output, kind)
        fields: Json = {"output": output}
        if kind == "file":
            fields["diff"] = results.edit_diff(mapping(message, "details"), output)
        elif kind == "command":
            if message.get("isError") is not False:
                return "unknown", fields
            fields["exit_code"] = 0
        return "ok", fields


def session_named(path: str) -> str:
    """The id in the name of a session's file, which may be on another system."""
    stem = PureWindowsPath(path).name.partition(".jsonl")[0]
    found = UUID.search(stem)
    return found[0] if found else stem.rpartition("Z_")[2]


def _human_command(event_id: str, message: Json, sink: Sink) -> None:
    """A command that the user ran. As a `command` event, it would count as the agent's work."""
    code = integer(message, "exitCode")
    sink.add(
        event_id,
        "session",
        action="session.command",
        text=f"! {text(message, 'command')}",
        output=text(message, "output"),
        exit_code=code,
        outcome="cancelled" if message.get("cancelled") else exit_outcome(code),
        truncated=message.get("truncated") is True,
    )


def _usage(event_id: str, body: Json, sink: Sink) -> None:
    usage = usage_in(body.get("usage"), "input output cacheRead cacheWrite reasoning", "cost.total")
    # pi writes 0 for what it does not know.
    usage.reasoning_output_tokens = usage.reasoning_output_tokens or None
    usage.cost_usd = usage.cost_usd or None
    if usage.total:
        sink.add(f"{event_id}.usage", "token_usage", usage=usage, model=text(body, "model"))
