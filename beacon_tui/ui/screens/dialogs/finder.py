from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.widgets import Input

from beacon_index.text.visible import visible
from beacon_tui.ui.keys import bind
from beacon_tui.ui.screens.base import Dialog, footer
from beacon_tui.ui.widgets.pane import Detail
from beacon_tui.ui.widgets.rows import Rows

T = TypeVar("T")


class Finder(Dialog[T]):
    """A text field over a list of what it finds, beside a preview. The field keeps the focus."""

    AUTO_FOCUS = "Input"
    BINDINGS = [
        bind("down", "down", "down", "move(1)", priority=True),
        bind("up", "up", "up", "move(-1)", priority=True),
        bind("page-down", "pagedown", "page down", "move(8)", priority=True),
        bind("page-up", "pageup", "page up", "move(-8)", priority=True),
    ]

    def __init__(self, title: str, rows: Rows[Any], field: Input) -> None:
        super().__init__()
        self.rows, self.field, self.preview = rows, field, Detail(id="preview")
        field.add_class("field").border_title = Content(visible(title))
        rows.placeholder = "No matches."

    def compose(self) -> ComposeResult:
        yield self.field
        yield from self.below_field()
        yield Container(self.rows, self.preview, classes="split")
        yield footer()

    def below_field(self) -> ComposeResult:
        return ()

    def narrow(self, items: Iterable[Any], text_of: Callable[[Any], str]) -> None:
        """List the items whose text has every word that is typed."""
        words = self.field.value.lower().split()
        found = [item for item in items if all(word in text_of(item).lower() for word in words)]
        self.rows.fill(found, keep=False)

    def action_move(self, rows: int) -> None:
        if self.preview.has_focus:
            self.preview.scroll_relative(y=rows, animate=False)
        else:
            self.rows.action_move(rows)

    def action_choose(self) -> None:
        raise NotImplementedError

    @on(Rows.DoubleClicked)
    def _double_clicked(self) -> None:
        self.action_choose()
