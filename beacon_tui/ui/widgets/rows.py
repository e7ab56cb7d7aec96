from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from rich.text import Text
from textual.cache import LRUCache
from textual.events import Click
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip

from beacon_tui.ui.keys import bind
from beacon_tui.ui.theme import styles
from beacon_tui.ui.widgets.pane import Pane

T = TypeVar("T")


class Rows(Pane, Generic[T]):
    """A list of any length. The cursor stays on its item, by key, when the items change."""

    BINDINGS = [
        bind("down", "down,j", "down", "move(1)"),
        bind("up", "up,k", "up", "move(-1)"),
        bind("page-down", "pagedown", "page down", "page(1)"),
        bind("page-up", "pageup", "page up", "page(-1)"),
        bind("first", "home,g", "first"),
        bind("last", "end,G", "last"),
    ]

    @dataclass
    class Changed(Message):
        rows: "Rows[Any]"

        @property
        def control(self) -> "Rows[Any]":
            return self.rows

    class Highlighted(Changed):
        """The cursor has moved, or the items have changed."""

    class DoubleClicked(Changed):
        pass

    def __init__(
        self,
        key: Callable[[T], str],
        draw: Callable[[T, int, int], list[Text]],
        *,
        id: str,
        heading: Callable[[T], str] | None = None,
    ) -> None:
        """`draw` takes an item, a width and a number of lines, and returns those lines."""
        super().__init__(id=id)
        self.items: Sequence[T] = []
        self.index = 0
        self.moved = self.was_filled = False
        self.marked: set[str] = set()
        self.row_height = self._heading_height = 1
        self.placeholder = ""
        self._key, self._draw, self._heading = key, draw, heading
        self._indexes: dict[str, int] = {}
        self._headings: dict[int, str] = {}
        """Each heading, by the index of the item beneath it."""
        self._heading_indexes: list[int] = []
        self._cache: LRUCache[tuple[int, bool, bool], list[Strip]] = LRUCache(512)

    @property
    def current(self) -> T | None:
        return self.items[self.index] if self.items else None

    def index_of(self, key: str | None) -> int | None:
        return self._indexes.get(key or "")

    def fill(self, items: Sequence[T], *, keep: bool = True) -> None:
        """If the cursor's item is gone, the cursor lands on its neighbour."""
        current, was, was_at = self.current, self.index, self._top(self.index)
        self.items, self.was_filled = items, True
        self._indexes = {self._key(item): index for index, item in enumerate(items)}
        self._lay_out()
        same = self._indexes.get(self._key(current), was) if current is not None and keep else 0
        self._place(same, scroll=(same, self._top(same)) != (was, was_at) or not keep)

    def select(self, key: str, *, centre: bool = False) -> bool:
        index = self.index_of(key)
        if index is not None:
            self.moved = True
            self._place(index)
            if centre:
                self.call_after_refresh(self._scroll_cursor_near_top)
        return index is not None

    def toggle_mark(self) -> None:
        if self.current is not None:
            self.marked ^= {self._key(self.current)}
            self.redraw()
            self.action_move(1)

    def set_row_height(self, lines: int) -> None:
        if lines != self.row_height:
            self.row_height = lines
            self._lay_out()

    def set_heading_height(self, lines: int) -> None:
        """The lines above a heading's last are blank."""
        if lines != self._heading_height:
            self._heading_height = lines
            self._lay_out()

    def redraw(self) -> None:
        self._cache.clear()
        self.refresh()

    def on_resize(self) -> None:  # type: ignore[override]
        self.call_after_refresh(self._scroll_to_cursor)

    def on_click(self, click: Click) -> None:
        offset = click.get_content_offset(self)
        if offset is None or offset.y + self.scroll_offset.y >= self.virtual_size.height:
            return
        index, line = self._at(offset.y + self.scroll_offset.y)
        if line >= 0:
            self.action_move(index - self.index)
            if click.chain == 2:
                self.post_message(self.DoubleClicked(self))

    def action_move(self, rows: int) -> None:
        """Unless the list scrolls, only the two rows that change are painted again."""
        was, self.moved = self.index, True
        self.index = max(min(was + rows, len(self.items) - 1), 0)
        self._scroll_to_cursor()
        if self.items and self._top(self.index) >= self.scroll_offset.y + self.size.height:
            self.call_after_refresh(self._scroll_to_cursor)
        for index in (was, self.index):
            self.refresh_lines(self._top(index), self.row_height)
        self.post_message(self.Highlighted(self))

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self.size.height // self.row_height - 1, 1))

    def action_first(self) -> None:
        self.action_move(-self.index)

    def action_last(self) -> None:
        self.action_move(len(self.items))

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        lines: list[Strip] = []
        if self.items and y < self._top(len(self.items)):
            index, y = self._at(y)
            if y < 0:
                heading = self._headings[index] if y == -1 else ""
                return self.strips(Text(f" {heading}", "heading", no_wrap=True))[0]
            lines = self._row(index)
        elif not self.items:
            lines = self.strips(Text(self.placeholder, "muted"))
        return lines[y] if y < len(lines) else Strip.blank(self.text_width, self.rich_style)

    def _row(self, index: int) -> list[Strip]:
        is_current = index == self.index
        key = (index, is_current, is_current and self.has_focus)
        if key not in self._cache:
            named = styles(self.app.theme).styles
            back = named["cursor" if self.has_focus else "cursor.idle"] if is_current else None
            strips = []
            for y, line in enumerate(
                self._draw(self.items[index], self.text_width - 1, self.row_height)
            ):
                marker = Text(">" if is_current and not y else " ", "accent")
                row = Text.assemble(marker, line, no_wrap=True)
                row.truncate(self.text_width, overflow="ellipsis")
                strips += self.strips(row, back)[:1]
            self._cache[key] = strips
        return self._cache[key]

    def _lay_out(self) -> None:
        self._headings, last = {}, ""
        for index, heading in enumerate(map(self._heading, self.items) if self._heading else ()):
            if heading != last:
                self._headings[index] = last = heading
        self._heading_indexes = list(self._headings)
        self.virtual_size = Size(0, self._top(len(self.items)))
        self.redraw()

    def _top(self, index: int) -> int:
        headings = bisect_right(self._heading_indexes, index)
        return index * self.row_height + headings * self._heading_height

    def _at(self, y: int) -> tuple[int, int]:
        """The index of the item at line `y`, and the line within it: below 0 in its heading."""
        index = bisect_right(range(len(self.items)), y - self.row_height, key=self._top)
        return index, y - self._top(index)

    def _place(self, index: int, *, scroll: bool = True) -> None:
        self.index = max(min(index, len(self.items) - 1), 0)
        if scroll:
            self._scroll_to_cursor()
            # A list that has just grown cannot scroll into its new part until it is laid out.
            self.call_after_refresh(self._scroll_to_cursor)
        self.refresh()
        self.post_message(self.Highlighted(self))

    def _scroll_to_cursor(self) -> None:
        if self.items:
            top, height = self._top(self.index), self.row_height
            if self.index in self._headings and self.size.height >= height + self._heading_height:
                top, height = top - self._heading_height, height + self._heading_height
            self.scroll_to_region(Region(0, top, 1, height), animate=False, immediate=True)

    def _scroll_cursor_near_top(self) -> None:
        """Put the cursor near the top, since what follows a jump's target matters most."""
        if self.items:
            self.scroll_to(y=self._top(self.index) - self.size.height // 4, animate=False)
