"""A lint rule's draft shows how the project's own edits have answered it."""

import pytest

from tests import records as r
from tests.lessons.review.sessions import DAY

FINDING = "src/a#.go:20:3: error is returned bare (wraps)"
BARE = "return err"
BYSTANDER = (90, "count = 1", "count = tally(1)")


def wrapped(number):
    return f'return wrap("step {number}", err)'


@pytest.fixture
def linted(home, sessions):
    """Each session fails the lint at line 20, makes its edits, and passes."""

    def run(*edits_by_session, finding=FINDING, edited="src/a#.go"):
        for number, edits in enumerate(edits_by_session):
            at, where = number * DAY, {"sessionId": f"s{number}"}
            records = r.claude_run(at, "frob lint", finding.replace("#", str(number)), 1, **where)
            for later, edit in enumerate(edits, at + 1):
                records += _edit(later, f"{r.CWD}/{edited}".replace("#", str(number)), *edit, where)
            records += r.claude_run(at + 9, "frob lint", "0 issues.", **where)
            r.append(r.claude_file(home, where["sessionId"]), *records)
        return [entry.content for entry in sessions.inbox(everything=True)]

    return run


def _edit(at, path, line, old, new, where):
    """Without a line, the harness has recorded no patch."""
    arguments = {"file_path": path, "old_string": old, "new_string": new}
    hunk = {"oldStart": line, "oldLines": 1, "newStart": line, "newLines": 1}
    patch = [{**hunk, "lines": [f"-{old}", f"+{new}"]}] if line else []
    result = {"filePath": path, "structuredPatch": patch}
    return [
        r.claude_call(at, f"edit-{at}", "Edit", arguments, **where),
        r.claude_result(at + 0.5, f"edit-{at}", "ok", toolUseResult=result, **where),
    ]


@pytest.mark.parametrize(
    "finding",
    [
        FINDING,
        "src\\a#.go:21:3: W123 error is returned bare",
        "src/a#.go\n  20:3  error  An error is returned bare  no-bare",
    ],
)
def test_the_example_is_the_edit_at_the_finding_and_not_the_one_that_all_share(linted, finding):
    (draft,) = linted(*([BYSTANDER, (20, BARE, wrapped(n))] for n in range(3)), finding=finding)
    assert f"A typical fix is `{wrapped(0)}` instead of `{BARE}`." in draft.body
    assert "tally" not in draft.body


def test_without_line_numbers_only_a_lone_edit_is_taken_for_the_fix(linted):
    alone = [[(None, BARE, wrapped(n))] for n in (1, 2)]
    (draft,) = linted([(None, *BYSTANDER[1:]), (None, BARE, wrapped(0))], *alone)
    assert f"`{wrapped(1)}` instead of" in draft.body


def test_fixes_with_nothing_in_common_give_no_example(linted):
    (draft,) = linted(*([(20, BARE, new)] for new in (wrapped(0), "panic(err)", "log(err)")))
    assert draft.title == "Write code that passes the wraps lint rule"
    assert "typical fix" not in draft.body


def test_turning_the_rule_off_is_an_exception_and_never_the_typical_fix(linted):
    (draft,) = linted(*([(20, BARE, f"{BARE} //nolint:wraps // {n}")] for n in range(3)))
    assert f"exception is marked like this: `{BARE} //nolint:wraps // 0`" in draft.body
    assert "typical fix" not in draft.body


def test_an_edit_answers_only_the_finding_that_is_nearest_to_it(linted):
    both = f"{FINDING}\nsrc/a#.go:22:1: no blank line (blanks)"
    drafts = linted(*([(20, BARE, wrapped(n))] for n in range(3)), finding=both)
    assert {draft.title: "typical fix" in draft.body for draft in drafts} == {
        "Write code that passes the wraps lint rule": True,
        "Write code that passes the blanks lint rule": False,
    }


@pytest.mark.parametrize(
    ("line", "title"),
    [
        (20, "Write code that passes the wraps lint rule"),
        (50, "frob already reports wraps violations"),
    ],
)
def test_one_finding_that_no_session_edits_was_there_before(linted, line, title):
    finding = FINDING.replace("#", "0")
    edits = [BYSTANDER, (line, BARE, wrapped(0))]
    (draft,) = linted(*[edits] * 3, finding=finding, edited="src/a0.go")
    assert draft.title == title
