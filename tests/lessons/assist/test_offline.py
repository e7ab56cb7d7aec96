"""Python announces each look-up and connection to audit hooks, whichever library makes it."""

import asyncio
import json
import socket
import sys

import pytest
from mcp import Client

from beacon_tui.hook.answer import answer
from beacon_tui.mcp.server import build_server
from beacon_tui.workspace import Workspace
from tests.cli.processes import ask
from tests.hook.payloads import claude
from tests.lessons.assist.server import KEY, TRACE
from tests.ui.driver import NARROW, workstation

ERROR = "app.settings.ConfigError: no profile selected"
PROJECT = "/demo/parcel-api"
_LOOK_UPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
_watching = []


def _audit(event, arguments):
    is_sending = event in ("socket.connect", "socket.sendto", "socket.sendmsg", "socket.bind")
    if _watching and (event in _LOOK_UPS or (is_sending and arguments[0].family != socket.AF_UNIX)):
        _watching[0].append((event, arguments))
        raise OSError("the network is closed to this test")


@pytest.fixture
def attempts(server):
    sys.addaudithook(_audit)
    _watching.append([])
    yield _watching[0]
    _watching.clear()


@pytest.mark.audits
async def test_the_default_opens_no_connection(cli, sample, places, attempts, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "SUBQ_API_KEY"):
        monkeypatch.setenv(name, KEY)
    assert cli.json("sync")["traces"] == 5
    cli.json("memory", "candidates", "approve", cli.json("inbox")["items"][0]["id"])
    assert cli.json("memory", "recall", ERROR, "--project", PROJECT)["memories"]
    assert cli.json("memory", "evaluations", "run", "--dry-run")["previews"]
    replies, failed = [], claude(cwd=PROJECT, error=f"Exit code 1\n{ERROR}")
    answer("claude_code", json.dumps(failed), None, places.data, replies.append)
    assert "PARCEL_PROFILE" in str(replies)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", PROJECT)
    with Workspace(places) as workspace:
        async with Client(build_server(workspace, None)) as agent:
            assert (await ask(agent, "search_memory", q="alembic"))["memories"]
        async with workstation(workspace, NARROW) as user:
            await user.press("3", "4", "2", "F")
            await user.sees("No model is set up")
            await user.press("y", "escape", "V")
            await user.sees("y send")
    assert attempts == []

    # The watch does see a connection, once the user asks for one.
    agreed = ("memory", "evaluations", "run", "--trace", TRACE, "--yes")
    assert "Cannot reach 127.0.0.1" in (await asyncio.to_thread(cli, *agreed)).err
    assert attempts
