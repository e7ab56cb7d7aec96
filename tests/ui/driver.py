"""Drives the workstation with keys, and reads what it shows."""

import asyncio
import json
from contextlib import asynccontextmanager
from unittest.mock import patch

from textual._compositor import Compositor
from textual.css.parse import parse

from beacon_index.model import SECOND, parse_time, rfc3339
from beacon_tui.ui.app import Workstation

NOW = parse_time("2026-03-12T15:00:00Z")
WIDE, NARROW = (140, 38), (80, 24)
TOP_ITEM = "Set PARCEL_PROFILE=dev to run alembic upgrade"
_PATIENCE = 15
_PARSED = {}
_RENDER_UPDATE = Compositor.render_update


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        # Textual has no public way to read the screen as text.
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def svg(self):
        return self.app.export_screenshot(simplify=True)

    def row(self, text):
        return next(row for row in self.screen.splitlines() if text in row)

    async def until(self, condition):
        try:
            async with asyncio.timeout(_PATIENCE):
                while not condition():
                    await self.pilot.pause(0.01)
        except TimeoutError:
            raise AssertionError(f"still waiting, with this on screen:\n{self.screen}") from None

    async def sees(self, *texts):
        await self.until(lambda: all(text in screen for screen in [self.screen] for text in texts))

    async def settle(self):
        await self.pilot.pause()
        while self.app.state.is_loading:
            await self.until(lambda: not self.app.state.is_loading)
            await self.pilot.pause()

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()
        assert self.screen  # Painting it must not fail.

    async def type(self, text):
        await self.pilot.press(*text)
        await self.settle()


@asynccontextmanager
async def workstation(workspace, size=WIDE, notifications=True, every_frame=False):
    """The app, once it has read the sources. A picture of a dialog needs the frames before it."""
    app = Workstation(workspace)
    app.animation_level = "none"
    with (
        patch("textual.css.stylesheet.parse", _parse_once),
        patch.object(
            Compositor, "render_update", _RENDER_UPDATE if every_frame else _paint_nothing
        ),
    ):
        async with app.run_test(size=size, notifications=notifications) as pilot:
            user = User(pilot)
            await user.until(lambda: app.state.overview.role != "importing")
            await user.settle()
            yield user


def _parse_once(scope, css, read_from, **options):
    """Every app has the same style sheets."""
    rest = dict(options)
    values = [token.value for tokens in rest.pop("variable_tokens").values() for token in tokens]
    key = (scope, css, read_from, *rest.values(), *values)
    if key not in _PARSED:
        _PARSED[key] = list(parse(scope, css, read_from, **options))
    return _PARSED[key]


def _paint_nothing(compositor, full=False, **options):
    """No terminal takes the frames between keys. `User` paints the screen whenever it looks."""
    if full:
        return _RENDER_UPDATE(compositor, full, **options)
    compositor._dirty_regions.clear()
    return None


def log(home, session, action, after=0, **fields):
    """Append one line to the Beacon log."""
    line = {
        "timestamp": rfc3339(NOW + after * SECOND),
        "event": {"action": action},
        "harness": {"name": "cursor"},
        "session": {"id": session, "working_directory": "/demo/kiosk"},
        **fields,
    }
    path = home / ".beacon/endpoint/logs/runtime.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(json.dumps(line) + "\n")
    return path


def log_command(home, session, command, exit_code=0, output="", after=0):
    ran = {"command": command, "exit_code": exit_code, "output": output}
    return log(home, session, "command.executed", after, command=ran)
