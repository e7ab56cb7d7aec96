"""Filters, marks, the editor's aids, and pairing by hand."""

from beacon_tui.lessons.review.queue import queue
from beacon_tui.lessons.review.verdicts import Review
from tests.ui.driver import TOP_ITEM, log_command, workstation


async def test_filters_combine_and_escape_clears_them(demo):
    async with workstation(demo) as user:
        user.type_ahead("f", *"storef", "enter")
        await user.sees("Inbox 2 · storefront")
        user.type_ahead("f", *"today", "enter")
        await user.sees("Inbox 1 · storefront · Today", "pnpm codegen")
        user.type_ahead("f", *"cursor", "enter")
        await user.sees("Nothing matches the filter")
        await user.press("escape")
        await user.sees("1 of 4")


async def test_marked_items_take_one_verdict_or_none_and_one_undo_and_are_summed_up(demo):
    async with workstation(demo) as user:
        await user.press("full_stop", "m", "G", "m", "a")
        await user.sees("placeholder", "None was taken", "When pytest fails")
        assert demo.lessons.count("approved") == demo.lessons.count("candidate") == 0
        await user.press("escape", "full_stop", "g", "m", "m", "m", "a", "u")
        await user.sees("1 Inbox 4")
        await user.press("g", "m", "m", "m", "a", "r", "enter")
        await user.sees("Inbox clear", "This review: 3 approved, 1 rejected", f"✓ {TOP_ITEM}")


async def test_the_editor_remarks_quotes_and_previews(demo):
    async with workstation(demo) as user:
        user.type_ahead("e", "ctrl+u", *"Fix it")
        await user.sees("The title is vague")
        user.type_ahead("tab", "ctrl+e", "ctrl+u", *"TOKEN=hunter22 /home/me/x")
        await user.sees("No trigger", "A secret", "A local path: /home/me/x")
        await user.press("shift+tab", "shift+tab", "down", "ctrl+t")
        await user.sees("alembic upgrade head` worked.")
        await user.press("ctrl+l")
        await user.sees("What an agent receives", "TOKEN=[REDACTED] /home/me/x")
        await user.press("ctrl+s")
        await user.sees("Approved", "looked like a secret")


async def test_one_key_supersedes_a_near_duplicate(demo):
    async with workstation(demo) as user:
        review, top = Review(demo), queue(demo)[0]
        older = top.content.model_copy(update={"title": "Older words on alembic"})
        reworded = {name: getattr(older, name).replace("=dev", "=x") for name in ("body",)}
        made = review.create(older.model_copy(update=reworded), top.project, [])
        review.approve(review.find(made.id))
        await user.sees("“Older words on alembic”; s supersedes it")
        await user.press("e")
        await user.sees("ctrl+n")
        await user.press("ctrl+n")
    assert [lesson.content.title for lesson in demo.lessons.select(["approved"])] == [TOP_ITEM]


async def test_a_link_made_by_hand_lasts_and_can_be_taken_back(home, empty):
    log_command(home, "s", "ls", after=-901)
    log_command(home, "s", "make docs", 2, "fatal: no theme", after=-900)
    log_command(home, "s", "./render.sh", after=-899)
    async with workstation(empty) as user:
        user.type_ahead("2", "right_square_bracket")  # Before the session is loaded.
        await user.sees("#2 command · failed")
        await user.press("x", "x")
        await user.sees("comes after the failure")
        await user.press("j", "x")
        await user.sees("corrected by #3", "your link", "Inbox 1")
    log_command(home, "s", "make docs", after=-898)
    async with workstation(empty) as user:
        await user.press("2", "N")
        await user.sees("corrected by #3")
        await user.press("X")
        await user.sees("Paired by rule again", "at #4")
        await user.press("X")
        await user.sees("unlinked", "no fix seen")


async def test_a_success_that_shows_failure_is_marked_and_is_no_fix(home, empty):
    failing = "FAILED tests/test_a.py::test_b\n=== 1 failed, 2 passed in 0.1s ==="
    log_command(home, "s", "pytest", 1, failing, after=-900)
    log_command(home, "s", "pytest | tail", 0, failing, after=-899)
    async with workstation(empty) as user:
        await user.press("2")
        await user.sees("no fix seen")
        assert "$ ✓" in user.row("! likely failed")
