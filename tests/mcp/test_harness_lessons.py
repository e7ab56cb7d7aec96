"""Lessons that are for one harness, and guards that agents propose."""

import pytest

from beacon_adapters.destinations.skill_text import skill_text
from beacon_adapters.destinations.wording import bullet, index_line
from beacon_adapters.harnesses.names import NAMES, harness_of_client
from beacon_tui.lessons.review.queue import queue
from tests.cli.processes import ask
from tests.lessons.samples import SHOP, approved
from tests.mcp.calls import refusal, titles

ERROR = "sandbox: cannot write to the Go build cache"


@pytest.mark.parametrize("row", NAMES, ids=lambda row: row.harness)
def test_each_client_is_known_by_its_name(row):
    assert harness_of_client(row.example) == row.harness
    assert harness_of_client(row.not_example) != row.harness


async def test_a_lesson_for_one_harness_is_kept_from_the_others(review, agent):
    lesson = approved(review, "Set GOCACHE", body=f"Or: `{ERROR}`", harness="codex_cli").lesson
    for name in ("codex-mcp-client", "unheard-of"):
        async with agent(SHOP.path, name=name) as client:
            [given] = (await ask(client, "find_fix", error=ERROR))["lessons"]
            assert given["harness"] == "codex_cli"
    async with agent(SHOP.path, name="claude-code") as client:
        assert await titles(client) == await titles(client, q="GOCACHE") == []
        assert (await ask(client, "find_fix", error=ERROR))["lessons"] == []
        assert (await ask(client, "get_memory_context"))["context"] == []
        assert "not found" in await refusal(client, "get_memory", id=lesson.memory_id)


@pytest.mark.parametrize("when", ["", "before `go test`"])
def test_files_and_skills_name_the_harness(review, when):
    lesson = approved(review, "Set GOCACHE", harness="codex_cli", applicability=when).lesson
    header, body = skill_text(lesson, "go").split("\n---\n")
    for text in (bullet(lesson.content), index_line(lesson.content, "go.md"), header, body):
        assert "in Codex only" in text


async def test_a_proposed_guard_does_nothing_until_it_is_approved(workspace, review, agent):
    words = {"title": "Use uv", "body": "Never pip."}
    async with agent(SHOP.path) as client:
        assert "operators" in await refusal(client, "propose_lesson", **words, guard="a | b")
        await ask(client, "propose_lesson", **words, guard="pip install")
    assert workspace.lessons.db.column("SELECT guard FROM guards") == []
    review.approve(queue(workspace)[0])
    assert workspace.lessons.db.column("SELECT guard FROM guards") == ["pip install"]
