"""Pictures of each screen. `make snapshots` rewrites them; look at what changed.

Starting the app costs more than a picture, so each test is a tour that takes many.
"""

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pytest
from syrupy.extensions.image import SVGImageSnapshotExtension
from textual.screen import Screen

from beacon_tui.lessons.review.queue import queue
from beacon_tui.lessons.review.rewording import Rewordings
from beacon_tui.ui.keymap import nodes
from tests.cli.conftest import cli  # noqa: F401
from tests.servers.opensearch import serving
from tests.sessions.fleet.conftest import join
from tests.ui.driver import NARROW, WIDE, log_command, workstation

SIZES = {"wide": WIDE, "narrow": NARROW}


class Stop(NamedTuple):
    name: str
    screen: str
    keys: str
    """From the stop before. Letters in quotes are typed as one."""


TOURS = {
    "review": [
        Stop("inbox", "InboxScreen", "1"),
        Stop("help", "HelpScreen", "question_mark"),
        Stop("alternatives", "AlternativesScreen", "escape o"),
        Stop("editor", "EditorScreen", "escape e"),
        Stop("everything", "InboxScreen", "escape full_stop m m G"),
        Stop("picker", "PickerScreen", "escape full_stop g j a G s"),
        Stop("lessons", "LessonsScreen", "escape g a 4 j"),
    ],
    "sessions": [
        Stop("traces", "TracesScreen", "2 j n"),
        Stop("replay", "ReplayScreen", "p"),
        Stop("lenses", "LensScreen", "escape l"),
        Stop("search", "SearchScreen", "escape slash 'profile'"),
        Stop("live", "LiveScreen", "escape 3"),
        Stop("digest", "DigestScreen", "5 w j"),
        Stop("light", "InboxScreen", "t 1"),
    ],
    # These look alike at any size.
    "inbox_dialogs": [
        Stop("evidence", "InboxScreen", "v"),
        Stop("reason", "ReasonScreen", "v r"),
        Stop("filter", "FilterScreen", "escape f"),
        Stop("improve", "ImproveScreen", "escape w"),
        Stop("wording", "AgentWordingScreen", "escape W"),
        Stop("preview", "EditorScreen", "escape e ctrl+l"),
        Stop("past_failure", "PastFailureScreen", "ctrl+f enter"),
        Stop("new", "NewLessonScreen", "escape escape escape n"),
        Stop("cleared", "InboxScreen", "escape a a r enter a"),
        Stop("totals", "TotalsScreen", "4 T"),
        Stop("share", "FilePreviewScreen", "escape S"),
        Stop("add_file", "AddDestinationScreen", "escape E a"),
        Stop("add_server", "AddServerScreen", "'any' enter 'notes' tab tab 'add'"),
        Stop("destinations", "DestinationsScreen", "escape ctrl+u 'gemini' enter"),
        Stop("remove", "RemoveDestinationScreen", "x"),
    ],
    "session_dialogs": [
        Stop("reader", "ReaderScreen", "2 j n enter"),
        Stop("types", "TypeFilterScreen", "escape T"),
        Stop("export", "ExportScreen", "escape E"),
        Stop("resume", "ResumeScreen", "escape R"),
        Stop("blame", "BlameScreen", "escape B 's'"),
        Stop("evaluate", "EvaluateScreen", "escape V"),
        Stop("find", "FindLessonsScreen", "escape F"),
        Stop("range", "RangeScreen", "escape 5 f"),
        Stop("walk", "WalkScreen", "escape v"),
        Stop("stream", "StreamScreen", "escape 3 S"),
    ],
    "empty": [
        Stop("inbox", "InboxScreen", "1"),
        Stop("traces", "TracesScreen", "2"),
        Stop("lessons", "LessonsScreen", "4"),
        Stop("digest", "DigestScreen", "5"),
        Stop("connect", "ConnectScreen", "C"),
    ],
    "fleet": [Stop("fleet", "FleetScreen", "at 'alembic'")],
    "failed": [Stop("doctor", "StatusScreen", "exclamation_mark")],
}


class Picture(SVGImageSnapshotExtension):
    @classmethod
    def dirname(cls, *, test_location):
        return str(Path(__file__).parents[2] / "snapshots" / test_location.basename)


@pytest.fixture
def tour(snapshot, home, monkeypatch):
    picture = snapshot.use_extension(Picture)
    monkeypatch.chdir(home)
    monkeypatch.setenv("PATH", str(home))  # No harness is installed.
    monkeypatch.delenv("TYPESAFE_API_KEY", raising=False)

    async def take(workspace, name, size=NARROW, prepare=lambda: None):
        differing = []
        async with workstation(workspace, size, notifications=False) as user:
            prepare()
            for stop in TOURS[name]:
                for key in stop.keys.split():
                    await (user.type(key.strip("'")) if key[0] == "'" else user.press(key))
                assert type(user.app.screen).__name__ == stop.screen, user.screen
                if await user.photograph() != picture(name=stop.name):
                    differing.append(f"{stop.name}:\n{user.screen}")
        assert not differing, "\n".join(differing)

    return take


@pytest.fixture
def with_a_model(demo):
    """The dialogs show what would be sent. Nobody agrees, so nothing is."""
    demo.settings.models.model, demo.settings.models.endpoint = "local", "http://127.0.0.1:8080/v1"
    return demo


def test_every_screen_has_a_picture():
    screens = [node for node in nodes() if issubclass(node, Screen)]
    bases = {"View", "Dialog", "TextDialog", "FieldDialog", "Finder", "ConsentScreen"}
    pictured = {stop.screen for stops in TOURS.values() for stop in stops}
    assert {screen.__name__ for screen in screens} - bases == pictured


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", ["review", "sessions"])
async def test_full(demo, tour, name, size):
    await tour(demo, name, SIZES[size])


async def test_inbox_dialogs(with_a_model, tour):
    def propose():
        top = queue(with_a_model)[0]
        Rewordings(with_a_model).propose(
            top, top.content.model_copy(update={"title": "Use the dev profile"})
        )

    await tour(with_a_model, "inbox_dialogs", prepare=propose)


async def test_session_dialogs(with_a_model, tour):
    await tour(with_a_model, "session_dialogs")


async def test_empty(empty, tour):
    empty.places = replace(empty.places, home=replace(empty.places.home, path=Path("/demo/home")))
    await tour(empty, "empty")


async def test_fleet(demo, tour, cli):  # noqa: F811
    with serving() as server:
        assert (await asyncio.to_thread(join, cli, server, "--content", "--run")).status == 0
        await tour(demo, "fleet")


async def test_failed(home, empty, tour):
    with log_command(home, "s", "ls").open("a") as log:
        log.write("{broken\n")
    empty.places = replace(empty.places, settings=Path("/demo/settings.toml"))
    await tour(empty, "failed")
