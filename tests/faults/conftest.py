import pytest

from beacon_index.model import Content, Project
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.workspace import Workspace
from tests import records as r
from tests.cli.conftest import cli
from tests.ingest.helpers import session

__all__ = ["cli"]


def approve(workspace, title):
    review, content = Review(workspace), Content(title=title, body="Do so.", personal=True)
    lesson = review.create(content, Project(id=r.CWD, path=r.CWD), [])
    return review.approve(review.find(lesson.id))


def titles(workspace):
    return sorted(lesson.content.title for lesson in workspace.lessons.select(["approved"]))


@pytest.fixture
def stocked(home, places):
    """Two sessions, one of which the harness has deleted since, and a lesson with a backup."""
    session(home, "gone", 1, "quokka")
    session(home, "here", 9, "wombat")
    with Workspace(places) as workspace:
        r.ingest(workspace)
        approve(workspace, "Backed up")
    r.claude_file(home, "gone").unlink()
    return places.data
