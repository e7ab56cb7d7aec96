import sqlite3
from contextlib import closing

from beacon_index.checkout.projects import project_at
from beacon_tui.lessons.review import proposals
from beacon_tui.lessons.review.queue import queue
from tests.cli.processes import ask
from tests.index.test_projects import clone, worktree
from tests.lessons.samples import BLOG, SHOP, approved, edited, propose
from tests.mcp.calls import refusal, titles

ARGUMENTS = {"q", "task", "kind", "project", "project_id", "limit"}


async def test_the_tool_list_is_small_and_only_proposing_writes(home, agent):
    async with agent(home) as client:
        listing = await client.list_tools()
    assert len(listing.model_dump_json(by_alias=True, exclude_none=True).encode()) < 6000
    tools = {tool.name: tool for tool in listing.tools}
    reading = (
        "search_memory get_memory_context get_memory find_fix search_traces get_trace get_inbox"
    )
    assert {name: tool.annotations.read_only_hint for name, tool in tools.items()} == {
        **dict.fromkeys(reading.split(), True),
        "propose_lesson": False,
        "propose_wording": False,
    }
    assert all(tool.output_schema and tool.description for tool in tools.values())
    for name in ("search_memory", "get_memory_context"):
        assert set(tools[name].input_schema["properties"]) == ARGUMENTS


async def test_the_tools_keep_beacons_arguments_and_keys(home, review, agent):
    here = project_at(str(home))
    for n in range(21):
        approved(review, f"Filler {n}", here)
    body = "Set TZ=UTC before the date tests. " + "迁移" * 600
    fields = {"applicability": "before the date tests", "kind": "workflow", "tags": ["time"]}
    lesson = approved(review, "Pin tz", here, body=body, **fields).lesson
    async with agent(home) as client:
        found = await ask(client, "search_memory", q="TZ")
        [hit] = found.pop("memories")
        assert found == {"returned": 1, "limit": 5}
        assert hit.keys() == {"id", "kind", "title", "applicability", "body", "tags"}
        assert hit["body"].endswith("[truncated]")
        assert len(hit["body"].encode()) <= 1200
        whole = await ask(client, "get_memory", id=hit["id"])
        assert (whole["body"], whole["candidate_id"]) == (body, lesson.id)

        context = await ask(client, "get_memory_context", task="fix the failing date test", limit=9)
        assert context == {"context": [hit], "returned": 1, "limit": 5}
        assert len(await titles(client, limit=99)) == 20
        assert await titles(client, kind="Workflow") == await titles(client, q="迁移") == ["Pin tz"]
        for odd in ('"zzyzx', "zzyzx* NEAR(", '["zzyzx"]', "null", "\0"):
            assert await titles(client, q=odd) == []
        for tool in ("search_memory", "get_memory_context"):
            assert (await ask(client, tool, **dict.fromkeys(ARGUMENTS)))["returned"] == 5


async def test_an_agent_gets_its_own_projects_lessons_and_personal_ones(tmp_path, review, agent):
    ssh = clone(tmp_path / "ssh", "git@example.com:Acme/Store.git")
    https = clone(tmp_path / "https", "https://example.com/acme/store")
    other = clone(ssh / "vendor" / "other", "https://example.com/acme/other")
    (ssh / "src").mkdir()
    approved(review, "Store", project_at(str(ssh)))
    approved(review, "Blog", BLOG)
    approved(review, "Mine", BLOG, personal=True)
    async with agent(ssh / "src") as client:
        assert await titles(client) == ["Mine", "Store"]
        for same in (https, worktree(https, tmp_path / "fix"), ssh / "gone", "..", "store"):
            assert await titles(client, project=str(same)) == ["Mine", "Store"]
        for blog in (BLOG.path, f"{BLOG.path}/posts/"):
            assert await titles(client, project=blog, q="this") == ["Blog", "Mine"]
        assert await titles(client, project_id=BLOG.id, project=str(ssh)) == ["Blog", "Mine"]
        for stranger in (other, f"{BLOG.path}-two", "example.com/acme/new", "~nobody-here/x"):
            assert await titles(client, project=str(stranger)) == ["Mine"]


