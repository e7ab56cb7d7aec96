"""One module per harness, saying where its stores are and what its records mean."""

from beacon_adapters.sources.beacon import BeaconLog
from beacon_adapters.sources.claude_code import ClaudeCode
from beacon_adapters.sources.codex import Codex
from beacon_adapters.sources.kit.source import Source


def all_sources() -> list[Source]:
    return [ClaudeCode(), Codex(), BeaconLog()]
