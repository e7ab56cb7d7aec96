import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial

from mcp import Client, StdioServerParameters

PROGRAM = [sys.executable, "-m", "beacon_tui"]
PATIENCE = 60


def run(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([*PROGRAM, *arguments], text=True, timeout=PATIENCE, **pipes)


@contextmanager
def started(*arguments, program=PROGRAM):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    # A shell's background job ignores Ctrl+C, and its children would too.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*program, *arguments], text=True, preexec_fn=heed, **pipes) as process:
        # A process that hangs fails its test instead of blocking a read for ever.
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def mcp_client(cwd, **options):
    arguments = [*PROGRAM[1:], "mcp", "serve"]
    launch = StdioServerParameters(
        command=PROGRAM[0], args=arguments, env=dict(os.environ), cwd=cwd
    )
    return Client(launch, read_timeout_seconds=PATIENCE, **options)


async def ask(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    [content] = result.content
    return json.loads(content.text)


def log_prompt(log, text, session="s1"):
    record = {
        "timestamp": "2026-01-02T03:04:05Z",
        "event": {"action": "prompt.submitted"},
        "harness": {"name": "cursor"},
        "session": {"id": session},
        "prompt": {"text": text},
    }
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a") as file:
        print(json.dumps(record), file=file)
