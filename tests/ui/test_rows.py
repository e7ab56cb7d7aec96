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
