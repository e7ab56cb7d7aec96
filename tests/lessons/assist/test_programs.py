"""Stand-ins that print what the real harnesses print. trials/drafting.py runs the real ones."""

import json
import os
import sys

import pytest

from beacon_adapters.harnesses.injected import DRAFTING_SESSION
from beacon_index.model import Content
from beacon_tui.lessons.review.queue import queue
from beacon_tui.lessons.review.rewording import keep
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.lessons.wording import reworded
from tests.cli.processes import run
from tests.hook.payloads import claude as failure
from tests.lessons.assist.server import lesson
from tests.records import append, claude, claude_file, ingest
from tests.ui.driver import NARROW, workstation

IMPROVE = ("memory", "evaluations", "improve")
BETTER = json.dumps(lesson(1, title="Ask ＠ops first", guard="ls", personal=True))
PRINTED = {
    "claude": json.dumps({"type": "result", "is_error": False, "result": BETTER}),
    "gemini": "Loaded credentials.\n" + json.dumps({"response": f"```\n{BETTER}\n```"}, indent=2),
    "opencode": '{"type":"step_start"}\n' + json.dumps({"type": "text", "part": {"text": BETTER}}),
}
STAND_IN = """#!{python} -S
import json, os, sys, time
if sys.argv[1] == "debug":
    sys.exit(print('{{"mcp": {{"notes": {{}}}}}}'))
call = dict(pid=os.getpid(), argv=sys.argv, stdin=sys.stdin.read(), env=dict(os.environ))
with open({log!r}, "a+") as log:
    print(json.dumps(call | dict(cwd=os.getcwd())), file=log)
    log.seek(0)
    replies = {replies!r}
    reply = replies[min(len(log.readlines()), len(replies)) - 1]
time.sleep(60) if reply is None else print(reply)
"""


@pytest.fixture
def install(programs):
    """Returns a function that gives the calls so far. A reply of None hangs."""

    def install(name, *replies):
        log, replies = programs / f"{name}.log", replies or [PRINTED[name]]
        log.write_text("")
        script = STAND_IN.format(python=sys.executable, log=str(log), replies=list(replies))
        (programs / name).write_text(script, "utf-8")
        (programs / name).chmod(0o755)
        return lambda: [json.loads(line) for line in log.read_text().splitlines()]

    return install


@pytest.mark.parametrize(
    ("name", "without_tools"),
    [
        ("claude", "--safe-mode --strict-mcp-config --tools  --no-session-persistence"),
        ("gemini", "--policy deny.toml -e none --allowed-mcp-server-names none"),
        ("opencode", '"permission": {"*": "deny"}'),
    ],
)
def test_an_installed_harness_rewords_a_draft(cli, sample, workspace, install, name, without_tools):
    calls = install(name)
    entry = Review(workspace).find(cli.json("inbox")["items"][0]["id"])
    mine = entry.content.model_copy(
        update={"body": "See @/etc/notes", "guard": "make", "harness": "cline"}
    )
    Review(workspace).save_draft(entry, mine)
    planned = cli.json(*IMPROVE, entry.id, "--dry-run")
    assert "agree with --yes" in cli(*IMPROVE, entry.id).err
    assert calls() == []

    assert cli.json(*IMPROVE, entry.id, "--with", name.title(), "--yes", "--accept")["accepted"]
    [call] = calls()
    assert call["stdin"] == planned["request"]
    assert "See ＠/etc/notes" in call["stdin"]
    assert without_tools in " ".join([*call["argv"], *call["env"].values()])
    assert call["cwd"] == str(workspace.places.data / "drafting")
    kept, words = Review(workspace).find(entry.id).content, set(lesson())
    assert kept.title == "Ask @ops first"
    assert kept.model_dump(exclude=words) == mine.model_dump(exclude=words)
    assert cli.json("memory", "list", "--all-projects") == []


def test_our_own_run_gets_no_hook_and_is_never_read(cli, sample, home, workspace, install):
    calls = install("gemini")
    item = cli.json("inbox")["items"][0]["id"]
    cli.json(*IMPROVE, item, "--yes")
    cli.json("memory", "candidates", "approve", item)
    [call] = calls()
    error = "Exit code 1\napp.settings.ConfigError: no profile selected"
    payload = json.dumps(failure(cwd="/demo/parcel-api", error=error))
    assert run("hook", "claude_code", input=payload, env=call["env"]).stdout == ""
    assert "PARCEL_PROFILE" in run("hook", "claude_code", input=payload).stdout

    ours, before = call["argv"][-1], len(workspace.history.traces())
    assert ours.startswith(DRAFTING_SESSION)
    for session in (ours, "another"):
        append(claude_file(home, session), claude(0, "user", "Reword this", sessionId=session))
    ingest(workspace)
    assert len(workspace.history.traces()) == before + 1


def test_trouble_is_named_and_good_replies_are_kept(cli, sample, places, install):
    first, second, third, *_ = (item["id"] for item in cli.json("inbox", "--all")["items"])
    assert "install one of claude, gemini, opencode" in cli(*IMPROVE, first, "--yes").err
    assert "without tools" in cli(*IMPROVE, first, "--with", "codex", "--yes").err
    assert "not on PATH" in cli(*IMPROVE, first, "--with", "gemini", "--yes").err

    refusal = json.dumps({"is_error": True, "result": "Not logged in"})
    calls = install("claude", PRINTED["claude"], refusal)
    done = cli(*IMPROVE, first, second, third, "--yes", "--accept", "--json")
    assert [one["id"] for one in json.loads(done.out)["improved"]] == [first]
    assert "Not logged in" in done.err
    assert len(calls()) == 2

    calls = install("opencode", None)
    places.settings.parent.mkdir(parents=True, exist_ok=True)
    places.settings.write_text('[models]\nharness = "OpenCode"\ntimeout_seconds = 1.5\n')
    assert "no answer in 1.5 s" in cli(*IMPROVE, second, "--yes").err
    with pytest.raises(ProcessLookupError):
        os.kill(calls()[0]["pid"], 0)


def test_new_words_do_not_change_when_a_lesson_is_given():
    rule = Content(title="Use uv", kind="convention", applicability="always", body="Never pip.")
    words = Content(title="Install with uv", applicability="when installing", body="Run uv.")
    assert reworded(rule, words) == rule.model_copy(
        update={"title": words.title, "body": "Run uv."}
    )
    assert not reworded(words, rule).always_applies


def test_an_edit_made_while_the_model_wrote_is_not_overwritten(sample, workspace):
    ingest(workspace)
    entry, review = queue(workspace)[0], Review(workspace)
    review.save_draft(entry, Content(title="Mine"))
    assert "changed meanwhile" in keep(workspace, entry, Content(title="Theirs"))
    assert review.find(entry.id).content.title == "Mine"


async def test_the_marked_drafts_are_improved_after_one_consent(sample, workspace, install):
    unused, calls = install("claude"), install("gemini")
    ingest(workspace)
    async with workstation(workspace, NARROW) as user:
        await user.press("m", "m", "w")
        await user.sees("Improve 2 drafts", "Claude Code", "2 requests")
        await user.press("o")
        await user.sees("Gemini CLI", "y send")
        assert calls() == []
        await user.press("y")
        await user.sees("+ Ask @ops first", "a accept all")
        await user.press("a")
    assert [entry.content.title for entry in queue(workspace) if entry.edited] == [
        "Ask @ops first"
    ] * 2
    assert (len(calls()), unused()) == (2, [])
