from functools import partial

from rich.console import Group
from rich.text import Text
from textual import on
from textual.widgets import Input

from beacon_index.model import Content
from beacon_index.model.text import counted
from beacon_tui.analysis.drafts.alternatives import Alternative, alternatives
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import lessons
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.dialogs.finder import Finder
from beacon_tui.ui.widgets.rows import Rows

_HEADINGS = {"fix": "Another fix", "error": "Another error line", "scope": "Another scope"}


class AlternativesScreen(Finder[Content]):
    PURPOSE = (
        "The other fixes that worked, the other errors that were printed, and the other scopes. "
        "Taking one changes the draft, which still waits for your approval."
    )
    BINDINGS = [bind("open", "enter", "take it", "choose", footer=True, priority=True)]

    def __init__(self, entry: Entry, content: Content) -> None:
        rows: Rows[Alternative] = Rows(
            lambda one: f"{one.part} {one.label}",
            _draw_alternative,
            id="alternatives",
            heading=lambda one: _HEADINGS[one.part],
        )
        super().__init__("Alternatives", rows, Input(placeholder="Type to narrow the list"))
        self._item, self._content = entry.item, content
        self._all: list[Alternative] = []
        self._is_chosen = False

    def on_mount(self) -> None:
        self.rows.placeholder = "Reading the evidence…"
        self.rows.label("In the evidence")
        self.preview.label("What would change")
        self.load("alternatives", partial(alternatives, self._content, self._item), self._list)

    def action_choose(self) -> None:
        # A key typed before the list is there still takes its first row.
        self._is_chosen = not self._all
        if self.rows.current:
            self.dismiss(self.rows.current.content)

    def _list(self, found: list[Alternative]) -> None:
        self._all, self.rows.placeholder = found, "No matches."
        self._narrow()
        if self._is_chosen:
            self.action_choose()

    @on(Input.Changed)
    def _narrow(self) -> None:
        self.narrow(self._all, lambda one: f"{one.part} {one.label}")

    @on(Rows.Highlighted)
    def _preview(self) -> None:
        one = self.rows.current
        changes = [lessons.difference(self._content, one.content)] if one else []
        self.preview.show(Group(*changes), one)


def _draw_alternative(one: Alternative, width: int, _: int) -> list[Text]:
    seen = Text(counted(one.sessions, "session") * bool(one.sessions), "muted")
    return [draw.spread(draw.flat(one.label), seen, width)]
