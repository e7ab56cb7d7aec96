"""What only a process of its own can show: pipes, signals, imports and races."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.cli.processes import PATIENCE, ask, log_prompt, mcp_client, run, started

CREATE = ("memory", "candidates", "create", "--json", "--title")
IMPORTS = """
import sys, typer
from beacon_tui.cli.main import app
run = typer.main.get_command(app)
for command in sys.argv[1:]:
    run(command.split(), standalone_mode=False)
unwanted = {"textual", "mcp", "beacon_adapters.destinations.hosted.records"}
sys.exit(" ".join(unwanted & sys.modules.keys()) or 0)
"""
CTRL_C_IN_A_THREAD = """
import runpy, signal, sys, threading, time
def interrupt():
    sys.stdin.readline()
    time.sleep(0.5)  # Until the watcher has nothing left to print.
    signal.raise_signal(signal.SIGINT)
threading.Thread(target=interrupt, daemon=True).start()
runpy.run_module("beacon_tui", run_name="__main__")
"""


def test_version_and_a_usage_error():
    assert run("--version").stdout == f"beacon-tui {version('beacon-tui')}\n"
    wrong = run("sync", "--bogus")
    assert (wrong.returncode, wrong.stdout, wrong.stderr.count("\n")) == (1, "", 1)


def test_a_body_comes_from_stdin():
    created = run(*CREATE, "Piped", "--body-file", "-", input="One\nTwo\n")
    assert json.loads(created.stdout)["body"] == "One\nTwo"


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_ends_it_quietly(sample, monkeypatch, flags):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        result = run("traces", "show", "session:cursor:demo-barcode-index", *flags, stdout=pipe)
    assert (result.returncode, result.stderr) == (1, "")


def test_watch_follows_the_log_until_ctrl_c(home):
    with started("sync", "--watch", "--json") as watch:
        assert json.loads(watch.stdout.readline())["traces"] == 0
        log_prompt(home / ".beacon/endpoint/logs/runtime.jsonl", "Hello")
        assert any(json.loads(line)["traces"] == 1 for line in watch.stdout)
        watch.send_signal(signal.SIGINT)
        assert (watch.wait(), watch.stderr.read().strip()) == (130, "")


def test_watch_heeds_a_ctrl_c_that_does_not_wake_its_main_thread(home):
    program = [sys.executable, "-c", CTRL_C_IN_A_THREAD]
    with started("sync", "--watch", "--json", program=program) as watch:
        watch.stdout.readline()
        log_prompt(home / ".beacon/endpoint/logs/runtime.jsonl", "Hello")
        assert any(json.loads(line)["traces"] == 1 for line in watch.stdout)
        print(file=watch.stdin, flush=True)
        assert (watch.wait(), watch.stderr.read().strip()) == (130, "")


def test_ctrl_c_stops_a_server_whose_stdin_is_still_open():
    with started("mcp", "serve") as server:
        print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["id"] == 1
        server.send_signal(signal.SIGINT)
        assert server.wait(10) in (130, -signal.SIGINT)
        assert server.stderr.read().strip() == ""


def test_commands_import_neither_textual_nor_the_mcp_sdk(sample):
    commands = ["--help", "sync", "inbox", "traces list", "traces search x", "traces failures"]
    commands += ["memory list", "memory candidates create --title T --body B"]
    result = subprocess.run(
        [sys.executable, "-c", IMPORTS, *commands], capture_output=True, text=True, timeout=PATIENCE
    )
    assert result.returncode == 0, result.stderr


async def test_syncs_servers_and_writers_share_a_fresh_data_directory(sample, home, cli):
    async def serve():
        async with mcp_client(home) as client:
            return await ask(client, "search_memory")

    commands = [("sync", "--json")] * 3 + [(*CREATE, f"T{n}", "--body", "B") for n in range(3)]
    *results, first, second = await asyncio.gather(
        *(asyncio.to_thread(run, *command) for command in commands), serve(), serve()
    )
    assert [(result.returncode, result.stderr) for result in results] == [(0, "")] * 6
    assert {json.loads(r.stdout)["events"] for r in results[:3]} == {cli.json("sync")["events"]}
    assert first["memories"] == second["memories"] == []
    assert len(cli.json("memory", "candidates", "list")) == 3
