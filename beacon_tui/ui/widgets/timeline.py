from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from rich.text import Text

from beacon_index.history import History
from beacon_index.model import Failure, Line, Trace
from beacon_index.model.text import duration
from beacon_tui.ui.draw import text as draw
from beacon_tui.ui.draw.events import GLYPHS
from beacon_tui.ui.widgets.rows import Rows

_QUIET_TYPES = ("token_usage", "session", "other")
_WORTH_A_ROW = ("session.compacted", "session.interrupted", "session.rewound", "subagent.task")
_KINDS = {
    "user_message": ("you", "user"),
    "agent_message": ("agent", "agent"),
    "agent_reasoning": ("think", "muted"),
    "tool_call": ("tool", "tool"),
    "tool_result": ("tool", "tool"),
    "mcp": ("mcp", "tool"),
    "approval": ("ask", "warning"),
    "error": ("error", "failed"),
    "token_usage": ("usage", "muted"),
}
_TITLE_STYLES = {"user_message": "bold", "agent_message": "", "command": "", "error": "failed"}


class Loaded(NamedTuple):
    """A trace as the timeline needs it."""

    trace: Trace
    lines: list[Line]
    failures: list[Failure]
    revision: int


def load(history: History, trace_id: str) -> Loaded:
    revision = history.trace_revision(trace_id)
    trace = history.trace(trace_id)
    return Loaded(trace, history.lines(trace.id), history.failures(trace.id, kinds=None), revision)


def kind_of(line: Line) -> Text:
    """Five cells that say what an event is and, for a command, how it ended."""
    if line.type == "command":
        glyph, style = GLYPHS[line.outcome]
        code = f" {line.exit_code}" if line.exit_code and 0 < line.exit_code < 10 else ""
        return Text.assemble(("$ ", "muted"), (f"{glyph}{code}".ljust(3), style))
    if line.type == "file":
        return Text("read ", "muted") if line.label == "read" else Text("edit ", "accent")
    name, style = _KINDS.get(line.type, ("·", "muted"))
    return Text(name.ljust(5), style)


