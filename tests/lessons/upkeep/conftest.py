import json

import pytest

from beacon_tui.cli.main import app
from tests.lessons.review.conftest import clock, review, workspace

__all__ = ["clock", "review", "workspace"]


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        app([*arguments, "--json"], standalone_mode=False)
        return json.loads(capsys.readouterr().out)

    return run