async def test_verdicts_take_effect_at_once(home, review, agent):
    here = project_at(str(home))
    async with agent(home) as client:

        async def refused(entry):
            return (await client.call_tool("get_memory", {"id": entry.id})).is_error

        first, rejected = propose(review, "First", here), propose(review, "Rejected", here)
        review.reject(rejected)
        assert await titles(client) == []
        assert await refused(first)
        assert await refused(rejected)
        review.approve(first)
        assert await titles(client, q="this") == ["First"]
        review.save_draft(first, edited(first, title="Only a draft"))
        assert await titles(client) == ["First"]
        second = propose(review, "Second", here)
        review.approve(second, replacing=first.id)
        assert await titles(client, q="this") == ["Second"]
        assert await refused(first)
        review.retire(second)
        assert await titles(client, q="this") == []
        assert await refused(second)


async def test_an_id_does_not_open_another_projects_lesson(review, agent):
    theirs = approved(review, "Blog", BLOG).lesson.memory_id
    async with agent(SHOP.path) as client:
        assert "not found" in await refusal(client, "get_memory", id=theirs)
        assert await titles(client, project=BLOG.path) == ["Blog"]
        assert (await ask(client, "get_memory", id=theirs))["title"] == "Blog"
        assert "not found" in await refusal(client, "get_memory", id=theirs, project=SHOP.path)


async def test_what_is_served_is_recorded_unless_the_store_is_busy(workspace, review, agent):
    lesson = approved(review, "Set SHOP_ENV", body='Or it says "SHOP_ENV is not set".').lesson
    approved(review, "Unrelated")
    error = "RuntimeError: SHOP_ENV is not set"
    async with agent(SHOP.path) as client:
        result = await client.call_tool("find_fix", {"error": error})
        assert [hit["id"] for hit in result.structured_content["lessons"]] == [lesson.memory_id]
        with closing(sqlite3.connect(workspace.lessons.db.path)) as writer:
            writer.execute("BEGIN IMMEDIATE")
            assert (await ask(client, "get_memory_context", q=error))["returned"] == 1
    uses = workspace.lessons.db.run(
        "SELECT lesson_id, road, trigger, project_id, harness FROM uses"
    )
    assert uses.fetchall() == [(lesson.id, "mcp", "failure", SHOP.id, "some-agent")]


async def test_a_proposal_waits_in_the_inbox_marked_and_redacted(workspace, review, agent):
    secret = "ghp_" + "a1B2" * 9
    text = {"title": "Log in first", "body": f"Use {secret}.", "tags": None, "kind": "Workflow"}
    async with agent(SHOP.path) as client:
        made = await ask(client, "propose_lesson", **text)
        assert await ask(client, "propose_lesson", **text) == made
        [entry] = queue(workspace)
        assert (entry.id, entry.project.path) == (made["id"], SHOP.path)
        assert entry.reason == "proposed by an agent"
        assert secret not in entry.content.body
        assert "stored as [REDACTED]" in made["notice"]
        assert await titles(client) == []
        review.reject(entry)
        assert (await ask(client, "propose_lesson", **text))["state"] == "rejected"
        assert queue(workspace) == []


async def test_proposals_are_bounded(workspace, review, agent, monkeypatch):
    monkeypatch.setattr(proposals, "MOST_IN_A_PROJECT", 2)
    monkeypatch.setattr(proposals, "MOST_IN_ALL", 3)
    async with agent(SHOP.path) as client:

        async def refused(**text):
            return await refusal(client, "propose_lesson", **{"title": "T", "body": "B"} | text)

        assert "shorten" in await refused(body="x" * 2001)
        assert "shorten" in await refused(tags=["x"] * 500)
        assert "give both" in await refused(title=" ")
        assert "project not found" in await refused(project="example.com/no/such")
        for title in ("One", "Two", "Two"):
            await ask(client, "propose_lesson", title=title, body="B")
        assert "Too many" in await refused()
        await ask(client, "propose_lesson", title="Three", body="B", project=BLOG.path)
        assert "Too many" in await refused(project=BLOG.path)
        review.reject(queue(workspace)[-1])
        await ask(client, "propose_lesson", title="T", body="B")
