"""What scripts and agents rely on. `promised.txt` may gain lines, and may never lose one.

`make docs` adds what is new to it.
"""

import asyncio
import os
from pathlib import Path

from mcp import Client

from beacon_index.model import Content
from beacon_tui.cli import reference
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.mcp.server import build_server

PROMISED = Path(__file__).with_name("promised.txt")
DOCS = Path(__file__).parents[2] / "docs"
LENSES = ("files", "tokens", "security", "approvals", "mcp")


def keys(document, path):
    """Every path of keys in a JSON document."""
    if isinstance(document, list):
        for item in document:
            yield from keys(item, f"{path}[]")
    elif isinstance(document, dict):
        for key, value in document.items():
            yield f"{path}.{key}"
            yield from keys(value, f"{path}.{key}") if key != "arguments" else ()


def command_line():
    for path, command in reference.commands():
        yield path
        for one in command.params:
            yield from (f"{path} {flag}" for flag in one.opts if flag.startswith("-"))
    yield from (f"setting {name}" for name in reference.settings())


def printed(cli, item):
    trace, here = item["occurrences"][0]["trace_id"], ("--project", item["project"]["path"])
    yield from keys(approval := cli.json("memory", "candidates", "approve", item["id"]), "approve ")
    memory, candidate = approval["memory"]["id"], approval["candidate"]["id"]
    calls = {
        "sync": (),
        "doctor": (),
        "scrub": ("--dry-run",),
        "inbox": (),
        "connect": ("claude_code", "--dry-run"),
        "export": (),
        "resume": (trace,),
        "traces list": (),
        "traces search": ("profile", "--result-level", "event"),
        "traces show": (trace,),
        "traces status": (),
        "traces failures": (),
        **{f"traces lens {name}": (trace,) for name in LENSES},
        "memory list": here,
        "memory show": (memory,),
        "memory candidates list": here,
        "memory candidates show": (candidate,),
        "memory recall": (item["draft"]["title"], *here),
        "memory verify": here,
        "memory stats": here,
        "memory skills preview": (memory,),
    }
    for name, arguments in calls.items():
        yield from keys(cli.json(*name.split(), *arguments), f"{name} ")


async def served(workspace, item):
    trace = item["occurrences"][0]["trace_id"]
    lesson = workspace.lessons.find(item["id"])
    draft = Review(workspace).create(Content(title="T", body="B"), lesson.project, lesson.evidence)
    calls = {
        "search_memory": {"q": item["draft"]["title"]},
        "get_memory_context": {"task": item["draft"]["title"]},
        "get_memory": {"id": lesson.memory_id},
        "find_fix": {"error": item["draft"]["body"]},
        "search_traces": {"q": "profile"},
        "get_trace": {"trace_id": trace},
        "get_inbox": {"id": draft.id},
        "propose_lesson": {"title": "Say hello", "body": "Greet the reader first."},
        "propose_wording": {"id": draft.id, "title": "Wave", "body": "Wave first."},
    }
    found = []
    async with Client(build_server(workspace, None)) as client:
        for tool in (await client.list_tools()).tools:
            schema = tool.input_schema
            for name, held in schema["properties"].items():
                need = "required" if name in schema.get("required", ()) else "optional"
                found.append(f"mcp {tool.name}({name}: {held.get('type')}, {need})")
            result = await client.call_tool(tool.name, calls[tool.name])
            assert not result.is_error, result.content
            found += keys(result.structured_content, f"mcp {tool.name} ")
    return found


def test_no_promised_name_has_gone(cli, sample, workspace, monkeypatch):
    item = cli.json("inbox")["items"][0]
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", item["project"]["path"])
    now = {*command_line(), *printed(cli, item), *asyncio.run(served(workspace, item))}
    promised = set(PROMISED.read_text("utf-8").splitlines())
    assert promised - now == set()
    if os.environ.get("PROMISE_NEW_NAMES"):
        PROMISED.write_text("".join(f"{name}\n" for name in sorted(now)), "utf-8")
    else:
        assert now - promised == set(), "run `make docs`"


def test_the_reference_is_current():
    assert (DOCS / "reference.md").read_text("utf-8") == reference.reference(), "run `make docs`"
