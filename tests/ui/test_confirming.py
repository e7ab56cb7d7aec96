from beacon_index.model import Content, Project
from beacon_tui.lessons.review.confirming import Judge
from beacon_tui.lessons.review.verdicts import Review
from tests.ui.driver import workstation


async def test_an_agents_approval_is_confirmed_with_one_key(empty):
    agent = Review(empty, Judge("claude_code", is_agent=True))
    made = agent.create(Content(title="Pin the zone", body="Set TZ=UTC."), Project(id="shop"), [])
    agent.approve(agent.find(made.id))
    async with workstation(empty) as user:
        await user.sees("Inbox 1", "approved from an agent's shell")
        assert "similar lesson" not in user.screen
        await user.press("a")
        await user.sees("This review: 1 approved")
    lesson = empty.lessons.get(made.id)
    assert (lesson.unconfirmed, lesson.decided_in) == (False, "inbox")
