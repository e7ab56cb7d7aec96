"""The recorded opening must be what the SDK itself would have said."""

import json
import os
import subprocess
import sys

import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from beacon_tui.mcp.greeting import CAPABILITIES_KEY, RECORDING, VERSION_KEY
from tests.cli.processes import mcp_client
from tests.lessons.samples import approved
from tests.mcp.calls import hello, titles

LISTS = ("tools/list", "prompts/list", "resources/list", "resources/templates/list")
SDK_ALONE = """
from beacon_tui.mcp.server import build_server
from beacon_tui.workspace import Places, Workspace
build_server(Workspace(Places.choose())).run("stdio")
"""
GREETING_ALONE = """
import sys
from beacon_tui.mcp.greeting import greeting
with greeting():
    passed = sys.stdin.read()
assert not {"mcp", "pydantic"} & sys.modules.keys()
sys.stderr.write(passed)
"""


def request(method, **params):
    return {"jsonrpc": "2.0", "id": method, "method": method, "params": params}


def stateless(method, version=MODERN_PROTOCOL_VERSIONS[-1]):
    return request(method, _meta={VERSION_KEY: version, CAPABILITIES_KEY: {}})


OPENINGS = {
    "handshake": [hello(HANDSHAKE_PROTOCOL_VERSIONS[-1]), *map(request, ("ping", *LISTS))],
    "stateless": [stateless(method) for method in ("server/discover", *LISTS)],
}


def results_of(program, requests):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    results = {}
    with subprocess.Popen([sys.executable, "-c", program], text=True, **pipes) as server:
        for one in requests:
            print(json.dumps(one), file=server.stdin, flush=True)
            results[one["method"]] = json.loads(server.stdout.readline())["result"]
    assert server.returncode == 0
    return results


def test_the_recording_is_current(home):
    said = {era: results_of(SDK_ALONE, requests) for era, requests in OPENINGS.items()}
    if os.environ.get("RECORD_GREETING"):
        versions = {"handshake": HANDSHAKE_PROTOCOL_VERSIONS, "stateless": MODERN_PROTOCOL_VERSIONS}
        recording = {"tools": said["handshake"]["tools/list"]["tools"]}
        for era, results in said.items():
            without_tools = results | {"tools/list": results["tools/list"] | {"tools": []}}
            recording[era] = {"versions": versions[era], "results": without_tools}
        RECORDING.write_text(json.dumps(recording, indent=1) + "\n", "utf-8")
    for era, requests in OPENINGS.items():
        assert results_of(GREETING_ALONE, requests) == said[era], "run `make docs`"


def test_anything_unusual_is_left_to_the_sdk():
    unusual = [
        request("tools/list"),
        hello("2031-01-01"),
        request("initialize", protocolVersion="2025-06-18"),
        stateless("server/discover", "2031-01-01"),
        stateless("tools/call"),
        stateless("tools/list") | {"id": None},
        stateless("tools/list") | {"params": ["x"]},
        [hello()],
        hello(),
    ]
    lines = "".join(f"{json.dumps(one)}\n" for one in unusual) + "not JSON\n\n"
    command = [sys.executable, "-c", GREETING_ALONE]
    done = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("", lines)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_sdk_carries_on_from_the_greeting(home, workspace, review, mode):
    approved(review, "Mine", personal=True)
    async with mcp_client(home, mode=mode) as client:
        assert "find_fix" in [tool.name for tool in (await client.list_tools()).tools]
        assert await titles(client) == ["Mine"]
    assert workspace.lessons.db.run("SELECT harness FROM uses").fetchall() == [("mcp",)]
