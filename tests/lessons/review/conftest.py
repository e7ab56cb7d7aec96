import pytest

from beacon_index.model import now
from beacon_tui.demo import write_demo
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.lessons.review.queue import queue
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.workspace import Workspace
from tests.lessons.review.sessions import Sessions


class Clock:
    def __init__(self):
        self.now = now()

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def workspace(places, clock):
    with Workspace(places, clock) as workspace:
        yield workspace


@pytest.fixture
def review(workspace):
    return Review(workspace)


@pytest.fixture
def item(home, workspace, clock):
    """The first entry of the sample's inbox."""
    write_demo(home, clock())
    Ingestor(workspace).catch_up()
    return queue(workspace)[0]


@pytest.fixture
def sessions(home, workspace):
    return Sessions(home, workspace)
