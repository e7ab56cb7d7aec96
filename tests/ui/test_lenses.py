from beacon_tui.ui.screens.sessions.lenses import LensScreen
from tests.ui.driver import NARROW, log, log_command, workstation


async def test_lenses_follow_the_session_and_lead_to_the_event(home, empty):
    change = {"path": "/demo/kiosk/[/b].py", "diff": "@@ -1 +1 @@\n-slow = 1\n+fast = 1\n"}
    log(home, "s", "file.modified", file=change)
    log_command(home, "s", "curl https://example.com", after=1)
    async with workstation(empty, NARROW) as user:
        await user.app.push_screen(LensScreen("session:cursor:s"))
        await user.sees("modified [/b].py", "+ fast = 1")
        await user.press("l")
        await user.sees("tokens not recorded", "By model: not recorded")
        await user.press("l")
        await user.sees("untrusted 1")
        log_command(home, "s", "git push --force", after=2)
        await user.sees("consequential 1")
        await user.press("j")
        await user.sees("Overwrites or deletes history")
        await user.press("enter")
        await user.sees("Timeline", "#3 command")
