from tests.ui.driver import TOP_ITEM, workstation


async def test_a_lesson_is_revised_retired_and_brought_back(demo):
    async with workstation(demo) as user:
        await user.press("a", "4", "e", "end", "X", "escape")
        await user.sees("unapproved edits")
        assert demo.lessons.select(["approved"])[0].content.title == TOP_ITEM
        await user.press("e", "ctrl+s", "h")
        await user.sees("r3 edited", "r2 approved", "- Set PARCEL_PROFILE")
        await user.press("r", "x", "enter")
        await user.sees("No longer served", "Retired: x")
        assert demo.lessons.count("approved") == 0
        await user.press("e")
        await user.sees("Only a lesson that is served")
        await user.press("u")
        await user.sees("Lesson · approved", "before approval, 0 since", "▲ approved")
        await user.press("1", "r", "enter", "4")
        await user.sees("Never served")
        assert "No longer served" not in user.screen


async def test_quickly_approved_lessons_are_searched_and_lead_to_their_evidence(demo):
    async with workstation(demo, notifications=False) as user:
        await user.type("aaaaa")  # Each takes the next item, and the last finds none.
        await user.sees("Inbox clear")
        assert demo.lessons.count("approved") == 4
        await user.press("4", "slash")
        await user.type("codeg")
        assert "PARCEL_PROFILE" not in user.screen.split("\n", 1)[1]
        await user.press("enter", "enter")
        await user.sees("Timeline · Codex · storefront")
