from collections.abc import Callable

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment, Segments
from rich.style import Style
from textual.scrollbar import ScrollBar, ScrollBarRender

Mark = tuple[str, Style]


def show_marks(bar: ScrollBar, marks: Callable[[int], list[Mark | None]]) -> None:
    """`marks` is given the bar's height, and says what each of its cells shows."""

    class Marked(ScrollBarRender):
        def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
            (plain,) = super().__rich_console__(console, options)
            assert isinstance(plain, Segments)
            cells = zip(plain.segments, marks(len(plain.segments)), strict=True)
            yield Segments([_over(cell, mark) for cell, mark in cells], new_lines=True)

    bar.renderer = Marked  # type: ignore[misc]


def _over(cell: Segment, mark: Mark | None) -> Segment:
    if mark is None:
        return cell
    under = cell.style or Style()
    # The thumb is drawn in reverse. The cell's meta is what makes it answer the mouse.
    back = under.color if under.reverse else under.bgcolor
    return Segment(mark[0], Style(bgcolor=back, meta=under.meta) + mark[1])
