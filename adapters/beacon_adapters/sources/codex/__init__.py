"""Codex CLI and desktop: `sessions/YYYY/MM/DD/rollout-*.jsonl`."""

from pathlib import Path

from beacon_adapters.sources.codex.reader import HARNESS, CodexReader
from beacon_adapters.sources.kit.fields import Json
from beacon_adapters.sources.kit.jsonl import JsonlSource
from beacon_adapters.sources.kit.source import Home


class Codex(JsonlSource):
    name = HARNESS
    label = "Codex"
    patterns = ("rollout-*.jsonl", "rollout-*.jsonl.zst")
    reader = CodexReader

    def claims(self, record: Json) -> bool:
        return record.get("type") in ("session_meta", "response_item") and "payload" in record

    def roots(self, home: Home) -> list[Path]:
        folder = home.folder("CODEX_HOME", ".codex")
        return [folder / "sessions", folder / "archived_sessions"]


SOURCES = (Codex,)