class Timeline(Rows[Line]):
    """A trace's events, a row each, with each failure joined to its fix in the margin."""

    def __init__(self) -> None:
        super().__init__(lambda line: line.id, self._draw_line, id="timeline")
        self.loaded: Loaded | None = None
        self.marked: set[str] = set()
        self.numbers: dict[str, int] = {}
        self.shows_everything = False
        self._failures: dict[str, Failure] = {}
        self._spans: list[int] = []
        self._ends: set[int] = set()
        self._lit = range(0)

    def open(self, loaded: Loaded | None) -> None:
        same = bool(loaded and self.loaded and loaded.trace.id == self.loaded.trace.id)
        self.loaded = loaded
        if not same:
            self.marked, self.moved = set(), False
        lines, failures = (loaded.lines, loaded.failures) if loaded else ([], [])
        self.numbers = {line.id: number for number, line in enumerate(lines, start=1)}
        pairs = [failure for failure in failures if not failure.is_the_users]
        self._failures = {f.fix_event_id: f for f in reversed(pairs) if f.fix_event_id}
        self._failures |= {failure.event_id: failure for failure in failures}
        told = [line for line in lines if self.shows_everything or not _is_quiet(line)]
        self.fill(told or lines, keep=same)
        self._join(pairs)

    def show_everything(self, everything: bool) -> None:
        self.shows_everything = everything
        self.open(self.loaded)

    def go_to(self, event_id: str) -> None:
        if event_id in self.numbers and self.index_of(event_id) is None:
            self.show_everything(True)
        self.select(event_id, centre=True)

    def follow(self) -> None:
        """Go to the newest event. Unlike a key, this is not the user's choice of place."""
        self._place(len(self.items))

    def failure_of(self, event_id: str) -> Failure | None:
        """The failure that this event is, or fixes."""
        return self._failures.get(event_id)

    def next_failure(self, direction: int, *, fixed: bool) -> str | None:
        """The nearest failure after the cursor, or before it if `direction` is negative."""
        failures = self.loaded.failures if self.loaded else []
        for failure in failures[::direction]:
            is_pair = failure.fix_event_id and not failure.is_the_users
            wanted = is_pair if fixed else failure.verdict != "harmless"
            ahead = ((self.index_of(failure.event_id) or 0) - self.index) * direction
            if wanted and (ahead > 0 or (ahead == 0 and not self.moved)):
                return failure.event_id
        return None

    def on_rows_highlighted(self) -> None:
        """Where pairs overlap, the one under the cursor stands out."""
        failure = self._failures.get(self.current.id) if self.current else None
        start = self.index_of(failure.event_id) if failure else None
        end = self.index_of(failure.fix_event_id) if failure else None
        lit = range(0) if start is None or end is None else range(start, end + 1)
        if lit != self._lit:
            self._lit = lit
            self.redraw()

    def _join(self, failures: Sequence[Failure]) -> None:
        """For each row, count the pairs that run on from it to the row below."""
        steps = [0] * len(self.items)
        self._ends = set()
        for failure in failures:
            start, end = self.index_of(failure.event_id), self.index_of(failure.fix_event_id)
            if start is not None and end is not None:
                steps[start] += 1
                steps[end] -= 1
                self._ends |= {start, end}
        self._spans = list(accumulate(steps))

    def _margin(self, index: int) -> str:
        above, below = index > 0 and self._spans[index - 1] > 0, self._spans[index] > 0
        if index not in self._ends:
            return "│" if below else " "
        return "├" if above and below else "╭" if below else "╰"

    def _draw_line(self, line: Line, width: int, _: int) -> list[Text]:
        failure = self._failures.get(line.id)
        own = failure if failure and failure.event_id == line.id else None
        harmless = own is not None and own.verdict == "harmless"
        root = self.loaded.trace.cwd if self.loaded else ""
        title = draw.relative(line.title, root) if line.type == "file" else line.title
        if line.type in ("agent_message", "agent_reasoning"):
            title = title.replace("**", "")
        index = self._indexes[line.id]
        digits = len(str(len(self.numbers)))
        left = Text.assemble(
            (self._margin(index), "accent" if index in self._lit else "muted"),
            ("*" if line.id in self.marked else " ", "heading"),
            (f"{self.numbers[line.id]:>{digits}} ", "muted"),
            (f"{draw.clock(line.timestamp, seconds=True)} " if width >= 70 else "", "muted"),
            Text("$ ·  ", "muted") if harmless else kind_of(line),
            (" ↳ " if line.agent else " ", "agent"),
            draw.flat(title, "muted" if harmless else _title_style(line)),
        )
        return [draw.spread(left, (own and _finding(own)) or _remark(line), width)]


def _is_quiet(line: Line) -> bool:
    return (
        line.type in _QUIET_TYPES and line.outcome != "failed" and line.action not in _WORTH_A_ROW
    )


def _title_style(line: Line) -> str:
    return "" if line.added or line.removed else _TITLE_STYLES.get(line.type, "muted")


def _finding(failure: Failure) -> Text | None:
    findings = {
        ("harmless", "muted"): failure.verdict == "harmless",
        ("your link" if failure.fix_event_id else "unlinked", "user"): failure.by_hand,
        ("fix reverted", "warning"): failure.reverted_by,
        ("! likely failed", "warning"): failure.kind == "hidden",
        (failure.kind, "warning"): failure.kind in ("correction", "instruction"),
    }
    return next((Text(*finding) for finding, applies in findings.items() if applies), None)


def _remark(line: Line) -> Text:
    if line.outcome == "running":
        return Text("no result yet", "muted")
    if line.outcome in ("denied", "cancelled") or (
        line.outcome == "failed" and line.type != "command"
    ):
        return Text(line.outcome, GLYPHS[line.outcome][1])
    if line.added or line.removed:
        return Text.assemble((f"+{line.added}", "ok"), (f" -{line.removed}", "failed"))
    if line.type == "approval":
        return draw.flat(line.label, "muted")
    timed = line.type == "command" and line.duration_ms
    return Text(duration(line.duration_ms or 0) if timed else "", "muted")
