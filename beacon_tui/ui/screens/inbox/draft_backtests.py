"""Backtests the draft under the inbox's cursor, off the main thread."""

from collections.abc import Callable
from functools import partial

from beacon_index.model import Content
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.ui.screens.base import View

_PAUSE_SECONDS = 0.12
"""Longer than a held key takes to repeat, so that no backtest competes with a moving cursor."""


class DraftBacktests:
    def __init__(self, view: View, changed: Callable[[str], None]) -> None:
        """A doubt is a backtest's warning. `changed` gets the id of an entry that has a new one."""
        self._view, self._changed = view, changed
        self._doubts: dict[str, tuple[Content, str]] = {}
        self._tested: dict[str, tuple[Content, int]] = {}
        self._wanted = ""

    def doubt(self, entry: Entry) -> str:
        content, doubt = self._doubts.get(entry.id, (None, ""))
        return doubt if content == entry.content else ""

    def start(self, entry: Entry, *, after_a_pause: bool) -> None:
        self._wanted = entry.id
        if after_a_pause:
            self._view.set_timer(_PAUSE_SECONDS, partial(self._test, entry))
        else:
            self._test(entry)

    def _test(self, entry: Entry) -> None:
        workspace = self._view.state.workspace
        version = (entry.content, workspace.history.revision)

        def read() -> str:
            from beacon_tui.lessons.impact.backtest import Backtester

            return Backtester(workspace, entry).run(entry.content).doubt

        def keep(doubt: str) -> None:
            self._tested[entry.id] = version
            if doubt != self.doubt(entry):
                self._doubts[entry.id] = (entry.content, doubt)
                self._changed(entry.id)

        if entry.id == self._wanted and self._tested.get(entry.id) != version:
            # Approval says what is wrong with a draft that cannot be backtested.
            self._view.load("backtest", read, keep, refused=lambda _: keep(""))
