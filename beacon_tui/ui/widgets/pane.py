import re
from collections.abc import Sequence
from itertools import islice

from rich.cells import cell_len, chop_cells
from rich.console import Group, RenderableType
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.content import Content
from textual.events import Resize
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from beacon_index.text.visible import visible
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render.text import row
from beacon_tui.ui.theme import styles


class Pane(ScrollView, can_focus=True):
    """A bordered pane that paints only its visible lines."""

    _labels = ("", "")

    def label(self, title: str, subtitle: str = "") -> None:
        # Setting either one repaints the whole pane.
        if (title, subtitle) != self._labels:
            self._labels = (title, subtitle)
            self.border_title = Content(visible(title))
            self.border_subtitle = Content(visible(subtitle)) if subtitle else None

    @property
    def text_width(self) -> int:
        return max(self.scrollable_content_region.width, 1)

    @property
    def allow_vertical_scroll(self) -> bool:
        """Textual would wait for the scrollbar, and drop a scroll made before the next layout."""
        return self.styles.overflow_y != "hidden" and self.max_scroll_y > 0

    def watch_show_vertical_scrollbar(self, is_shown: bool) -> None:
        if is_shown:
            self.vertical_scrollbar.position = self.scroll_y

    def strips(
        self, renderable: RenderableType, style: Style | None = None, most: int | None = None
    ) -> list[Strip]:
        """Rendering stops after `most` lines."""
        console = self.app.console
        base = self.rich_style + style
        with console.use_theme(styles(self.app.theme)):
            options = console.options.update(
                width=self.text_width, height=None, markup=False, highlight=False
            )
            segments = console.render(renderable, options)
            cropped = Segment.split_and_crop_lines(
                segments, options.max_width, include_new_lines=False
            )
            lines = list(islice(cropped, most))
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
        bind("down", "j", "scroll down", "scroll_down"),
        bind("up", "k", "scroll up", "scroll_up"),
        bind("first", "g", "first", "scroll_home"),
        bind("last", "G", "last", "scroll_end"),
    ]

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self._renderable: RenderableType = ""
        self._subject: object = None
        self._lines: list[Strip] = []
        self.found: re.Pattern[str] | None = None
        """Text to highlight."""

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

    def reveal_found(self) -> None:
        rows = (y for y, row in enumerate(self.texts()) if self.found and self.found.search(row))
        self.scroll_to(y=next(rows, 0) - 2, animate=False)

    def texts(self) -> list[str]:
        return [line.text for line in self._lines]

    def redraw(self) -> None:
        self._lines = self.strips(self._renderable) if self.size.width else []
        self.virtual_size = Size(self.text_width, len(self._lines))
        self.refresh()

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        if y >= len(self._lines):
            return Strip.blank(self.text_width, self.rich_style)
        return self._highlighted(self._lines[y])

    def _highlighted(self, line: Strip) -> Strip:
        spans = [found.span() for found in self.found.finditer(line.text)] if self.found else []
        if not spans:
            return line
        match = styles(self.app.theme).styles["match"]
        cuts = [cell_len(line.text[:at]) for span in spans for at in span]
        pieces = Segment.divide(line, [*cuts, line.cell_length])
        return Strip.join(
            Strip(Segment.apply_style(piece, post_style=match if n % 2 else None))
            for n, piece in enumerate(pieces)
        )


class Note(Detail, can_focus=False):
    """A few lines with no border, as tall as their text."""

    def redraw(self) -> None:
        height = self.virtual_size.height
        super().redraw()
        if self.virtual_size.height != height:
            self.refresh(layout=True)


class Alerts(Note):
    """A line for each thing worth a look. With none, it takes no room."""

    def tell(self, alerts: Sequence[Text]) -> None:
        self.set_class(bool(alerts), "-any")
        self.show(Group(*map(row, alerts)))


class LongText(Detail):
    """Plain text of any length. Only the lines in sight are styled."""

    def __init__(self, text: str, *, id: str) -> None:
        super().__init__(id=id)
        self._text = visible(text).expandtabs(4).split("\n")
        self._rows: list[str] = []

    def texts(self) -> list[str]:
        return self._rows

    def redraw(self) -> None:
        width, lines = self.text_width, self._text if self.size.width else []
        self._rows = [row for line in lines for row in chop_cells(line, width) or [""]]
        self.virtual_size = Size(width, len(self._rows))
        self.refresh()

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        row = Text(self._rows[y] if y < len(self._rows) else "", no_wrap=True)
        return self._highlighted(self.strips(row)[0])
