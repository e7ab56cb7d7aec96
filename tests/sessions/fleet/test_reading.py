import json

import pytest

from beacon_tui.sessions.fleet.opening import teammate_workspace
from tests.records import CLAUDE_TRACE
from tests.sessions.fleet.conftest import join, stumble
from tests.ui.driver import workstation

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def team(cli, server, teammate):
    teammate("ben", "--content")
    join(cli, server, "--content")


def test_without_a_shared_index_it_says_how_to_add_one(cli):
    result = cli("traces", "list", "--fleet")
    assert result.status == 1 and "forward add opensearch" in result.err


def test_the_commands_give_the_same_documents_with_the_machine(cli, team, tmp_path):
    at_bens = ("--home", tmp_path / "ben", "--data-dir", tmp_path / "ben-data")
    for command in (
        ("list",),
        ("search", "quokka is:failed"),
        ("search", "uv project:till", "--result-level", "event"),
        ("show", CLAUDE_TRACE),
    ):
        own, shared = (
            json.loads(cli(*where, "traces", *command, "--json", *flag).out, object_hook=_scoreless)
            for where, flag in ((at_bens, ()), ((), ["--fleet"]))
        )
        assert '"machine": "ben", ' in json.dumps(shared)
        assert json.loads(json.dumps(shared).replace('"machine": "ben", ', "")) == own
    assert cli.json("traces", "list")["traces"] == []


def _scoreless(document):
    return {key: value for key, value in document.items() if key != "score"}


def test_the_copy_with_text_is_shown_and_metadata_is_named(cli, team, teammate):
    teammate("ci")
    assert "ci sent metadata only" in cli("traces", "list", "--fleet").err
    assert cli.json("traces", "show", CLAUDE_TRACE, "--fleet")["trace"]["machine"] == "ben"
    bare = cli("traces", "show", CLAUDE_TRACE, "--fleet", "--machine", "ci")
    assert "ci sent metadata only" in bare.err and "quokka" not in bare.out
    assert "nothing to continue" in cli("resume", CLAUDE_TRACE, "--fleet", "--machine", "ci").err


def test_a_teammates_session_is_resumed_as_a_brief(cli, team):
    plan = cli.json("resume", CLAUDE_TRACE, "--fleet")
    assert (plan["mode"], plan["reason"]) == ("brief", "The session is from ben.")
    assert "walrus report" in plan["brief"]


def test_remote_text_is_redacted_and_bounded_and_malformed_events_are_left_out(cli, server, team):
    session, prompt, failed, _ = server.documents.values()
    text = f"{SECRET} \x1b[2J \ud800" + "long " * 50_000
    for document, field in ((session, "prompt"), (prompt, "text")):
        hostile = {field: text, "updated_at": 10**30, "timestamp": -(10**17)}
        document["payload"] = json.dumps(json.loads(document["payload"]) | hostile)
    failed["payload"] = '{"type": "nonsense"}'
    for command in (
        ("list",),
        ("search", "walrus", "--result-level", "event"),
        ("show", CLAUDE_TRACE),
    ):
        for result in (cli("traces", *command, "--fleet", *form) for form in ((), ["--json"])):
            assert result.status == 0 and "[REDACTED]" in result.out
            assert SECRET not in result.out and "\x1b" not in result.out
            assert len(result.out) < 140_000
    assert "Left out 1 malformed event" in result.err


def test_the_inbox_counts_other_machines_only_when_asked(cli, server, team, teammate, home):
    teammate("ci")
    stumble(home, "mine", "zsh: command not found: quokka")
    cli("forward", "run")
    server.requests.clear()
    assert "other_machines" not in cli.json("inbox", "--all")["items"][0]
    assert not server.requests
    (item,) = cli.json("inbox", "--all", "--fleet")["items"]
    assert item["other_machines"] == 1 and server.requests == ["_search"]


async def test_the_workstation_counts_lists_and_searches(team, home, workspace):
    stumble(home, "mine")
    async with workstation(workspace) as user:
        await user.sees("also on 1 other machine")
        await user.press("at")
        await user.sees("@ben", "Build the walrus report")
        await user.type("harness:cl")
        await user.sees("claude_code")
        await user.press("tab")
        await user.sees("uv run quokka build")
        assert user.app.screen.field.value == "harness:claude_code"


async def test_an_opened_session_leaves_nothing_behind(cli, server, team, home, workspace):
    async with workstation(workspace) as user:
        await user.press("at")
        await user.type("quokka is:failed")
        await user.sees("Hits 1")
        user.type_ahead("enter")
        await user.until(lambda: user.app.visit)
    visit = user.app.visit
    stumble(home, "mine")
    cli("memory", "candidates", "approve", cli.json("inbox", "--all")["items"][0]["id"])
    (lesson,) = workspace.lessons.select(["approved"])
    server.requests.clear()

    with teammate_workspace(workspace.places, visit.session) as theirs:
        async with workstation(theirs, visiting=visit) as user:
            await user.sees("From ben", "quokka: command not found")
            assert " user  Build the walrus report" in user.screen
            assert user.app.screen.session.place == (CLAUDE_TRACE, visit.event_id)
            await user.press("p")
            assert type(user.app.screen).__name__ == "ReplayScreen"
    assert not server.requests
    assert workspace.lessons.select(["approved", "candidate"]) == [lesson]
    assert [trace.session_id for trace in workspace.history.traces()] == ["mine"]
    assert not theirs.places.history.exists()
