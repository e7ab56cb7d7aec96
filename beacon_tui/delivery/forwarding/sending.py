"""Adds and removes forwarders, and sends each its backlog, at least once."""

import asyncio
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from filelock import FileLock, Timeout

from beacon_adapters.forwarders.base import (
    Forwarder,
    Refusal,
    UnavailableError,
    session_key,
)
from beacon_adapters.http import ServiceError, retry_wait
from beacon_index.history.feed import Position
from beacon_index.model import SECOND, UserError
from beacon_index.sqlite.errors import StorageError
from beacon_tui.delivery.forwarding import store_path
from beacon_tui.delivery.forwarding.backlog import Backlog, Batch, Exclusions, rulings
from beacon_tui.delivery.forwarding.splitting import Splitter
from beacon_tui.delivery.forwarding.status import Status
from beacon_tui.delivery.forwarding.store import ForwardingStore, Route
from beacon_tui.workspace import Workspace

_SHORTEST_WAIT = 0.1
_LONGEST_BACK_OFF = 300
_LONGEST_ASKED_WAIT = 86_400
_POLL_SECONDS = 0.1
_FAILURES_TO_TELL = 3


class Forwarding:
    def __init__(self, workspace: Workspace, exclusions: Exclusions) -> None:
        self._workspace, self._exclusions = workspace, exclusions
        self._feed = workspace.history.feed
        self.store = ForwardingStore(store_path(workspace.places))
        self._emptied_at: dict[str, object] = {}
        self._splitters: dict[str, Splitter] = defaultdict(Splitter)

    def close(self) -> None:
        self.store.db.close()

    def add(self, name: str, kind: str, forwarder: Forwarder, *, with_history: bool) -> Route:
        history, now = self._workspace.history, self._workspace.clock()
        with self.store.db.transaction():
            route = self.store.add(name, kind, forwarder, now)
            if not with_history:
                with history.db.snapshot():
                    end = Position(history.revision)
                    past = dict.fromkeys(history.hidden(), now)
                    past |= {trace.id: trace.updated_at for trace in history.traces()}
                self.store.leave_out(route, {session_key(id_): at for id_, at in past.items()})
                self.store.mark("done", route, (one.id for one in rulings(self._workspace)))
                self._feed.advance(route.consumer, end)
        return route

    def remove(self, route: Route) -> None:
        self.store.remove(route)
        self._drop_cursors(route)

    def _drop_cursors(self, route: Route) -> None:
        self._feed.drop(route.consumer)
        self._feed.drop(route.summaries_consumer)

    def status(self, route: Route) -> Status:
        route = self.store.current(route) or route
        return Status(route, *self._backlog(route).lag(), *self.store.refusals(route), _lack(route))

    def run(
        self,
        routes: Sequence[Route],
        patience: float,
        *,
        refused: bool = False,
        again: bool = False,
    ) -> bool:
        """True once nothing is left. Gives up when nothing has moved for `patience` seconds.

        `again` sends every event that was agreed to, as for a receiver that has lost them.
        """

        async def send_all() -> bool:
            return all(await asyncio.gather(*(self._insist(x, patience, refused) for x in routes)))

        moved_at, waiting = time.monotonic(), None
        while True:
            with self._turn() as is_ours:
                if is_ours:
                    for route in routes if again else ():
                        self._drop_cursors(route)
                    return asyncio.run(send_all())
            before, waiting = waiting, sum(self.status(route).waiting for route in routes)
            moved_at = moved_at if waiting == before else time.monotonic()
            if not (waiting or refused or again):
                return True
            if time.monotonic() - moved_at >= patience:
                raise UserError("Another beacon-tui process is forwarding; leave it to finish.")
            time.sleep(_POLL_SECONDS)

    def run_in_background(self, stopping: threading.Event) -> list[str]:
        """One try for each forwarder that is due. Returns the problems that remain."""
        workspace, now = self._workspace, self._workspace.clock()
        history, lessons = workspace.history, workspace.lessons
        records = lessons.records
        mark = history.identity, history.revision, lessons.revision
        mark_now = (*mark, records.latest, records.delivery_mark)

        async def send(route: Route) -> None:
            if await self._attempt(route, is_gentle=True) is None:
                self._emptied_at[route.consumer] = mark_now

        async def send_until_stopped(routes: list[Route]) -> None:
            sending = asyncio.gather(*map(send, routes))
            while not (sending.done() or stopping.is_set()):
                await asyncio.wait([sending], timeout=_POLL_SECONDS)
            sending.cancel()
            with suppress(asyncio.CancelledError):
                await sending

        with self._turn() as is_ours:
            routes = self.store.routes() if is_ours else []
            due = [x for x in routes if self._emptied_at.get(x.consumer) != mark_now]
            if due := [route for route in due if route.retry_at <= now and not _lack(route)]:
                asyncio.run(send_until_stopped(due))
        # A receiver's own words differ from try to try, and each new problem is a warning.
        stuck = "It is not taking events, which wait; `beacon-tui forward list` says why."
        return [
            f"{route.name}: {trouble}"
            for route in self.store.routes()
            if (trouble := _lack(route) or stuck * (route.failures >= _FAILURES_TO_TELL))
        ]

    @contextmanager
    def _turn(self) -> Iterator[bool]:
        """One process forwards at a time. The system frees the lock when its holder dies."""
        lock = FileLock(self._workspace.places.data / "forward.lock")
        with suppress(Timeout):
            lock.acquire(blocking=False)
        try:
            yield lock.is_locked
        finally:
            lock.release()

    def _backlog(self, route: Route) -> Backlog:
        return Backlog(self._workspace, self.store, route, self._exclusions)

    async def _insist(self, route: Route, patience: float, refused: bool) -> bool:
        """The user has asked, so an old back-off is ignored, but not the receiver's own wish."""
        if _lack(route):
            return not (refused or self.status(route).waiting)
        moved_at, progress, tries = time.monotonic(), (route.sent, 0), 0
        while now := self.store.current(route):
            before, progress = progress, (now.sent, len(self._splitters[route.consumer].settled))
            if progress != before:
                moved_at, tries = time.monotonic(), min(tries, 1)
            wait = retry_wait(tries) if tries else 0
            if now.asked_to_wait:
                wait = max(now.retry_at - self._workspace.clock(), 0) / SECOND
            if (wait or tries) and time.monotonic() + wait - moved_at > patience:
                return False
            await asyncio.sleep(wait)
            if not isinstance(error := await self._attempt(route, refused=refused), ServiceError):
                return error is None
            tries += 1
        return True

    async def _attempt(
        self, route: Route, *, is_gentle: bool = False, refused: bool = False
    ) -> Exception | None:
        """Returns what stopped it short, which is also stored."""
        backlog, splitter = self._backlog(route), self._splitters[route.consumer]
        try:
            async with backlog.forwarder.connect(os.environ) as send:
                with closing(backlog.batches(with_refused=refused)) as batches:
                    began = time.thread_time()
                    for batch in batches:
                        if is_gentle:  # Leaves a screen in this process half of the interpreter.
                            await asyncio.sleep(min(time.thread_time() - began, 1))
                        if not self.store.current(route):
                            break
                        self._note(route, batch, await splitter.deliver(send, batch.lines))
                        began = time.thread_time()
        except StorageError:
            raise
        except (UserError, OSError) as error:
            self._put_off(route, error)
            return error
        if (now := self.store.current(route)) and now.error:
            self.store.note_success(route, 0, 0)
        return None

    def _note(self, route: Route, batch: Batch, refusals: list[Refusal]) -> None:
        """The cursor moves last, so that a crash repeats a batch and never skips one."""
        store = self.store
        with store.db.transaction():
            if not store.current(route):
                return
            store.unmark("refused", route, batch.ids)
            for place, reason in refusals:
                id_ = None if place is None else batch.ids[place]
                store.set_aside(route, id_, self._workspace.redactor.text(reason))
            store.mark("done", route, batch.done)
            store.mark("held", route, batch.sessions)
            store.unmark("held", route, batch.removed_sessions)
            store.note_success(route, len(batch.lines) - len(refusals), self._workspace.clock())
        if batch.position:
            self._feed.advance(route.consumer, batch.position)
        if batch.summaries_position:
            self._feed.advance(route.summaries_consumer, batch.summaries_position)

    def _put_off(self, route: Route, error: Exception) -> None:
        asked = error.retry_after if isinstance(error, UnavailableError) else ""
        with self.store.db.transaction():
            wait = retry_wait(self.store.count_failure(route, str(error)), asked)
            longest = _LONGEST_ASKED_WAIT if asked else _LONGEST_BACK_OFF
            wait = min(max(wait, _SHORTEST_WAIT), longest)
            until = self._workspace.clock() + int(wait * SECOND)
            self.store.put_off(route, until, asked=bool(asked))


def _lack(route: Route) -> str:
    try:
        route.forwarder.check(os.environ)
    except UserError as error:
        return str(error)
    return ""
