import shlex
import sys

from beacon_tui.ui.outline import loading
from beacon_tui.ui.screens.sessions import session_timeline
from beacon_tui.ui.screens.sessions.blame import BlameScreen
from beacon_tui.ui.screens.sessions.lenses import LensScreen
from beacon_tui.ui.screens.sessions.replay import ReplayScreen
from beacon_tui.ui.screens.sessions.share import ExportScreen, ResumeScreen
from tests.ui.driver import NARROW, log, log_command, workstation


def write_session(home):
    log(home, "s", "prompt.submitted", -2000, prompt={"text": "first task"})
    for n in range(30):
        log_command(home, "s", f"cat part{n}.txt", output=f"hay {n}", after=-1990 + n)
    log_command(home, "s", "make docs", 2, "fatal: no theme", after=-1900)
    log(home, "s", "prompt.submitted", -900, prompt={"text": "second task"})
    rows = [f"row {n}" for n in range(3000)]
    rows[1500] = "a needle \x9b2J"
    log_command(home, "s", "seq 3000", output="\n".join(rows), after=-890)
    log_command(home, "s", "echo needle", after=-880)


async def test_a_long_trace_is_folded_filtered_and_jumped_through(home, empty, monkeypatch):
    for module in (loading, session_timeline):
        monkeypatch.setattr(module, "GLIMPSE", 10)
    write_session(home)
    async with workstation(empty, NARROW) as user:
        await user.press("2", "greater_than_sign")
        await user.sees("#33 prompt", "later", "▐│")
        await user.press("minus")
        await user.sees("reading, 30 events", "reads folded")
        await user.press("minus", "minus")
        assert "✗1 32 events" in user.row("▸ first task")
        await user.press("left_square_bracket")
        await user.sees("fatal: no theme", "▸ second task")
        await user.press("o")
        assert ">" in user.row("▸ first task")
        await user.press("plus", "T", "j", "enter", "Z")
        await user.sees("only prompts")
        assert "make docs" not in user.screen
        assert "Inspector" not in user.screen


async def test_finding_copying_paging_and_marks_that_last(home, empty, monkeypatch, tmp_path):
    paged = tmp_path / "paged"
    pager = [sys.executable, "-c", "import shutil, sys; shutil.copy(sys.argv[2], sys.argv[1])"]
    monkeypatch.setenv("PAGER", shlex.join([*pager, str(paged)]))
    write_session(home)
    async with workstation(empty) as user:
        await user.press("2", "ctrl+f")
        await user.type("nee")
        await user.sees("1 of 2", "• a needle <U+009B>2J")
        await user.press("enter", "y")
        assert user.app.clipboard == "seq 3000"
        await user.press("number_sign")
        assert user.app.clipboard.endswith("show session:cursor:s --around-event 34")
        await user.press("enter")
        await user.sees("row 1501")
        await user.press("P")
        assert "row 1499\na needle <U+009B>2J\n" in paged.read_text("utf-8")
        await user.press("escape", "n", "b", "v")
        await user.sees("2 of 2", "◆ reviewed")
    log_command(home, "s", "make later", after=-800)
    async with workstation(empty) as user:
        await user.press("2", "apostrophe")
        await user.sees("reviewed +1", "◆35", "#35 command")


async def test_a_trace_leads_to_replay_lenses_export_resume_and_blame(home, empty):
    log(home, "s", "prompt.submitted", -2000, prompt={"text": "first task"})
    log(home, "s", "file.modified", -1990, file={"path": "/demo/kiosk/src/till.py"})
    doors = {"p": ReplayScreen, "l": LensScreen, "E": ExportScreen, "R": ResumeScreen}
    async with workstation(empty, NARROW) as user:
        await user.press("2", "right_parenthesis")
        for key, screen in doors.items():
            await user.press(key)
            assert isinstance(user.app.screen, screen)
            await user.press("escape")
        await user.press("B")
        assert isinstance(user.app.screen, BlameScreen)
        assert user.app.screen.field.value == "/demo/kiosk/src/till.py"
