from beacon_tui.ui.screens.sessions.blame import BlameScreen
from beacon_tui.ui.screens.sessions.share import ExportScreen, ResumeScreen
from tests import records as r
from tests.ingest.helpers import session
from tests.sessions.harness import install
from tests.ui.driver import NARROW, workstation


async def test_blame_tells_a_lines_story_and_opens_its_event(home, empty, monkeypatch):
    code = "total = sum(line.price for line in basket[/x])\n"
    (home / "shop").mkdir()
    (home / "shop/till.py").write_text(f"by_hand = True\n{code}")
    monkeypatch.chdir(home)
    session(home, "s", 0, "Add up the [/basket]", cwd=str(home))
    written = {"file_path": str(home / "shop/till.py"), "content": code}
    r.append(
        r.claude_file(home, "s"),
        r.claude_call(1, "w", "Write", written, sessionId="s", cwd=str(home)),
        r.claude_result(2, "w", "ok", sessionId="s", cwd=str(home)),
    )
    async with workstation(empty, NARROW) as user:
        await user.app.push_screen(BlameScreen("till.py:1"))
        await user.sees("1 of 2 lines from 1 session", "No recorded edit wrote this line.")
        await user.press("tab")
        await user.sees("high confidence", "Add up the [/basket]")
        await user.press("enter")
        await user.sees("Timeline", "#2 file")


async def test_export_asks_before_replacing_and_resume_before_running(home, empty, monkeypatch):
    monkeypatch.chdir(home)
    started = install("codex", home / "bin", monkeypatch)
    trace_id = session(home, "s", 0, "Tidy the [/till]")
    (home / "till-s.jsonl").write_text("mine")
    async with workstation(empty, NARROW) as user:
        trace = empty.history.trace(trace_id)
        await user.app.push_screen(ExportScreen(trace))
        await user.press("tab", "enter")
        await user.sees("till-s.jsonl", "that file exists")
        assert (home / "till-s.jsonl").read_text() == "mine"
        await user.press("enter")
        assert "Tidy the [/till]" in (home / "till-s.jsonl").read_text()

        await user.app.push_screen(ResumeScreen(trace))
        await user.sees("$ claude BRIEF", "directory is gone")
        await user.press("tab", "tab")
        await user.sees("$ codex BRIEF", "> Tidy the [/till]")
        assert started() is None
        await user.press("enter")
        assert "> Tidy the [/till]" in started()[1]
