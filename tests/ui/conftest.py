import pytest

from beacon_tui.demo import write_demo
from beacon_tui.workspace import Workspace
from tests.ui.driver import NOW


@pytest.fixture
def empty(places):
    with Workspace(places, clock=lambda: NOW) as workspace:
        yield workspace


@pytest.fixture
def demo(home, empty):
    write_demo(home, NOW)
    return empty
