"""Codex CLI and desktop: `sessions/YYYY/MM/DD/rollout-*.jsonl`."""

import re
from contextlib import suppress
from pathlib import Path

from beacon_adapters.sources.codex.reader import HARNESS, CodexReader, is_bare_header
from beacon_adapters.sources.kit.fields import UUID, Json, text
from beacon_adapters.sources.kit.jsonl import JsonlSource, Reader, Record
from beacon_adapters.sources.kit.sink import Sink
from beacon_adapters.sources.kit.source import Home, Store

_PARENT = re.compile(rf'"parent_thread_id": ?"({UUID.pattern})"'.encode())
_HEAD_BYTES = 2000


class Codex(JsonlSource):
    name = HARNESS
    label = "Codex"
    patterns = ("rollout-*.jsonl", "rollout-*.jsonl.zst", "rollout-*.jsonl.gz")
    reader = CodexReader
    version = 2

    def claims(self, record: Json) -> bool:
        if "payload" in record:
            return record.get("type") in ("session_meta", "response_item")
        return record == {"record_type": "state"} or (
            is_bare_header(record) and "instructions" in record
        )

    def roots(self, home: Home) -> list[Path]:
        folder = home.folder("CODEX_HOME", ".codex")
        return [folder / "sessions", folder / "archived_sessions"]

    def parent_hint(self, path: Path) -> str:
        with suppress(OSError), path.open("rb") as file:
            if found := _PARENT.search(file.read(_HEAD_BYTES)):
                return found[1].decode()
        return ""

    def stores(self, home: Home) -> list[Store]:
        """While a file is being compressed both forms exist, and only the plain one is read."""
        stores = super().stores(home)
        paths = {store.path for store in stores}
        return [store for store in stores if store.path.with_suffix("") not in paths]


class TitleReader(Reader):
    def read(self, record: Record, sink: Sink) -> None:
        sink.enter(HARNESS, record.data["id"].strip())
        sink.name(text(record.data, "thread_name"))


class CodexTitles(JsonlSource):
    """Names for sessions, and no events."""

    name = "codex_titles"
    label = "Codex"
    patterns = ("session_index.jsonl",)
    recursive = False
    reader = TitleReader

    def claims(self, record: Json) -> bool:
        return {"id", "thread_name", "updated_at"} <= record.keys()

    def roots(self, home: Home) -> list[Path]:
        return [home.folder("CODEX_HOME", ".codex")]


SOURCES = (Codex, CodexTitles)
