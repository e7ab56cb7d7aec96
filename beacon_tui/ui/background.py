"""Slow reads, as Textual workers that belong to the screen or widget that asked."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from textual.app import App
from textual.dom import DOMNode
from textual.worker import Worker

from beacon_index.model import UserError
from beacon_index.sqlite.errors import Damaged, Unwritable
from beacon_tui.ui.toast import toast

T = TypeVar("T")
_WORKER_NAME = "read"


@dataclass
class _Group:
    newest_request: object = None
    reading: asyncio.Future[Any] | None = None


class BackgroundReads:
    """A cancelled thread runs on, so a worker here waits for its group's last read to end."""

    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._pool = ThreadPoolExecutor(4, "beacon-tui-read")
        self._groups: WeakKeyDictionary[DOMNode, dict[str, _Group]] = WeakKeyDictionary()

    @property
    def is_busy(self) -> bool:
        return any(worker.name == _WORKER_NAME for worker in self._app.workers)

    def start(
        self,
        owner: DOMNode,
        name: str,
        read: Callable[[], T],
        show: Callable[[T], object],
        *,
        exclusive: bool = False,
        refused: Callable[[str], object] | None = None,
        after: float = 0,
    ) -> Worker[None]:
        """Call `read` on a thread, then `show` with its result, unless `owner` has been removed.

        Of the requests that wait under one `name`, only the newest is read. `exclusive` also drops
        the result of the read under way. `refused` gets the message of a `UserError`.
        A request waits `after` seconds first, so that a run of them costs one read.
        """
        group = self._groups.setdefault(owner, {}).setdefault(name, _Group())

        async def work() -> None:
            if after:
                await asyncio.sleep(after)
            if group.reading and not group.reading.done():
                await asyncio.wait([group.reading])
            if group.newest_request is not request or not self._app.is_running:
                return
            group.reading = asyncio.get_running_loop().run_in_executor(self._pool, read)
            try:
                result = await asyncio.shield(group.reading)
            except (Damaged, Unwritable):
                pass  # The workspace reports these once, and not at each try.
            except Exception as error:  # A failed read must not end the app.
                if refused and isinstance(error, UserError):
                    refused(str(error))
                else:
                    toast(self._app, str(error), "Could not load", "error")
            else:
                if self._app.is_running and owner.is_attached:
                    show(result)

        group.newest_request = request = object()
        return owner.run_worker(work, _WORKER_NAME, name, name, exclusive=exclusive)

    async def close(self) -> None:
        """Wait for the threads, which use the databases that are about to be closed."""
        await asyncio.to_thread(self._pool.shutdown)
