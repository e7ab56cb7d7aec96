"""Delivers what the outbox owes, at least once, and notes how each try went."""

import os
import threading
from functools import partial
from pathlib import Path

from beacon_adapters.destinations.base import (
    Destination,
    Ledger,
    PermanentError,
    Recipient,
    root_cause,
)
from beacon_adapters.http import BusyError, ServiceError, retry_wait
from beacon_adapters.textfiles import Unusable
from beacon_index.lessons.outbox import NEVER, Delivery
from beacon_index.model import SECOND, one_line
from beacon_tui.delivery.export_plans import (
    ExportPlan,
    scope_of,
)
from beacon_tui.workspace import Workspace

_LONGEST_RETRY = 900 * SECOND


class Sender:
    """The caller holds the lock for the files or the servers."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._outbox = workspace, workspace.lessons.outbox

    @property
    def tokens(self) -> Path:
        return self._workspace.places.data / "oauth"

    def owed(self, destination: Recipient) -> list[Delivery]:
        return self._outbox.owed(destination.name, scope_of(self._workspace, destination))

    def due(self, destination: Recipient) -> list[Delivery]:
        now = self._workspace.clock()
        owed = (delivery for delivery in self.owed(destination) if delivery.is_retried)
        # A wait longer than any that we set means that the clock was put back.
        return [d for d in owed if not now < d.retry_at <= now + _LONGEST_RETRY]

    def write(self, plan: ExportPlan) -> None:
        outbox, transaction = self._outbox, self._workspace.lessons.db.transaction
        changes = [change for change in plan.changes if change.after != change.before]
        owed = [delivery for delivery in plan.deliveries if delivery.is_owed]
        if not plan.trouble:
            with transaction():
                for delivery in owed:
                    outbox.starting(delivery)
                for change in plan.changes:
                    made = str(change.made or "") if change.wanted or change.found else ""
                    for fingerprint in plan.fingerprints(change):
                        outbox.writing(os.path.realpath(change.path), fingerprint, made)
            try:
                for change in changes:
                    change.write()
            except Unusable as error:
                plan.error = f"{error}."
        with transaction():
            if plan.trouble:
                for delivery in owed:
                    self._failed(delivery, plan.trouble)
                return
            outbox.forget_created(os.path.realpath(c.path) for c in changes if c.after is None)
            for delivery in plan.deliveries:
                outbox.delivered(delivery, plan.notes.get(delivery.lesson.id, ""))

    async def serve(
        self,
        destination: Destination,
        due: list[Delivery],
        stop: threading.Event | None = None,
        *,
        overwrite: bool = False,
    ) -> None:
        if not due:
            return
        try:
            async with destination.connect_with(self._ledger(destination, overwrite)) as send:
                while due and not (stop and stop.is_set()):
                    delivery = due.pop(0)
                    if self._is_outdated(delivery):
                        continue
                    self._outbox.starting(delivery)
                    lesson = delivery.lesson
                    try:
                        await send(lesson.model_copy(update={"content": lesson.exported}))
                    except ServiceError:  # The rest would fail in the same way.
                        due.insert(0, delivery)
                        raise
                    except Exception as error:  # One refused lesson must not hold up the rest.
                        self._refused(delivery, root_cause(error))
                    else:
                        self._outbox.delivered(delivery)
        except Exception as error:  # Whatever a server does, it is shown and tried again.
            for delivery in due:
                self._refused(delivery, root_cause(error))

    def _ledger(self, destination: Destination, overwrite: bool) -> Ledger:
        return Ledger(
            remotes=self._outbox.remotes(destination.name),
            save=partial(self._outbox.keep_remote, destination.name),
            tokens=self.tokens,
            overwrite=overwrite,
            clock=self._workspace.clock,
        )

    def _is_outdated(self, delivery: Delivery) -> bool:
        """A server can take seconds to start, which is time enough to undo an approval."""
        current = self._workspace.lessons.find(delivery.lesson.id)
        return current is None or current.revision != delivery.lesson.revision

    def _refused(self, delivery: Delivery, error: BaseException) -> None:
        said = one_line(self._workspace.redactor.text(str(error)) or type(error).__name__, 300)
        if isinstance(error, PermanentError) and not self._is_outdated(delivery):
            self._outbox.failed(delivery, said, NEVER)
        else:
            self._failed(delivery, said, error.seconds if isinstance(error, BusyError) else 0)

    def _failed(self, delivery: Delivery, message: str, least_wait: float = 0) -> None:
        seconds = max(2 * retry_wait(delivery.attempts + 1), least_wait)
        wait = int(min(seconds * SECOND, _LONGEST_RETRY))
        self._outbox.failed(delivery, message, self._workspace.clock() + wait)
