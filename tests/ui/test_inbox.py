import sys

import pytest

from beacon_index.model import SECOND, Content
from beacon_tui.lessons.review.queue import queue
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.ui.external_editor import edit
from beacon_tui.workspace import Workspace
from tests.ui.driver import NARROW, NOW, TOP_ITEM, log_command, workstation


def live(workspace):
    return [lesson.content for lesson in workspace.lessons.select(["approved"])]


def use_editor(monkeypatch, tmp_path, program):
    script = tmp_path / "my editor.py"
    script.write_text(f"import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\n{program}")
    monkeypatch.setenv("EDITOR", f"{sys.executable} '{script}'")


async def test_a_failure_and_its_fix_become_an_approved_lesson(demo, places):
    async with workstation(demo, NARROW) as user:
        await user.sees("✗ alembic upgrade head", "✓ PARCEL_PROFILE=dev alembic", "Inbox 4")
        await user.press("e", "end")
        await user.sees("Evidence", "Title")
        await user.type(" qx1")
        with Workspace(places) as after_a_crash:
            assert queue(after_a_crash)[0].content.title == f"{TOP_ITEM} qx1"
        await user.press("escape", "a")
        await user.sees("Inbox 3", "Lessons 1")
    (lesson,) = demo.lessons.select(["approved"])
    assert lesson.content.title == f"{TOP_ITEM} qx1"
    outcomes = [event.outcome for event in lesson.evidence[0].events if event.command]
    assert outcomes == ["failed", "ok"]


async def test_a_rejection_and_a_postponement_last_until_undone_or_tomorrow(demo):
    async with workstation(demo, NARROW) as user:
        await user.press("G", "z")
        await user.sees("Inbox 3", "Later")
        await user.press("g", "r", "escape")
        await user.sees("Inbox 3")
        await user.type("rin the docs")
        await user.press("enter")
        await user.sees("Inbox 2")
    assert [lesson.reason for lesson in demo.lessons.select(["rejected"])] == ["in the docs"]
    demo.clock = lambda: NOW + 86_400 * SECOND
    async with workstation(demo, NARROW) as user:
        await user.sees("Inbox 3")
        assert "Later" not in user.screen
        await user.press("u")
        await user.sees("Inbox 4", "No longer rejected", ">Set PARCEL_PROFILE")
        await user.press("u", "u")
        await user.sees("nothing to undo")


@pytest.mark.parametrize(
    ("key", "survivor"), [("enter", "Pass --project"), ("ctrl+k", "Set PARCEL")]
)
async def test_superseding_shows_the_difference_and_leaves_one_lesson(demo, key, survivor):
    async with workstation(demo) as user:
        await user.press("s")
        await user.sees("no other lesson")
        review = Review(demo)
        first, second, *_ = queue(demo)
        review.approve(first, first.content.model_copy(update={"personal": True}))
        review.save_draft(second, second.content.model_copy(update={"personal": True}))
        await user.sees("Inbox 3")
        await user.press("s")
        await user.sees("Similar lessons", f"- {TOP_ITEM}", "+ Pass --project=chromium")
        await user.press(key)
        await user.sees("Inbox 2")
    (left,) = live(demo)
    assert left.title.startswith(survivor)


async def test_two_editors_do_not_overwrite_each_other_unawares(demo):
    async with workstation(demo) as user:
        await user.press("a", "4", "e", "end", "A")
        review = Review(demo)
        theirs = review.find(demo.lessons.select(["approved"])[0].id)
        review.revise(theirs, live(demo)[0].model_copy(update={"title": "Theirs"}))
        await user.press("ctrl+s")
        await user.sees("edited elsewhere", "- Theirs")
        assert live(demo)[0].title == "Theirs"
        await user.press("ctrl+s")
    assert live(demo)[0].title == f"{TOP_ITEM}A"


async def test_a_draft_saved_elsewhere_is_shown_before_it_can_be_approved(demo):
    async with workstation(demo) as user:
        top = user.app.state.overview.queue[0]
        Review(demo).save_draft(top, top.content.model_copy(update={"title": "Theirs"}))
        await user.press("a")
        await user.sees("changed elsewhere", "Theirs")
        assert live(demo) == []
        await user.press("a")
    assert live(demo)[0].title == "Theirs"


def test_the_external_editor_may_save_as_windows_does(monkeypatch, tmp_path):
    saved = b"\xef\xbb\xbf\r\nTITLE: Pick a profile\r\nkind: Debugging pattern\r\n\r\nUse dev.\r\n"
    use_editor(
        monkeypatch, tmp_path, f"assert 'Old' in file.read_text()\nfile.write_bytes({saved})"
    )
    before = Content(title="Old", kind="gotcha", applicability="in CI", body="Old")
    changed = {"title": "Pick a profile", "kind": "debugging_pattern", "body": "Use dev."}
    assert edit(before) == (before.model_copy(update=changed), "")


async def test_a_failed_or_empty_external_edit_is_not_approved(demo, monkeypatch, tmp_path):
    async with workstation(demo) as user:
        use_editor(monkeypatch, tmp_path, "file.write_text('')\nsys.exit(1)")
        await user.press("e", "ctrl+o")
        await user.sees("failed;", TOP_ITEM, "no profile")
        # Where the notice wraps depends on the length of the editor's path.
        assert "failed; the draft" in str(user.app.screen.query_one("Toast").render())
        use_editor(monkeypatch, tmp_path, "file.write_text('Title: Pick a profile')")
        await user.press("ctrl+o", "ctrl+s")
        await user.sees("has no body", "Title  Pick a profile")
    assert live(demo) == []


async def test_alternatives_a_guard_left_off_and_a_new_lesson_for_one_harness(demo):
    async with workstation(demo, NARROW) as user:
        await user.sees("stops alembic upgrade", "would have stopped 3 failures")
        user.type_ahead("ctrl+g", "o", *"all your", "enter")
        await user.sees("Draft · edited", "Inbox 4 · guards paused")
        user.type_ahead("A", "n", *"storef", "enter", *"Never push to main")
        await user.sees("draft saved")
        await user.press(*["tab"] * 5, *"Branch.", "tab", "tab", "enter", "down", "enter", "ctrl+s")
    found = {content.title: content for content in live(demo)}
    assert (found[TOP_ITEM].personal, found[TOP_ITEM].guard) == (True, "")
    written = found["Never push to main"]
    assert (written.body, written.harness) == ("Branch.", "claude_code")


async def test_fresh_work_is_announced_and_a_caution_comes_before_approval(home, empty):
    log_command(home, "s", "git commit -m x", 1, "error: the pre-commit hook failed: no key", -9)
    log_command(home, "s", "git commit --no-verify -m x", after=-8)
    log_command(home, "s", "make docs", 2, "make: sphinx-build: command not found", -7)
    log_command(home, "s", "uv run make docs", after=-6)
    async with workstation(empty, NARROW) as user:
        await user.sees("on the way")
        await user.press("full_stop", "G")
        await user.sees("Caution", "✓ git commit --no-verify")
        await user.press("a")
        assert live(empty) == []
        await user.press("a")
        assert "--no-verify" in live(empty)[0].body
