from mcp.types import ListRootsResult, Root

from tests.cli.processes import ask


async def titles(client, **arguments):
    found = await ask(client, "search_memory", **arguments)
    return sorted(hit["title"] for hit in found["memories"])


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content
    return result.content[0].text


def rooted(folders):
    async def roots(_):
        return ListRootsResult(roots=[Root(uri=folder.as_uri()) for folder in folders])

    return roots


def hello(version="2025-06-18"):
    client = {"name": "test", "version": "1"}
    params = {"protocolVersion": version, "capabilities": {}, "clientInfo": client}
    return {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}
