import gc
import os
import time

import pytest

from beacon_adapters.harnesses.shells import AGENT_VARIABLES
from beacon_tui.workspace import Places, Workspace

_HARNESS_VARIABLES = tuple(
    f"{name}_"
    for name in "BEACON CLAUDE CLINE CODEX COPILOT CURSOR GEMINI HERMES OPENCLAW PI XDG".split()
)
_OTHER_VARIABLES = ("NO_COLOR", "VISUAL", "EDITOR", "WORKSPACE_FOLDER_PATHS")


def pytest_configure():
    """An agent may be running the suite. Fixtures of any scope must still approve as a person."""
    for name in AGENT_VARIABLES:
        os.environ.pop(name, None)


def pytest_collection_modifyitems(items):
    """An audit hook cannot be removed, and makes Textual's styling five times slower."""
    items.sort(key=lambda x: (bool(x.get_closest_marker("audits")), x.path.parent.name != "ui"))


def pytest_collection_finish():
    """As the command does. Collecting garbage at the usual pace takes much of a run."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A scratch home for every test, and for every process that a test starts."""
    home = tmp_path / "home"
    home.mkdir()
    for name in os.environ:
        if name.startswith(_HARNESS_VARIABLES) or name in _OTHER_VARIABLES:
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "BEACON_TUI_SOURCE_HOME"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("BEACON_TUI_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    return home


@pytest.fixture
def places(home, tmp_path):
    return Places.choose(home=home, data=tmp_path / "data")


@pytest.fixture
def workspace(places):
    with Workspace(places) as workspace:
        yield workspace
