from collections.abc import Iterator
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.screen import Screen

from beacon_index.model import Event
from beacon_tui.analysis.lenses import LENSES, layout
from beacon_tui.analysis.lenses.shape import Lens, LensInput, Row
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import events
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import AppWidget, footer
from beacon_tui.ui.widgets.pane import Detail, Note
from beacon_tui.ui.widgets.rows import Rows

_NAMES = list(LENSES)
_TITLES = {name: "MCP and skills" if name == "mcp" else name.title() for name in _NAMES}
_DIFF_LINES, _EVENT_LINES = 600, 120
# The row or its event already shows these.
_SHOWN_ELSEWHERE = frozenset(
    "path status added removed composed risk model agent turn server tool skill decision outcome "
    "reason new_tokens tokens_with_cost".split()
)


class _Item(NamedTuple):
    key: str
    heading: str
    table: layout.Table
    row: Row


class _Loaded(NamedTuple):
    revision: int
    session: LensInput
    numbered: dict[str, tuple[int, Event]]
    lenses: dict[str, tuple[Lens, list[_Item]]]


class LensScreen(Screen[None], AppWidget):
    PURPOSE = (
        "What this session changed, cost, risked, was allowed and called. "
        "Every row leads to its event."
    )
    AUTO_FOCUS = "#lens-rows"
    BINDINGS = [
        Binding("l,right", "lens(1)", "next lens", key_display="l", priority=True, id="lenses"),
        bind("lens-back", "L,left", "previous lens", "lens(-1)", priority=True),
        bind("open", "enter", "open in the timeline", footer="timeline"),
        bind("next", "n", "the row's next event", "step(1)", footer="next event"),
        bind("previous", "N", "the row's previous event", "step(-1)"),
        bind("back", "escape", "back", "dismiss", footer=True),
    ]

    def __init__(self, trace_id: str, lens: str = "files") -> None:
        super().__init__()
        self._trace_id, self._lens = trace_id, lens
        self._loaded: _Loaded | None = None
        self._left_at: dict[str, str] = {}
        self._stepped = ("", 0)
        """A row's key, and which of its events is shown. 0 is the row as a whole."""
        self._summary = Note(id="lens-summary")
        self._detail = Detail(id="lens-detail")
        self._rows: Rows[_Item] = Rows(
            lambda item: item.key,
            lambda item, width, _: [item.table.line(item.row, width)],
            id="lens-rows",
            heading=lambda item: item.heading,
        )

    def compose(self) -> ComposeResult:
        yield self._summary
        yield Container(self._rows, self._detail, classes="split")
        yield footer()

    def on_mount(self) -> None:
        self.state.changed.subscribe(self, lambda _: self._load())
        self._show(keep=False)
        self._load()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        item = self._rows.current
        if action == "step":
            return bool(item and len(item.row.event_ids) > 1)
        return bool(item) if action == "open" else True

    def action_lens(self, step: int) -> None:
        if self._rows.current:
            self._left_at[self._lens] = self._rows.current.key
        self._lens = _NAMES[(_NAMES.index(self._lens) + step) % len(_NAMES)]
        self._show(keep=False)
        self._rows.select(self._left_at.get(self._lens, ""))
        self._load()

    def action_step(self, step: int) -> None:
        if item := self._rows.current:
            self._stepped = item.key, (self._step + step) % (len(item.row.event_ids) + 1)
            self._describe()

    @on(Rows.DoubleClicked)
    def action_open(self) -> None:
        if item := self._rows.current:
            event_id = item.row.event_ids[max(self._step - 1, 0)]
            self.app.call_later(self.workstation.open_event, self._trace_id, event_id)

    @property
    def _step(self) -> int:
        item, (key, step) = self._rows.current, self._stepped
        return min(step, len(item.row.event_ids)) if item and item.key == key else 0

    def _load(self) -> None:
        workspace, trace_id = self.state.workspace, self._trace_id
        name, loaded = self._lens, self._loaded

        def read() -> _Loaded | None:
            history = workspace.history
            revision, now = history.trace_revision(trace_id), loaded
            if now is None or now.revision != revision:
                trace, all_events = history.trace(trace_id), history.events(trace_id)
                numbered = {e.id: (n, e) for n, e in enumerate(all_events, start=1)}
                session = LensInput(trace, all_events, workspace.settings.prices)
                now = _Loaded(revision, session, numbered, {})
            if name in now.lenses:
                return None
            lens = LENSES[name](now.session)
            return now._replace(lenses={**now.lenses, name: (lens, list(_items(lens)))})

        self.load("lens", read, self._take)

    def _take(self, loaded: _Loaded | None) -> None:
        if loaded:
            self._loaded = loaded
            self._show(keep=True)

    def _show(self, *, keep: bool) -> None:
        loaded = self._loaded
        lens, items = (loaded and loaded.lenses.get(self._lens)) or (None, [])
        tabs = Text("  ").join(
            Text(f"[{title}]", "accent") if name == self._lens else Text(f" {title} ", "muted")
            for name, title in _TITLES.items()
        )
        lines = [tabs, layout.headline(lens) if lens else Text("Reading the session…", "muted")]
        lines += [draw.flat(note, "muted") for note in (lens.notes if lens else ())]
        self._summary.show(Group(*lines))
        if loaded:
            trace = loaded.session.trace
            about = f"{draw.harness(trace.harness)} · {trace.project.name} · {trace.title}"
            self._summary.label(draw.flat(f"Lenses · {about}").plain)
        empty = [layout.heading(s) for s in (lens.sections if lens else ()) if not s.rows]
        self._rows.placeholder = "\n".join(f" {line}" for line in empty)
        self._rows.label(_TITLES[self._lens])
        self._rows.fill(items, keep=keep)

    @on(Rows.Highlighted)
    def _describe(self) -> None:
        self.refresh_bindings()
        item, loaded = self._rows.current, self._loaded
        reading = loaded is None or self._lens not in loaded.lenses
        self._detail.display = reading or item is not None
        if item is None or loaded is None:
            self._detail.label("")
            self._detail.show(Group())
            return
        row, step, root = item.row, self._step, loaded.session.trace.cwd
        number, event = loaded.numbered[row.event_ids[max(step - 1, 0)]]
        parts: list[RenderableType] = []
        if not step:
            parts += [draw.flat(note, "warning") for note in row.notes]
            parts += _facts(row)
        if row.diff and not step:
            parts.append(draw.diff(row.diff, _DIFF_LINES, root))
            title = "Net diff" if row.values["composed"] else "Diffs"
        else:
            parts += [draw.BLANK] if parts else []
            title = f"#{number} at {draw.clock(event.timestamp, seconds=True)}"
            if "tokens" in row.values:
                what = "Its largest request" if event.usage else "It began with"
                parts.append(Text(f"{what}: {title}", "bold"))
                title = "Totals"
            parts.append(events.event_in_full(event, _EVENT_LINES, root))
        total = len(row.event_ids)
        place = f"event {step} of {total}" if step else f"{total} events" * (total > 1)
        self._detail.label(title, place)
        self._detail.show(Group(*parts), (item.key, step))


def _items(lens: Lens) -> Iterator[_Item]:
    for section in lens.sections:
        table, heading = layout.Table(section), layout.heading(section)
        for row in section.rows:
            yield _Item(f"{section.name} {row.event_ids[0]} {row.label}", heading, table, row)


def _facts(row: Row) -> list[RenderableType]:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="muted")
    grid.add_column(justify="right")
    for key, value in row.values.items():
        if key not in _SHOWN_ELSEWHERE:
            shown = Text(layout.in_full(key, value), "muted" if value is None else "")
            grid.add_row(layout.name_of(key), shown)
    return [grid] if grid.rows else []
