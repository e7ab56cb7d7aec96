import sys

import pytest

from beacon_index.model import SECOND
from beacon_tui.lessons.review.queue import queue
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.workspace import Workspace
from tests.ui.driver import NARROW, NOW, TOP_ITEM, WIDE, workstation


def live(workspace):
    return [lesson.content for lesson in workspace.lessons.select(["approved"])]


def use_editor(monkeypatch, tmp_path, program):
    script = tmp_path / "my editor.py"
    script.write_text(f"import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\n{program}")
    monkeypatch.setenv("EDITOR", f"{sys.executable} '{script}'")


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_a_failure_and_its_fix_become_an_approved_lesson(demo, size):
    async with workstation(demo, size) as user:
        await user.sees("✗ alembic upgrade head", "✓ PARCEL_PROFILE=dev alembic", "Inbox 4")
        await user.press("e")
        await user.sees("Evidence", "Title")
        await user.press("end", "!", "ctrl+s")
        await user.sees("Inbox 3", "Lessons 1")
    (lesson,) = demo.lessons.select(["approved"])
    assert lesson.content.title == f"{TOP_ITEM}!"
    assert [event.outcome for event in lesson.evidence[0].events if event.command] == [
        "failed",
        "ok",
    ]


async def test_quick_verdicts_each_take_the_next_item(demo):
    async with workstation(demo) as user:
        await user.pilot.press(*"aaaaa")
        await user.sees("Inbox clear")
    assert len(live(demo)) == 4


async def test_each_keystroke_is_already_stored_for_another_process(demo, places):
    async with workstation(demo) as user:
        await user.press("e", "end")
        await user.type(" qx1")
        with Workspace(places) as after_a_crash:
            assert queue(after_a_crash)[0].content.title == f"{TOP_ITEM} qx1"
        await user.press("escape", "a")
    assert live(demo)[0].title == f"{TOP_ITEM} qx1"


async def test_a_rejection_keeps_its_reason_and_can_be_undone_after_a_restart(demo):
    async with workstation(demo) as user:
        await user.press("r", "escape")
        await user.sees("Inbox 4")
        await user.press("r")
        await user.type("in the docs")
        await user.press("enter")
        await user.sees("Inbox 3")
    assert [lesson.reason for lesson in demo.lessons.select(["rejected"])] == ["in the docs"]
    async with workstation(demo) as user:
        await user.press("u")
        await user.sees("Inbox 4", "No longer rejected", ">Set PARCEL_PROFILE")
        await user.press("u")
        await user.sees("nothing to undo")


async def test_later_moves_an_item_aside_until_tomorrow(demo):
    async with workstation(demo) as user:
        await user.press("z")
        await user.sees("Inbox 3", "Later")
    demo.clock = lambda: NOW + 86_400 * SECOND
    async with workstation(demo) as user:
        await user.sees("Inbox 4")
        assert "Later" not in user.screen


async def test_an_empty_body_is_refused(demo):
    async with workstation(demo) as user:
        await user.press("e")
        await user.pilot.click("#body")
        await user.press("f7", "backspace", "ctrl+s")
        await user.sees("has no body", "Title")
    assert live(demo) == []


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


async def test_the_external_editor_may_save_as_windows_does(demo, monkeypatch, tmp_path):
    saved = b"\xef\xbb\xbf\r\nTITLE: Pick a profile\r\nkind: Debugging pattern\r\n\r\nUse dev.\r\n"
    use_editor(
        monkeypatch, tmp_path, f"assert 'alembic' in file.read_text()\nfile.write_bytes({saved})"
    )
    async with workstation(demo) as user:
        await user.press("e", "ctrl+o", "ctrl+s")
    (lesson,) = live(demo)
    assert (lesson.title, lesson.kind, lesson.body) == (
        "Pick a profile",
        "debugging_pattern",
        "Use dev.",
    )
    assert "alembic" in lesson.applicability


async def test_a_failing_external_editor_leaves_the_draft(demo, monkeypatch, tmp_path):
    use_editor(monkeypatch, tmp_path, "file.write_text('')\nsys.exit(1)")
    async with workstation(demo) as user:
        await user.press("e", "ctrl+o")
        await user.sees("failed", TOP_ITEM, "no profile selected`")


async def test_enter_opens_the_evidence_and_escape_comes_back(demo):
    async with workstation(demo) as user:
        await user.press("G", "enter")
        await user.sees("Timeline", "set up, then passed")
        assert ">╭" in user.row("$ ✗ 1 pnpm test checkout")
        await user.press("escape")
        await user.sees("4 of 4")
