"""`projects/<folder>/agent-transcripts/`: what was said and called, with no results or times.

The editor's database can hold the same chat, so ingest merges the two by matching their text.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from beacon_adapters.harnesses.prompts import typed_part
from beacon_adapters.sources.cursor.calls import HARNESS, describe
from beacon_adapters.sources.cursor.folders import guessed_folder, proven_folder
from beacon_adapters.sources.kit.document import DocumentSource, load_text
from beacon_adapters.sources.kit.fields import (
    Json,
    content_blocks,
    dig,
    mapping,
    objects,
    prose,
    text,
)
from beacon_adapters.sources.kit.files import folders_in
from beacon_adapters.sources.kit.jsonl import first_records, read_records
from beacon_adapters.sources.kit.sink import Sink
from beacon_adapters.sources.kit.source import Home, Store
from beacon_index.model import EventType, Fact, Sighting, digest, fold_facts, trace_id

_TRANSCRIPTS = "agent-transcripts"
_SPEAKER = re.compile(r"^(user|assistant|A):[ \t]*$", re.MULTILINE)
_MARKER = re.compile(r"^\[(Thinking|Tool call|Tool result)\] ?", re.MULTILINE)
_ARGUMENT = re.compile(r"^  ([\w-]+): ?", re.MULTILINE)
_QUERY = re.compile(r"<user_query>(.*)</user_query>", re.DOTALL)
_WITHHELD = re.compile(r"^\[REDACTED\]$", re.MULTILINE)
# Ranks for a chat's folder; the lowest wins. The database's is 0, and Beacon's is 1.
_PROVEN, _GUESSED = 1, 2


class CursorTranscripts(DocumentSource):
    """Read whole, since Cursor may rewrite one. A chat's sub-agents are read with it."""

    name = "cursor_transcripts"
    label = "Cursor"
    patterns = ("*.jsonl", "*.txt")
    version = 2

    def roots(self, home: Home) -> list[Path]:
        return [home.folder("CURSOR_CONFIG_DIR", ".cursor") / "projects"]

    def stores(self, home: Home) -> list[Store]:
        """Other folders of a project hold tools' output and terminals, also as `.txt`."""
        folders = (project / _TRANSCRIPTS for project in folders_in(self.roots(home)[0]))
        paths = {path for folder in folders for path in self._walk(folder)}
        chats = {path.stem for path in paths}
        newer = {path.stem for path in paths if path.suffix == ".jsonl"}
        return [
            self.store_at(path)
            for path in sorted(paths)
            if _owner(path) not in chats and not (path.suffix == ".txt" and path.stem in newer)
        ]

    def files(self, path: Path) -> list[Path]:
        return [path, *_children(path)]

    def recognises(self, path: Path) -> bool:
        if ".txt" in path.suffixes:
            return super().recognises(path)
        return self.claims(list(first_records(path)), path)

    def claims(self, document: Any, path: Path) -> bool:
        spoken = [line for line in document if "role" in line]
        if not spoken or any(line.keys() != {"role", "message"} for line in spoken):
            return False
        return ".txt" not in path.suffixes or _project(path) != "" or "<user_query>" in str(spoken)

    def load(self, path: Path, sink: Sink) -> list[Json]:
        if ".txt" in path.suffixes:
            return list(_text_lines((load_text(path, sink) or "").replace("\r\n", "\n")))
        return list(read_records(path, sink))

    def read_document(self, document: Any, path: Path, sink: Sink) -> None:
        chat, project = _chat(path), _project(path)
        cwd = proven_folder(project, _paths(document)) if project else ""
        sink.enter(HARNESS, chat, owner=_owner(path))
        if folder := cwd or guessed_folder(project):
            fact = Fact(_PROVEN if cwd else _GUESSED, 1 << 62, folder)
            fold_facts(sink.sessions[trace_id(HARNESS, chat)].facts, {"cwd": fact})
        sink.timestamp = max(file.stat().st_mtime_ns for file in self.files(path)) // 1000
        children = {_chat(child): self.load(child, sink) for child in _children(path)}
        _Transcript(chat, cwd, children, sink).read(document)


