from rich.console import RenderableType
from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding
from textual.content import Content
from textual.events import Resize
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from beacon_tui.ui.theme import styles
from beacon_tui.visible import visible


class Pane(ScrollView, can_focus=True):
    """A bordered pane that paints only its visible lines."""

    def label(self, title: str, subtitle: str = "") -> None:
        self.border_title = Content(visible(title))
        self.border_subtitle = Content(visible(subtitle)) if subtitle else None

    @property
    def text_width(self) -> int:
        return max(self.scrollable_content_region.width, 1)

    def strips(self, renderable: RenderableType, style: Style | None = None) -> list[Strip]:
        console = self.app.console
        base = self.rich_style + style
        with console.use_theme(styles(self.app.theme)):
            options = console.options.update(
                width=self.text_width, height=None, markup=False, highlight=False
            )
            lines = console.render_lines(renderable, options)
        return [Strip(Segment.apply_style(line, base), self.text_width) for line in lines]

    def redraw(self) -> None:
        self.refresh()

    def on_resize(self, _: Resize) -> None:
        self.redraw()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(
            self, lambda _: self.call_after_refresh(self.redraw)
        )


class Detail(Pane):
    """Shows one renderable, wrapped to the pane's width."""

    BINDINGS = [
        Binding("j", "scroll_down", "scroll down", show=False, id="down"),
        Binding("k", "scroll_up", "scroll up", show=False, id="up"),
    ]

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self._renderable: RenderableType = ""
        self._subject: object = None
        self._lines: list[Strip] = []

    def show(self, renderable: RenderableType, subject: object = None) -> None:
        """The scroll position is kept for as long as the `subject` is the same."""
        self._renderable = renderable
        self.redraw()
        if subject != self._subject:
            self.scroll_home(animate=False, immediate=True)
        self._subject = subject

    def reveal(self, words: list[str]) -> None:
        """Scroll to the first line that has one of the words, unless it shows already."""
        found = (
            y for y, line in enumerate(self._lines) if any(w in line.text.lower() for w in words)
        )
        y = next(found, 0)
        if not self.scroll_offset.y <= y < self.scroll_offset.y + self.size.height - 1:
            self.call_after_refresh(self.scroll_to, y=y - 2, animate=False)

    def redraw(self) -> None:
        self._lines = self.strips(self._renderable) if self.size.width else []
        self.virtual_size = Size(self.text_width, len(self._lines))
        self.refresh()

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        return (
            self._lines[y]
            if y < len(self._lines)
            else Strip.blank(self.text_width, self.rich_style)
        )
