import json

import pytest

from tests.cli.conftest import cli
from tests.delivery.export.conftest import checkout
from tests.hook.conftest import ask
from tests.hook.payloads import event, shell, told
from tests.mcp.conftest import agent

__all__ = ["agent", "ask", "cli"]


class Shop:
    """A checkout, the commands that are run in it, and what its next session is told."""

    def __init__(self, cli, ask, places, monkeypatch):
        self.root, self.cli = places.home.path / "shop", cli
        self._ask, self._places, self._monkeypatch = ask, places, monkeypatch
        self._sessions = iter(range(1000))
        checkout(self.root)
        monkeypatch.chdir(self.root)

    def candidates(self, *arguments):
        return self.cli.json("memory", "candidates", *arguments)

    def propose(self, title="No cat -A here", *more):
        words = ("--title", title, "--body", "Use cat -v.", "--applicability", "always")
        return self.candidates("create", *words, *more)["id"]

    def as_agent(self, *arguments, variable="CLAUDECODE"):
        with self._monkeypatch.context() as patch:
            patch.setenv(variable, "1")
            return self.cli.json("memory", *arguments)

    def inbox(self):
        return self.cli.json("inbox")["items"]

    def write(self, body, *header):
        path = self.root / ".beacon/lessons/cat.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            "\n".join(["---", "title: No cat -A", "when: always", *header, "---", body])
        )
        self.cli("sync")

    def lines(self, *lines):
        path = self.root / "lessons.jsonl"
        path.write_text("\n".join(map(json.dumps, lines)))
        return path

    def configure(self, text):
        self._places.settings.parent.mkdir(parents=True, exist_ok=True)
        with self._places.settings.open("a") as file:
            file.write(f"\n{text}")

    def told(self):
        reply = self._ask(event("SessionStart", **self._next_session()))
        return told(reply) if reply else ""

    def stops(self, command):
        return self._ask(shell("PreToolUse", "Bash", command, **self._next_session())) is not None

    def _next_session(self):
        return {"cwd": str(self.root), "session_id": f"s{next(self._sessions)}"}


@pytest.fixture
def shop(cli, ask, places, monkeypatch):
    return Shop(cli, ask, places, monkeypatch)
