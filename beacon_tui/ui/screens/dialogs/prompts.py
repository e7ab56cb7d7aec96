"""The small dialogs: one line of text, and one long text."""

import re
from typing import TypeVar

from rich.console import RenderableType
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Input

from beacon_index.model import one_line
from beacon_index.text.visible import visible
from beacon_tui.ui import external_programs
from beacon_tui.ui.keys import bind
from beacon_tui.ui.screens.base import Dialog, TextDialog
from beacon_tui.ui.widgets.pane import LongText

T = TypeVar("T")
_MOST_STYLED = 20_000
_MOST_STYLED_LINES = 600


class FieldDialog(Dialog[T]):
    """A dialog that is one line of text to fill in."""

    AUTO_FOCUS = "Input"

    def __init__(self, title: str, field: Input) -> None:
        super().__init__()
        self.field = field.add_class("field")
        field.border_title = Content(visible(title))

    def compose(self) -> ComposeResult:
        yield self.field

    def hint(self, keys: str) -> None:
        self.field.border_subtitle = Content(f"{keys} · {self.key('close')} cancel")


class ReasonScreen(FieldDialog[str]):
    """Returns the reason, which may be empty, or None if the user cancels."""

    PURPOSE = "A reason is optional. It is kept with the verdict, in the lesson's history."

    def __init__(self, verb: str, title: str) -> None:
        field = Input(placeholder="Reason (optional)", max_length=500)
        super().__init__(f"{verb.title()} “{one_line(title, 56)}”", field)
        self.hint(f"enter {verb}")

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        self.dismiss(submitted.value)


class ReaderScreen(TextDialog[None]):
    PURPOSE = "One event, whole."
    BINDINGS = [
        Binding("enter,q", "dismiss", "close", show=False),
        bind("pager", "P", "open the event in $PAGER"),
    ]

    def __init__(
        self, title: str, body: RenderableType, text: str = "", found: re.Pattern[str] | None = None
    ) -> None:
        """`text` is `body` without styles, for the pager. If it is huge, it is shown instead."""
        super().__init__()
        self._title, self._body, self._text = title, body, text
        if self.is_huge(text):
            self.pane = LongText(text, id="text")
        self.pane.found = found

    @staticmethod
    def is_huge(text: str) -> bool:
        return len(text) > _MOST_STYLED or text.count("\n") > _MOST_STYLED_LINES

    def on_mount(self) -> None:
        self.label(self._title, f"{self.key('pager')} pager" * bool(self._text))
        self.pane.show(self._body)
        self.call_after_refresh(self.pane.reveal_found)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "pager" or bool(self._text)

    def action_pager(self) -> None:
        with self.refusals():
            external_programs.page(self.app, self._text)
