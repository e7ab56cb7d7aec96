"""`sessions/<id>/<id>.messages.json`, with a manifest and sub-agents' messages beside it."""

import re
import shlex
from pathlib import Path
from typing import Any

from beacon_adapters.sources.kit.calls import describe_call
from beacon_adapters.sources.kit.document import POSITIONS, DocumentSource, load_side
from beacon_adapters.sources.kit.fields import (
    Json,
    content_blocks,
    dig,
    embedded,
    mapping,
    objects,
    prose,
    text,
    usage_in,
)
from beacon_adapters.sources.kit.sink import Sink
from beacon_adapters.sources.kit.source import Home
from beacon_index.model import Event, EventType, Outcome, Usage, parse_time
from beacon_index.model.text import first_text

HARNESS = "cline"
LABEL = "Cline"
_SUFFIX = ".messages.json"
_TYPED = re.compile(r"<user_(input|command)\b[^<>]*>(.*)</user_\1>", re.DOTALL)
_EXITED = re.compile(r"\[?Command exited with code (-?\d{1,10})\]?\s*")
_REFUSAL = re.compile(
    r"(?i)user (denied|rejected)|(denied|rejected) by (the )?user|not approved|requires approval"
    r"|(disabled|blocked) by policy"
)
_CALLED_OFF = re.compile(
    r"(?i)\b(was|execution|command|operation) (aborted|cancell?ed|interrupted)"
)
_UNFINISHED = re.compile(r"The user chose to proceed while|Command is still running")


def data_folder(home: Home) -> Path:
    named = home.variable("CLINE_DATA_DIR")
    return home.expand(named) if named else home.folder("CLINE_DIR", ".cline") / "data"


class ClineSessions(DocumentSource):
    name = HARNESS
    label = LABEL
    patterns = (f"*{_SUFFIX}",)
    version = 2
    forks_by_copying = True

    def roots(self, home: Home) -> list[Path]:
        named = home.variable("CLINE_SESSION_DATA_DIR")
        return [home.expand(named) if named else data_folder(home) / "sessions"]

    def files(self, path: Path) -> list[Path]:
        return [path, _manifest(path)]

    def claims(self, document: Any, path: Path) -> bool:
        known = text(document, "agent") in ("lead", "subagent", "teammate")
        return known and "sessionId" in document and isinstance(document.get("messages"), list)

    def read_document(self, document: Any, path: Path, sink: Sink) -> None:
        messages = document["messages"]
        if not isinstance(messages, list):
            raise TypeError("messages")
        own_name = path.name.removesuffix(_SUFFIX)
        session = text(document, "sessionId") or own_name
        if text(document, "agent") in ("", "lead"):
            sink.enter(HARNESS, session)
            _describe(_manifest(path), sink)
        else:
            parent = text(document, "origin", "parentThreadId") or session.partition("__")[0]
            if parent == session and path.parent.name != own_name:
                parent = path.parent.name
            sink.agent = text(document, "origin", "subagent") or own_name
            sink.enter(HARNESS, session, owner=parent if parent != session else "")
        sink.describe(version=text(document, "origin", "version"))
        reader = _Messages(sink)
        for index, message in enumerate(messages):
            key = text(message, "id") or f"{session}.{index}"
            sink.position = index * POSITIONS
            with sink.record(key, message):
                reader.read(f"{sink.agent}.{key}" if sink.agent else key, message)


class _Messages:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._calls: dict[str, list[Event]] = {}

    def read(self, key: str, message: Json) -> None:
        sink, role, content = self._sink, message["role"], message["content"]
        sink.timestamp = parse_time(message.get("ts")) or sink.timestamp
        blocks = content_blocks(content)
        if role == "assistant":
            self._reply(key, message, blocks)
        elif role in ("user", "tool"):
            for index, block in enumerate(blocks):
                if text(block, "type") == "tool_result":
                    self._result(f"{key}.{index}", block)
            said = prose([block for block in blocks if text(block, "type") in ("text", "image")])
            self._user(key, said, text(message, "metadata", "kind"))
        else:
            sink.unknown(key, text(role))

    def _user(self, key: str, said: str, kind: str) -> None:
        if kind.startswith("compaction"):
            self._sink.add(key, "session", action="session.summary", text=said)
        elif typed := _TYPED.search(said):
            self._sink.prompt(key, typed[2])
        else:
            self._sink.prompt(key, said, injected=bool(kind) or said.startswith("[SYSTEM]"))

    def _reply(self, key: str, message: Json, blocks: list[Json]) -> None:
        sink, model = self._sink, text(message, "modelInfo", "id")
        for index, block in enumerate(blocks):
            event_id, kind = f"{key}.{index}", text(block, "type")
            if kind == "tool_use":
                call_id = text(block, "id")
                described = _calls(text(block, "name"), embedded(block.get("input")))
                self._calls[call_id] = [
                    sink.add(
                        f"{event_id}.{n}" if n else event_id, event_type, call_id=call_id, **fields
                    )
                    for n, (event_type, fields) in enumerate(described)
                ]
            elif kind in ("text", "thinking"):
                sink.reply(event_id, text(block, kind), model, thinking=kind == "thinking")
        if metrics := mapping(message, "metrics"):
            sink.add(f"{key}.usage", "token_usage", usage=_usage(metrics), model=model)

    def _result(self, orphan_id: str, block: Json) -> None:
        sink, call_id = self._sink, text(block, "tool_use_id")
        events = self._calls.pop(call_id, None) or [
            sink.add(orphan_id, "tool_result", call_id=call_id)
        ]
        content = embedded(block.get("content"))
        items = [item for item in objects(content) if "query" in item]
        if len(items) == len(events):
            answers: list[Any] = list(items)
        elif items and events[0].type in ("command", "file"):
            answers = [next((i for i in items if i["query"] == e.title), None) for e in events]
        else:
            answers = [items or content] * len(events)
        for event, answer in zip(events, answers, strict=True):
            outcome, fields = _outcome(event, answer, block.get("is_error") is True)
            sink.finish(event.id, outcome, **fields)


