"""Drives the workstation with keys, and reads what it shows."""

import asyncio
import json
import re
from contextlib import asynccontextmanager

from textual.events import Key
from textual.keys import key_to_character

from beacon_index.model import SECOND, parse_time, rfc3339
from beacon_tui.ui.app import Workstation

NOW = parse_time("2026-03-12T15:00:00Z")
WIDE, NARROW = (140, 38), (80, 24)
TOP_ITEM = "Set PARCEL_PROFILE=dev to run alembic upgrade"
_PATIENCE = 15
_KEY_NAMES = {" ": "space", "/": "slash", "!": "exclamation_mark", ",": "comma"}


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

    async def photograph(self):
        """The screen at rest, as an SVG that is the same at every run."""
        for field in self.app.screen.query("Input, TextArea"):
            field.cursor_blink = False
        await self.pilot.wait_for_scheduled_animations()
        for screen in self.app.screen_stack * 2:  # A footer beneath a dialog takes two frames.
            painted = asyncio.Event()
            screen.call_after_refresh(painted.set)
            await painted.wait()
        await self.settle()
        return re.sub(r"terminal-\d+-", "terminal-", self.svg)

    def row(self, text):
        return next(row for row in self.screen.splitlines() if text in row)

    @property
    def is_busy(self):
        nodes = (self.app, *self.app.screen.walk_children(with_self=True))
        return self.app.state.is_loading or any(node.message_queue_size for node in nodes)

    async def until(self, condition):
        try:
            async with asyncio.timeout(_PATIENCE):
                pause = 0.002
                while not condition():
                    await asyncio.sleep(pause)
                    pause = min(pause * 1.5, 0.1)
        except TimeoutError:
            raise AssertionError(f"still waiting, with this on screen:\n{self.screen}") from None

    async def sees(self, *texts):
        await self.until(lambda: all(text in screen for screen in [self.screen] for text in texts))

    async def settle(self):
        """Wait until drawing the screen leads to no further message or read."""
        quiet_frames = 0
        while quiet_frames < 2:
            await self._handled()
            await self.pilot.pause(0)
            quiet_frames = 0 if self.is_busy else quiet_frames + 1

    async def _handled(self):
        reached = asyncio.Event()
        if self.app.call_later(reached.set):
            await self.until(lambda: reached.is_set() and not self.is_busy)

    def type_ahead(self, *keys):
        """Send keys without waiting. Pilot's `press` sleeps for at least 40 ms after each."""
        for key in keys:
            self.app.post_message(Key(_KEY_NAMES.get(key, key), key_to_character(key)))

    async def press(self, *keys):
        """Each key waits for the reads of the one before. Those before the last share a frame."""
        *earlier, last = keys
        if earlier:
            with self.app.batch_update():
                for key in earlier:
                    self.type_ahead(key)
                    await self._handled()
            await self.settle()
        self.type_ahead(last)
        await self.settle()

    async def type(self, text):
        self.type_ahead(*text)
        await self.settle()


@asynccontextmanager
async def workstation(workspace, size=WIDE, notifications=True, **options):
    """The app, once it has read the sources."""
    app = Workstation(workspace, **options)
    app.animation_level = "none"
    async with app.run_test(size=size, notifications=notifications) as pilot:
        user = User(pilot)
        await user.until(lambda: app.state.overview.role != "importing")
        await user.settle()
        yield user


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
