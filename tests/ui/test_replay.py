from tests.records import append, claude, claude_call, claude_file, claude_result, claude_run
from tests.ui.driver import NARROW, workstation


def edit(at, old, new):
    change = {"file_path": "/srv/till/price.py", "old_string": old, "new_string": new}
    return [
        claude_call(at, f"edit-{at}", "Edit", change),
        claude_result(at + 0.5, f"edit-{at}", ""),
    ]


def reply(at, text, sent):
    usage = {"input_tokens": sent, "output_tokens": 100}
    blocks = [{"type": "text", "text": text}]
    return claude(at, "assistant", blocks, message={"id": f"m{at}", "usage": usage})


def write_session(home):
    append(
        claude_file(home),
        claude(0, "user", "Fix the price"),
        reply(1, "Looking.", 400),
        *claude_run(2, "make test", "RuntimeError: TILL_ENV is not set", 1),
        *edit(4, "rate = 1", "rate = 2"),
        *claude_run(6, "TILL_ENV=test make test", "4 passed"),
        claude(600, "user", "Make it three"),
        *edit(601, "rate = 2", "rate = 3"),
        reply(603, "It is three now.", 700),
    )


async def test_stepping_shows_only_what_has_happened_and_the_state_so_far(home, empty):
    write_session(home)
    async with workstation(empty) as user:
        await user.press("2", "p")
        await user.sees("paused", "1 of 8", "No file has been changed yet")
        assert "make test" not in user.screen

        await user.press("right_square_bracket")
        await user.sees(
            "3 of 8", "TILL_ENV is not set", "elapsed 0:02", "tokens 500", "context 400"
        )
        assert "TILL_ENV=test" not in user.screen
        await user.press("right", "right")
        await user.sees("TILL_ENV=test make test", "modified price.py +1 -1", "rate = 2")

        await user.press("right_curly_bracket")
        await user.sees("6 of 8", "turn 2", "elapsed 10:00")
        await user.press("G")
        await user.sees("ended", "context 700")
        await user.press("tab", "enter")
        await user.sees("rate = 1", "rate = 3")
        assert "rate = 2" not in user.screen

        await user.press("escape", "left_square_bracket")
        await user.sees("3 of 8", "No file has been changed yet", "tokens 500")
        assert "TILL_ENV=test" not in user.screen


async def test_it_plays_through_a_long_pause_and_scrubs(home, workspace):
    write_session(home)
    async with workstation(workspace, NARROW) as user:
        await user.press("2", "p")
        await user.press("plus", "plus", "plus", "space")
        await user.sees("ended · 16× · 8 of 8", "It is three now.")

        await user.pilot.click("#scrubber", offset=(2, 1))
        await user.sees("paused", "1 of 8")
        await user.press("pagedown")
        await user.sees("3 of 8")
        assert "Make it three" not in user.screen
