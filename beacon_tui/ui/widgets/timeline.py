from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from rich.text import Text

from beacon_index.model import Failure, Line
from beacon_index.model.text import duration
from beacon_tui.ui.outline.catalogue import EDIT, LONG_PAUSE, PROMPT, QUIET
from beacon_tui.ui.outline.folding import Arrangement, Outline
from beacon_tui.ui.outline.loading import Loaded
from beacon_tui.ui.outline.text_search import TextSearch
from beacon_tui.ui.render import lines as parts
from beacon_tui.ui.render import live
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.render.lines import kind_of
from beacon_tui.ui.theme import styles
from beacon_tui.ui.widgets.rows import Rows
from beacon_tui.ui.widgets.scroll_marks import Mark, show_marks

BOOKMARK = "◆"
_FAILURE_TICK = "▐"
"""Shaped as a part of the scrollbar, since a ✗ would read as the outcome of the row beside it."""
_GAP = 2
"""Blank cells before the scrollbar, whose marks would otherwise read as part of a row."""


class _Shown(Sequence[Line]):
    """The events that have a row, without a copy of them. It cannot be sliced."""

    def __init__(self, outline: Outline) -> None:
        self._lines, self._rows = outline.catalogue.lines, outline.rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, row: int) -> Line:  # type: ignore[override]
        return self._lines[self._rows[row]]


