import json
from contextlib import ExitStack

import pytest

from beacon_index.recall.guards import Attempt, record_stop
from tests.cli.conftest import cli
from tests.records import SESSION, append, claude, claude_file
from tests.servers.receivers import RECEIVERS, TOKEN, checked

__all__ = ["cli"]


@pytest.fixture
def add(cli, monkeypatch):
    """Starts a receiver, and forwards to it."""
    monkeypatch.setenv("SIEM_TOKEN", TOKEN)

    def add(kind="http", *flags):
        receiver = stack.enter_context(RECEIVERS[kind]())
        where = "--url", receiver.url, "--token-variable", "SIEM_TOKEN"
        cli.json("forward", "add", kind, *where, "--yes", *flags)
        return receiver

    with ExitStack() as stack:
        yield add


def say(home, numbers, session=SESSION, **fields):
    prompts = (
        claude(n, "user", f"prompt {n}", sessionId=session, uuid=f"{session}-{n}", **fields)
        for n in numbers
    )
    append(claude_file(home, session), *prompts)


def prompts(envelopes):
    return [int(one["prompt"]["text"].split()[1]) for one in envelopes if "prompt" in one]


def actions(envelopes):
    return [envelope["event"]["action"] for envelope in envelopes]


def lines_of(*paths):
    return [checked(json.loads(line)) for path in paths for line in path.read_text().splitlines()]


def stop(workspace, lesson_id, session=SESSION):
    attempt = Attempt("claude_code", session, "digest", "call-9", workspace.clock())
    record_stop(workspace.lessons.db.connection, lesson_id, attempt)
    return attempt


def status(cli):
    [only] = cli.json("forward", "list")["forwarders"]
    return only
