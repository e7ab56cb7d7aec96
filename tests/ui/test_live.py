from beacon_adapters.harnesses.injected import NOT_RUN, marked
from beacon_index.model import SECOND, parse_time
from beacon_tui.workspace import Workspace
from tests.records import append, claude, claude_call, claude_file, claude_result, claude_run, stamp
from tests.ui.driver import NARROW, workstation

OTHER = "0198c0de-0000-7000-8000-000000000002"
ERROR = "RuntimeError: TILL_ENV is not set (expected 'test' or 'prod')"


class Clock:
    def __init__(self, seconds):
        self.seconds = seconds

    def __call__(self):
        return parse_time(stamp(0)) + self.seconds * SECOND


async def test_it_follows_the_active_session_and_says_what_each_is_doing(home, places):
    first, second, clock = claude_file(home), claude_file(home, OTHER), Clock(60)
    append(first, claude(1, "user", "Price the basket"), claude(2, "assistant", "It is priced."))
    append(second, claude(3, "user", "Build the docs", sessionId=OTHER))
    with Workspace(places, clock=clock) as workspace:
        async with workstation(workspace) as user:
            await user.press("3")
            await user.sees("◆ waiting for you", "● working", "you   Build the docs", "following")

            append(first, claude(17, "user", "Test it"))
            append(first, claude_call(18, "long", "Bash", {"command": "make slow"}))
            await user.sees("▶ running 0:42 make slow", "you   Test it", "no result yet")

            await user.press("enter", "k")
            append(second, *claude_run(20, "mkdocs build", sessionId=OTHER))
            append(first, claude_result(19, "long", "done"), claude(19.5, "assistant", "Passed."))
            await user.sees("↓ 1 new", "$ ✓   make slow")
            assert "mkdocs build" not in user.screen.partition("\n")[2]
            await user.press("A")
            await user.sees("$ ✓   mkdocs build")

            await user.press("S")
            await user.sees("All live sessions", "Price the basket")
            order = ["Price the basket", "Build the docs", "make slow", "$ ✓   mkdocs build"]
            stream = user.screen.partition("All live sessions")[2]
            assert sorted(order, key=stream.index) == order
            assert "till 0002" in user.row("Build the docs")
            await user.press("k", "enter")
            await user.sees("Timeline", "Passed.")
            assert ">" in user.row("agent Passed.")

            clock.seconds = 2000
            await user.sees("No session has been active")


async def test_a_repeated_failure_gains_its_fix_and_its_lesson_answers_the_next(home, places):
    file = append(claude_file(home), claude(1, "user", "Run the tests"))
    for at in (2, 4, 6):
        append(file, *claude_run(at, "make test", ERROR, 1))
    with Workspace(places, clock=Clock(280)) as workspace:
        async with workstation(workspace, NARROW) as user:
            await user.press("3")
            await user.sees("↻ Same failure 3 times: RuntimeError: TILL_ENV")
            assert ">" in user.row("4 09:00:06")

            append(file, *claude_run(8, "TILL_ENV=test make test", "4 passed"))
            await user.sees("╰ 5 09:00:08 $ ✓   TILL_ENV=test make test")
            await user.until(lambda: "↻" not in user.screen)
            await user.press("d", "ctrl+s")
            await user.sees("Lessons 1")
            (lesson,) = workspace.lessons.select(["approved"])
            assert "TILL_ENV=test make test" in lesson.content.body
            assert "★" not in user.screen

            again = claude_run(30, "make test", ERROR, 1, sessionId=OTHER)
            append(claude_file(home, OTHER), *again)
            await user.sees(f"★ A lesson answers the failure at 09:00: {lesson.content.title[:20]}")


async def test_a_guards_stop_names_its_lesson(home, places):
    reason = marked(f"{NOT_RUN}\n\nLesson memory_1: Use [od]\nNot cat.")
    call = claude_call(2, "c", "Bash", {"command": "cat -A x"})
    append(
        claude_file(home),
        claude(1, "user", "Show x"),
        call,
        claude_result(3, "c", reason, error=True),
    )
    shown = "stopped by a lesson: Use [od] · cat -A x"
    with Workspace(places, clock=Clock(10)) as workspace:
        async with workstation(workspace) as user:
            await user.press("3")
            await user.sees(shown, "not run")
            await user.press("S")
            await user.sees("All live sessions", shown)
