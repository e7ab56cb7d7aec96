"""Memory servers whose tools are known. Each looks before it writes, so a retry adds nothing."""

from collections.abc import Awaitable, Callable
from itertools import count
from typing import Any, NamedTuple

from beacon_adapters.destinations.base import Ledger
from beacon_adapters.destinations.mcp_tools import ToolFailed, Tools, parsed
from beacon_adapters.destinations.wording import record_text, statements
from beacon_index.model import Lesson

_MEM0_PAGE = 100
_MEM0_POLL_SECONDS = 0.25


class Owner(NamedTuple):
    """Whose memories they are, and for which app, at a server that asks."""

    user_id: str
    app_id: str


async def _to_graph(tools: Tools, lesson: Lesson, *_: object) -> None:
    """An edit changes the entity in place, which keeps the relations that agents added."""
    name, wanted = lesson.memory_id, statements(lesson)
    if not lesson.is_live:
        await tools.call("delete_entities", {"entityNames": [name]})
        return
    found = await tools.listed("open_nodes", {"names": [name]}, "entities")
    if not found:
        entity = {"name": name, "entityType": "lesson", "observations": wanted}
        await tools.call("create_entities", {"entities": [entity]})
    elif (held := found[0]["observations"]) != wanted:
        old = {"entityName": name, "observations": held}
        await tools.call("delete_observations", {"deletions": [old]})
        new = {"entityName": name, "contents": wanted}
        await tools.call("add_observations", {"observations": [new]})


async def _to_mem0(tools: Tools, lesson: Lesson, owner: Owner, _ledger: Ledger) -> None:
    import asyncio

    # Mem0 merges equal texts, which would tie two lessons to one memory.
    text = record_text(lesson)
    held = await _held_by_mem0(tools, lesson, owner)
    metadata = {"beacon_tui_id": lesson.memory_id, "kind": lesson.content.kind}
    app = {"app_id": owner.app_id} if owner.app_id else {}
    if app and lesson.is_live and not await tools.takes("add_memory", "app_id"):
        raise ToolFailed("This server's add_memory takes no `app_id`; take it out of the settings.")
    same = (one for one in held if lesson.is_live and one.get("memory") == text)
    kept = next((one for one in same if not app or one.get("app_id") == owner.app_id), None)
    for memory in held:
        if memory is not kept:
            await _ask_mem0(tools, "delete_memory", {"memory_id": memory["id"]})
    if kept or not lesson.is_live:
        return
    if not await tools.takes("add_memory", "infer"):
        raise ToolFailed(
            "This server has no add_memory that takes `infer`, so a model would reword the "
            "lesson; use Mem0's hosted server."
        )
    memory = {"text": text, "user_id": owner.user_id, **app, "metadata": metadata, "infer": False}
    await _ask_mem0(tools, "add_memory", memory)
    # An add may be queued, and what cannot be listed yet cannot be withdrawn.
    for _ in range(1 + int(tools.timeout / _MEM0_POLL_SECONDS)):
        if await _held_by_mem0(tools, lesson, owner):
            return
        await asyncio.sleep(_MEM0_POLL_SECONDS)
    raise ToolFailed(f"Mem0 took the lesson but had not listed it after {tools.timeout:g} s")


async def _ask_mem0(tools: Tools, tool: str, arguments: dict[str, Any]) -> None:
    """Mem0 reports its API's errors inside a result that claims success."""
    answer = parsed(await tools.call(tool, arguments))
    if isinstance(answer, dict) and (answer.get("error") or answer.get("status") == "FAILED"):
        raise ToolFailed(f"{tool} failed: {answer.get('error') or answer}")


async def _held_by_mem0(tools: Tools, lesson: Lesson, owner: Owner) -> list[dict[str, Any]]:
    """Mem0 may leave out a memory that has an app unless the filter names it, so both are asked."""
    clauses = [{"user_id": owner.user_id}, {"metadata": {"beacon_tui_id": lesson.memory_id}}]
    seen = await _listed_by_mem0(tools, {"AND": clauses})
    if owner.app_id:
        seen |= await _listed_by_mem0(tools, {"AND": [*clauses, {"app_id": owner.app_id}]})
    # These get deleted, so the server's filter is not trusted.
    return [
        one
        for one in seen.values()
        if (one.get("metadata") or {}).get("beacon_tui_id") == lesson.memory_id
    ]


async def _listed_by_mem0(tools: Tools, filters: dict[str, Any]) -> dict[str, dict[str, Any]]:
    seen: dict[str, dict[str, Any]] = {}
    for page in count(1):
        asked = {"filters": filters, "page": page, "page_size": _MEM0_PAGE}
        found = await tools.listed("get_memories", asked, "results")
        new = {one["id"]: one for one in found if one["id"] not in seen}
        seen |= new
        if len(new) < _MEM0_PAGE:
            break
    return seen


async def _to_cloud(tools: Tools, lesson: Lesson, _: Owner, ledger: Ledger) -> None:
    from beacon_adapters.destinations.beacon_cloud import CloudDelivery

    await CloudDelivery(tools, await tools.schemas(), lesson, ledger).run()


class Preset(NamedTuple):
    address: dict[str, Any]
    settings: dict[str, Any]
    send: Callable[[Tools, Lesson, Owner, Ledger], Awaitable[None]]


PRESETS = {
    "memory": Preset(
        {"command": ["npx", "-y", "@modelcontextprotocol/server-memory"]},
        {"tool": "create_entities"},
        _to_graph,
    ),
    "mem0": Preset(
        {"url": "https://mcp.mem0.ai/mcp"},
        {"tool": "add_memory", "key_env": "MEM0_API_KEY"},
        _to_mem0,
    ),
    "beacon_cloud": Preset(
        {"url": "https://mcp.beacon.sh"},
        {"tool": "beacon_memory_candidate_create", "oauth": True},
        _to_cloud,
    ),
}
