import os
import shutil

import pytest

from beacon_index.model import now
from beacon_tui.demo import write_demo
from tests.cli.conftest import cli  # noqa: F401
from tests.lessons.assist.server import KEY, Server


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    for name in [name for name in os.environ if name.endswith("_API_KEY")]:
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """The only folder on PATH, so that no test can start a real harness and spend money."""
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def sample(home):
    write_demo(home, now())


@pytest.fixture
def server(monkeypatch):
    """Both evaluators are pointed at it, so that no test can reach a vendor."""
    with Server() as server:
        monkeypatch.setenv("BEACON_JEV_ENDPOINT", f"{server.url}/jev")
        monkeypatch.setenv("BEACON_SUBQ_ENDPOINT", f"{server.url}/subq")
        monkeypatch.setenv("TYPESAFE_API_KEY", KEY)
        yield server
        server.shutdown()


@pytest.fixture
def configure(places, server):
    def configure(more=""):
        places.settings.parent.mkdir(parents=True, exist_ok=True)
        places.settings.write_text(f'[models]\nmodel = "m1"\nendpoint = "{server.url}"\n{more}')

    return configure
