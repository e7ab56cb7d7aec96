"""Backtests the draft under the inbox's cursor, off the main thread."""

import threading
from collections.abc import Callable

from beacon_index.model import Content, UserError
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.ui.screens.base import View

_PAUSE_SECONDS = 0.12
"""Longer than a held key takes to repeat, so that no backtest competes with a moving cursor."""


class DraftBacktests:
    def __init__(self, changed: Callable[[str], None]) -> None:
        """A doubt is a backtest's warning. `changed` gets the id of an entry that has a new one."""
        self._changed = changed
        self._doubts: dict[str, tuple[Content, str]] = {}
        self._asked: object = None
        self._answered: dict[str, object] = {}
        self._overtaken = threading.Event()

    def doubt(self, entry: Entry) -> str:
        content, doubt = self._doubts.get(entry.id, (None, ""))
        return doubt if content == entry.content else ""

    def start(self, view: View, entry: Entry, *, after_a_pause: bool) -> None:
        workspace = view.state.workspace
        asked = (entry.id, entry.content, workspace.history.revision)
        if asked == self._asked:
            return
        self._overtaken.set()
        self._asked, self._overtaken = asked, (overtaken := threading.Event())
        if self._answered.get(entry.id) == asked:
            return

        def read() -> str | None:
            if overtaken.wait(_PAUSE_SECONDS * after_a_pause):
                return None
            from beacon_tui.lessons.impact.backtest import Backtester

            try:
                return Backtester(workspace, entry).run(entry.content).doubt
            except UserError:  # Approval says what is wrong with such a draft.
                return ""

        def keep(doubt: str | None) -> None:
            if doubt is None:
                return
            self._answered[entry.id] = asked
            if doubt != self.doubt(entry):
                self._doubts[entry.id] = (entry.content, doubt)
                self._changed(entry.id)

        view.load("backtest", read, keep)
