from beacon_index.model import SECOND
from beacon_tui.lessons.review.verdicts import Review
from tests.lessons.samples import approved, live
from tests.lessons.upkeep.test_notes import write
from tests.lessons.upkeep.test_upkeep import BODY, ERROR, TITLE
from tests.ui.driver import workstation


async def test_a_conflict_is_found_in_the_background_and_notes_come_by_a_key(
    workspace, clock, home
):
    approved(Review(workspace), TITLE, body=BODY)
    clock.now += SECOND
    approved(Review(workspace), "Load the env file", body=f"On `{ERROR}`, run `source .env`.")
    write(home / ".hermes/memories/USER.md", "Prefers metric units.")
    async with workstation(workspace) as user:
        await user.sees("Resolve Load the env file", "would be superseded", "s keeps the other")
        await user.press("s")
        assert live(workspace) == [TITLE]
        await user.press("u")
        await user.sees("Resolve Load the env file")
        await user.press("a")
        assert live(workspace) == ["Load the env file"]
        await user.press("i")
        await user.sees("Prefers metric units", "from Hermes's notes")
