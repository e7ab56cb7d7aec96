"""A server that an editor has started outside the project."""

import asyncio

import pytest
from mcp import Client
from mcp.types import INTERNAL_ERROR, ErrorData, ListRootsResult, Root

from beacon_index.checkout.projects import project_at
from beacon_tui.lessons.review.queue import queue
from beacon_tui.mcp import callers
from beacon_tui.mcp.server import build_server
from tests.cli.processes import ask, mcp_client
from tests.index.test_projects import clone
from tests.lessons.samples import approved
from tests.mcp.calls import refusal, rooted, titles
from tests.records import append, claude, claude_file, ingest

NAMES = ("my café 100%", "blog")
TEXT = {"title": "Say hello", "body": "Greet the reader first."}


@pytest.fixture(autouse=True)
def started_at_home(home, monkeypatch):
    monkeypatch.chdir(home)


@pytest.fixture
def folders(home, review):
    made = [clone(home / name, f"https://example.com/acme/{n}") for n, name in enumerate(NAMES)]
    for folder in made:
        approved(review, folder.name, project_at(str(folder)))
    return made


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_clients_roots_name_the_project(home, workspace, folders, mode):
    cafe, blog = folders
    roots = [home, cafe]
    async with mcp_client(home, mode=mode, list_roots_callback=rooted(roots)) as client:
        found = await ask(client, "get_memory_context")
        assert ([hit["title"] for hit in found["context"]], "notice" in found) == (
            [cafe.name],
            False,
        )
        roots[:] = [blog]
        assert await titles(client) == ["blog"]
        assert (await ask(client, "propose_lesson", **TEXT))["project"] == "example.com/acme/1"


async def test_cursors_variable_names_the_project(workspace, folders, monkeypatch):
    monkeypatch.setenv("WORKSPACE_FOLDER_PATHS", f"{folders[1]},{folders[0]}")
    async with Client(build_server(workspace)) as client:
        assert await titles(client) == ["blog"]


async def test_among_several_roots_the_agent_is_asked_to_choose(
    home, workspace, folders, monkeypatch
):
    cafe, blog = folders
    append(claude_file(home), claude(0, "user", "Write a post", cwd=str(blog)))
    ingest(workspace)
    async with Client(build_server(workspace), list_roots_callback=rooted(folders)) as client:
        assert await titles(client) == [cafe.name]
        assert str(blog) in (await ask(client, "search_memory"))["notice"]
        assert "Pass project" in await refusal(client, "propose_lesson", **TEXT)
        assert (await ask(client, "search_traces"))["returned"] == 0
        assert (await ask(client, "search_traces", project=str(blog)))["returned"] == 1
        monkeypatch.chdir(blog)
        assert await titles(client) == ["blog"]
        assert "notice" not in await ask(client, "search_memory")


@pytest.mark.parametrize("start", ["~", "/"])
async def test_with_no_clue_the_agent_is_told_to_pass_project(
    home, workspace, review, folders, monkeypatch, start
):
    monkeypatch.chdir(home if start == "~" else start)
    approved(review, "At home", project_at(str(home)))
    blog, notes = str(folders[1]), home / "notes"
    notes.mkdir()
    calls = {"search_memory": {}, "get_memory_context": {}, "find_fix": {"error": "no"}}
    async with Client(build_server(workspace)) as client:
        for tool, arguments in calls.items():
            assert "Pass project" in (await ask(client, tool, **arguments))["notice"]
            named = await ask(client, tool, **arguments, project=blog)
            assert "Pass project" not in named.get("notice", "")
        assert await titles(client, project=blog) == ["blog"]
        assert "all_projects" in await refusal(client, "search_traces", project=blog)
        for project in ("", " ", ".", "~", f"{home}/", "/", str(home.parent), f"{notes}/.."):
            assert "project" in await refusal(client, "propose_lesson", **TEXT, project=project)
        assert queue(workspace) == []
        made = await ask(client, "propose_lesson", **TEXT, project=str(notes))
        assert made["project"] == str(notes)


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
async def test_a_client_that_fails_to_give_roots_is_still_answered(workspace, monkeypatch):
    monkeypatch.setattr(callers, "ROOTS_SECONDS", 0.2)
    bad = ListRootsResult(roots=[Root.model_construct(uri="vscode-vfs://example.com/acme")])
    answers = [ErrorData(code=INTERNAL_ERROR, message="no folder"), bad]
    asked = []

    async def roots(_):
        asked.append(True)
        return answers.pop() if answers else await asyncio.Event().wait()

    async with Client(build_server(workspace), mode="legacy", list_roots_callback=roots) as client:
        for _ in range(4):
            assert "Pass project" in (await ask(client, "search_memory"))["notice"]
    assert len(asked) == 3
