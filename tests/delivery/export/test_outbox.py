import asyncio
import json
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from filelock import FileLock

from beacon_adapters.destinations.mcp_server import McpServer
from beacon_index.model import SECOND
from beacon_tui.delivery.export import Exporter
from beacon_tui.workspace import Workspace
from tests.lessons.assist.server import Server, error
from tests.lessons.samples import SHOP, approved, edited, propose

NOTES = [sys.executable, str(Path(__file__).parents[2] / "servers" / "notes.py")]
NOTE = {"id": "{id}", "title": "{title}", "body": "{body}"}


@pytest.fixture(scope="module")
def http_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notes")
    with subprocess.Popen([*NOTES, folder, "http"], stdout=subprocess.PIPE) as server:
        try:
            yield folder, f"http://127.0.0.1:{int(server.stdout.readline())}/mcp"
        finally:
            server.kill()


@pytest.fixture
def notes(http_server):
    folder, _ = http_server
    for file in folder.iterdir():
        file.unlink()
    return folder


@pytest.fixture
def url(http_server):
    return http_server[1]


def destination(name="notes", note=NOTE, **address):
    withdrawal = {"withdraw_tool": "forget", "withdraw_arguments": {"id": "{id}"}}
    return McpServer(name=name, tool="remember", arguments={"note": note}, **withdrawal, **address)


def exporter(workspace, **settings):
    workspace.settings.export.mcp = [destination(**settings)]
    return Exporter(workspace)


def calls(notes):
    file = notes / "calls.jsonl"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def titles(notes):
    return [call.get("title") for call in calls(notes)]


async def test_the_template_is_filled_and_lesson_text_stays_text(workspace, review, notes):
    body = 'Write {title} and {nope} as "{0}" \\1 迁移'
    lesson = approved(review, "{body}", body=body, tags=["a", "b"]).lesson
    propose(review, "Not reviewed")
    note = NOTE | {"tags": "{tags}", "more": ["{kind}: {body} [{tags}]", "{project}", 3]}
    export = exporter(workspace, command=[*NOTES, str(notes)], note=note)
    await export.drain()
    await export.drain()
    more = [f"gotcha: {body} [a, b]", SHOP.id, 3]
    assert calls(notes) == [
        {"id": lesson.memory_id, "title": "{body}", "body": body, "tags": ["a", "b"], "more": more}
    ]
    assert export.states() == [("notes", 1, [])]


async def test_edits_withdrawals_and_undos_follow(workspace, review, notes, url):
    export, entry = exporter(workspace, url=url), approved(review, "First")
    await export.drain()
    review.revise(entry, edited(entry, title="Second"))
    await export.drain()
    review.retire(entry)
    await export.drain()
    assert export.states() == [("notes", 0, [])]
    review.undo()
    await export.drain()
    assert titles(notes) == ["First", "Second", None, "Second"]
    assert calls(notes)[2] == {"forget": entry.lesson.memory_id}


async def test_an_approval_undone_while_connecting_is_never_sent(workspace, review, notes, url):
    export = exporter(workspace, url=url)
    approved(review, "Oops")
    draining = asyncio.create_task(export.drain())
    for _ in range(3):
        await asyncio.sleep(0)
    review.undo()
    await draining
    assert calls(notes) == []
    assert export.states() == [("notes", 0, [])]


