"""Gemini CLI: `tmp/<project>/chats/`, as whole documents and, later, as logs."""

from pathlib import Path
from typing import Any

from beacon_adapters.sources.gemini import project
from beacon_adapters.sources.gemini.log import Chat
from beacon_adapters.sources.gemini.messages import Messages, is_preamble
from beacon_adapters.sources.kit.document import POSITIONS, DocumentSource, load_json, load_side
from beacon_adapters.sources.kit.fields import Json, text
from beacon_adapters.sources.kit.jsonl import first_records, read_records
from beacon_adapters.sources.kit.sink import Sink
from beacon_adapters.sources.kit.source import Home, Store
from beacon_index.model import Note, parse_time

HARNESS = "gemini_cli"


class _Gemini(DocumentSource):
    label = "Gemini CLI"
    forks_by_copying = True

    def roots(self, home: Home) -> list[Path]:
        return [home.folder("GEMINI_CLI_HOME", "") / ".gemini/tmp"]

    def stores(self, home: Home) -> list[Store]:
        # Saved tool output and debug logs lie beside the chats.
        found = super().stores(home)
        return [store for store in found if project.folder_of(store.path) or store.path.is_dir()]

    def files(self, path: Path) -> list[Path]:
        return [path, *project.side_files(path)]

    def read_document(self, document: Chat, path: Path, sink: Sink) -> None:
        if all(map(is_preamble, document.messages.values())):
            return
        session = text(document.header, "sessionId") or path.stem
        parent = path.parent.name if path.parent.parent.name == "chats" else ""
        sink.enter(HARNESS, session, owner=parent)
        if parent or text(document.header, "kind") == "subagent":
            sink.agent = session
        directory, certain = project.directory(document, path)
        started = parse_time(document.header.get("startTime"))
        # The earliest report wins, so a guess gets no time and any later certainty replaces it.
        sink.timestamp = (started or 1) if certain else 0
        sink.describe(cwd=directory)
        sink.timestamp = started
        sink.position = document.revision
        if not sink.agent:
            sink.name(text(document.header, "summary"))
        messages = Messages(sink)
        for index, (key, message) in enumerate(document.messages.items()):
            sink.position = index * POSITIONS
            with sink.record(key, message):
                # Generated messages have the same id in every session.
                messages.read(f"{sink.agent}.{key}" if sink.agent else key, message)


class GeminiDocuments(_Gemini):
    name = "gemini_cli_json"
    patterns = ("session-*.json",)
    version = 2

    def stores(self, home: Home) -> list[Store]:
        """Resuming a session makes a log of the same name, which is then read instead."""
        return [s for s in super().stores(home) if not s.path.with_suffix(".jsonl").exists()]

    def recognises(self, path: Path) -> bool:
        return self.claims(load_json(path, Sink({})), path)

    def claims(self, document: Any, path: Path) -> bool:
        return _is_header(document) and isinstance(document.get("messages"), list)

    def load(self, path: Path, sink: Sink) -> Chat | None:
        document = load_json(path, sink)
        if document is None:
            return None
        chat = Chat(sink)
        if isinstance(document, dict) and isinstance(document.get("messages"), list):
            chat.set(document)
        else:
            sink.note(Note.MISSHAPEN)
        return chat


class GeminiLogs(_Gemini):
    name = HARNESS
    patterns = ("*.jsonl",)
    version = 2

    def files(self, path: Path) -> list[Path]:
        return [*super().files(path), path.with_suffix(".json")]

    def recognises(self, path: Path) -> bool:
        return self.claims(list(first_records(path)), path)

    def claims(self, document: list[Json], path: Path) -> bool:
        # One line that holds everything is a document.
        whole = len(document) == 1 and "messages" in document[0]
        return not whole and any(map(_is_header, document))

    def load(self, path: Path, sink: Sink) -> Chat:
        chat = Chat(sink)
        if path.suffix == ".jsonl" and _is_header(twin := load_side(path.with_suffix(".json"))):
            chat.set(twin)
        for record in read_records(path, sink):
            chat.replay(record)
        return chat


def _is_header(record: Any) -> bool:
    return bool(text(record, "sessionId") and text(record, "projectHash"))


SOURCES = (GeminiLogs, GeminiDocuments)
