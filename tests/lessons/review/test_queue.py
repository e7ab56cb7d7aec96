"""What is in the inbox, as sessions come and verdicts are given."""

import pytest

from beacon_index.model import SECOND, Content, parse_time
from beacon_tui.lessons.review.queue import queue
from beacon_tui.lessons.review.verdicts import Review
from tests import records as r

TRAP = [("make db", "error: DB_URL is not set", 2), ("DB_URL=x make db", "", 0)]


@pytest.fixture
def play(home, workspace):
    def play(name, at, commands):
        for step, (command, output, code) in enumerate(commands):
            run = r.claude_run(at + step, command, output, code, sessionId=name)
            r.append(r.claude_file(home, name), *run)
        r.ingest(workspace)
        return queue(workspace)

    return play


def test_attempts_and_recurrences_are_one_item_that_keeps_its_id(play):
    (once,) = play("a", 0, TRAP)
    other_words = [("make db -j1", "fatal: no database given", 2), *TRAP]
    (again,) = play("b", 100, other_words)
    assert (again.id, len(again.item.occurrences)) == (once.id, 3)
    assert again.score > once.score
    assert again.reason.startswith("in 2 sessions over 1 day")


def test_a_rejection_lasts_when_the_item_grows(play, workspace):
    Review(workspace).reject(play("a", 100, TRAP)[0])
    assert play("earlier", 0, [("make db", "fatal: no database given", 2), *TRAP]) == []


def test_a_new_occurrence_joins_the_lesson_and_not_the_inbox(play, workspace):
    review = Review(workspace)
    lesson = review.approve(play("a", 0, TRAP)[0])
    assert play("b", 100, TRAP) == play("b", 200, TRAP) == []
    joined = workspace.lessons.find(lesson.id)
    assert [cited.trace_id[-1] for cited in joined.evidence] == ["a", "b"]
    assert joined.revision == lesson.revision
    assert review.undo().action == "approve"


def test_a_lesson_written_by_hand_covers_its_failure(play, workspace):
    (entry,) = play("a", 0, TRAP)
    review = Review(workspace)
    by_hand = review.create(Content(title="Databases", body="Use DB_URL=x."), entry.project, [])
    review.approve(review.find(by_hand.id))
    assert queue(workspace, everything=True) == []


def test_a_running_session_waits_one_key_away(play, workspace):
    workspace.clock = lambda: parse_time(r.stamp(30))
    assert play("a", 0, TRAP) == []
    assert len(queue(workspace, everything=True)) == 1
    workspace.clock = lambda: parse_time(r.stamp(30)) + 600 * SECOND
    assert len(queue(workspace)) == 1


def test_an_error_is_shown_as_unsolved_once_it_recurs(play):
    stuck = [("make docs", "fatal: theme is damaged", 2)]
    assert play("a", 0, stuck) == []
    (entry,) = play("b", 100, stuck)
    assert "no known fix" in entry.reason and "No fix is known." in entry.content.body


def test_the_recorded_story_gives_one_item_for_its_failure(home, workspace):
    r.copy_recorded(home)
    workspace.clock = lambda: 4 * 10**15
    r.ingest(workspace)
    items = [(e.item.best.kind, len(e.item.occurrences)) for e in queue(workspace, everything=True)]
    assert items == [("command", 9), ("correction", 9)]
