import json
import sqlite3
import subprocess
import threading
from contextlib import suppress

import pytest

from beacon_adapters.harnesses.hooks import UnanswerableError
from beacon_tui.hook.answer import answer
from beacon_tui.lessons.impact.backtest import Backtester
from beacon_tui.lessons.review.queue import evidence_for, queue
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.workspace import Workspace
from tests.hook import payloads
from tests.lessons.assist.server import Server, completion, lesson
from tests.records import CWD, append, beacon_command, beacon_log, claude_file, claude_run, ingest
from tests.ui.driver import NARROW, workstation

UNSET = "RuntimeError: TILL_ENV is not set"
LOCKED = "sqlite3.OperationalError: ledger database is locked by another writer"
TESTS, FIX = "python3 -m unittest", "TILL_ENV=test python3 -m unittest"


def ran(home, session, directory, *commands):
    for at, (command, output) in enumerate(commands):
        result = {"command": command, "exit_code": int(bool(output)), "output": output}
        line = beacon_command(at * 20, command, harness="cursor", session=session)
        line["session"]["working_directory"] = str(directory)
        append(beacon_log(home), line | {"command": result})


def history(home, directory=CWD):
    """The lesson's failure in two harnesses, once fixed otherwise, and two other failures."""
    runs = {
        "second": [(TESTS, UNSET), (FIX, "")],
        "otherwise": [("make seed", UNSET), ("make seed --environment-overrides", "")],
        "locked": [("make ledger", LOCKED)],
        "typo": [("cargo build", "error[E0425]: cannot find value `totl` in this scope")],
    }
    for session, commands in runs.items():
        ran(home, session, directory, *commands)
    where = {"cwd": str(directory)}
    append(
        claude_file(home), *claude_run(1, TESTS, UNSET, 1, **where), *claude_run(9, FIX, **where)
    )


def results(backtest):
    return sorted((case.failure.command, case.result) for case in backtest.cases)


@pytest.fixture
def entry(home, empty):
    history(home)
    ingest(empty)
    return next(entry for entry in queue(empty) if "TILL_ENV=test" in entry.content.title)


def test_the_backtest_tells_its_own_failures_from_the_others(empty, entry):
    backtester = Backtester(empty, entry)
    own = [("make seed", "other_fix"), (TESTS, "matched"), (TESTS, "matched")]
    backtest = backtester.run(entry.content)
    assert results(backtest) == own
    assert backtest.cost[:2] == (2, 28)
    wider = entry.content.model_copy(update={"applicability": f'when it says "{LOCKED}"'})
    assert results(backtester.run(wider)) == [("make ledger", "other_error"), *own]


def test_a_failure_of_its_own_that_the_hook_would_pass_over_is_missed(home, empty):
    ran(home, "s", CWD, ("npm run check", "Found 1 error."), ("CI=1 npm run check", ""))
    ingest(empty)
    [entry] = queue(empty, everything=True)
    vague = entry.content.model_copy(update={"title": "Mind it", "applicability": "", "body": "Do"})
    backtest = Backtester(empty, entry).run(vague)
    assert results(backtest) == [("npm run check", "missed")]
    assert backtest.cost == (0, 0, 0)


@pytest.mark.parametrize("trigger", [f'when it says "{LOCKED}"', "on `totl`"])
def test_the_hook_fires_on_exactly_what_the_backtest_said(empty, entry, trigger):
    content = entry.content.model_copy(update={"applicability": trigger})
    said = Backtester(empty, entry).run(content).having("matched", "other_error", "other_fix")
    Review(empty).approve(entry, content)
    failures, fired = empty.history.failures(), []
    for failure in failures:
        event = empty.history.event(failure.trace_id, failure.event_id)
        payload = payloads.claude(
            session_id=failure.trace_id,
            tool_input={"command": event.command},
            error=f"Exit code 1\n{event.output}",
        )
        with suppress(UnanswerableError):
            answer("claude_code", json.dumps(payload), None, empty.places.data, lambda _: None)
            fired.append(failure.trace_id)
    assert sorted(fired) == sorted(case.trace.id for case in said)
    assert 0 < len(fired) < len(failures)


