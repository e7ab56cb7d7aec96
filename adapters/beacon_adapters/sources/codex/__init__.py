"""Codex CLI and desktop: `sessions/YYYY/MM/DD/rollout-*.jsonl`."""

from pathlib import Path

from beacon_adapters.sources.codex.reader import HARNESS, CodexReader
from beacon_adapters.sources.kit.jsonl import JsonlSource
from beacon_adapters.sources.kit.source import Home


class Codex(JsonlSource):
    name = HARNESS
    label = "Codex"
    patterns = ("rollout-*.jsonl",)
    reader = CodexReader

    def roots(self, home: Home) -> list[Path]:
        folder = home.folder("CODEX_HOME", ".codex")
        return [folder / "sessions", folder / "archived_sessions"]
