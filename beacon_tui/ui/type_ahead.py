"""Keys typed ahead go where they would have gone had the user waited.

Textual hands each key to the focused widget as it arrives, and runs its binding some messages
later. So in a quick `/a` or `ea`, the `a` would be routed before the field that it is for exists,
and what follows a `tab` or a `ctrl+u` would be typed before that key had acted.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from textual.app import App
from textual.events import Event, Key, Paste
from textual.widget import AwaitMount, Widget

_PATIENCE_SECONDS = 1


class TypeAhead:
    """Runs a key's binding at once, and holds later keys until its screen and focus are there."""

    def __init__(self, app: App[Any], route: Callable[[Event], Awaitable[None]]) -> None:
        self._app, self._route = app, route
        self._held: deque[Key | Paste] = deque()
        self._is_settling = False

    async def take(self, typed: Key | Paste) -> None:
        self._held.append(typed)
        await self._release()

    async def _release(self) -> None:
        while self._held and not self._is_settling:
            typed = self._held.popleft()
            if isinstance(typed, Key) and await self._ran(typed):
                # `focus` takes effect by a message to the app, which this one follows.
                self._is_settling = self._app.call_later(self._settle)
            else:
                await self._route(typed)

    async def _ran(self, key: Key) -> bool:
        screen = self._app.screen
        if field := self._field():
            if field.check_consume_key(key.key, key.character):
                return False
            await _caught_up(field)
        if key.key == "escape" and screen.maximized:
            return False
        active = self._app.screen.active_bindings.get(key.key)
        if not (active and active.enabled):
            return False
        return await self._app.run_action(active.binding.action, active.node)

    def _field(self) -> Widget | None:
        focused = self._app.focused
        return focused if focused and focused.check_consume_key("a", "a") else None

    async def _settle(self) -> None:
        screen = self._app.screen
        if self._held:
            await AwaitMount(screen, [screen])
            if screen.focused is None and screen.AUTO_FOCUS:
                wanted = (widget for widget in screen.query(screen.AUTO_FOCUS) if widget.focusable)
                screen.set_focus(next(wanted, None))
        self._is_settling = False
        await self._release()


async def _caught_up(field: Widget) -> None:
    """Wait until the field has handled the letters sent to it, and its ancestors the changes."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE_SECONDS):
            for node in (field, *field.ancestors_with_self):
                reached = asyncio.Event()
                if isinstance(node, Widget) and node.call_later(reached.set):
                    await reached.wait()
