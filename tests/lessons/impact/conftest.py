import pytest

from beacon_tui.workspace import Workspace
from tests.lessons.impact.till import Till


@pytest.fixture
def till(places, home, monkeypatch):
    """A repository whose tests failed once, and the lesson that was approved from that."""
    till = Till(home, monkeypatch)
    with Workspace(places, lambda: till.now) as workspace:
        till.learn(workspace)
        yield till
