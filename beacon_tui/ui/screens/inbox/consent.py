"""A dialog that shows what would go to a model, sends it on one key, and shows the answer."""

import sqlite3
from typing import TypeVar

from rich.console import Group, RenderableType
from rich.text import Text

from beacon_index.model import UserError
from beacon_tui.lessons.assist.consent import Disclosure
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import TextDialog

T = TypeVar("T")


class ConsentScreen(TextDialog[T]):
    """Closing it abandons a request that is under way."""

    BINDINGS = [bind("send", "y", "agree, and send the text", footer=True)]

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title = title
        self._offered: Disclosure | None = None
        self.is_offering = False
        """Whether it shows a request, though perhaps one that cannot be sent."""

    def prepare(self) -> tuple[Disclosure, list[RenderableType]]:
        """What would be sent, and remarks to put above it. Runs off the main thread."""
        raise NotImplementedError

    async def send(self) -> None:
        """Send that, and `say` what came of it."""
        raise NotImplementedError

    def on_mount(self) -> None:
        self.offer_afresh()

    def offer_afresh(self) -> None:
        self._offered, self.is_offering = None, False
        self.say(Text("Reading…", "muted"))
        self.load("consent", self.prepare, lambda ready: self._offer(*ready), refused=self._refuse)

    def say(self, *parts: RenderableType, keys: str = "", close: str = "close") -> None:
        self.set_class(len(parts) == 1, "-brief")
        self.label(self._title, keys, close=close)
        self.pane.show(Group(*parts), object())

    def report(self, progress: str) -> None:
        self.say(draw.flat(progress), close="cancel")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "send" or self._offered is not None

    def action_send(self) -> None:
        if offered := self._offered:
            self._offered, self.is_offering = None, False
            self.report(f"Waiting for {offered.service.host}…")
            self.run_worker(self._send(offered))

    async def _send(self, offered: Disclosure) -> None:
        try:
            await self.send()
        except (UserError, sqlite3.Error) as error:
            self._offer(offered, [draw.flat(f"✗ {error}", "failed")])

    def _refuse(self, reason: str) -> None:
        self.say(draw.flat(reason))

    def _offer(self, disclosure: Disclosure, remarks: list[RenderableType]) -> None:
        self.is_offering = True
        try:
            disclosure.service.check()
            self._offered = disclosure
        except UserError as error:
            remarks = [*remarks, draw.flat(str(error), "warning")]
        self.say(
            *remarks,
            *[draw.BLANK] * bool(remarks),
            *(
                draw.hanging(Text(f"{name:8}", "muted"), draw.flat(value))
                for name, value in disclosure.facts
            ),
            draw.section("THE TEXT"),
            draw.plain(disclosure.text),
            keys=f"{self.key('send')} send · " * bool(self._offered) + "↑↓ read",
            close="cancel",
        )
