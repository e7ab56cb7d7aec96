import subprocess

import pytest

from beacon_index.checkout.projects import project_at
from beacon_index.model import SECOND, Content, UserError, parse_time
from beacon_index.recall.uses import Occasion, claim
from beacon_tui.lessons.review.checks import near_duplicate
from beacon_tui.lessons.review.queue import queue
from beacon_tui.lessons.upkeep.proposer import Proposer
from tests.lessons.samples import BLOG, approved, edited, live, propose
from tests.records import CWD, append, claude_file, claude_run, ingest, stamp

DAY = 86_400
ERROR = "RuntimeError: TILL_ENV is not set"
TITLE = "Set TILL_ENV to run the tests"
BODY = f"Run `TILL_ENV=test pytest`. Without it the run stops with `{ERROR}`."
TILL = project_at(CWD)


@pytest.fixture
def proposals(workspace, clock):
    clock.now = parse_time(stamp(-60))
    proposer = Proposer(workspace)

    def run():
        proposer.run()
        return [entry for entry in queue(workspace) if entry.upkeep]

    return run


@pytest.fixture
def sessions(home, workspace):
    def write(days, *runs, cwd=CWD):
        for day in days:
            fields = {"sessionId": f"s{day}", "cwd": cwd}
            for step, run in enumerate(runs or [("ls",)]):
                records = claude_run(day * DAY + 10 + step, *run, **fields)
                append(claude_file(home, f"s{day}"), *records)
        ingest(workspace)

    return write


def deliver(workspace, entry, day):
    occasion = Occasion("hook", "start", CWD, "claude_code", f"s{day}")
    claim(workspace.lessons.db.connection, entry.id, occasion, parse_time(stamp(day * DAY)))


def twins(review):
    kept = approved(review, TITLE, body=f"{BODY} CI exports it already.")
    return kept, approved(review, "Tests need TILL_ENV", body=BODY, tags=["env"])


def test_a_merge_only_happens_on_approval_and_can_be_undone(workspace, review, proposals):
    kept, other = twins(review)
    (merge,) = proposals()
    assert (merge.upkeep.kind, len(live(workspace))) == ("merge", 2)
    assert review.approve(merge).content.tags == ["env"]
    assert workspace.lessons.find(other.id).superseded_by == kept.lesson.memory_id
    assert (proposals(), live(workspace)) == ([], [TITLE])
    review.undo()
    assert [x.id for x in proposals()] == [merge.id]
    assert (len(live(workspace)), workspace.lessons.find(kept.id).content) == (2, kept.content)


def test_a_rejection_lasts_until_the_lessons_change(workspace, review, proposals):
    _, other = twins(review)
    review.reject(proposals()[0])
    approved(review, "Something else entirely")
    assert proposals() == []
    review.revise(other, edited(other, body=f"{BODY} Always."))
    assert len(proposals()) == 1


def test_a_proposal_that_is_no_longer_true_is_refused_and_then_gone(workspace, review, proposals):
    _, other = twins(review)
    (merge,) = proposals()
    review.revise(other, edited(other, title="Lint first", body="Run `ruff check`."))
    with pytest.raises(UserError, match="has changed since"):
        review.approve(merge)
    assert proposals() == []
    assert review.undo().action == "edit"
    assert [x.id for x in proposals()] == [merge.id]


def test_nothing_is_read_or_written_when_nothing_changed(workspace, review, proposals):
    twins(review)
    proposals()
    statements = []
    workspace.lessons.db.connection.set_trace_callback(statements.append)
    Proposer(workspace).run()
    assert statements
    assert [sql for sql in statements if "FROM lessons" in sql or "BEGIN" in sql] == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Install with pnpm, not npm", "Install with npm, not pnpm"),
        ("Squash commits before merging", "Never squash commits before merging"),
        ("Postgres listens on port 5432 locally", "Postgres listens on port 5433 locally"),
        ("Restart billing after editing helm charts", "Restart search after editing helm charts"),
        ("Format the sources with `black .`", "Format the sources with `black --check src`"),
    ],
)
def test_lessons_that_only_sound_alike_are_not_merged(review, proposals, one, other):
    approved(review, one)
    approved(review, other)
    assert proposals() == []


def test_of_two_fixes_for_one_error_the_newer_is_kept(workspace, review, proposals, clock):
    approved(review, TITLE, body=BODY)
    clock.now += SECOND
    approved(review, "Load the env file", body=f"On `{ERROR}`, run `source .env` first.")
    approved(review, "Elsewhere", BLOG, body=f"On `{ERROR}`, run `direnv allow`.")
    for fix in ("chmod +x run", "newgrp docker"):
        approved(review, fix, body=f"On `Permission denied`, run `{fix}`.")
        approved(review, f"Try {fix}", BLOG, body=f"`zsh: parse error near )`: quote {fix}.")
    (conflict,) = proposals()
    assert (conflict.upkeep.kind, ERROR in conflict.reason) == ("resolve", True)
    review.approve(conflict)
    assert TITLE not in live(workspace)
    assert "Load the env file" in live(workspace)


def test_a_lesson_of_several_projects_becomes_one_personal_lesson(workspace, review, proposals):
    approved(review, TITLE, body=BODY)
    approved(review, TITLE, BLOG, body=BODY)
    (wider,) = proposals()
    assert wider.upkeep.kind == "make_personal"
    review.approve(wider)
    assert [x.content.personal for x in workspace.lessons.select(["approved"])] == [True]
    review.undo()
    assert [x.content.personal for x in workspace.lessons.select(["approved"])] == [False] * 2
    review.reject(proposals()[0])
    assert proposals() == []


