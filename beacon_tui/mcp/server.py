"""The server, and its two transports."""

import os
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from functools import wraps
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import InputRequiredResult, ToolAnnotations

from beacon_index.model import UserError
from beacon_index.sqlite.errors import StorageError
from beacon_tui.mcp.background import Background, Model
from beacon_tui.mcp.callers import RootsNeeded, starting_directory
from beacon_tui.mcp.tools import Tools
from beacon_tui.workspace import Workspace

if TYPE_CHECKING:
    import uvicorn

_Tool = Callable[..., Awaitable[dict[str, Any]]]
_LOOPBACK = "127.0.0.1"
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)
_INSTRUCTIONS = (
    "Lessons from earlier coding sessions, approved by a person unless marked unconfirmed. "
    "Call get_memory_context before a task, and find_fix when a command fails."
)


def build_server(workspace: Workspace, background: Background | None = None) -> MCPServer:
    model = Model(workspace.places.data) if workspace.settings.recall.semantic else None
    tools = Tools(workspace, background, model)
    server = MCPServer(
        "beacon-tui", version=version("beacon-tui"), instructions=_INSTRUCTIONS, log_level="WARNING"
    )
    reading: list[_Tool] = [tools.search_memory, tools.get_memory_context, tools.get_memory]
    reading += [tools.find_fix, tools.search_traces, tools.get_trace, tools.get_inbox]
    for tool in (*reading, tools.propose_lesson, tools.propose_wording):
        server.add_tool(
            _with_readable_errors(tool),
            description=" ".join((tool.__doc__ or "").split()),
            annotations=_READS if tool in reading else _ADDS,
        )
    return server


@contextmanager
def server_with_scheduler(workspace: Workspace) -> Iterator[MCPServer]:
    # Otherwise worker processes could import modules from the agent's repository.
    os.environ["PYTHONSAFEPATH"] = "1"
    with closing(Background(workspace.places, directory=starting_directory())) as background:
        yield build_server(workspace, background)


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise UserError(f"Cannot listen on port {port}: {reason}; give another --port.") from error


def over_http(server: MCPServer, port: int) -> "uvicorn.Server":
    """Host and Origin must name this very server, or any web page could read through it."""
    import uvicorn

    hosts = [f"{name}:{port}" for name in (_LOOPBACK, "localhost")]
    checks = TransportSecuritySettings(
        allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts]
    )
    app = server.streamable_http_app(json_response=True, transport_security=checks)
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))


def _with_readable_errors(tool: _Tool) -> Callable[..., Awaitable[object]]:
    """The SDK hides the text of any error but its own."""

    @wraps(tool)
    async def call(**arguments: Any) -> dict[str, Any] | InputRequiredResult:
        try:
            return await tool(**arguments)
        except RootsNeeded as needed:
            return needed.request
        except (UserError, StorageError) as error:
            raise ToolError(str(error)) from error

    return call