def _manifest(path: Path) -> Path:
    return path.with_name(f"{path.name.partition('.messages')[0]}.json")


def _describe(path: Path, sink: Sink) -> None:
    manifest = load_side(path)
    sink.timestamp = parse_time(dig(manifest, "started_at"))
    sink.describe(
        cwd=first_text(manifest, ("cwd", "workspace_root")),
        branch=text(manifest, "metadata", "git", "branch"),
        remote=text(manifest, "metadata", "git", "url"),
    )
    title = text(manifest, "metadata", "title")
    # Until it is renamed, the title is only the start of the first message, wrappers and all.
    if title and title.rstrip(".…") not in text(manifest, "prompt"):
        sink.position = path.stat().st_mtime_ns
        sink.name(title)


def _calls(tool: str, arguments: Any) -> list[tuple[EventType, Json]]:
    """One call can run several commands or read several files. Each is an event."""
    calls: list[tuple[EventType, Json]] = []
    if tool == "run_commands":
        commands = map(_command, _listed(arguments, ("commands",)))
        calls = [("command", {"tool": tool, "command": command}) for command in commands]
    elif tool == "read_files":
        paths = (text(f) or text(f, "path") for f in _listed(arguments, ("files", "file_paths")))
        calls = [("file", {"tool": tool, "path": path, "operation": "read"}) for path in paths]
    server, marked, own_name = tool.removeprefix("mcp__").partition("__")
    return calls or [describe_call(tool, arguments, (server, own_name) if marked else None)]


def _listed(arguments: Any, keys: tuple[str, ...]) -> list[Any]:
    """Cline accepts one item, a list of them, or either under a key."""
    found = embedded(next(filter(None, (dig(arguments, key) for key in keys)), arguments))
    return found if isinstance(found, list) else [found] if found else []


def _command(item: Any) -> str:
    words = dig(item, "args")
    program = text(item) or first_text(item, ("command", "cmd"))
    return (
        f"{program} {shlex.join(map(str, words))}" if words and isinstance(words, list) else program
    )


def _outcome(event: Event, answer: Any, is_error: bool) -> tuple[Outcome, Json]:
    success = dig(answer, "success")
    if event.type == "tool_call" and isinstance(answer, list):
        success = False if False in (item.get("success") for item in objects(answer)) else None
    own = isinstance(answer, dict) and ("query" in answer or set(answer) == {"error"})
    output = prose(answer.get("result") if own else answer)
    error = text(answer, "error") if own else ""
    if event.type == "command" and success is not True:
        leading = _EXITED.match(output)
        if exited := _EXITED.search(error) or leading:
            body = output[leading.end() :] if leading else output
            return "failed", {"output": body, "exit_code": int(exited[1])}
    fields: Json = {"output": "\n".join(filter(None, (output, error)))}
    if dig(answer, "isError") is True:
        return "failed", fields
    if error or success is False or (is_error and success is not True):
        reason = (error or output).partition("\n")[0]
        if _REFUSAL.search(reason):
            return "denied", fields
        return "cancelled" if _CALLED_OFF.search(reason) else "failed", fields
    if event.type != "command":
        return "unknown" if answer is None else "ok", fields
    if success is True and not _UNFINISHED.match(output):
        return "ok", fields | {"exit_code": 0}
    return "unknown", fields


def _usage(metrics: Json) -> Usage:
    usage = usage_in(metrics, "inputTokens outputTokens cacheReadTokens cacheWriteTokens", "cost")
    cached = (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
    # Some providers count the cache in the input. Where the input is smaller, this one does not.
    if usage.input_tokens and usage.input_tokens >= cached:
        usage.input_tokens -= cached
    return usage
