from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from beacon_index.model.text import amount, counted, duration
from beacon_tui.lessons.impact.backtest import Backtest, Case, Result
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.widgets.pane import Note
from beacon_tui.ui.widgets.rows import Rows

_KINDS: dict[Result, tuple[str, str, str]] = {
    "other_error": ("!", "warning", "Unrelated: it would fire on these other errors"),
    "other_fix": ("!", "warning", "Unrelated: it would fire, but these were fixed differently"),
    "missed": ("✗", "failed", "Missed: its own failure, but it would not fire; quote the error"),
    "unquotable": ("✗", "muted", "Missed: its own failure, but no line of it reads as an error"),
    "matched": ("✓", "ok", "Matched"),
    "unseen": ("·", "muted", "Its own, but not a failed command, so no hook would fire"),
}


class BacktestPane(Vertical):
    """Two lines that sum a backtest up, over the list of its failures."""

    def __init__(self) -> None:
        super().__init__(id="backtest", classes="pane")
        self.rows: Rows[Case] = Rows(
            lambda case: f"{case.trace.id} {case.failure.event_id}",
            _draw_case,
            id="cases",
            heading=lambda case: _KINDS[case.result][2],
        )
        self._summary = Note(id="summary")

    def compose(self) -> ComposeResult:
        yield self._summary
        yield self.rows

    def show(self, backtest: Backtest) -> None:
        self._summary.show(_summed_up(backtest))
        self.rows.fill(backtest.cases, keep=self.rows.moved)

    def say(self, message: str) -> None:
        self._summary.show(draw.flat(message, "muted"))
        self.rows.fill([])


def _summed_up(backtest: Backtest) -> Text:
    unrelated = len(backtest.having("other_error", "other_fix"))
    missed = len(backtest.having("missed", "unquotable"))
    faults = Text.assemble(
        (f"! Fires on {unrelated:,} unrelated", "warning")
        if unrelated
        else ("Fires on nothing unrelated", "muted"),
        (" · ", "muted"),
        (f"✗ misses {missed:,} of its own", "failed")
        if missed
        else ("misses none of its own", "muted"),
    )
    if not (unrelated or missed or backtest.having("matched")):
        faults = Text("Agents can still find it by their task, or by searching.", "muted")
    return draw.row(_matched(backtest), "\n", faults)


def _matched(backtest: Backtest) -> Text:
    matched, (attempts, seconds, tokens) = backtest.having("matched"), backtest.cost
    if not matched:
        return Text("Matches no past failed command.")
    harnesses = len({case.trace.harness for case in matched})
    sessions = counted(len({case.trace.id for case in matched}), "session")
    costs = [
        counted(attempts, "attempt") * bool(attempts),
        duration(seconds * 1000) * bool(seconds),
        f"{amount(tokens)} tokens" * bool(tokens),
    ]
    cost = ", ".join(filter(None, costs))
    return Text.assemble(
        (f"✓ {counted(len(matched), 'failure')}", "ok"),
        f", {sessions}, {harnesses} harness{'es' * (harnesses > 1)}",
        (" · cost " * bool(cost), "muted"),
        cost,
    )


def _draw_case(case: Case, width: int, _: int) -> list[Text]:
    failure, (sign, style, _heading) = case.failure, _KINDS[case.result]
    command = draw.flat((failure.part or failure.command)[:width], "bold")
    if failure.error:
        command.truncate(max(width // 4, 16), overflow="ellipsis")
    remark = failure.error
    if case.result == "other_fix":
        fix = failure.preparation[0] if failure.preparation else failure.fix_part
        remark = "fixed by " + ("edits" if failure.verdict == "edited" else fix)
    day = f"{draw.local(failure.timestamp):%Y-%m-%d}" * bool(failure.timestamp)
    where = draw.flat(f"{draw.harness(case.trace.harness)} {day}", "muted")
    told = Text.assemble((f"{sign} ", style), command, "  ", draw.flat(remark[:width]))
    return [draw.spread(told, where, width)]
