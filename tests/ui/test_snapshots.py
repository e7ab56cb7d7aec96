"""Pictures of each screen. `make snapshots` rewrites them; look at what changed."""

import asyncio
import re
from dataclasses import replace
from pathlib import Path

import pytest
from syrupy.extensions.image import SVGImageSnapshotExtension
from textual.widgets import Input, TextArea

from tests.ui.driver import NARROW, log_command, workstation

SCREENS = {
    "inbox": ["1"],
    "editor": ["e"],
    "reason": ["r"],
    "picker": ["j", "a", "G", "s"],
    "traces": ["2", "j", "n"],
    "live": ["3"],
    "replay": ["2", "j", "n", "p"],
    "lenses": ["2", "j", "l"],
    "search": ["slash", *"profile"],
    "lessons": ["a", "a", "4", "j"],
    "digest": ["5", "w", "j"],
    "help": ["question_mark"],
    "light": ["t", "2", "j", "enter", "j", "j", "j"],
    "cleared": ["a", "a", "r", "enter", "a"],
    "everything": ["full_stop", "m", "m", "G"],
    "filter": ["f"],
    "preview": ["e", "ctrl+l", *" /home/me/x"],
}


class Picture(SVGImageSnapshotExtension):
    @classmethod
    def dirname(cls, *, test_location):
        return str(Path(__file__).parents[2] / "snapshots" / test_location.basename)


@pytest.fixture
def picture(snapshot):
    return snapshot.use_extension(Picture)


async def photograph(user):
    for field in user.app.screen.query("Input, TextArea"):
        assert isinstance(field, Input | TextArea)
        field.cursor_blink = False
    await user.pilot.wait_for_scheduled_animations()
    for screen in user.app.screen_stack * 2:  # A footer beneath a dialog takes two frames.
        painted = asyncio.Event()
        screen.call_after_refresh(painted.set)
        await painted.wait()
    await user.settle()
    return re.sub(r"terminal-\d+-", "terminal-", user.svg)


async def compare(user, picture):
    """Both sizes in one run, which also shows that a screen follows its terminal."""
    assert await photograph(user) == picture(name="wide")
    await user.pilot.resize_terminal(*NARROW)
    await user.settle()
    assert await photograph(user) == picture(name="narrow")


@pytest.mark.parametrize("screen", SCREENS)
async def test_full(demo, picture, screen):
    async with workstation(demo, notifications=False) as user:
        await user.press(*SCREENS[screen])
        await compare(user, picture)


@pytest.mark.parametrize("view", "1245")
async def test_empty(empty, picture, view):
    empty.places = replace(empty.places, home=replace(empty.places.home, path=Path("/demo/home")))
    async with workstation(empty) as user:
        await user.press(view)
        await compare(user, picture)


async def test_failed(home, empty, picture):
    with log_command(home, "s", "ls").open("a") as log:
        log.write("{broken\n")
    empty.places = replace(empty.places, settings=Path("/demo/settings.toml"))
    async with workstation(empty) as user:
        await user.press("exclamation_mark")
        await compare(user, picture)
