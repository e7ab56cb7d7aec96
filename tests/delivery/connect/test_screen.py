from beacon_tui.delivery.connect.checks import connections
from beacon_tui.delivery.connect.plan import ConnectPlan
from beacon_tui.demo import write_demo
from beacon_tui.ui.app import Workstation
from beacon_tui.workspace import Workspace
from tests.ui.driver import NOW, User, workstation

OFFER = "No agent gets your lessons yet"


async def test_the_offer_is_made_once_and_the_screen_connects(home, places, monkeypatch):
    told = []  # A notice on the screen could time out before it is read.
    monkeypatch.setattr(Workstation, "notify", lambda *_, title="", **__: told.append(title))
    write_demo(home, NOW)
    with Workspace(places, clock=lambda: NOW) as workspace:
        async with workstation(workspace) as user:
            assert OFFER not in told
            await user.press("a")
            await user.until(lambda: OFFER in told)
        told.clear()
        async with workstation(workspace) as user:
            await user.press("a")
            assert told == ["Approved · u undoes"]
            await user.press("C")
            await user.sees("~/.claude.json", '+  "mcpServers": {')
            assert not any(agent.connected for agent in connections(places))
            await user.press("y")
            await user.sees("Connected Claude Code")
    assert all(agent.connected for agent in connections(places))


async def test_those_connected_before_guards_are_told_once(home, places, workspace, monkeypatch):
    told = []
    monkeypatch.setattr(Workstation, "notify", lambda _, text, **__: told.append(text))
    ConnectPlan(places, ["opencode"]).apply()
    (home / ".config/opencode/plugins/beacon-tui.js").unlink()
    for _ in range(2):
        async with workstation(workspace) as user:
            await user.until(lambda: told)
            await user.app.workers.wait_for_complete()
    (notice,) = told
    assert "cannot stop a call in OpenCode" in notice


async def test_the_demo_never_connects(workspace):
    async with Workstation(workspace, demo=True).run_test() as pilot:
        user = User(pilot)
        await user.press("C")
        assert "Connect agents" not in user.screen
