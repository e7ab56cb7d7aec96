import pytest

from tests.ui.driver import NARROW, workstation


@pytest.mark.parametrize("end", [0, -1])
async def test_a_list_filled_while_frames_are_held_shows_its_cursor(demo, end):
    """Textual holds frames back while it rebuilds the footer, which may be when a read ends."""
    async with workstation(demo, NARROW, notifications=False) as user:
        await user.press("5", "v")
        rows = user.app.screen.query_one("#traces")
        sessions = rows.items
        rows.select(sessions[end].id)
        await user.settle()
        undisturbed = await user.photograph()

        rows.fill([])
        await user.photograph()
        with user.app.batch_update():
            rows.fill(sessions)
            rows.select(sessions[end].id)
            await user.settle()

        assert await user.photograph() == undisturbed, user.screen
        assert user.screen.splitlines()[2].startswith("│>")


async def test_the_cursor_stays_in_sight_when_a_heading_appears_above_it(demo):
    async with workstation(demo, (80, 14), notifications=False) as user:
        await user.press("a", "a", "a", "a", "4")
        user.app.screen.query_one("#list").styles.min_height = 5  # Too short for four lessons.
        await user.photograph()
        await user.press("G")
        await user.press("r", "enter")
        await user.sees("Lessons 3")
        await user.photograph()
        assert "│>" in user.screen and "retired" in user.row("│>"), user.screen
