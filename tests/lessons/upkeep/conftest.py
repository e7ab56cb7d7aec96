import json

import pytest

from tests.cli.conftest import COMMAND
from tests.lessons.review.conftest import clock, review, workspace

__all__ = ["clock", "review", "workspace"]


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        COMMAND([*arguments, "--json"], standalone_mode=False)
        return json.loads(capsys.readouterr().out)

    return run
