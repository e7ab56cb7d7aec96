"""Claude Code: `projects/<folder>/<session>.jsonl`, with sub-agents' files below."""

from pathlib import Path

from beacon_adapters.sources.claude_code.reader import HARNESS, ClaudeReader
from beacon_adapters.sources.kit.fields import Json
from beacon_adapters.sources.kit.jsonl import JsonlSource
from beacon_adapters.sources.kit.source import Home


class ClaudeCode(JsonlSource):
    name = HARNESS
    label = "Claude Code"
    patterns = ("*.jsonl", "*.jsonl.gz", "*.jsonl.zst")
    reader = ClaudeReader
    version = 2
    forks_by_copying = True
    sub_agents_repeat_replies = True

    def claims(self, record: Json) -> bool:
        return "sessionId" in record and "uuid" in record and "type" in record

    def roots(self, home: Home) -> list[Path]:
        folders = (home.folder("CLAUDE_CONFIG_DIR", ".claude"), home.path / ".config/claude")
        return [folder / "projects" for folder in folders]


SOURCES = (ClaudeCode,)
