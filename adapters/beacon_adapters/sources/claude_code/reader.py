"""Turns the records of a Claude Code session into events."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from beacon_adapters.harnesses.prompts import tagged, typed_part
from beacon_adapters.sources.claude_code import layout
from beacon_adapters.sources.claude_code.calls import Calls
from beacon_adapters.sources.claude_code.costs import Costs
from beacon_adapters.sources.kit.fields import (
    Json,
    content_blocks,
    dig,
    integer,
    mapping,
    objects,
    prose,
    text,
)
from beacon_adapters.sources.kit.jsonl import Reader, Record, State
from beacon_adapters.sources.kit.sink import Sink, remember
from beacon_index.model import Usage, digest, parse_time, trace_id

HARNESS = "claude_code"
_BOOKKEEPING = re.compile(
    "api-request.*|file-history-.*|.*mode|last-prompt|pr-link|queue-operation|progress|atis-latch"
    "|tools-used|call-started|agent-.*|tag|worktree-state|bridge-session|attribution-snapshot"
    "|content-replacement|fork-context-ref|isolation-latch|marble-origami-.*|history-suppression"
)
_TITLES = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}
_BUILT_IN_COMMANDS = re.compile(
    "/(add-dir|agents|bug|clear|compact|config|context|cost|doctor|effort|exit|export|fast|help"
    "|hooks|ide|login|logout|mcp|memory|model|permissions|plugin|quit|rename|resume|rewind|status"
    "|theme|usage)"
)
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Turns(State):
    """Detects rewinds: two prompts after the same record. Other branches are parallel calls."""

    ending: list[str] = []
    followed: dict[str, str] = {}

    def note(self, uuid: str, kind: str) -> None:
        self.ending = [uuid] if kind == "assistant" else [*self.ending[-3:], uuid]

    def is_rewind(self, uuid: str, parent: str) -> bool:
        mark = digest(uuid, length=8)
        rewound = self.followed.get(digest(parent, length=8), mark) != mark
        for place in (*self.ending, parent):
            remember(self.followed, digest(place, length=8), mark, most=300)
        self.ending = []
        return rewound


class ClaudeReader(Reader):
    session: str = ""
    timestamp: int = 0
    calls: Calls = Calls()
    turns: Turns = Turns()
    costs: Costs = Costs()
    is_fork: bool = False
    output_tokens: dict[str, int] = {}
    nameless: dict[str, str] = {}

    def read(self, record: Record, sink: Sink) -> None:
        data = record.data
        kind = text(data, "type")
        if kind == "progress" and text(data, "data", "type") == "agent_progress":
            self._relayed(record, sink)
        if kind == "cost-state":
            self._cost(record, sink)
            return
        if _BOOKKEEPING.fullmatch(kind):
            return
        self._place(record, sink)
        record_id = _intact(data, "uuid") or record.digest
        if kind == "assistant":
            self._assistant(record_id, data, record.path, sink)
        elif kind == "user":
            self._user(record_id, data, record.path, sink)
        elif kind == "system":
            _system(record_id, data, sink)
        elif kind == "attachment":
            if text(data, "attachment", "type") == "queued_command":
                self._message(record_id, data["attachment"], data["attachment"]["prompt"], sink)
        elif kind in _TITLES:
            if not sink.agent:
                sink.name(text(data, _TITLES[kind]), by_user=kind == "custom-title")
        else:
            sink.unknown(record_id, kind)
        if "parentUuid" in data and not sink.agent:
            self.turns.note(record_id, kind)

    def _place(self, record: Record, sink: Sink) -> None:
        data, name, before = record.data, layout.stem(record.path), self.session
        self.session = (
            _intact(data, "sessionId") or before or layout.session_folder(record.path).name
        )
        self.timestamp = sink.timestamp = parse_time(data.get("timestamp")) or self.timestamp
        sink.enter(HARNESS, self.session)
        own_file = name.startswith("agent-")
        named = name.removeprefix("agent-") if own_file else "sub-agent"
        is_subagent = own_file or data.get("isSidechain") is True
        sink.agent = (text(data, "agentId") or named) if is_subagent else ""
        if "cwd" in data:
            sink.describe(
                cwd=text(data, "cwd"), branch=text(data, "gitBranch"), version=text(data, "version")
            )
        # A file whose first records have another session's id is a fork of that session.
        parent = text(data, "forkedFrom", "sessionId") or (before if before != name else "")
        if parent and parent != self.session and not sink.agent:
            sink.describe(parent=trace_id(HARNESS, parent))
            self.is_fork = True

    def _cost(self, record: Record, sink: Sink) -> None:
        for event_id, model, dollars in self.costs.increases(record.data):
            self._place(record, sink)
            # A fork's total includes its parent's, and does not say how much that was.
            if not (self.is_fork or sink.agent):
                sink.add(event_id, "token_usage", usage=Usage(cost_usd=dollars), model=model)

    def _relayed(self, record: Record, sink: Sink) -> None:
        """A sub-agent's record, repeated in its parent's file. Its own file has more."""
        agent, inner = text(record.data, "data", "agentId"), mapping(record.data, "data", "message")
        if not agent or "forkedFrom" in record.data or layout.has_own_file(record.path, agent):
            return
        self._place(record, sink)
        sink.agent = agent
        # Use the id from the sub-agent's own file, so that reading that later adds no duplicate.
        record_id = _intact(inner, "uuid") or record.digest
        if text(inner, "type") == "assistant":
            self._assistant(record_id, {"cwd": record.data.get("cwd")} | inner, record.path, sink)
        elif text(inner, "type") == "user":
            self._user(record_id, inner, record.path, sink)

    def _assistant(self, record_id: str, data: Json, path: Path, sink: Sink) -> None:
        message = data["message"]
        model = text(message, "model")
        if model == "<synthetic>":
            if data.get("isApiErrorMessage"):
                sink.add(record_id, "error", text=prose(message["content"]), outcome="failed")
            return
        for index, block in enumerate(content_blocks(dig(message, "content"))):
            event_id = f"{record_id}.{index}" if index else record_id
            kind = text(block, "type")
            if kind == "tool_use":
                self.calls.start(event_id, block, text(data, "cwd"), path, sink)
            elif kind in ("text", "thinking"):
                sink.reply(event_id, text(block, kind), model, thinking=kind == "thinking")
        if usage := mapping(message, "usage"):
            reply_id = self._reply_id(record_id, data, usage)
            self._usage(reply_id, usage, model, sink)
            for name, step in _steps_apart(usage):
                advisor = text(data, "advisorModel") if name.startswith("advisor") else ""
                self._usage(
                    f"{reply_id}.{name}", step, text(step, "model") or advisor or model, sink
                )

    def _reply_id(self, record_id: str, data: Json, usage: Json) -> str:
        named = ".".join(filter(None, (_intact(data, "message", "id"), _intact(data, "requestId"))))
        if named or not text(data, "message", "id"):
            return named or record_id
        # If a secret scanner removed the ids, equal input counts tell which lines are one reply.
        counts = " ".join(str(integer(usage, name)) for name in _INPUT_COUNTS)
        self.nameless = {counts: self.nameless.get(counts, record_id)}
        return self.nameless[counts]

    def _usage(self, reply_id: str, usage: Json, model: str, sink: Sink) -> None:
        # Every line of a reply repeats its usage, and the output count can grow.
        output = integer(usage, "output_tokens")
        if (output or 0) <= self.output_tokens.get(reply_id, -1):
            return
        remember(self.output_tokens, reply_id, output or 0, most=20)
        counts = Usage(
            output_tokens=output,
            reasoning_output_tokens=integer(usage, "output_tokens_details", "thinking_tokens")
            or None,
            **{name: integer(usage, name) for name in _INPUT_COUNTS},
        )
        sink.add(f"{reply_id}.usage", "token_usage", usage=counts, model=model)

    def _user(self, record_id: str, data: Json, path: Path, sink: Sink) -> None:
        blocks = content_blocks(data["message"]["content"])
        for index, block in enumerate(blocks):
            if text(block, "type") == "tool_result":
                self.calls.answer(f"{record_id}.{index}", block, data, path, sink)
        said = [block for block in blocks if text(block, "type") != "tool_result"]
        if said:
            self.nameless = {}
            # An image must not hide the wrapper that the text opens with.
            said.sort(key=lambda block: text(block, "type") != "text")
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
        typed = "" if injected else typed_part(message)
        if not typed:
            self.calls.notice(message, sink)
        if data.get("isCompactSummary"):
            sink.add(record_id, "session", action="session.summary", text=message)
        elif message.startswith("<command-") and (name := tagged(message, "command-name")):
            typed = f"{name} {tagged(message, 'command-args')}".strip()
            if injected or _BUILT_IN_COMMANDS.fullmatch(name):
                sink.add(record_id, "session", action="session.command", text=typed)
            else:
                self._turn(record_id, data, sink)
                sink.add(record_id, "user_message", text=typed)
        elif message.startswith("<bash-input>"):
            typed = f"! {tagged(message, 'bash-input')}"
            sink.add(record_id, "session", action="session.command", text=typed)
        else:
            if typed:
                self._turn(record_id, data, sink)
            sink.prompt(record_id, message, injected=not typed)

    def _turn(self, record_id: str, data: Json, sink: Sink) -> None:
        in_tree = "parentUuid" in data and not sink.agent
        if in_tree and self.turns.is_rewind(record_id, text(data, "parentUuid")):
            sink.rewound(f"{record_id}.rewound", "back to an earlier prompt")


def _steps_apart(usage: Json) -> Iterator[tuple[str, Json]]:
    """The steps of a request that its own counts leave out: an advisor's, or a compaction."""
    seen = Counter[str]()
    for step in objects(usage, "iterations"):
        if (kind := text(step, "type")) not in ("", "message", "fallback_message"):
            name = "advisor" if kind == "advisor_message" else "step"
            seen[name] += 1
            yield f"{name}-{seen[name]}", step


def _intact(data: Json, *path: str) -> str:
    """An id, or empty if a secret scanner has redacted it, since it is then not unique."""
    found = text(data, *path)
    return "" if "REDACTED" in found else found


def _system(record_id: str, data: Json, sink: Sink) -> None:
    subtype = text(data, "subtype")
    if subtype == "compact_boundary":
        sink.add(record_id, "session", action="session.compacted", text=text(data, "content"))
    elif subtype == "api_error":
        detail = text(data, "content") or prose(data.get("error"))
        sink.add(record_id, "error", text=detail, outcome="failed")
