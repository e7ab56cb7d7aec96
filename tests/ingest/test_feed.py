from beacon_index.history.feed import Position, Removed
from beacon_tui.ingest.retention import forget
from beacon_tui.workspace import Places, Workspace
from tests import records as r
from tests.ingest.test_any_order import story
from tests.ingest.test_forks import SHARED, copied_to


class Mirror:
    """A consumer that takes three changes at a time, and keeps only its cursor between them."""

    def __init__(self, history):
        self.feed, self.events, self.taken = history.feed, {}, 0

    def follow(self):
        while True:
            changes, last = self.feed.after(self.feed.cursor("mirror")), None
            for _, change in zip(range(3), changes, strict=False):
                self.taken, last = self.taken + 1, change.position
                if isinstance(change, Removed):
                    self.events.pop(change.id, None)
                else:
                    self.events[change.id] = (change.trace_id, plain(change.event()))
            changes.close()
            if last is None:
                return sorted(self.events.values())
            self.feed.advance("mirror", last)


def plain(event):
    return event.model_dump_json(exclude={"origins"})


def held(history):
    return sorted((t.id, plain(e)) for t in history.traces() for e in history.events(t.id))


def test_a_consumer_that_follows_the_feed_holds_what_the_history_does(home, workspace, tmp_path):
    mirror = Mirror(workspace.history)
    for path, data in sorted(story().items(), reverse=True):
        for line in data.splitlines(keepends=True):
            r.append(home / path, line)
            assert held(r.ingest(workspace)) == mirror.follow()
    with Workspace(Places.choose(home, tmp_path / "again")) as again:
        other = Mirror(r.ingest(again))
        other.follow()
    assert other.events == mirror.events
    assert any('"token_usage"' in event for _, event in mirror.events.values())


def test_events_that_a_fork_hands_back_or_that_are_forgotten_are_removed(home, workspace):
    mirror = Mirror(workspace.history)
    fork = copied_to(home, "fork", [*SHARED, r.claude(9, "user", "more")])
    assert held(r.ingest(workspace)) == mirror.follow()
    parent = copied_to(home, "parent", SHARED)
    assert held(r.ingest(workspace)) == mirror.follow()
    forget(workspace, parent)
    assert [trace for trace, _ in mirror.follow()] == [fork]


def test_each_consumer_resumes_at_its_own_cursor(home, workspace):
    copied_to(home, "a", SHARED)
    mirror = Mirror(r.ingest(workspace))
    mirror.follow()
    before = mirror.taken
    copied_to(home, "a", [r.claude(9, "user", "more")])
    history = r.ingest(workspace)
    mirror.follow()
    assert mirror.taken == before + 1
    assert history.feed.cursor("evidence") == Position(history.revision)
    assert len(list(history.feed.after(history.feed.cursor("new")))) == mirror.taken
