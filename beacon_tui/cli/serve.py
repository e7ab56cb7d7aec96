import signal

import typer

from beacon_tui.cli.common import group, open_workspace

app = group("Serve lessons to agents.")


@app.command()
def serve(context: typer.Context) -> None:
    """Answer MCP requests on stdin and stdout."""
    from beacon_tui.mcp.server import build_server

    # The SDK would go on waiting for stdin after Ctrl+C, and this server has nothing to save.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    build_server(open_workspace(context)).run("stdio")
