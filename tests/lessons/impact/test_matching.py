from beacon_index.lessons.store import searched_text
from beacon_index.model import Content, now
from beacon_index.recall.cards import Card, RecallQuery
from beacon_index.recall.failures import failure_score
from beacon_tui.demo import write_demo
from beacon_tui.lessons.impact.matching import matching_failures
from beacon_tui.lessons.review.queue import queue
from tests.records import ingest


def test_the_prefilter_loses_nothing_that_the_hook_would_fire_on(home, workspace):
    write_demo(home, now())
    history, fired = ingest(workspace), 0
    failures = history.failures(kinds=("command", "hidden"))
    events = [history.event(failure.trace_id, failure.event_id) for failure in failures]
    for entry in queue(workspace, everything=True):
        whole = entry.content.body
        for body in (whole, whole.replace("`", ""), whole[: len(whole) // 2]):
            content = Content(title=entry.content.title, body=body)
            card = Card(*searched_text(content, []))
            wanted = [
                x.id for x in events if failure_score(card, RecallQuery(x.output, x.command)) >= 1
            ]
            found = matching_failures(history, content, [], [], None)
            assert sorted(match.failure.event_id for match in found) == sorted(wanted)
            fired += len(wanted)
    assert fired > 10


def test_matches_follow_the_history_and_keep_to_their_projects(till):
    def matched(content, covers=(), projects=(till.lesson.project.id,)):
        found = matching_failures(ingest(till.workspace), content, [], covers, projects)
        return [(match.covered, match.fires) for match in found]

    content = till.lesson.content
    assert matched(content) == [(False, True)] * 2
    till.begin("again").fail()
    assert matched(Content(), till.lesson.covers) == [(True, False)] * 3
    assert matched(content, projects=["other"]) == []
    assert len(matched(content.model_copy(update={"personal": True}), projects=["other"])) == 3
