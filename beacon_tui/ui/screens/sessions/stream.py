from heapq import merge
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text
from textual import on
from textual.app import ComposeResult

from beacon_index.history.periods import DatedAction
from beacon_index.model import Failure, Line, Trace
from beacon_tui.sessions.watch import LiveSession, Watch
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import events, live
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.render.lines import kind_of
from beacon_tui.ui.screens.base import View
from beacon_tui.ui.screens.sessions.replay import ReplayScreen
from beacon_tui.ui.screens.sessions.session_pane import draft_lesson
from beacon_tui.ui.widgets.pane import Alerts, Detail
from beacon_tui.ui.widgets.rows import Rows

_BOOKKEEPING = ("token_usage", "session", "other")
_MOST_ALERTS = 4
_LINES = 120


class StreamRow(NamedTuple):
    trace: Trace
    line: Line
    failure: Failure | None
    risk: DatedAction | None


class StreamScreen(View):
    """Opens on top of the live view. Closes with the trace and event to open there, if any."""

    NAME = "live"
    PURPOSE = "The latest events of every recent session, in the order that they happened."
    AUTO_FOCUS = "#stream"
    BINDINGS = [
        bind("open", "enter", "open the event in its session", footer="open"),
        bind("draft", "d", "draft a lesson from this event", footer="draft"),
        bind("replay", "p", "replay the session from here", footer="replay"),
        bind("follow", "f", "go to the end and follow it", footer="follow"),
        bind("stream", "S", "back to one session", "dismiss", footer="one session"),
        bind("back", "escape", "back", "dismiss"),
    ]

    def __init__(self, watch: Watch) -> None:
        super().__init__()
        self._watch = watch
        self._rows: Rows[StreamRow] = Rows(_key, self._draw_row, id="stream")
        self._rows.placeholder = "No session has been active in the last half hour."
        self._alerts = Alerts(id="alerts")
        self._detail = Detail(id="event")
        self._sources: dict[str, Text] = {}
        self._source_width = self._unseen = 0

    def panes(self) -> ComposeResult:
        yield from (self._alerts, self._rows, self._detail)

    def reload(self) -> None:
        self.load("stream", self._watch.sessions, self._show)

    def action_follow(self) -> None:
        self._rows.action_last()

    @on(Rows.DoubleClicked)
    def action_open(self) -> None:
        if row := self._rows.current:
            self.dismiss((row.trace.id, row.line.id))  # type: ignore[arg-type]

    def action_replay(self) -> None:
        if row := self._rows.current:
            self.app.push_screen(ReplayScreen(row.trace.id, row.line.id))

    def action_draft(self) -> None:
        if row := self._rows.current:
            draft_lesson(self, row.trace, [row.line.id])

    def _show(self, sessions: list[LiveSession]) -> None:
        rows = self._rows
        follows = rows.index >= len(rows.items) - 1
        stream = list(merge(*map(_rows_of, sessions), key=lambda row: row.line.timestamp))
        self._unseen += sum(rows.index_of(_key(row)) is None for row in stream)
        self._sources = live.sources([session.trace for session in sessions])
        self._source_width = max((one.cell_len for one in self._sources.values()), default=0)
        rows.fill(stream)
        if follows:
            rows.action_last()
        alerts = [
            Text.assemble(self._sources[session.trace.id], " ", alert)
            for session in sessions
            for alert in live.alerts(session)
        ]
        self._alerts.tell(alerts[:_MOST_ALERTS])

    @on(Rows.Highlighted)
    def _inspect(self) -> None:
        rows, row = self._rows, self._rows.current
        below = len(rows.items) - 1 - rows.index
        self._unseen = min(self._unseen, max(below, 0))
        news = f"↓ {self._unseen} new, {self.key('follow')} follows" if self._unseen else ""
        rows.label("All live sessions", news if below else "● following")
        self._detail.label(f"Inspector · {row.trace.title}" if row else "Inspector")
        self._detail.show(self._describe(row) if row else "", row and _key(row))

    def _describe(self, row: StreamRow) -> RenderableType:
        history, (trace, line, failure, _) = self.state.workspace.history, row
        event = history.event(trace.id, line.id)
        body = events.event_in_full(event, _LINES, trace.cwd) if event else Text()
        fix = history.event(trace.id, failure.fix_event_id or "") if failure else None
        if failure and event and fix:
            return Group(events.pair(failure, event, fix), draw.BLANK, body)
        return body

    def _draw_row(self, row: StreamRow, width: int, _: int) -> list[Text]:
        trace, line, failure, risk = row
        source = self._sources[trace.id].copy()
        source.truncate(min(self._source_width, width // 4), overflow="ellipsis", pad=True)
        is_harmless = failure is not None and failure.verdict == "harmless"
        left = Text.assemble(
            (f"{draw.clock(line.timestamp, seconds=True)} ", "muted"),
            source,
            " ",
            kind_of(line, trace, is_harmless=is_harmless),
            (" ↳ " if line.agent else " ", "agent"),
            draw.flat(draw.relative(line.title, trace.cwd)),
        )
        remark = Text("no result yet" if line.outcome == "running" else "", "muted")
        if failure and failure.fix_command:
            remark = Text.assemble(("→ ✓ ", "ok"), draw.flat(failure.fix_command, "muted"))
            remark.truncate(width // 3, overflow="ellipsis")
        return [draw.spread(left, live.risk_remark(risk) if risk else remark, width)]


def _key(row: StreamRow) -> str:
    return f"{row.trace.id} {row.line.id}"


def _rows_of(session: LiveSession) -> list[StreamRow]:
    failures = {failure.event_id: failure for failure in session.failures}
    told = (
        line
        for line in session.lines
        if line.type not in _BOOKKEEPING or line.was_stopped_by_lesson
    )
    risks = {risk.event_id: risk for risk in session.risks}
    return [StreamRow(session.trace, x, failures.get(x.id), risks.get(x.id)) for x in told]
