from beacon_tui.workspace import Workspace
from tests.records import append, claude, claude_call, claude_file, claude_result, claude_run
from tests.sessions.test_digest import DAY, HOUR, ask, at, reply, slip, write
from tests.ui.driver import workstation


async def test_an_evening_from_the_first_import_to_every_session_reviewed(home, places):
    for number in range(10):
        slip(home, f"slip-{number}", number * HOUR)
    write(home, "tax", ask(DAY, "Fix [/the] tax"), reply(DAY + 1, "Which rate applies to books?"))
    write(home, "docs", ask(DAY + 5, "Build the docs"), reply(DAY + 6))
    with Workspace(places, clock=lambda: at(DAY + 2 * HOUR)) as workspace:
        async with workstation(workspace) as user:
            await user.sees("Mistakes that keep coming back")
            await user.press("5")
            await user.sees("recurred in 10 sessions and cost 10 min", "Stops tillctl")
            await user.press("a")
            assert (workspace.lessons.count("approved"), "approved" in user.row("✓")) == (1, True)
            await user.sees("u undoes")
            await user.press("u", "left_square_bracket")
            await user.sees("Yesterday", "10 min on 1 cause, 1 with no lesson")
            await user.press("G", "k", "k", "k", "k", "i")
            assert user.app.current_mode == "inbox"

            await user.press("5", "escape", "g", "j", "j", "j", "j")
            await user.sees("Today", "Fix [/the] tax", "Which rate applies to books?")
            await user.press("R")
            await user.sees("Resume “Fix [/the] tax”")
            await user.press("escape", "enter")
            await user.sees("agent Which rate applies to books?")
            await user.press("escape", "v")
            await user.sees("To review: 2 of 2", "you   Fix [/the] tax")
            await user.press("v")
            await user.sees("To review: 1 of 2", "you   Build the docs")
            await user.press("u")
            await user.sees("To review: 2 of 2", "you   Fix [/the] tax")
            assert not workspace.lessons.marks.reviewed()
            await user.press("v")
            await user.press("v")
            await user.sees("all reviewed")
            assert len(workspace.lessons.marks.reviewed()) == 2

            await user.press("f")
            await user.type("2026-02-01 2026-02-03")
            await user.press("enter")
            await user.sees("1 Feb to 3 Feb 2026", "No sessions here")

            append(claude_file(home), claude(DAY + 2 * HOUR - 9, "user", "Ship it"))
            append(claude_file(home), *claude_run(DAY + 2 * HOUR - 8, "git push"))
            append(claude_file(home), *claude_run(DAY + 2 * HOUR - 6, "git push -f origin main"))
            await user.press("3")
            await user.sees("!1 ", "forced a push: git push -f origin main", "! forced a push")
            assert "pushed or published" not in user.screen
            await user.press("S")
            await user.sees("All live sessions", "! forced a push")


async def test_a_failure_with_two_causes_leads_to_the_draft_under_the_cursor(home, places):
    def lint(name, at, *rules):
        found = "\n".join(f"{rule}.go:{at}:2: this is not allowed ({rule})" for rule in rules)
        edit = {"file_path": "a.go", "old_string": "a", "new_string": "b"}
        failed, passed = (
            claude_run(at, "golangci-lint run", found, 1),
            claude_run(at + 9, "golangci-lint run"),
        )
        write(
            home,
            name,
            *failed,
            claude_call(at + 3, f"e{at}", "Edit", edit),
            claude_result(at + 4, f"e{at}", "ok"),
            *passed,
        )

    for number in range(1, 5):
        lint(f"one-{number}", number * HOUR, "gocritic")
        lint(f"two-{number}", number * HOUR + 99, "wrapcheck")
    lint("both", 9 * HOUR, "gocritic", "wrapcheck")
    with Workspace(places, clock=lambda: at(2 * DAY)) as workspace:
        async with workstation(workspace, notifications=False) as user:
            await user.press("5")
            await user.sees("These 2 mistakes")
            selected = "gocritic" if "gocritic" in user.row(">") else "wrapcheck"
            await user.press("a")
            assert selected in workspace.lessons.select(["approved"])[0].content.title
            await user.press("u", "g", "j", "a")
            assert selected not in workspace.lessons.select(["approved"])[0].content.title
