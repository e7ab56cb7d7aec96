from dataclasses import dataclass

from rich.text import Text
from textual.events import MouseDown, MouseEvent, MouseMove
from textual.message import Message
from textual.strip import Strip

from beacon_index.model.text import amount
from beacon_tui.sessions.replay import Replay
from beacon_tui.ui.render.live import stopwatch
from beacon_tui.ui.render.text import row
from beacon_tui.ui.widgets.pane import Pane


class Scrubber(Pane, can_focus=False):
    """How far a replay has got, and the session's totals at that point."""

    @dataclass
    class Dragged(Message):
        share: float

    def __init__(self) -> None:
        super().__init__(id="scrubber")
        self._replay: Replay | None = None

    def show(self, replay: Replay, title: str) -> None:
        self._replay = replay
        doing = "▶ playing" if replay.is_playing else "ended" if replay.is_at_end else "paused"
        place = f"{replay.position + 1:,} of {len(replay.lines):,}"
        self.label(f"Replay · {doing} · {replay.speed:g}× · {place} · {title}")
        self.refresh()

    def on_mouse_down(self, event: MouseDown) -> None:
        self._drag(event)

    def on_mouse_move(self, event: MouseMove) -> None:
        if event.button:
            self._drag(event)

    def render_line(self, y: int) -> Strip:
        if self._replay is None:
            return self.strips(Text("" if y else "Loading…", "muted"))[0]
        line = _totals(self._replay, self.text_width) if y else _bar(self._replay, self.text_width)
        return self.strips(row(line))[0]

    def _drag(self, event: MouseEvent) -> None:
        x = event.get_content_offset_capture(self).x
        self.post_message(self.Dragged(x / max(self.text_width - 1, 1)))


def _bar(replay: Replay, width: int) -> Text:
    """Prompts and failures are marked once they have been reached."""

    def cell(position: int) -> int:
        return round(position * (width - 1) / max(len(replay.lines) - 1, 1))

    so_far, here = replay.so_far(), cell(replay.position)
    marks = {cell(n): ("┿", "user") for n in replay.turns[: so_far.turns]}
    marks |= {cell(n): ("✗", "failed") for n in replay.failures[: so_far.failures]}
    passed = (marks.get(x, ("━", "accent")) for x in range(here))
    return Text.assemble(*passed, ("●", "heading"), ("─" * (width - here - 1), "line"))


def _totals(replay: Replay, width: int) -> Text:
    so_far = replay.so_far()
    totals = {
        "elapsed": None if so_far.elapsed is None else stopwatch(so_far.elapsed),
        "tokens": None if so_far.tokens is None else amount(so_far.tokens),
        "context": None if so_far.context is None else amount(so_far.context),
    }
    if so_far.cost_usd is not None:
        totals["cost"] = f"${so_far.cost_usd:,.2f}"
    totals |= {"turn": str(so_far.turns), "failures": str(so_far.failures)}
    return Text("   " if width > 100 else "  ").join(
        Text.assemble((f"{name} ", "muted"), (value, "bold") if value else "not recorded")
        for name, value in totals.items()
    )
