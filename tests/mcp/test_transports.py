import asyncio
import json

import httpx2
import pytest
from mcp import Client

from beacon_index.checkout.projects import project_at
from beacon_index.model import UserError
from beacon_tui.mcp.server import build_server, listen, over_http
from tests.cli.processes import started
from tests.lessons.samples import approved
from tests.mcp.calls import hello, rooted, titles
from tests.records import CWD, append, claude, claude_file


async def test_http_is_on_loopback_and_refuses_other_hosts_and_origins(tmp_path, workspace, review):
    approved(review, "Mine", personal=True)
    approved(review, "Till", project_at(str(tmp_path / "till")))
    with listen(0) as socket:
        host, port = socket.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(UserError, match="another --port"):
            listen(port)
        url, server = f"http://{host}:{port}/mcp", over_http(build_server(workspace), port)
        serving = asyncio.create_task(server.serve([socket]))
        try:
            async with httpx2.AsyncClient(trust_env=False, verify=False) as http:
                for headers, status in (
                    ({"Origin": f"http://localhost:{port}"}, 200),
                    ({"Host": f"example.com:{port}"}, 421),
                    ({"Origin": "https://example.com"}, 403),
                    ({"Origin": f"http://localhost:{port + 1}"}, 403),
                    ({"Origin": "null"}, 403),
                ):
                    assert (
                        await http.post(url, json=hello(), headers=headers)
                    ).status_code == status
            async with Client(url) as client:
                assert await titles(client) == ["Mine"]
            for mode in ("legacy", "auto"):
                roots = rooted([tmp_path / "till"])
                async with Client(url, mode=mode, list_roots_callback=roots) as client:
                    assert await titles(client) == ["Mine", "Till"]
        finally:
            server.should_exit = True
            await serving


def test_over_stdio_it_reads_the_sessions_and_leaves_when_stdin_closes(home, monkeypatch):
    append(claude_file(home), claude(0, "user", "Repair the till"))
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", CWD)
    search = {"name": "search_traces", "arguments": {"q": "repair"}}
    with started("mcp", "serve") as server:

        def send(message):
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
            return "id" in message and json.loads(server.stdout.readline())["result"]

        send(hello())
        send({"method": "notifications/initialized"})
        found = {"notice": "not asked yet"}
        while "notice" in found:
            found = send({"id": 2, "method": "tools/call", "params": search})["structuredContent"]
        assert [trace["title"] for trace in found["traces"]] == ["Repair the till"]
        server.stdin.close()
        assert (server.wait(), server.stdout.read(), server.stderr.read()) == (0, "", "")
