"""An agent reads the inbox and proposes wording, which waits for the reviewer."""

import json

import pytest

from beacon_index.model import Content
from beacon_tui.lessons.review.queue import copy_evidence, queue
from tests.cli.conftest import cli  # noqa: F401
from tests.cli.processes import ask
from tests.mcp.calls import refusal, titles
from tests.mcp.test_transcripts import OTHER_TRACE, sessions  # noqa: F401
from tests.records import CLAUDE_TRACE, CWD, ingest
from tests.ui.driver import NARROW, workstation

WORDS = {"title": "Name the [/till] first", "body": "Set it with ghp_" + "a1B2" * 9}


@pytest.fixture
def items(sessions, workspace):  # noqa: F811
    ingest(workspace)
    by_path = {entry.project.path: entry for entry in queue(workspace)}
    return by_path[CWD], by_path["/srv/vault"]


async def test_an_agent_reads_only_its_own_projects_items(items, workspace, review, agent):
    ours, theirs = items
    history = workspace.history
    both = [
        copy_evidence(history, trace, [line.id for line in history.lines(trace)])
        for trace in (OTHER_TRACE, CLAUDE_TRACE)
    ]
    shared = review.create(Content(title="Both", body="B", personal=True), ours.project, both)
    async with agent(CWD) as client:
        listing = await ask(client, "get_inbox")
        assert [item["id"] for item in listing["items"]] == [shared.id, ours.id]
        for item in listing["items"]:
            whole = await ask(client, "get_inbox", id=item["id"])
            assert whole["unreviewed"]
            assert "TILL_ENV=till pytest" in json.dumps(whole["evidence"])
            assert "vault" not in json.dumps(whole)
        assert "not found" in await refusal(client, "get_inbox", id=theirs.id)
        assert "not found" in await refusal(client, "propose_wording", id=theirs.id, **WORDS)
        assert "all_projects" in await refusal(client, "get_inbox", project="/srv/vault")
        workspace.settings.mcp.all_projects = True
        assert (await ask(client, "get_inbox"))["total"] == 3


async def test_wording_waits_beside_the_users_own_edits(items, review, agent, cli):  # noqa: F811
    ours, _ = items
    mine = ours.content.model_copy(update={"title": "Mine", "guard": "pytest", "harness": "cline"})
    review.save_draft(ours, mine)
    async with agent(CWD) as client:
        assert "shorten" in await refusal(
            client, "propose_wording", id=ours.id, title="T", body="x" * 2001
        )
        await ask(client, "propose_wording", id=ours.id, title="First try", body="B")
        await ask(client, "propose_wording", id=ours.id, **WORDS)
        assert (await ask(client, "get_inbox", id=ours.id))["has_proposal"]
        assert await titles(client) == []
    assert review.find(ours.id).content == mine
    [item] = cli.json("inbox", "--project", CWD)["items"]
    assert (item["draft"]["title"], item["agent_wording"]["title"]) == ("Mine", WORDS["title"])
    assert "ghp_a1B2" not in json.dumps(item)

    wording = ("memory", "candidates", "wording", ours.id)
    assert f"- Mine\n+ {WORDS['title']}" in cli(*wording).out
    cli.json(*wording, "--accept")
    taken = review.find(ours.id).content
    assert taken.title == WORDS["title"]
    assert taken.model_dump(exclude=set(WORDS)) == mine.model_dump(exclude=set(WORDS))
    assert "No agent has proposed" in cli(*wording).err
    assert cli.json("memory", "list", "--all-projects") == []


async def test_the_reviewer_takes_or_drops_it_in_the_inbox(items, workspace, review, agent):
    first, second = queue(workspace)
    for entry in (first, second):
        async with agent(entry.project.path) as client:
            await ask(client, "propose_wording", id=entry.id, **WORDS)
    async with workstation(workspace, NARROW) as user:
        await user.sees("An agent proposes")
        await user.press("W")
        await user.sees("Proposed by an agent", f"+ {WORDS['title']}")
        await user.press("r", "j", "W", "a")
        await user.sees("Draft · edited", WORDS["title"])
    assert review.find(first.id).content == first.content
    assert review.find(second.id).content.title == WORDS["title"]
    assert workspace.lessons.rewordings() == {}
