import json

import pytest

from beacon_adapters.harnesses.hooks import UnanswerableError
from beacon_index.model import Content, Project
from beacon_tui.hook.answer import answer
from beacon_tui.lessons.review.queue import entry_for
from beacon_tui.lessons.review.verdicts import Review
from tests.hook.payloads import LESSON
from tests.records import CWD


@pytest.fixture
def approve(workspace):
    def approve(project=CWD, **content):
        review, content = Review(workspace), Content(**{"body": "Do so."} | content)
        candidate = review.create(content, Project(id=project, path=project), [])
        return review.approve(entry_for(workspace, candidate))

    return approve


@pytest.fixture
def lesson(approve):
    return approve(**LESSON)


@pytest.fixture
def ask(places):
    """The reply to a payload, or None. Only deliberate silence counts as silence."""

    def ask(payload, harness="claude_code"):
        sent = []
        try:
            answer(harness, json.dumps(payload), None, places.data, sent.append)
        except UnanswerableError:
            assert not sent
            return None
        (reply,) = sent
        return json.loads(reply)

    return ask
