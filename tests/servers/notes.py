"""An MCP server that writes down each call: `notes.py FOLDER [http]`.

While FOLDER holds a file named `refuse`, `hang` or `crash`, `remember` does that.
"""

import asyncio
import json
import os
import socket
import sys
from pathlib import Path
from typing import Any

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

folder = Path(sys.argv[1])
server = MCPServer("notes", log_level="ERROR")


def write_down(**call):
    with (folder / "calls.jsonl").open("a") as file:
        print(json.dumps(call), file=file)


@server.tool()
async def remember(note: dict[str, Any]) -> str:
    if (folder / "crash").exists():
        os._exit(1)
    if (folder / "hang").exists():
        (folder / "hanging").touch()
        await asyncio.Event().wait()
    if (folder / "refuse").exists() and (folder / "refuse").read_text() in note["title"]:
        raise ToolError("the notebook is full")
    write_down(**note)
    return "kept"


@server.tool()
async def forget(id: str) -> str:
    write_down(forget=id)
    return "gone"


if sys.argv[2:] == ["http"]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    config = uvicorn.Config(server.streamable_http_app(), log_level="error")
    uvicorn.Server(config).run([listener])
else:
    server.run("stdio")
