from textual.events import Paste

from beacon_tui.analysis.drafts.drafting import PLACEHOLDER
from beacon_tui.demo import write_demo
from tests.ingest.helpers import configured
from tests.ui.driver import NARROW, NOW, log, log_command, workstation


async def test_evidence_and_the_mouse_lead_to_the_sessions_listed_by_day(demo):
    async with workstation(demo) as user:
        await user.press("G", "enter")
        await user.sees("Timeline", "set up, then passed")
        assert ">╭" in user.row("$ ✗ 1 pnpm test checkout")
        await user.press("escape")
        await user.sees("4 of 4")
        await user.pilot.click(offset=(user.row("Traces").index("Traces"), 0))
        await user.sees("Today", "Yesterday", "cursor · parcel-api")
        assert "Move the shipping" in user.row("14:59●")
        assert "●" not in user.row("The checkout tests")[:12]
        assert "✗→✓ ✗1" in user.row("claude · storefront")
        rows = user.screen.splitlines()
        await user.pilot.click(offset=(12, rows.index(user.row("Move the shipping"))))
        await user.sees("● following")


async def test_n_visits_each_fix_and_goes_on_to_the_next_session(demo):
    async with workstation(demo, NARROW) as user:
        await user.press("2", "j", "n")
        await user.sees("failed, corrected by", "ConfigError: no profile selected")
        assert ">╭" in user.row("$ ✗ 1 alembic upgrade head")
        assert "╰" in user.row("$ ✓   PARCEL_PROFILE=dev")
        assert "harmless" in user.row("grep -rn PROFILE")
        await user.press("n")
        await user.sees("edited, then passed")
        await user.press("n")
        await user.sees("Cannot find module")
        await user.press("N")
        await user.sees("edited, then passed")


async def test_the_inspector_draws_each_kind_of_event(demo):
    async with workstation(demo) as user:
        await user.press("2", "j", "enter", "j")
        await user.sees("MCP call", '"query": "delivery window"', "PAR-212")
        await user.press("j")
        await user.sees("has to be nullable.")
        await user.press("j")
        await user.sees("app/models.py  +1 -0", "+     delivery_window")
        await user.press("w")
        await user.sees("raw record", '"type": "assistant"')
        await user.press("w", "full_stop", "j")
        await user.sees("Cache read   14,200", "Cache write  not recorded")


async def test_approvals_and_withheld_text_are_shown_as_such(home, empty):
    log(home, "s", "prompt.submitted", content={"included": False, "hash": "ab", "bytes": 12})
    refusal = {"decision": "deny", "reason": "not on main"}
    log(home, "s", "approval.denied", 1, approval=refusal, command={"command": "git push -f"})
    async with workstation(empty) as user:
        await user.press("2")
        await user.sees("Approval: denied", "not on main", "git push -f")
        await user.press("enter", "g")
        await user.sees("only a hash of this text (12 bytes)")


async def test_search_takes_a_paste_of_several_lines_and_opens_a_hit(demo):
    async with workstation(demo) as user:
        await user.press("slash")
        await user.type("zzzz")
        await user.sees("No matches")
        await user.press("ctrl+u")
        user.app.post_message(Paste("Error: browserType.launch:\n  Executable doesn't exist"))
        await user.sees("Hits 1", "browserType.launch: Executable doesn't exist")
        user.type_ahead("ctrl+u", *"autocommit_bl", "enter")
        await user.sees("Timeline · Cursor", "autocommit_block")
        assert ">" in user.row("edit  migrations/7c1e.py")


async def test_marked_events_become_a_draft_that_needs_a_real_body(demo):
    async with workstation(demo) as user:
        await user.press("2", "d", "escape")
        assert demo.lessons.count("candidate") == 0  # A draft is kept only once it is touched.
        await user.press("j", "j", "j", "enter", "G", "k", "k", "k", "m", "m")
        await user.sees("2 marked")
        await user.press("d")
        await user.type("Index concurrently")
        await user.press("ctrl+s")
        await user.sees("placeholder", PLACEHOLDER[:20])
        await user.pilot.click("#body")
        await user.press("f7")
        await user.type("Always.")
        await user.press("escape", "1")
        await user.sees("Inbox 5", "drafted by hand")
        user.app.screen.query_one("#queue").select(demo.lessons.select(["candidate"])[0].id)
        await user.press("a")
    (lesson,) = demo.lessons.select(["approved"])
    assert (lesson.content.kind, lesson.content.body) == ("correction", "Always.")
    assert [event.type for event in lesson.evidence[0].events] == ["command", "user_message"]


async def test_appended_lines_appear_with_no_key_pressed(home, empty):
    async with workstation(empty) as user:
        await user.sees("No sessions found yet")
        log_command(home, "new", "make serve", 2, "fatal: no port")
        await user.sees("Live ●1", "make serve")
        log_command(home, "new", "PORT=80 make serve", after=1)
        await user.press("full_stop")
        await user.sees("Inbox 1", "Set PORT=80")
        await user.press("3")
        log_command(home, "new", "curl localhost", output="it is up", after=2)
        await user.sees("it is up", "following")
        await user.press("enter", "k")
        log_command(home, "new", "make stop", output="now down", after=3)
        await user.sees("1 new")
        assert "now down" not in user.screen
        await user.press("f")
        await user.sees("now down")


async def test_markup_and_escapes_stay_text_on_every_screen(home, empty):
    nasty = "[/oops] [red]x \x1b[2J \u202e <b>y</b> &#27;"
    log(home, "s[/id]", "prompt.submitted", prompt={"text": nasty})
    log_command(home, "s[/id]", f"make go {nasty}", 1, f"error: {nasty}", after=1)
    log_command(home, "s[/id]", f"A=[/1] make go {nasty}", after=2)
    async with workstation(empty, (200, 40)) as user:
        for keys in (
            ["1"],
            ["e"],
            ["escape", "r"],
            ["escape", "a", "4"],
            ["slash", "escape", "2", "n"],
            ["g"],
            ["w"],
            ["w", "slash", "o", "o"],
        ):
            await user.press(*keys)
            await user.sees("[/oops] [red]x")
            assert not {"\x1b", "\u202e"} & set(user.screen)
        assert "␛[2J <U+202E> <b>y</b>" in user.screen


async def test_long_output_shows_head_and_tail_and_opens_whole(home, empty):
    log_command(home, "s", "seq 1000", output="\n".join(f"row {n}" for n in range(1000)))
    async with workstation(empty) as user:
        await user.press("2", "tab", "tab", "end")
        await user.sees("row 999")
        await user.press("enter", "end")
        await user.sees("row 970", "P pager")


async def test_the_list_shows_machines_and_filters_by_them(home, places):
    write_demo(home, NOW)
    log_command(home / "sync", "far", "make remote")
    with configured(places, '[[machines]]\nlabel = "laptop"\nhome = "~/sync"') as workspace:
        async with workstation(workspace) as user:
            await user.press("2")
            await user.sees("Traces 6", "kiosk @laptop")
            await user.press("M")
            await user.sees("Traces 5 · local")
            await user.press("M")
            await user.sees("Traces 1 · laptop", "make remote")


async def test_trap_22_a_title_with_a_closing_tag_is_only_text(home, empty):
    log(home, "s", "prompt.submitted", prompt={"text": "see [/tmp/x] now"})
    async with workstation(empty) as user:
        await user.press("2", "slash", "n")
        await user.sees("─ see [/tmp/x] now")
