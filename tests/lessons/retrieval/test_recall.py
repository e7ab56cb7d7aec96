import pytest

from beacon_index.model import Content, Project
from beacon_index.recall.cards import RecallQuery
from beacon_index.recall.lesson_index import Strictness
from beacon_index.recall.uses import Occasion, claim
from beacon_tui.lessons.retrieval import recall
from beacon_tui.lessons.retrieval.serving import Asker, Serving
from beacon_tui.lessons.review.queue import entry_for
from beacon_tui.lessons.review.verdicts import Review

SHOP, BLOG = Project(id="shop", path="/shop"), Project(id="blog", path="/blog")
SWAP = Content(
    title="Give the linker swap space on the build machine",
    applicability="when linking the release binary",
    body='Run `make swap` first. Otherwise ld dies with "terminated with signal 9 [Killed]".',
)
MODULE = Content(
    title="Run the importer from the tools folder",
    body="Use `cd tools`, or it fails with \"ModuleNotFoundError: No module named 'ledger'\".",
)
FIXTURES = Content(
    title="Regenerate the golden invoices",
    applicability="after changing the invoice template",
    body="Run `make golden`, and read the difference.",
)


@pytest.fixture
def approve(workspace):
    def approved(content, project=SHOP):
        review = Review(workspace)
        return review.approve(entry_for(workspace, review.create(content, project, [])))

    return approved


def context(workspace, text):
    return [x.content for x in Serving(workspace, Asker(SHOP, {"shop"}, "")).applying(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$ make release\ncollect2: fatal error: ld terminated with signal 11 [Killed]", [SWAP]),
        ("\x1b[31mfatal error\x1b[0m: ld terminated with signal 9 [Killed]", [SWAP]),
        ("noise\n" * 50_000 + "fatal error: ld terminated with signal 9 [Killed]", [SWAP]),
        ("ModuleNotFoundError: No module named 'ledger'", [MODULE]),
        ("$ python3 x.py\nModuleNotFoundError: No module named 'yaml'", []),
        ("$ make golden\nmake: *** No rule to make target 'golden'.  Stop.", []),
        ("Put the VAT number in the invoice template.", [FIXTURES]),
        ("Make the sidebar blue.", []),
        ('" OR NEAR( * ) ^', []),
    ],
    ids=range(9),
)
def test_the_right_lesson_or_nothing(workspace, approve, text, expected):
    for content in (SWAP, MODULE, FIXTURES):
        approve(content)
    assert context(workspace, text) == expected


def test_one_lesson_is_enough_to_be_found(workspace, approve):
    approve(FIXTURES)
    assert context(workspace, "Edit the invoice template") == [FIXTURES]


def test_another_projects_lesson_is_never_given_and_a_personal_one_always(workspace, approve):
    approve(SWAP, BLOG)
    error = "fatal error: ld terminated with signal 9 [Killed]"
    assert context(workspace, error) == []
    personal = approve(SWAP.model_copy(update={"personal": True, "title": "Add swap"}), BLOG)
    assert context(workspace, error) == [personal.content]


def test_a_prompt_needs_a_stronger_match_than_a_question(workspace, approve):
    approve(FIXTURES)
    find = workspace.lessons.lesson_index.find
    passing = RecallQuery("Edit the invoice footer.")
    assert find(passing, None, Strictness.ASKED)
    assert not find(passing, None, Strictness.UNASKED)
    assert find(RecallQuery("Change the golden invoice template."), None, Strictness.UNASKED)


def test_a_lesson_is_recalled_by_its_error_however_it_is_worded(workspace, item):
    reworded = Content(title="Use the wrapper", body="It takes care of everything.")
    lesson = Review(workspace).approve(item, reworded)
    failed = lesson.evidence[0].events[0]
    assert recall.answering(workspace.lessons, failed.command, failed.output, None) == lesson
    assert not recall.answering(workspace.lessons, failed.command, "error: disk full", None)


def test_rules_without_an_occasion_always_apply(workspace, approve):
    rule = approve(Content(title="Write British English", kind="convention", body="Colour."))
    approve(FIXTURES)
    assert [hit.lesson_id for hit in workspace.lessons.lesson_index.most_needed(["shop"])] == [
        rule.id
    ]
    assert workspace.lessons.lesson_index.most_needed(["blog"]) == []


def test_a_session_is_given_a_lesson_once(workspace):
    def given(session):
        occasion = Occasion("hook", "failure", "shop", "claude_code", session)
        return claim(workspace.lessons.db.connection, "lesson", occasion, 1)

    assert [given(session) for session in ("a", "a", "b", "", "")] == [1, 0, 1, 1, 1]


def test_an_error_is_known_by_its_message_alone(workspace, approve):
    body = "Seed it, or it fails with `sqlite3.OperationalError: no such table: orders`."
    seed = approve(Content(title="Seed the database", body=body)).content
    assert context(workspace, "no such table: orders") == [seed]
    assert context(workspace, "django.db.utils.ProgrammingError: no such table: orders") == [seed]
