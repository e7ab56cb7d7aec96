"""Vendors' memory stores, which hold one record for each lesson under an id of their choosing."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from beacon_adapters.destinations.hosted.records import HostedMemory


def kinds() -> dict[str, type["HostedMemory"]]:
    """By their lists' names in the settings. Imported here, so that they do not slow a start."""
    from beacon_adapters.destinations.hosted.agentcore import AgentCoreMemory
    from beacon_adapters.destinations.hosted.anthropic import AnthropicMemory
    from beacon_adapters.destinations.hosted.devin import DevinKnowledge

    return {"agentcore": AgentCoreMemory, "anthropic": AnthropicMemory, "devin": DevinKnowledge}