async def test_a_refusal_backs_off_and_holds_up_no_other(workspace, review, notes, url, clock):
    (notes / "refuse").write_text("Bad")
    export = exporter(workspace, url=url)
    approved(review, "Bad")
    approved(review, "Good")
    waits = []
    for attempt in range(1, 12):
        await export.drain()
        [failing] = export.states()[0].failing
        waits.append((failing.retry_at - clock.now) // SECOND)
        clock.now = failing.retry_at - 1
        await export.drain()
        assert export.states()[0].failing[0].attempts == attempt
        clock.now += 1
    assert waits == [2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900]
    assert "the notebook is full" in failing.error
    (notes / "refuse").unlink()
    await export.drain()
    assert titles(notes) == ["Good", "Bad"]
    assert export.states() == [("notes", 2, [])]


async def test_a_broken_destination_says_why_and_holds_up_no_other(workspace, review, notes, url):
    approved(review, "Kept")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        workspace.settings.export.mcp = [
            destination("missing", command=[str(notes / "no-such-server")]),
            destination("mute", command=[sys.executable, "-c", "open(0).read()"], timeout=0.2),
            destination("quits", command=[sys.executable, "-c", ""]),
            destination("down", url=f"http://127.0.0.1:{closed.getsockname()[1]}", timeout=5),
            destination("well", url=url),
        ]
        export = Exporter(workspace)
        await export.drain()
    errors = {state.name: d.error.lower() for state in export.states() for d in state.failing}
    assert list(errors) == ["missing", "mute", "quits", "down"]
    assert "no-such-server" in errors["missing"]
    assert "timed out" in errors["mute"]
    assert "closed" in errors["quits"]
    assert titles(notes) == ["Kept"]


async def test_a_call_that_hangs_times_out(workspace, review, notes, url):
    (notes / "hang").touch()
    approved(review, "Slow")
    export = exporter(workspace, url=url, timeout=0.5)
    await export.drain()
    assert "timed out" in export.states()[0].failing[0].error.lower()


async def test_a_server_that_crashes_leaves_everything_owed(workspace, review, notes):
    (notes / "crash").touch()
    approved(review, "One")
    approved(review, "Two")
    export = exporter(workspace, command=[*NOTES, str(notes)])
    await export.drain()
    assert len(export.states()[0].failing) == 2


async def test_quitting_in_mid_delivery_loses_nothing(places, workspace, review, notes, url):
    (notes / "hang").touch()
    approved(review, "Kept")
    draining = asyncio.create_task(exporter(workspace, url=url).drain())
    async with asyncio.timeout(30):
        while not (notes / "hanging").exists():
            await asyncio.sleep(0.01)
    draining.cancel()
    with pytest.raises(asyncio.CancelledError):
        await draining
    workspace.close()
    (notes / "hang").unlink()
    with Workspace(places) as reopened:
        await exporter(reopened, url=url).drain()
    assert titles(notes) == ["Kept"]


async def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(workspace, review):
    approved(review, "Later")
    with Server() as busy:
        busy.answer(error(429, retry_after="120"))
        export, began = exporter(workspace, url=busy.url), workspace.clock()
        await export.drain()
        busy.shutdown()
    [owed] = export.states()[0].owed
    assert "is busy (429)" in owed.error
    assert began + 120 * SECOND <= owed.retry_at <= workspace.clock() + 120 * SECOND


async def test_inside_a_harness_a_missing_key_or_program_holds_up_no_other_process(
    workspace, review, notes, url, monkeypatch
):
    approved(review, "Once")
    workspace.settings.export.mcp = [
        destination("keyed", url=url, key_env="NOTES_KEY"),
        destination("absent", command=["no-such-notes-server"]),
    ]
    await Exporter(workspace, inside_harness=True).drain()
    assert [state.failing for state in Exporter(workspace).states()] == [[], []]
    monkeypatch.setenv("NOTES_KEY", "some-key")
    await Exporter(workspace, inside_harness=True).drain()
    assert titles(notes) == ["Once"]


async def test_inside_a_harness_a_command_starts_at_home(workspace, review, tmp_path, monkeypatch):
    approved(review, "At home")
    (repository := tmp_path / "repository").mkdir()
    monkeypatch.chdir(repository)
    workspace.settings.export.mcp = [destination(command=[*NOTES, "."])]
    await Exporter(workspace, inside_harness=True).drain()
    assert titles(workspace.places.home.path) == ["At home"]


async def test_two_drainers_send_once(places, workspace, review, notes, url):
    approved(review, "Once")
    with Workspace(places) as other:
        await asyncio.gather(*(exporter(w, url=url).drain() for w in (workspace, other)))
    assert titles(notes) == ["Once"]


async def test_asked_to_wait_it_sends_once_the_other_sender_is_done(workspace, review, notes, url):
    approved(review, "In turn")
    export = exporter(workspace, url=url)
    lock = FileLock(workspace.places.data / "export.lock", thread_local=False)
    lock.acquire()
    await export.drain()
    assert titles(notes) == []
    threading.Timer(0.1, lock.release).start()
    await export.drain(wait=True)
    assert titles(notes) == ["In turn"]
