from tests.ui.driver import TOP_ITEM, workstation


async def test_an_edit_is_a_new_revision_in_the_history(demo):
    async with workstation(demo) as user:
        await user.press("a", "4", "e", "end")
        await user.type(" here")
        await user.press("escape")
        await user.sees("unapproved edits")
        assert demo.lessons.select(["approved"])[0].content.title == TOP_ITEM
        await user.press("e", "ctrl+s", "h")
        await user.sees("r3 edited", "r2 approved", "- Set PARCEL_PROFILE")


async def test_a_retired_lesson_is_filed_and_can_be_brought_back(demo):
    async with workstation(demo) as user:
        await user.press("a", "4", "r", "x", "enter")
        await user.sees("No longer served", "Retired: x")
        assert demo.lessons.count("approved") == 0
        await user.press("e")
        await user.sees("Only a lesson that is served")
        await user.press("u")
        await user.sees("Lesson · approved", "before approval, 0 since", "▲ approved")
        await user.press("1", "r", "enter", "4")
        await user.sees("Never served")
        assert "No longer served" not in user.screen


async def test_search_narrows_the_list_and_enter_goes_to_the_evidence(demo):
    async with workstation(demo, notifications=False) as user:
        await user.press(*"aaaa4", "slash")
        await user.type("codeg")
        assert "PARCEL_PROFILE" not in user.screen.split("\n", 1)[1]
        await user.press("enter", "enter")
        await user.sees("Timeline · codex_cli · storefront")