class _Transcript:
    def __init__(self, chat: str, cwd: str, children: dict[str, list[Json]], sink: Sink) -> None:
        self._chat, self._cwd, self._children, self._sink = chat, cwd, children, sink
        self._turn = ""
        self._counts = Counter[str]()

    def read(self, lines: list[Json]) -> None:
        for index, line in enumerate(lines):
            with self._sink.record(f"{self._chat}:{index}", line):
                self._line(line)
            for block in objects(line, "message", "content"):
                if task := text(block, "input", "prompt").strip():
                    self._read_children(task)
        self._read_children("")

    def _read_children(self, task: str) -> None:
        """A sub-agent's events follow the call that set its task, or else the whole chat."""
        for child, lines in list(self._children.items()):
            if task in prose(dig(lines[0], "message", "content") if lines else ""):
                del self._children[child]
                self._sink.enter(HARNESS, child, owner=self._chat)
                _Transcript(child, self._cwd, {}, self._sink).read(lines)
                self._sink.enter(HARNESS, self._chat)
                if task:
                    return

    def _line(self, line: Json) -> None:
        role = text(line, "role")
        if role == "user":
            self._user(prose(line["message"]["content"]))
        elif role == "assistant":
            for block in content_blocks(line["message"]["content"]):
                self._block(block)
        elif text(line, "status") == "error" or text(line, "type") == "error":
            self._add("error", text=prose(line.get("error")), outcome="failed")
        elif not text(line, "type").startswith("turn_"):
            self._sink.unknown(self._next_id("other"), role or text(line, "type"))

    def _user(self, message: str) -> None:
        query = _QUERY.search(message)
        if typed := typed_part(query[1] if query else message):
            # Ids follow from the prompt, so a turn that replaces another does not overwrite it.
            name = digest(typed, length=8)
            self._counts[name] += 1
            self._turn = f"{name}.{self._counts[name]}"
            self._add("user_message", text=typed)
        elif message.strip():
            self._add("session", action="session.context", text=message)

    def _block(self, block: Json) -> None:
        kind = text(block, "type")
        if kind == "tool_use":
            event_type, fields = describe(text(block, "name"), block.get("input"), self._cwd)
            self._add(event_type, outcome="unknown", **fields)
        elif kind in ("text", "thinking"):
            if said := _WITHHELD.sub("", text(block, kind)).strip():
                self._add("agent_message" if kind == "text" else "agent_reasoning", text=said)
        elif kind != "tool_result":
            self._sink.unknown(self._next_id("other"), kind)

    def _add(self, event_type: EventType, **fields: Any) -> None:
        # Equal events with the same time would be merged as duplicates, so each gets its own.
        self._sink.timestamp += 1
        sighting = Sighting(channel="transcript")
        self._sink.add(self._next_id(event_type), event_type, sighting=sighting, **fields)

    def _next_id(self, kind: str) -> str:
        name = f"{self._chat}.{self._turn}.{kind}"
        self._counts[name] += 1
        return f"{name}.{self._counts[name]}"


def _text_lines(content: str) -> Iterator[Json]:
    """The older plain text, in the shape of the newer lines."""
    parts = _SPEAKER.split(content)
    if parts[0].strip():
        return
    query = ""
    for speaker, body in zip(parts[1::2], parts[2::2], strict=True):
        if speaker == "user" or query:
            # A pasted conversation inside a prompt does not start a new turn.
            query += f"{speaker}:{body}" if query else body
            if "<user_query>" not in query or "</user_query>" in query:
                yield {"role": "user", "message": {"content": query}}
                query = ""
        else:
            yield {"role": "assistant", "message": {"content": list(_text_blocks(body))}}


def _text_blocks(body: str) -> Iterator[Json]:
    opening, *parts = _MARKER.split(body)
    yield {"type": "text", "text": opening}
    for marker, rest in zip(parts[::2], parts[1::2], strict=True):
        first, _, below = rest.partition("\n")
        if marker == "Thinking":
            # Nothing marks the end of a thought. Its first paragraph is surely not the reply.
            thought, _, reply = rest.partition("\n\n")
            yield {"type": "thinking", "thinking": thought}
            yield {"type": "text", "text": reply}
        elif marker == "Tool call":
            found = _ARGUMENT.split(below)[1:]
            arguments = dict(zip(found[::2], (v.strip("\n") for v in found[1::2]), strict=True))
            yield {"type": "tool_use", "name": first.strip(), "input": arguments}


def _paths(lines: list[Json]) -> Iterator[str]:
    for line in lines:
        for block in objects(line, "message", "content"):
            yield from (v for v in mapping(block, "input").values() if isinstance(v, str))
        if line.get("role") == "user":
            said = prose(dig(line, "message", "content"))
            yield from re.findall(r"(?m)^Workspace Path: (.+)$", said)


def _chat(path: Path) -> str:
    return path.name.partition(".")[0]


def _project(path: Path) -> str:
    return next((p.parent.name for p in path.parents if p.name == _TRANSCRIPTS), "")


def _owner(path: Path) -> str:
    owner = path.parent.parent.name if path.parent.name == "subagents" else ""
    return "" if owner == _TRANSCRIPTS else owner


def _children(path: Path) -> list[Path]:
    folder = path.parent if path.parent.name == _chat(path) else path.parent / _chat(path)
    found = {c.stem: c for kind in ("txt", "jsonl") for c in folder.glob(f"subagents/*.{kind}")}
    return sorted(found.values())
