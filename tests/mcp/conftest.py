import pytest
from mcp import Client
from mcp.types import Implementation

from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.mcp.server import build_server


@pytest.fixture
def review(workspace):
    return Review(workspace)


@pytest.fixture
def agent(workspace, monkeypatch):
    """A client of a server in this process, for an agent that works in the given directory."""

    def connect(directory, ingest=None, name="some-agent"):
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(directory))
        me = Implementation(name=name, version="1")
        return Client(build_server(workspace, ingest), client_info=me)

    return connect
