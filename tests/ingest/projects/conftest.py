import pytest

from beacon_index.model import Content
from beacon_tui.lessons.review.queue import entry_for
from beacon_tui.lessons.review.verdicts import Review
from tests.cli.conftest import cli
from tests.hook.conftest import ask
from tests.hook.payloads import event, told
from tests.mcp.conftest import agent

__all__ = ["agent", "ask", "cli"]
TITLE = "Use the till's own runner"


@pytest.fixture
def teach(workspace):
    def teach(project, title=TITLE):
        review, content = Review(workspace), Content(title=title, body=title, kind="convention")
        return review.approve(entry_for(workspace, review.create(content, project, [])))

    return teach


@pytest.fixture
def is_served(ask, cli):
    """Whether a directory gets the lesson. The hook and the command line must agree."""
    asked = []

    def is_served(directory, title=TITLE):
        asked.append(directory)
        reply = ask(event("SessionStart", cwd=str(directory), session_id=f"s{len(asked)}"))
        by_hook = bool(reply) and title in told(reply)
        assert (title in cli("memory", "list", "--project", directory).out) == by_hook
        return by_hook

    return is_served
