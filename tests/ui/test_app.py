"""What surrounds the views: help, palette, themes, status, and other processes."""

import subprocess
import sys
import threading

import pytest

from beacon_index.model import UserError
from beacon_tui.ingest.ingestor import Ingestor
from beacon_tui.ui import state
from beacon_tui.ui.app import Workstation
from beacon_tui.workspace import Workspace
from tests.ui.driver import NARROW, NOW, TOP_ITEM, WIDE, User, log_command, workstation


async def test_an_empty_history_offers_the_demo(empty):
    async with workstation(empty, NARROW) as user:
        await user.sees("Press d to try the demo")
        await user.pilot.press("a", "e", "r", "s", "z", "enter", "d")
    assert user.app.return_value == "demo"


async def test_help_and_the_palette_offer_the_keys_of_the_view(demo):
    async with workstation(demo) as user:
        await user.press("question_mark")
        await user.sees("put off until tomorrow", "command palette")
        await user.press("escape", "ctrl+p")
        await user.type("approve the")
        await user.sees("Approve the draft as it is")
        await user.until(lambda: "Next theme" not in user.screen)
        await user.press("enter")
        await user.sees("Lessons 1")
        await user.press("2", "question_mark")
        await user.sees("next failure that was fixed", "mark the event as evidence")
        assert "put off" not in user.screen
        await user.press("escape", "ctrl+p")
        await user.type("raw record")
        await user.sees("Show or hide the raw record")
        await user.until(lambda: "Next theme" not in user.screen)
        await user.press("enter")
        await user.sees(" raw record ─")
        await user.press("t")
        await user.until(lambda: "#fbfaf7" in user.svg and "#11151c" not in user.svg)


async def test_letters_typed_hard_on_the_search_key_are_text(demo):
    async with workstation(demo) as user:
        user.type_ahead(*"/aq h", "tab")
        await user.sees("│ aq harness:")
        assert user.app.return_code is None and demo.lessons.count("approved") == 0
        await user.press("escape")
        await user.pilot.press("q")
        assert user.app.return_code == 0


def test_an_unknown_theme_is_named_with_the_choices(places):
    places.settings.parent.mkdir(parents=True)
    places.settings.write_text('theme = "neon"')
    with pytest.raises(UserError, match=r"`theme`.*beacon-light"):
        Workspace(places)


async def test_skips_and_unreadable_sources_are_counted_and_explained(home, demo):
    with log_command(home, "s", "ls").open("ab") as log:
        log.write(b"{broken\n\xff\xfe\n")
    loop = home / ".claude/projects/demo/loop.jsonl"
    loop.symlink_to(loop)
    async with workstation(demo) as user:
        await user.sees("1 unreadable", "2 skipped", "Inbox 4")
        await user.press("exclamation_mark")
        await user.sees("not valid JSON", "not UTF-8", "loop.jsonl: cannot be read")


async def test_a_second_workstation_follows_the_first_and_then_takes_over(home, demo, places):
    with Workspace(places) as other:
        first = Ingestor(other)
        turn = first.turn()
        assert turn.__enter__()
        async with workstation(demo) as user:
            await user.sees("shared index")
            list(first.steps(first.sources))
            await user.sees("Inbox 4")
            turn.__exit__(None, None, None)
            log_command(home, "s", "echo taken over")
            await user.sees("indexed", "echo taken over")


async def test_approving_does_not_wait_for_an_export_that_fails(home, demo, places):
    places.settings.parent.mkdir(parents=True)
    places.settings.write_text(
        f'[[export.mcp]]\nname = "notes"\ncommand = ["{home}/absent"]\ntool = "add"\n'
        'arguments = { text = "{text}" }'
    )
    with Workspace(places, clock=lambda: NOW) as workspace:
        async with workstation(workspace) as user:
            await user.press("a")
            await user.sees("Lessons 1", "export failing 1")
            await user.press("exclamation_mark")
            await user.sees("No such file", "attempt 1 failed")
            await user.press("R")
            await user.sees("attempt 2 failed")


