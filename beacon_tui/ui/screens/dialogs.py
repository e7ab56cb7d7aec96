"""The small dialogs: one line of text, and one long text."""

from rich.console import RenderableType
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Input

from beacon_index.model import one_line
from beacon_tui.ui.screens.base import Dialog
from beacon_tui.ui.widgets.pane import Detail
from beacon_tui.visible import visible


class ReasonScreen(Dialog[str]):
    """Returns the reason, which may be empty, or None if the user thought better of it."""

    AUTO_FOCUS = "Input"
    PURPOSE = "A reason is optional. It is kept with the verdict, in the lesson's history."

    def __init__(self, verb: str, title: str) -> None:
        super().__init__()
        self._verb, self._title = verb, title

    def compose(self) -> ComposeResult:
        field = Input(placeholder="Reason (optional)", classes="field", max_length=500)
        field.border_title = Content(visible(f"{self._verb.title()} “{one_line(self._title, 56)}”"))
        field.border_subtitle = f"enter {self._verb} · esc cancel"
        yield field

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        self.dismiss(submitted.value)


class ReaderScreen(Dialog[None]):
    AUTO_FOCUS = "Detail"
    PURPOSE = "One event, whole."
    BINDINGS = [Binding("enter,q", "dismiss", "close", show=False)]

    def __init__(self, title: str, text: RenderableType) -> None:
        super().__init__()
        self._title, self._text = title, text

    def compose(self) -> ComposeResult:
        yield Detail(id="reader")

    def on_mount(self) -> None:
        self.query_one(Detail).label(self._title, "esc close")
        self.query_one(Detail).show(self._text)