def test_so_does_one_whose_error_other_projects_meet(review, proposals, sessions):
    approved(review, TITLE, body=BODY)
    runs = ("pytest", ERROR, 1), ("TILL_ENV=test pytest", "2 passed")
    sessions([0], *runs)
    assert proposals() == []
    sessions([1], *runs)
    (wider,) = proposals()
    assert (wider.upkeep.kind, len(wider.lesson.evidence)) == ("make_personal", 2)


@pytest.mark.parametrize("fix", ["", "TILL_ENV=ci pytest"])
def test_a_lesson_that_keeps_failing_is_up_for_revision(
    workspace, review, proposals, sessions, fix
):
    lesson = approved(review, TITLE, TILL, body=BODY)
    for day in range(3):
        assert proposals() == []
        deliver(workspace, lesson, day)
        sessions([day], ("pytest", ERROR, 1), *([(fix, "2 passed")] if fix else []))
    (revision,) = proposals()
    assert (revision.upkeep.kind, len(revision.lesson.evidence)) == ("revise", 3)
    workspace.clock.now += 4 * DAY * SECOND
    if fix:
        assert fix in review.approve(revision).content.body
    else:
        with pytest.raises(UserError, match="edit the lesson"):
            review.approve(revision)
        review.approve(revision, edited(revision, body=f"{BODY} Unset it afterwards."))
    assert proposals() == []


def test_unused_counts_days_with_sessions_in_the_project(workspace, review, proposals, sessions):
    idle = approved(review, "Warm the cache", TILL)
    approved(review, "Keep answers short", TILL, tags=["always"])
    approved(review, "Resize the photographs", BLOG)
    filed = approved(review, "Sign the tags", TILL)
    sql = "INSERT INTO deliveries (destination, lesson_id, revision, held) VALUES ('md', ?, 2, 1)"
    workspace.lessons.db.run(sql, filed.id)
    sessions(range(2, 56, 2))
    assert proposals() == []
    sessions([60])
    (retirement,) = proposals()
    assert (retirement.lesson.replaces, "28 days" in retirement.reason) == (idle.id, True)
    workspace.clock.now += 61 * DAY * SECOND
    assert review.approve(retirement).state == "retired"
    review.undo()
    assert [x.id for x in proposals()] == [retirement.id]
    deliver(workspace, idle, 60)
    assert proposals() == []


def test_a_stale_lesson_is_up_for_retirement_while_it_is(workspace, review, proposals, tmp_path):
    root = tmp_path / "shop"
    subprocess.run(["git", "init", "-q", root], check=True)
    (script := root / "seed.sh").write_text("echo seeded\n")
    lesson = approved(review, "Seed first", project_at(str(root)), citations=["seed.sh"])
    script.unlink()
    sql = "INSERT INTO checks VALUES (NULL, ?, 0, ?, 'seed.sh is gone')"
    workspace.lessons.db.run(sql, lesson.id, str(tmp_path))
    assert proposals() == []
    workspace.lessons.db.run(sql, lesson.id, str(root))
    assert ["seed.sh is gone" in x.reason for x in proposals()] == [True]
    script.write_text("echo seeded\n")
    assert proposals() == []


def test_proposals_are_few_and_can_be_taken_together(workspace, review, proposals, monkeypatch):
    monkeypatch.setattr("beacon_tui.lessons.upkeep.proposer.MOST_WAITING", 2)
    for copy in range(6):
        approved(review, f"Run make{copy // 2}", body=f"Run `make{copy // 2}`{'.' * (copy % 2)}")
    waiting = proposals()
    assert len(waiting) == 2
    with review.together():
        for entry in waiting:
            review.approve(entry)
    assert (len(proposals()), len(live(workspace))) == (1, 4)


def test_the_command_line_lists_them_last_and_acts_on_them(cli, workspace, review):
    kept, other = twins(review)
    propose(review, "Brand new")
    draft, merge = cli("inbox")["items"]
    assert (draft["kind"], merge["kind"]) == ("draft", "merge")
    assert merge["memory_ids"] == [kept.lesson.memory_id, other.lesson.memory_id]
    cli("memory", "candidates", "reject", merge["id"])
    assert len(cli("inbox")["items"]) == 1
    review.undo()
    cli("memory", "candidates", "approve", merge["id"])
    assert live(workspace) == [TITLE]


@pytest.mark.parametrize(
    ("title", "body", "kinds"),
    [
        (
            "Tests need an environment",
            f"On `{ERROR}`, run `TILL_ENV=test pytest` again.",
            ["merge"],
        ),
        ("Source the environment", f"Run `source env.sh` after `{ERROR}`.", ["resolve"]),
        ("Set TILL_PORT to run the server", "Run `TILL_PORT=80 till serve`.", []),
    ],
)
def test_review_warns_of_what_upkeep_would_later_propose(
    workspace, review, proposals, title, body, kinds
):
    def approve(content):
        return review.approve(review.find(review.create(content, TILL, []).id))

    first, draft = approve(Content(title=TITLE, body=BODY)), Content(title=title, body=body)
    assert near_duplicate(workspace, draft, TILL) == (first if kinds else None)
    approve(draft)
    assert [entry.upkeep.kind for entry in proposals()] == kinds
