import gc
import signal
from contextlib import nullcontext
from typing import Annotated, Literal

import typer

from beacon_tui.cli.common import BeaconCommand, group, open_workspace, warn

app = group("Serve lessons to agents.")

_PORT = 8767


@app.command(cls=BeaconCommand)
def serve(
    context: typer.Context,
    transport: Annotated[
        Literal["stdio", "http"],
        typer.Option(case_sensitive=False, help="http is Streamable HTTP, on loopback only."),
    ] = "stdio",
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help=f"For http; {_PORT} by default, 0 for any free one."),
    ] = None,
) -> None:
    """Answer agents' MCP requests, and keep the history current meanwhile."""
    if port is not None and transport == "stdio":
        raise typer.BadParameter("--port needs --transport http")
    # The SDK would go on waiting for stdin after Ctrl+C, and every write here is a transaction.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    from beacon_tui.mcp.greeting import greeting

    with greeting() if transport == "stdio" else nullcontext():
        # Collecting garbage slows the SDK's import, which the first call of a tool waits for.
        gc.disable()
        workspace = open_workspace(context)
        from beacon_tui.mcp.server import listen, over_http, server_with_scheduler

        gc.freeze()
        gc.enable()
        if transport == "stdio":
            with server_with_scheduler(workspace) as server:
                server.run("stdio")
            return
    with (
        listen(_PORT if port is None else port) as socket,
        server_with_scheduler(workspace) as server,
    ):
        host, bound = socket.getsockname()
        warn(f"Serving MCP at http://{host}:{bound}/mcp")
        over_http(server, bound).run([socket])
