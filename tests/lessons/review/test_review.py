import random
import shutil

import pytest

from beacon_index.model import Content, UserError
from beacon_tui.analysis.drafts.drafting import PLACEHOLDER
from beacon_tui.lessons.retrieval import recall
from beacon_tui.lessons.review.queue import evidence_for, queue
from beacon_tui.lessons.review.verdicts import LATER, ChangedElsewhere, Review
from beacon_tui.lessons.wording import BODY_LIMIT
from beacon_tui.workspace import Workspace
from tests.lessons.samples import BLOG, SHOP, approved, edited, live, propose
from tests.properties import seeds

STATES = ["candidate", "approved", "rejected", "superseded", "retired"]


def waiting(workspace):
    return [entry.id for entry in queue(workspace) if not entry.later]


def standing(workspace):
    return {
        x.id: (x.state, x.superseded_by, x.later_until, x.reason, x.content)
        for x in workspace.lessons.select(STATES)
    }


def test_an_approved_item_leaves_the_inbox_and_is_recalled(workspace, review, item):
    lesson = review.approve(item, edited(item, title="Pick a profile"))
    assert item.id not in waiting(workspace)
    assert recall.search(workspace.lessons, "alembic", [item.project.id]) == [lesson]
    assert (lesson.content.title, lesson.proposed) == ("Pick a profile", item.content)


def test_an_edit_is_a_new_revision_of_the_same_memory(workspace, review):
    entry = approved(review, "Tests", body="Use nose.")
    lesson = review.revise(entry, edited(entry, body="Use pytest."))
    assert lesson.memory_id == entry.lesson.memory_id
    assert [
        (r.decision.action, r.lesson.content.body) for r in workspace.lessons.revisions(lesson.id)
    ] == [("create", "Use nose."), ("approve", "Use nose."), ("edit", "Use pytest.")]
    assert recall.search(workspace.lessons, "nose", None) == []
    assert review.revise(review.find(lesson.id), lesson.content).revision == lesson.revision


def test_a_rejection_lasts(places, review, item):
    assert review.reject(item, " routine ").reason == "routine"
    with Workspace(places) as reopened:
        assert item.id not in waiting(reopened)
        with pytest.raises(UserError, match="already rejected"):
            Review(reopened).approve(item)


def test_later_comes_back_when_its_time_is_up(workspace, review, item, clock):
    review.postpone(item)
    clock.now += LATER - 1
    assert item.id not in waiting(workspace)
    assert queue(workspace)[-1].id == item.id
    clock.now += 1
    assert waiting(workspace)[0] == item.id


def test_an_unapproved_item_cannot_be_retired_or_revised(workspace, review, item):
    with pytest.raises(UserError, match="only a candidate"):
        review.retire(item)
    with pytest.raises(UserError, match="only a candidate"):
        review.revise(item, edited(item, title="New"))
    assert standing(workspace) == {}


def test_an_item_is_found_by_the_id_of_its_preview(review, item):
    assert review.find(review.preview(item).id).id == item.id


def test_creating_twice_does_not_reset_the_review(review):
    review.reject(propose(review, "Once"))
    assert propose(review, "Once").lesson.state == "rejected"


VERDICTS = {
    "approve": (lambda r, new, a, b: r.approve(new), ["A", "B", "New"]),
    "reject": (lambda r, new, a, b: r.reject(new, "no"), ["A", "B"]),
    "later": (lambda r, new, a, b: r.postpone(new), ["A", "B"]),
    "edit": (lambda r, new, a, b: r.revise(a, edited(a, title="A2")), ["A2", "B"]),
    "retire": (lambda r, new, a, b: r.retire(a, "stale"), ["B"]),
    "replace": (lambda r, new, a, b: r.approve(new, replacing=a.id), ["B", "New"]),
    "duplicate": (lambda r, new, a, b: r.supersede(new, a.id), ["A", "B"]),
    "merge": (lambda r, new, a, b: r.supersede(a, b.lesson.memory_id), ["B"]),
}


@pytest.mark.parametrize("name", VERDICTS)
def test_each_verdict_is_undone_in_one_step_after_reopening(places, workspace, review, name):
    verdict, served = VERDICTS[name]
    entries = propose(review, "New"), approved(review, "A"), approved(review, "B")
    before = standing(workspace)
    verdict(review, *entries)
    assert live(workspace) == served
    assert standing(workspace) != before
    workspace.close()
    with Workspace(places) as reopened:
        Review(reopened).undo()
        assert standing(reopened) == before
        assert len(recall.search(reopened.lessons, "this", None)) == 2


def test_undo_walks_back_and_keeps_the_reviewers_words(workspace, review, item):
    review.postpone(item)
    review.approve(review.find(item.id), edited(item, body="My own words."))
    assert [review.undo().action, review.undo().action] == ["approve", "later"]
    assert waiting(workspace)[0] == item.id
    assert review.find(item.id).content.body == "My own words."
    with pytest.raises(UserError, match="nothing to undo"):
        review.undo()


def test_a_draft_survives_reopening_until_it_is_approved(places, review, item):
    review.save_draft(item, edited(item, body="Half a thou"))
    with Workspace(places) as reopened:
        entry = queue(reopened)[0]
        assert (entry.edited, entry.content.body) == (True, "Half a thou")
        assert Review(reopened).approve(entry).content.body == "Half a thou"
        assert reopened.lessons.drafts() == {}


