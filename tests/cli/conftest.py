import io
import json
import sys
from typing import NamedTuple

import pytest
import typer

from beacon_index.model import now
from beacon_tui.cli.main import app, main
from beacon_tui.demo import write_demo

# Typer builds every command anew on each call, which takes longer than most of them run.
COMMAND = typer.main.get_command(app)


class Result(NamedTuple):
    status: int
    out: str
    err: str


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Cli:
    """The real entry point, without the cost of a new interpreter for each call."""

    def __init__(self, monkeypatch, capfd):
        self._monkeypatch, self._capfd = monkeypatch, capfd
        monkeypatch.setattr("beacon_tui.cli.main.app", COMMAND)

    def __call__(self, *arguments):
        self._monkeypatch.setattr(sys, "argv", ["beacon-tui", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Result(stopped.value.code or 0, *self._capfd.readouterr())

    def json(self, *arguments):
        result = self(*arguments, "--json")
        assert result.status == 0, result.err
        return json.loads(result.out)


@pytest.fixture
def cli(monkeypatch, capfd, home):
    monkeypatch.chdir(home)
    return Cli(monkeypatch, capfd)


@pytest.fixture
def sample(home):
    write_demo(home, now())
