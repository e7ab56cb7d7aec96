from beacon_tui.lessons.review.queue import queue
from beacon_tui.workspace import Workspace
from tests.lessons.assist.server import HANG, KEY, completion, error, lesson, scores
from tests.ui.driver import NARROW, workstation


async def test_each_dialog_asks_first_and_can_be_left(places, sample, server, configure):
    configure()
    with Workspace(places) as workspace:
        async with workstation(workspace, NARROW) as user:
            await user.press("2", "V", "enter")
            await user.sees(f"{server.url}/jev", "from TYPESAFE_API_KEY", "$0.00035", "THE TEXT")
            assert KEY not in user.screen
            assert not server.received
            server.answer(error(404, "[/oops]"), scores(0.2), HANG)
            await user.press("y")
            await user.sees("404: [/oops]", "y send")
            await user.press("y")
            await user.sees("Not promoted: task_success is 0.20")

            await user.press("escape", "F", "y")
            await user.until(lambda: len(server.received) == 3)
            await user.press("escape")
            await user.until(server.abandoned.is_set)
            server.answer(completion({"lessons": [lesson(1)]}), completion(lesson(1, title="New")))
            await user.press("F", "y")
            await user.sees("1 candidate in the inbox", "cites #1")

            await user.press("escape", "1", "e", "f2")
            await user.sees("y send")
            await user.press("a", "y")
            await user.sees("+ New", "a accept")
            await user.press("a")
            await user.until(lambda: "New" in [one.content.title for one in queue(workspace)])
