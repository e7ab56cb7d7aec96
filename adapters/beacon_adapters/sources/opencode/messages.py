"""Turns a session into events, whichever version of the store it came from.

Event ids are made from message ids, which a migration keeps. 2.x gives parts no id.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from beacon_adapters.sources.kit.fields import Json, dig, integer, number, objects, prose, text
from beacon_adapters.sources.kit.sink import Sink
from beacon_adapters.sources.kit.source import Home
from beacon_adapters.sources.opencode.calls import add_call
from beacon_index.model import Usage, parse_time, trace_id

HARNESS = "opencode"
_UNNAMED = re.compile(r"(New|Child) session - \d{4}-.*")
_QUOTED = re.compile(r'"((?:\\"|[^"])*+)"(\n.*)?', re.DOTALL)
_QUIET_PARTS = frozenset("step-start step-finish snapshot patch file agent retry".split())
_QUIET_MESSAGES = re.compile(r"idle|.*-switched")
_RAN_BY_USER = "The following tool was executed by the user"
_REASONING_APART_SINCE = (1, 4)
_POSITIONS_A_MESSAGE = 1000


class Message(NamedTuple):
    """`parts` is None in 2.x, which keeps them inside `data`."""

    id: str
    kind: str
    created: int
    data: Any
    parts: list[tuple[str, Any]] | None = None


@dataclass
class Header:
    id: str
    directory: str
    title: str
    version: str
    created: int
    owner: str
    reverted_to: str
    forked_from: str = ""

    @property
    def name(self) -> str:
        return "" if _UNNAMED.fullmatch(self.title) else self.title


def data_folder(home: Home) -> Path:
    return home.folder("XDG_DATA_HOME", ".local/share") / "opencode"


def unquoted(prompt: str) -> str:
    """`opencode run` quotes an argument that has a space in it, and then adds its stdin."""
    quoted = _QUOTED.fullmatch(prompt)
    if not quoted or " " not in quoted[1]:
        return prompt
    return quoted[1].replace('\\"', '"') + (quoted[2] or "")


def read_session(
    header: Header, messages: Sequence[Message], author_of: Callable[[Message], str], sink: Sink
) -> None:
    """`author_of` names the session in which a copied message was first written."""
    sink.timestamp = header.created
    sink.enter(HARNESS, header.id, owner=header.owner)
    # A fork's copies have new ids but their old times, from before the fork was made.
    copies = [message for message in messages if 0 < message.created < header.created]
    parent = header.forked_from or (author_of(copies[-1]) if copies else "")
    if parent or "(fork #" in header.title:
        messages = [message for message in messages if not 0 < message.created < header.created]
    sink.describe(
        cwd=header.directory, version=header.version, parent=parent and trace_id(HARNESS, parent)
    )
    reader = _Reader(header, sink)
    for index, message in enumerate(messages):
        sink.position = index * _POSITIONS_A_MESSAGE
        sink.timestamp = message.created or sink.timestamp
        reader.read(message)
    if header.reverted_to:
        with sink.record("revert", {"revert": {"messageID": header.reverted_to}}):
            sink.rewound(f"{header.reverted_to}.revert", f"to before message {header.reverted_to}")


class _Reader:
    def __init__(self, header: Header, sink: Sink) -> None:
        self._header = header
        self._sink = sink
        self._user_has_shell = False

    def read(self, message: Message) -> None:
        sink, data = self._sink, message.data
        with sink.record(message.id, data):
            if not isinstance(data, dict):
                raise TypeError("a message is an object")
            if message.kind == "user":
                self._user(message)
            elif message.kind == "assistant":
                self._assistant(message)
            elif message.kind in ("synthetic", "system", "skill"):
                sink.prompt(f"{message.id}.context.1", text(data, "text"), injected=True)
            elif message.kind == "shell":
                self._typed_command(message.id, text(data, "command"))
            elif message.kind == "compaction":
                self._compaction(message)
            elif not _QUIET_MESSAGES.fullmatch(message.kind):
                sink.unknown(message.id, message.kind)

    def _user(self, message: Message) -> None:
        sink, typed = self._sink, [text(message.data, "text")]
        injected: list[str] = []
        for key, part in message.parts or ():
            with sink.record(key, part):
                kind = part["type"]
                if kind == "text":
                    is_injected = part.get("synthetic") or part.get("ignored")
                    (injected if is_injected else typed).append(text(part, "text"))
                elif kind == "compaction":
                    sink.add(message.id + ".compacted", "session", action="session.compacted")
                elif kind == "subtask":
                    command = text(part, "command")
                    typed.append(f"/{command}" if command else text(part, "prompt"))
                elif kind == "file" and text(part, "mime").startswith("image/"):
                    typed.append("" if any(typed) else "[image]")
                elif kind not in _QUIET_PARTS:
                    sink.unknown(key, str(kind))
        self._user_has_shell = _RAN_BY_USER in injected
        whole = message.data | ({"parts": dict(message.parts)} if message.parts else {})
        with sink.record(message.id, whole):
            sink.prompt(message.id, unquoted("\n".join(filter(None, typed))))
            for index, context in enumerate(injected, 1):
                sink.prompt(f"{message.id}.context.{index}", context, injected=True)

    def _assistant(self, message: Message) -> None:
        sink, data, parts = self._sink, message.data, message.parts
        if parts is None:
            parts = [(f"{message.id}.{n}", p) for n, p in enumerate(objects(data, "content"))]
        counts, start = Counter[str](), sink.position
        for index, (key, part) in enumerate(parts):
            with sink.record(key, part):
                kind = str(part["type"])
                counts[kind] += 1
                sink.position = start + index
                sink.timestamp = max(sink.timestamp, _started(part))
                self._part(f"{message.id}.{kind}.{counts[kind]}", part, data)
        self._user_has_shell = False
        sink.position = start + _POSITIONS_A_MESSAGE - 2
        sink.timestamp = max(sink.timestamp, parse_time(dig(data, "time", "completed")))
        with sink.record(message.id, data):
            self._error(message)
            # Early versions put several steps in one message, which kept only the last's tokens.
            steps = [part for _, part in parts if text(part, "type") == "step-finish"]
            self._usage(message, steps if len(steps) > 1 else [data])

    def _part(self, event_id: str, part: Json, data: Json) -> None:
        sink, kind, said = self._sink, part["type"], text(part, "text")
        if kind == "tool" and self._user_has_shell:
            self._typed_command(event_id, text(part, "state", "input", "command"))
        elif kind == "tool":
            cwd = text(data, "path", "cwd") or self._header.directory
            add_call(event_id, part, cwd, sink, is_over=bool(dig(data, "time", "completed")))
        elif kind not in ("text", "reasoning"):
            if kind not in _QUIET_PARTS:
                sink.unknown(event_id, kind)
        elif not said.strip():
            return
        elif kind == "text" and data.get("summary") is True:
            sink.add(event_id, "session", action="session.summary", text=said)
        elif part.get("synthetic"):
            sink.prompt(event_id, said, injected=True)
        else:
            sink.reply(event_id, said, _model(data), thinking=kind == "reasoning")

    def _typed_command(self, event_id: str, command: str) -> None:
        self._sink.add(event_id, "session", action="session.command", text=f"! {command}")

    def _compaction(self, message: Message) -> None:
        if message.data.get("status") in (None, "completed"):
            summary = text(message.data, "summary")
            self._sink.add(
                f"{message.id}.compacted", "session", action="session.compacted", text=summary
            )
        self._error(message)
        self._usage(message, [message.data])

    def _error(self, message: Message) -> None:
        if not (error := message.data.get("error")):
            return
        event_id, kind = f"{message.id}.error", text(error, "name") or text(error, "type")
        detail = text(error, "data", "message") or text(error, "message") or prose(error)
        if "aborted" in kind.lower():
            fields = {"action": "session.interrupted", "outcome": "cancelled"}
            self._sink.add(event_id, "session", text=detail, **fields)
        else:
            self._sink.add(event_id, "error", text=detail, note=kind, outcome="failed")

    def _usage(self, message: Message, steps: Sequence[Json]) -> None:
        def count(*path: str) -> int:
            return sum(integer(step, "tokens", *path) or 0 for step in steps)

        usage = Usage(
            input_tokens=count("input"),
            output_tokens=count("output"),
            cache_read_input_tokens=count("cache", "read"),
            cache_creation_input_tokens=count("cache", "write"),
            reasoning_output_tokens=count("reasoning"),
            cost_usd=number(message.data, "cost"),
        )
        # Is reasoning counted apart from output? The total tells; else go by the version.
        if count("total") in (usage.total, usage.total + count("reasoning")):
            is_apart = count("total") != usage.total
        else:
            version = tuple(map(int, re.findall(r"\d{1,9}", self._header.version)[:2]))
            is_apart = message.parts is None or version >= _REASONING_APART_SINCE
        if is_apart or count("reasoning") > count("output"):
            usage.output_tokens = count("output") + count("reasoning")
        if usage.total:
            # Beacon's report of the same reply names this id too.
            fields = {"model": _model(message.data), "call_id": message.id}
            self._sink.add(f"{message.id}.usage", "token_usage", usage=usage, **fields)


def _model(data: Json) -> str:
    return text(data, "modelID") or text(data, "model", "id")


def _started(part: Json) -> int:
    times = (dig(part, "state", "time", "start"), dig(part, "time", "start"))
    return parse_time(times[0] or times[1] or dig(part, "time", "created"))