async def test_typing_goes_on_during_a_backtest_and_a_failure_opens(empty, entry, monkeypatch):
    may_answer, run = threading.Event(), Backtester.run
    async with workstation(empty, NARROW) as user:
        monkeypatch.setattr(Backtester, "run", lambda *given: may_answer.wait(15) and run(*given))
        user.type_ahead(*"eq", "backspace", *"arq", "tab", "home", "ctrl+k", *"now", "shift+tab")
        await user.sees("unittestarq", "When   now ", "Reading past failures")
        may_answer.set()
        await user.sees("2 failures, 2 sessions, 2 harnesses", "2 attempts, 28s", "1 unrelated")
        user.app.screen.query_one("#when").value = f'when it says "{LOCKED}"'
        await user.sees("Fires on 2 unrelated")
        await user.press("ctrl+f", "enter")
        await user.sees("back to the draft", "make ledger")
        await user.press("escape", "escape", "z")
        await user.sees("unittestarqz")
    assert empty.lessons.count("approved") == 0
    assert empty.lessons.draft(entry.id).content.title.endswith("unittestarqz")


async def test_citations_follow_the_text_until_they_are_edited(home, empty, tmp_path):
    checkout = tmp_path / "till"
    (checkout / "bin").mkdir(parents=True)
    for name in ("setup.sh", "seed.sh"):
        (checkout / "bin" / name).write_text("true\n")
    subprocess.run(["git", "init", "-q", checkout], check=True)
    ran(home, "s", checkout, (TESTS, UNSET), (FIX, ""))
    async with workstation(empty, NARROW) as user:
        await user.press("e")
        body, cites = (user.app.screen.query_one(name) for name in ("#body", "#cites"))
        body.text = "Run `bin/setup.sh` first."
        await user.sees("Cites  bin/setup.sh")
        cites.focus()
        await user.press("end", "x")
        await user.sees("“bin/setup.shx” is not in")
        await user.press("ctrl+s")
        await user.sees("· The citation “bin/setup.shx” is not in", "▌ The citation")
        await user.press("ctrl+u")
        body.text = "Run `bin/seed.sh` first."
        await user.until(lambda: "· The citation" not in user.screen)
        await user.press("ctrl+s")
    [stored] = empty.lessons.select(["approved"])
    assert (stored.content.body, stored.content.citations) == ("Run `bin/seed.sh` first.", [])


async def test_an_improved_draft_is_taken_and_can_be_swapped_back(home, places):
    ran(home, "s", CWD, (TESTS, UNSET), (FIX, ""))
    with Server() as server:
        places.settings.parent.mkdir(parents=True, exist_ok=True)
        places.settings.write_text(f'[models]\nmodel = "m1"\nendpoint = "{server.url}"\n')
        server.answer(completion(lesson(1, title="Better words")))
        with Workspace(places) as workspace:
            async with workstation(workspace, NARROW) as user:
                await user.press("e", "f2")
                await user.sees("y send")
                await user.press("y")
                await user.sees("a accept")
                await user.press("a")
                await user.sees("Title  Better words", "draft saved")
                await user.press("ctrl+r")
                await user.sees("Title  Set TILL_ENV=test")
        server.shutdown()


async def test_escape_does_not_drop_a_draft_that_cannot_be_saved(demo, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(demo.lessons, "save_draft", full)
    async with workstation(demo, NARROW) as user:
        await user.press("e", "x", "escape")
        await user.sees("NOT SAVED", "discards")
        await user.press("escape")
        assert len(user.app.screen_stack) == 1


def test_a_missed_failure_with_no_error_line_is_not_one_to_quote(home, empty):
    ran(home, "s", CWD, ("npm run check", "M"), ("CI=1 npm run check", ""))
    ingest(empty)
    [entry] = queue(empty, everything=True)
    backtest = Backtester(empty, entry).run(entry.content)
    assert results(backtest) == [("npm run check", "unquotable")]
    assert backtest.doubt == "Misses all its own failures"


async def test_a_small_inbox_shows_the_fix_and_tells_of_unrelated_failures(empty, entry):
    async with workstation(empty, NARROW) as user:
        user.app.screen.query_one("#queue").select(entry.id)
        await user.sees("Fires on 1 unrelated failure", "stops unittest")
        assert "✗" in user.row("Failed") and "✓ TILL_ENV=test" in user.row("Worked")


def test_evidence_leads_with_the_failure_that_the_draft_quotes(home, empty):
    chatter = f"{'collecting ' * 9}\n" * 50
    buried = f"{chatter}{UNSET}\n{chatter}"
    attempts = ("pytest --lf -x -vv", LOCKED), ("pytest", buried), ("TILL_ENV=test pytest", "")
    ran(home, "s", CWD, *attempts)
    ingest(empty)
    [entry] = queue(empty, everything=True)
    [evidence] = evidence_for(empty.history, entry)
    assert UNSET in entry.content.body and UNSET in evidence.events[0].output
    assert any(LOCKED in event.output for event in evidence.events)
