import pytest

from beacon_tui.memory.review import Review
from beacon_tui.projects import project_at
from tests.cli.processes import ask, mcp_client
from tests.memory.lessons import BLOG, approved, edited, propose
from tests.test_projects import clone, worktree

ARGUMENTS = {"q", "task", "kind", "project", "project_id", "limit"}


@pytest.fixture
def review(workspace):
    return Review(workspace)


async def titles(client, **arguments):
    found = await ask(client, "search_memory", **arguments)
    return sorted(hit["title"] for hit in found["memories"])


async def test_the_tools_keep_beacons_arguments_and_keys(home, review):
    here = project_at(str(home))
    for n in range(21):
        approved(review, f"Filler {n}", here)
    body = "Set TZ=UTC before the date tests. " + "迁移" * 600
    lesson = approved(review, "Pin tz", here, body=body, kind="workflow", tags=["time"]).lesson
    async with mcp_client(home) as client:
        tools = (await client.list_tools()).tools
        assert {tool.name: set(tool.input_schema["properties"]) for tool in tools} == {
            "search_memory": ARGUMENTS,
            "get_memory_context": ARGUMENTS,
            "get_memory": {"id"},
        }
        found = await ask(client, "search_memory", q="TZ")
        [hit] = found.pop("memories")
        assert found == {"returned": 1, "limit": 5}
        assert hit.keys() == {"id", "kind", "title", "body", "tags"}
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


async def test_an_agent_gets_its_own_projects_lessons_and_personal_ones(tmp_path, review):
    ssh = clone(tmp_path / "ssh", "git@example.com:Acme/Store.git")
    https = clone(tmp_path / "https", "https://example.com/acme/store")
    other = clone(ssh / "vendor" / "other", "https://example.com/acme/other")
    (ssh / "src").mkdir()
    approved(review, "Store", project_at(str(ssh)))
    approved(review, "Blog", BLOG)
    approved(review, "Mine", BLOG, personal=True)
    async with mcp_client(ssh / "src") as client:
        assert await titles(client) == ["Mine", "Store"]
        for same in (https, worktree(https, tmp_path / "fix"), ssh / "gone", "..", "store"):
            assert await titles(client, project=str(same)) == ["Mine", "Store"]
        for blog in (BLOG.path, f"{BLOG.path}/posts/"):
            assert await titles(client, project=blog, q="this") == ["Blog", "Mine"]
        assert await titles(client, project_id=BLOG.id, project=str(ssh)) == ["Blog", "Mine"]
        for stranger in (other, f"{BLOG.path}-two", "example.com/acme/new", "~nobody-here/x"):
            assert await titles(client, project=str(stranger)) == ["Mine"]


async def test_verdicts_of_another_process_take_effect_at_once(home, review):
    here = project_at(str(home))
    async with mcp_client(home) as client:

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
