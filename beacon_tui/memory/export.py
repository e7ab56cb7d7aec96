"""Drains the outbox to the user's destinations. Each change is delivered at least once."""

import asyncio
from typing import NamedTuple

from filelock import FileLock, Timeout

from beacon_adapters.destinations.base import Destination
from beacon_index.lessons import Delivery
from beacon_index.model import SECOND, one_line
from beacon_tui.workspace import Workspace

_FIRST_RETRY = 2 * SECOND
_LONGEST_RETRY = 900 * SECOND


class DestinationState(NamedTuple):
    name: str
    delivered: int
    owed: list[Delivery]

    @property
    def failing(self) -> list[Delivery]:
        return [delivery for delivery in self.owed if delivery.error]


class Exporter:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._outbox = workspace.lessons.outbox
        self.destinations = workspace.settings.export.destinations

    def states(self) -> list[DestinationState]:
        return [
            DestinationState(d.name, self._outbox.held(d.name), self._outbox.owed(d.name))
            for d in self.destinations
        ]

    async def drain(self) -> None:
        """Send what is due. If another process is doing so, leave it to that one."""
        if not any(map(self._due, self.destinations)):
            return
        try:
            with FileLock(self._workspace.places.data / "export.lock", blocking=False):
                await asyncio.gather(*map(self._serve, self.destinations))
        except Timeout:
            return

    def _due(self, destination: Destination) -> list[Delivery]:
        now = self._workspace.clock()
        owed = self._outbox.owed(destination.name)
        # A wait longer than any that we set means that the clock was put back.
        return [d for d in owed if not now < d.retry_at <= now + _LONGEST_RETRY]

    async def _serve(self, destination: Destination) -> None:
        due = self._due(destination)
        if not due:
            return
        try:
            async with destination.connect() as send:
                while due:
                    delivery = due.pop(0)
                    if self._is_outdated(delivery):
                        continue
                    self._outbox.starting(delivery)
                    try:
                        await send(delivery.lesson)
                    except Exception as error:  # One refused lesson must not hold up the rest.
                        self._failed(delivery, error)
                    else:
                        self._outbox.delivered(delivery)
        except Exception as error:  # Whatever a server does, it is shown and tried again.
            for delivery in due:
                self._failed(delivery, error)

    def _is_outdated(self, delivery: Delivery) -> bool:
        """A server can take seconds to start, which is time enough to undo an approval."""
        return self._workspace.lessons.find(delivery.lesson.id) != delivery.lesson

    def _failed(self, delivery: Delivery, error: BaseException) -> None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        message = one_line(self._workspace.redactor.text(str(error)) or type(error).__name__, 300)
        wait = min(_FIRST_RETRY << min(delivery.attempts, 20), _LONGEST_RETRY)
        self._outbox.failed(delivery, message, self._workspace.clock() + wait)
