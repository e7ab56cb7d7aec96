from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from beacon_index.model import SECOND
from beacon_tui.ui.draw import text as draw
from beacon_tui.ui.draw.events import BLANK, section
from beacon_tui.ui.screens.base import Dialog
from beacon_tui.ui.widgets.pane import Detail

_ROLES = {
    "importing": "Reading what is new.",
    "current": "Up to date, and watching for more.",
    "reading": "Another beacon-tui process is reading the sources; this one follows it.",
}


class StatusScreen(Dialog[None]):
    AUTO_FOCUS = "Detail"
    PURPOSE = "What could not be read, and which lessons have not reached a destination."
    BINDINGS = [
        Binding("R", "retry", "retry exports now", id="retry"),
        Binding("exclamation_mark,q", "dismiss", "close", show=False),
    ]

    def compose(self) -> ComposeResult:
        yield Detail(id="status")

    def on_mount(self) -> None:
        for signal in (self.state.changed, self.state.progressed):
            signal.subscribe(self, lambda _: self._show())
        self._show()

    def action_retry(self) -> None:
        self.state.retry_exports()

    def _show(self) -> None:
        pane = self.query_one(Detail)
        failing = any(destination.failing for destination in self.state.exports)
        pane.label("Status", "R retry now · esc close" if failing else "esc close")
        pane.show(
            Group(section("Sources"), *self._sources(), BLANK, section("Export"), *self._exports())
        )

    def _sources(self) -> Iterator[RenderableType]:
        state = self.state
        if state.ingest_error:
            yield draw.plain(
                f"Reading stopped, and will be tried again: {state.ingest_error}", "failed"
            )
        else:
            yield Text(_ROLES[state.status.role])
        for problem in state.overview.problems.all:
            told = draw.relative(str(problem), str(state.workspace.places.home.path))
            yield draw.hanging(Text("!", "warning"), draw.plain(told))
        if not state.overview.problems.all:
            yield Text("Every record was understood.", "muted")

    def _exports(self) -> Iterator[RenderableType]:
        workspace = self.state.workspace
        if not self.state.exporter.destinations:
            yield Text("Agents get lessons from `beacon-tui mcp serve`.")
            yield draw.plain(
                f"To send them on, name a server in {workspace.places.settings}", "muted"
            )
        for destination in self.state.exports:
            counts = f"  {destination.delivered} delivered, {len(destination.owed)} waiting"
            yield Text.assemble(draw.flat(destination.name, "bold"), (counts, "muted"))
            for delivery in destination.failing:
                due = draw.clock(max(delivery.retry_at, workspace.clock() + SECOND), seconds=True)
                lines = Group(
                    draw.flat(delivery.lesson.content.title),
                    draw.flat(delivery.error, "failed"),
                    Text(f"attempt {delivery.attempts} failed; the next is at {due}", "muted"),
                )
                yield draw.hanging(Text("✗", "failed"), lines)