async def test_own_keys_and_theme_take_effect(demo, places):
    (places.settings.parent / "themes").mkdir(parents=True)
    (places.settings.parent / "themes/mine.toml").write_text('background = "#010203"')
    (places.settings.parent / "themes/broken.toml").write_text('background = "dusk"')
    places.settings.write_text('theme = "mine"\n[keys]\napprove = "A"\npreview = "f5"')
    with Workspace(places, clock=lambda: NOW) as workspace:
        async with workstation(workspace) as user:
            await user.sees("A approve", "Theme left out")
            assert "#010203" in user.svg
            await user.press("a", "e", "A")
            await user.sees("ctrl+s approve", "f5 preview")
            await user.press("f5")
            await user.sees("f5 evidence")
            assert workspace.lessons.count("approved") == 0
            await user.press("escape", "A")
            await user.sees("Lessons 1")


async def test_it_reopens_where_it_was_left_unless_the_inbox_has_news(home, demo, places):
    (places.data / "workstation.json").write_text('{"view": [')
    async with workstation(demo) as user:
        assert user.app.current_mode == "inbox"
        await user.press("t", "j", "enter", "j")
        left = (user.app.screen.session.place, user.app.theme)
    async with workstation(demo) as user:
        await user.until(
            lambda: user.app.current_mode == "traces" and user.app.screen.session.place == left[0]
        )
        assert user.app.theme == left[1] != demo.settings.theme
    log_command(home, "s", "npm ci", 1, "Error: KIOSK_TOKEN is not set", after=-900)
    log_command(home, "s", "KIOSK_TOKEN=dev npm ci", after=-890)
    async with workstation(demo) as user:
        await user.sees("Inbox 5")
        await user.until(lambda: user.app.current_mode == "inbox")
        await user.press("2")
        await user.until(lambda: user.app.screen.session.place == left[0])


async def test_without_colour_the_cursor_and_the_focus_still_show(demo, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with workstation(demo) as user:
        await user.sees("┏━ Inbox")
        parts = [part for row in user.app.screen._compositor.render_strips() for part in row]
        styles = [part.style for part in parts if part.style and part.text.strip()]
        assert all(c is None or c.is_default for s in styles for c in (s.color, s.bgcolor))
        assert any(part.text == ">" and part.style.reverse for part in parts)


async def test_search_completes_filters_and_reads_on_as_it_is_scrolled(home, empty):
    for number in range(30):
        log_command(home, "s", f"make step{number:02}", 2, after=number)
    async with workstation(empty, NARROW) as user:
        await user.press("slash", "i", "tab", "f")
        await user.sees("tab failed")
        await user.press("tab")
        await user.sees("is:failed", "Hits 30", "newest first", "step29")
        assert len(user.app.screen.rows.items) < 15
        await user.press(*["pagedown"] * 6)
        await user.sees("step00")
        await user.type(",x")
        await user.sees("is:failed,x matches nothing; try failed")


async def test_the_next_start_shows_the_inbox_before_the_history_is_grouped(demo, monkeypatch):
    async with workstation(demo) as user:
        await user.sees(TOP_ITEM)
    may_group = threading.Event()
    monkeypatch.setattr(state, "queue", lambda *_, **__: may_group.wait(15) and [])
    app = Workstation(demo)
    async with app.run_test(size=WIDE) as pilot:
        try:
            await User(pilot).sees(TOP_ITEM, "in 3 sessions", "ConfigError: no profile selected")
        finally:
            may_group.set()


def test_our_frame_rate_is_not_passed_on_to_an_editor_or_a_harness(monkeypatch):
    monkeypatch.delenv("TEXTUAL_FPS", raising=False)
    program = (
        "import os, beacon_tui.ui.app, textual.constants;"
        "print(textual.constants.MAX_FPS, os.environ.get('TEXTUAL_FPS'))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "240 None\n"
