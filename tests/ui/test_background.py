import asyncio
import threading
from contextlib import asynccontextmanager

from textual.app import App
from textual.widget import Widget

from beacon_index.model import UserError
from beacon_tui.ui.background import BackgroundReads


@asynccontextmanager
async def slow_read(shown):
    """A read that is under way, and that ends when the block does."""
    app, owner, began, may_end = App(), Widget(), threading.Event(), threading.Event()

    def read():
        began.set()
        return may_end.wait(15) and "slow"

    async with app.run_test():
        await app.mount(owner)
        reads = BackgroundReads(app)
        reads.start(owner, "name", read, shown.append)
        await asyncio.to_thread(began.wait)
        yield reads, owner, may_end
        await asyncio.sleep(0.01)
        may_end.set()
        while reads.is_busy:
            await asyncio.sleep(0.001)
        await reads.close()


async def test_only_the_newest_waiting_request_is_read():
    shown = []
    async with slow_read(shown) as (reads, owner, _):
        reads.start(owner, "name", lambda: "overtaken", shown.append)
        reads.start(owner, "name", lambda: "newest", shown.append)
    assert shown == ["slow", "newest"]


async def test_an_exclusive_request_drops_the_read_under_way_but_waits_for_its_thread():
    shown = []
    async with slow_read(shown) as (reads, owner, may_end):
        reads.start(owner, "name", may_end.is_set, shown.append, exclusive=True)
    assert shown == [True]


async def test_a_removed_owner_is_shown_nothing_and_a_refusal_has_its_own_callback():
    def refuse():
        raise UserError("Not now.")

    shown, refusals = [], []
    async with slow_read(shown) as (reads, owner, _):
        reads.start(owner.app, "name", refuse, shown.append, refused=refusals.append)
        await owner.remove()
    assert (shown, refusals) == ([], ["Not now."])