@pytest.mark.parametrize(
    "body",
    ["", " \n\t", "...", "TODO", "<placeholder>", "todo: fill this in", f"Ran.\n{PLACEHOLDER}"],
)
def test_a_body_that_says_nothing_is_refused(workspace, review, body):
    entry, current = propose(review, "Empty", body=body), approved(review, "Full")
    with pytest.raises(UserError, match=r"no body|placeholder"):
        review.approve(entry)
    with pytest.raises(UserError, match=r"no body|placeholder"):
        review.revise(current, edited(current, body=body))
    assert live(workspace) == ["Full"]


@pytest.mark.parametrize("body", ["TODO comments must name a ticket.", "先运行迁移"])
def test_a_short_real_body_is_approved(review, body):
    assert approved(review, "Short", body=body).content.body == body


def test_a_missing_title_and_an_overlong_body_are_refused(review):
    with pytest.raises(UserError, match="no title"):
        approved(review, " ")
    with pytest.raises(UserError, match="20,000"):
        propose(review, "Long", body="a" * (BODY_LIMIT + 1))


def test_two_editors_do_not_overwrite_each_other(places, review):
    mine = approved(review, "Shared")
    with Workspace(places) as other:
        Review(other).revise(mine, edited(mine, body="Theirs."))
    review.save_draft(mine, edited(mine, body="Mine."))
    resumed = review.find(mine.id)
    for entry in (mine, resumed):
        with pytest.raises(ChangedElsewhere) as conflict:
            review.revise(entry, resumed.content)
        assert conflict.value.lesson.content.body == "Theirs."
    assert review.find(mine.id).content.body == "Mine."


def test_putting_off_elsewhere_is_no_conflict(review, item):
    review.postpone(item)
    assert review.approve(item, edited(item, body="Mine.")).is_live


def test_secrets_in_lesson_text_never_reach_the_disk(places, review):
    key = "ghp" + "_" + "a1B2" * 9
    fields = {"body": f"Use {key}", "applicability": key, "tags": [key]}
    entry = propose(review, f"Key {key}", **fields)
    review.save_draft(entry, Content(title=key, **fields))
    lesson = review.approve(entry, Content(title=key, **fields), reason=key)
    assert lesson.content.body == "Use [REDACTED]"
    assert not any(key.encode() in file.read_bytes() for file in places.data.glob("lessons.db*"))


def test_evidence_outlives_the_history(home, places, workspace, review, item):
    lesson = review.approve(item)
    workspace.close()
    shutil.rmtree(home)
    for file in places.data.glob("history.db*"):
        file.unlink()
    with Workspace(places) as reopened:
        evidence = evidence_for(reopened.history, Review(reopened).find(lesson.memory_id))
    failed, *_, fix = evidence[0].events
    assert "no profile selected" in failed.output
    assert fix.command == "PARCEL_PROFILE=dev alembic upgrade head"


def test_a_replacement_must_be_another_live_lesson_with_the_same_reach(workspace, review):
    a, b, blog = approved(review, "A"), approved(review, "B"), approved(review, "Blog", BLOG)
    mine = approved(review, "Mine", personal=True)
    review.supersede(a, b.id)
    for old, new, why in [
        (b, a.id, "not live"),
        (b, b.id, "itself"),
        (b, blog.id, "would not reach"),
        (mine, b.id, "would not reach"),
        (b, "memory_0", "not found"),
    ]:
        with pytest.raises(UserError, match=why):
            review.supersede(old, new)
    with pytest.raises(UserError, match="would not reach"):
        review.approve(propose(review, "Half done"), replacing=blog.id)
    assert live(workspace) == ["B", "Blog", "Mine"]


def chain_ends(workspace):
    lessons = workspace.lessons.select(STATES)
    by_memory = {lesson.memory_id: lesson for lesson in lessons}
    ends = {}
    for start in lessons:
        seen, lesson = set(), start
        while lesson.state == "superseded":
            assert lesson.id not in seen, "a cycle"
            seen.add(lesson.id)
            lesson = by_memory[lesson.superseded_by]
            ends[start.id] = lesson
    return ends


@pytest.mark.property
@seeds(12)
def test_no_verdicts_form_a_cycle_or_supersede_the_last_live_lesson(workspace, review, seed):
    workspace.lessons.db.run("PRAGMA synchronous = OFF")
    chance = random.Random(seed)
    ids = [
        make(review, f"L{n}", chance.choice([SHOP, SHOP, BLOG]), personal=n % 3 == 0).id
        for n, make in enumerate([approved, propose] * 4)
    ]
    steps = {
        "approve": lambda a, b: review.approve(a),
        "replace": lambda a, b: review.approve(a, replacing=b),
        "supersede": review.supersede,
        "edit": lambda a, b: review.revise(a, edited(a, body=f"See {b}.")),
        "reject": lambda a, b: review.reject(a),
        "retire": lambda a, b: review.retire(a),
        "later": lambda a, b: review.postpone(a),
        "undo": lambda a, b: review.undo(),
    }
    chains = 0
    for name in chance.choices(list(steps), [2, 4, 8, 1, 1, 1, 1, 3], k=200):
        before, ended = standing(workspace), chain_ends(workspace)
        try:
            steps[name](review.find(chance.choice(ids)), chance.choice(ids))
        except UserError:
            assert standing(workspace) == before
        for start, end in chain_ends(workspace).items():
            chains += 1
            assert end.state in ("approved", "retired")
            if name in ("replace", "supersede") and not end.is_live:
                assert ended.get(start) == end
    assert chains
