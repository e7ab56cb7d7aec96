import asyncio
import json
import shutil

import pytest

from beacon_adapters.destinations.mcp_server import McpServer
from beacon_index.model import UserError
from beacon_tui.delivery.export import Exporter
from beacon_tui.scrub import scrubbing
from beacon_tui.settings import load_settings
from tests.lessons.samples import approved, edited
from tests.servers.mem0 import KEY, serving

MEMORY_SERVER = shutil.which("mcp-server-memory")


@pytest.fixture(scope="module")
def stand_in():
    with serving() as mem0:
        yield mem0


@pytest.fixture
def mem0(stand_in, workspace, monkeypatch):
    monkeypatch.setenv("MEM0_API_KEY", f"{KEY}\r\n")
    stand_in.reset()
    workspace.settings.export.mcp = [
        McpServer(name="mem0", preset="Mem0", url=stand_in.url, user_id="me")
    ]
    return stand_in


async def drain(workspace):
    workspace.lessons.outbox.retry_now()
    export = Exporter(workspace)
    await export.drain()
    return [delivery.error for delivery in export.states()[0].owed]


def titles(mem0):
    return sorted(one["memory"].split("\n")[0] for one in mem0.memories)


async def test_mem0_follows_every_verdict(workspace, review, mem0):
    mem0.fault = "queue"
    entry = approved(review, "First", applicability="when testing")
    assert await drain(workspace) == []
    assert "Applies: when testing\nDo this: First.\n" in mem0.memories[0]["memory"]
    mem0.fault = ""
    review.revise(entry, edited(entry, title="Second"))
    await drain(workspace)
    assert titles(mem0) == ["Second"]
    review.supersede(entry, approved(review, "Third").id)
    await drain(workspace)
    assert titles(mem0) == ["Third"]
    review.undo()
    await drain(workspace)
    assert titles(mem0) == ["Second", "Third"]


@pytest.mark.parametrize("fault", ["", "hide apps"])
async def test_mem0_files_a_lesson_under_the_app(workspace, review, mem0, fault):
    entry, mem0.fault = approved(review, "First"), fault
    await drain(workspace)
    workspace.settings.export.mcp[0].app_id = "acme-shop"
    review.revise(entry, edited(entry, title="Second"))
    assert await drain(workspace) == []
    assert [one["app_id"] for one in mem0.memories] == ["acme-shop"]
    review.retire(entry)
    assert await drain(workspace) == [] and mem0.memories == []


def test_a_scrub_reaches_the_server(workspace, review, mem0):
    approved(review, "Log in with swordfish")
    asyncio.run(drain(workspace))
    assert scrubbing.scrub(workspace, scrubbing.survey(workspace, ["swordfish"])) == []
    assert titles(mem0) == ["Log in with [REDACTED]"]
    assert "swordfish" not in str(mem0.memories)


async def test_a_retry_makes_no_duplicate_and_other_memories_stay(workspace, review, mem0):
    entry = approved(review, "Once")
    for mem0.fault in ("lose the answer", "list"):
        assert await drain(workspace) != []
    mem0.memories[:0] = [
        {"id": str(n), "memory": "Theirs", "user_id": "me", "metadata": None} for n in range(120)
    ]
    mem0.fault = "ignore the filter"
    assert await drain(workspace) == []
    assert titles(mem0) == ["Once"] + ["Theirs"] * 120
    review.retire(entry)
    await drain(workspace)
    assert titles(mem0) == ["Theirs"] * 120


async def test_the_key_is_never_shown_or_kept(workspace, review, mem0, monkeypatch):
    approved(review, "Lesson")
    mem0.fault = "quota"
    assert await drain(workspace) == ["add_memory failed: [REDACTED] is over its quota"]
    for key, said in (
        ("wrong", "HTTP 401); check"),
        (f"{KEY} x", "no key has"),
        ("", "is not set"),
    ):
        monkeypatch.setenv("MEM0_API_KEY", key)
        [error] = await drain(workspace)
        assert said in error and "MEM0_API_KEY" in error
    files = [path for path in workspace.places.data.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in path.read_bytes() for path in files)


async def test_replace_withdraws_before_it_adds(workspace, review, mem0):
    entry = approved(review, "New")
    mem0.memories = [{"id": entry.lesson.memory_id, "memory": "Old"}]
    workspace.settings.export.mcp = [
        McpServer(
            name="any",
            url=mem0.url,
            key_env="MEM0_API_KEY",
            tool="add_memory",
            arguments={"text": "{title}", "user_id": "me", "infer": False},
            withdraw_tool="delete_memory",
            withdraw_arguments={"memory_id": "{id}"},
            replace=True,
        )
    ]
    await drain(workspace)
    assert titles(mem0) == ["New"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('preset = "zep"', "memory or mem0"),
        ('preset = "mem0"', "`user_id`"),
        ('preset = "memory"\ntool = "add"', "take out `tool`"),
        (f'preset = "mem0"\nuser_id = "me"\nkey_env = "{KEY}"', "name an environment variable"),
        ('preset = "mem0"\nuser_id = "me"\nurl = "http://mem0.invalid/mcp"', "https://"),
    ],
)
def test_a_mistake_in_a_preset_is_named(tmp_path, text, said):
    (tmp_path / "settings.toml").write_text(f'[[export.mcp]]\nname = "x"\n{text}')
    with pytest.raises(UserError) as error:
        load_settings(tmp_path / "settings.toml")
    assert said in str(error.value) and KEY not in str(error.value)


@pytest.mark.skipif(not MEMORY_SERVER, reason="mcp-server-memory is not on PATH")
async def test_the_real_memory_server_follows_every_verdict(review, tmp_path):
    graph = tmp_path / "graph.jsonl"
    theirs = {"type": "entity", "name": "shop", "entityType": "project", "observations": []}
    entry = approved(review, "First", body="迁移 {id}\nline two", tags=["a"])
    link = {"type": "relation", "from": "shop", "to": entry.lesson.memory_id, "relationType": "has"}
    graph.write_text(f"{json.dumps(theirs)}\n{json.dumps(link)}")
    server = McpServer(
        name="graph", preset="memory", command=[MEMORY_SERVER], env={"MEMORY_FILE_PATH": str(graph)}
    )
    async with server.connect() as send:

        async def sent():
            for _ in range(2):  # As after a crash before the answer was recorded.
                await send(review.find(entry.id).lesson)
            return [json.loads(line) for line in graph.read_text("utf-8").splitlines()]

        [_, entity, _] = await sent()
        assert entity["observations"][:2] == ["First", "迁移 {id}\nline two"]
        review.revise(entry, edited(entry, title="Second"))
        revised = entity | {"observations": ["Second", *entity["observations"][1:]]}
        assert await sent() == [theirs, revised, link]
        review.retire(entry)
        assert await sent() == [theirs]
        review.undo()
        assert await sent() == [theirs, revised]