class Timeline(Rows[Line]):
    """A trace's events, a row each, with each failure joined to its fix in the margin."""

    def __init__(self) -> None:
        super().__init__(lambda line: line.id, self._draw_line, id="timeline")
        self.loaded: Loaded | None = None
        self.outline = Outline()
        self.arrangement = Arrangement()
        """What the user has asked for. The level and the filter carry over to the next trace."""
        self.numbers: dict[str, int] = {}
        self.bookmarks: set[str] = set()
        self.search: TextSearch | None = None
        self._current_pair = range(0)

    @property
    def position(self) -> int:
        """Where the cursor's event is among all that are loaded."""
        return self.outline.rows[self.index] if self.items else 0

    @property
    def is_at_end(self) -> bool:
        return self.index >= len(self.items) - 1

    @property
    def is_on_fold(self) -> bool:
        return bool(self.items and self.outline.folds[self.index])

    def on_mount(self) -> None:
        show_marks(self.vertical_scrollbar, self._marks)

    def open(self, loaded: Loaded | None) -> None:
        same = bool(loaded and self.loaded and loaded.trace.id == self.loaded.trace.id)
        if not same:
            self.marked, self.moved = set(), False
            self.arrangement = self.arrangement.without_exceptions()
        self.loaded = loaded
        if loaded is None:
            self._show(Outline(), keep=False)
            return
        is_laid_out = loaded.outline.catalogue.lines is loaded.lines
        outline = loaded.outline if is_laid_out or not same else self.outline
        outline = outline.with_events(loaded.lines, loaded.failures)
        self._show(outline.arranged(self.arrangement), keep=same)

    def rearrange(self, arrangement: Arrangement, ready: Outline | None = None) -> None:
        """`ready` saves the work of laying it out, unless the trace has changed meanwhile."""
        self.arrangement = arrangement
        outline, now = ready or self.outline, self.outline.catalogue
        self._show(outline.with_events(now.lines, now.failures).arranged(arrangement))

    def toggle_fold(self) -> bool:
        """Open the fold under the cursor, or else fold the smallest group around it."""
        groups = self.outline.groups_around(self.position) if self.items else []
        if not groups:
            return False
        now = self.arrangement
        group = next((group for group in groups if now.is_folded(group)), groups[-1])
        self.rearrange(now._replace(toggled=now.toggled ^ {group}))
        self.select(group[1])
        return True

    def go_to(self, event_id: str) -> None:
        """Shows the event even if it is folded or filtered away."""
        outline = self.outline.revealing(event_id)
        if outline is not self.outline:
            self.arrangement = outline.arrangement
            self._show(outline)
        self.select(event_id, centre=True)

    def follow(self) -> None:
        """Go to the newest event. Unlike a key, this is not the user's choice of place."""
        self._place(len(self.items))

    def index_of(self, key: str | None) -> int | None:
        return self.outline.row_of(key)

    def number_of(self, event_id: str) -> int | None:
        """As `traces show` numbers it."""
        number = self.numbers.get(event_id)
        return number + (self.loaded.skipped or 0) if number and self.loaded else None

    def failure_of(self, event_id: str) -> Failure | None:
        """The failure that this event is, or fixes."""
        return self.outline.catalogue.failure_of.get(event_id)

    def next_of(self, landmark: str, direction: int) -> str | None:
        """The nearest one after the cursor, or before it if `direction` is negative."""
        catalogue, here = self.outline.catalogue, self.position
        if code := {"prompt": PROMPT, "edit": EDIT}.get(landmark):
            codes = catalogue.codes
            at = codes.find(code, here + 1) if direction > 0 else codes.rfind(code, 0, here)
            return catalogue.lines[at].id if at >= 0 else None
        positions = self.positions(landmark)
        if not self.moved:
            here -= direction
        index = bisect_right(positions, here) if direction > 0 else bisect_left(positions, here) - 1
        if positions and landmark in ("hit", "bookmark"):
            index %= len(positions)
        return catalogue.lines[positions[index]].id if 0 <= index < len(positions) else None

    def positions(self, landmark: str) -> list[int]:
        catalogue = self.outline.catalogue
        if landmark == "bookmark":
            return sorted(at for at in map(catalogue.position, self.bookmarks) if at is not None)
        return {
            "failure": catalogue.failure_positions,
            "fix": catalogue.pair_starts,
            "long pause": catalogue.pauses,
            "hit": self.search.hits if self.search else [],
        }[landmark]

    def redraw(self) -> None:
        super().redraw()
        if self.is_mounted:
            self.vertical_scrollbar.refresh()

    def on_rows_highlighted(self) -> None:
        """Where pairs overlap, the one under the cursor stands out."""
        failure = self.failure_of(self.current.id) if self.current else None
        start = self.outline.catalogue.position(failure.event_id) if failure else None
        end = self.outline.catalogue.position(failure.fix_event_id) if failure else None
        pair = range(0) if start is None or end is None else range(start, end + 1)
        if pair != self._current_pair:
            self._current_pair = pair
            self.redraw()

    def _show(self, outline: Outline, *, keep: bool = True) -> None:
        """The cursor stays on its event, or goes to the row that now stands for it."""
        if not (outline.rows or outline.arrangement.kinds):
            # A trace of nothing but bookkeeping should not look empty.
            outline = outline.arranged(outline.arrangement._replace(everything=True))
        current, was, top = self.current, self.index, self.scroll_offset.y
        at = outline.catalogue.position(current.id) if current else None
        index = outline.row_at(self.position if at is None else at) if keep else 0
        self.outline, self.items, self.numbers = outline, _Shown(outline), outline.catalogue.numbers
        if self.search:
            self.search.follow(outline.catalogue.lines)
        self.placeholder = "No event of those types." * bool(outline.catalogue.lines)
        self._lay_out()
        if keep and index != was:
            self.set_scroll(None, max(top + index - was, 0))
            self.vertical_scrollbar.position = self.scroll_y
        self._place(index, scroll=index != was or not keep)

    def _marks(self, height: int) -> list[Mark | None]:
        rows, inks = self.outline.rows, styles(self.app.theme).styles
        if not rows:
            return [None] * height
        edges = [0, *(rows[len(rows) * cell // height] for cell in range(1, height))]
        spans = zip(edges, [*edges[1:], len(self.outline.catalogue.lines)], strict=True)
        kinds = [
            (self.positions("bookmark"), (BOOKMARK, inks["user"])),
            (self.positions("hit"), ("•", inks["accent"])),
            (self.positions("failure"), (_FAILURE_TICK, inks["failed"])),
        ]
        return [
            next((mark for positions, mark in kinds if _any_in(positions, *span)), None)
            for span in spans
        ]

    def _draw_line(self, line: Line, width: int, _: int) -> list[Text]:
        width -= _GAP
        catalogue, failure = self.outline.catalogue, self.failure_of(line.id)
        at = catalogue.numbers[line.id] - 1
        fold = self.outline.folds[self.outline.row_at(at)]
        own = failure if failure and failure.event_id == line.id else None
        harmless = own is not None and own.verdict == "harmless"
        trace = self.loaded.trace if self.loaded else None
        root = trace.cwd if trace else ""
        name = draw.relative(line.title, root) if line.type == "file" else line.title
        if line.type in ("agent_message", "agent_reasoning"):
            name = name.replace("**", "")
        title = draw.flat(name, "muted" if harmless else parts.title_style(line))
        if self.search:
            title.highlight_regex(self.search.pattern, "match")
        digits = len(str(trace.events if trace else 0))
        left = Text.assemble(
            (parts.margin(catalogue, at), "accent" if at in self._current_pair else "muted"),
            self._flag(line, at),
            (f"{self.number_of(line.id):>{digits}} ", "muted"),
            (f"{draw.clock(line.timestamp, seconds=True)} " if width >= 70 else "", "muted"),
            kind_of(line, trace, is_harmless=harmless),
            (" ↳ " if line.agent else " ", "agent"),
            ("▸ " if fold else "", "heading"),
            title,
        )
        if fold:
            return [draw.spread(left, parts.folded(catalogue, at, fold), width)]
        remark = (own and parts.finding(own)) or parts.remark(line)
        if self.loaded and (risk := self.loaded.risks.get(line.id)):
            remark = Text.assemble(live.risk_remark(risk), " " * bool(remark), remark)
        if catalogue.codes[at] not in QUIET and (pause := catalogue.pause_before(at)) >= LONG_PAUSE:
            later = (f"{duration(pause / 1000)} later", "warning")
            remark = Text.assemble(later, " " * bool(remark), remark)
        return [draw.spread(left, remark, width)]

    def _flag(self, line: Line, at: int) -> tuple[str, str]:
        if line.id in self.marked:
            return "*", "heading"
        if line.id in self.bookmarks:
            return BOOKMARK, "user"
        return "•" if _any_in(self.positions("hit"), at, at + 1) else " ", "accent"


def _any_in(positions: Sequence[int], start: int, stop: int) -> bool:
    return bisect_left(positions, start) < bisect_left(positions, stop)
