from collections.abc import Iterator
from functools import partial

from rich.console import Group, RenderableType
from rich.text import Text
from textual.binding import Binding

from beacon_index.model import SECOND
from beacon_tui.ingest.doctor import DoctorReport, examine
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.render.delivery import next_attempt
from beacon_tui.ui.screens.base import TextDialog
from beacon_tui.ui.screens.lessons.delivery import OPEN_DESTINATIONS, DestinationsScreen

_ROLES = {
    "importing": "Reading what is new.",
    "current": "Up to date, and watching for more.",
    "reading": "Another beacon-tui process is reading the sources; this one follows it.",
}


class StatusScreen(TextDialog[None]):
    PURPOSE = "What each source found and skipped, and which lessons have yet to be exported."
    BINDINGS = [
        bind("retry", "R", "retry exports now", footer=True),
        OPEN_DESTINATIONS,
        Binding("exclamation_mark,q", "dismiss", "close", show=False),
    ]

    _report: DoctorReport | None = None

    def on_mount(self) -> None:
        self.state.changed.subscribe(self, lambda _: self._examine())
        self.state.progressed.subscribe(self, lambda _: self._show())
        self._examine()

    def _examine(self) -> None:
        self.load("doctor", partial(examine, self.state.workspace), self._show)

    def action_destinations(self) -> None:
        self.app.push_screen(DestinationsScreen())

    def action_retry(self) -> None:
        self.state.retry_exports()

    def _show(self, report: DoctorReport | None = None) -> None:
        self._report = report or self._report
        failing = any(destination.failing for destination in self.state.exports)
        retry = f"{self.key('retry')} retry now" * failing
        destinations = f"{self.key('destinations')} destinations" * bool(self.state.exports)
        self.label("Doctor", retry, destinations)
        exports = Group(draw.section("Export"), *self._exports(), draw.BLANK)
        self.pane.show(Group(exports, draw.section("Sources"), *self._sources()))

    def _sources(self) -> Iterator[RenderableType]:
        state = self.state
        if state.ingest_error:
            stopped = f"Reading stopped, and will be tried again: {state.ingest_error}"
            yield draw.plain(stopped, "failed")
        else:
            yield Text(_ROLES[state.status.role])
        if self._report is None:
            return
        short = partial(draw.with_tilde, home=state.workspace.places.home.path)
        for warning in self._report.warnings:
            yield draw.hanging(Text("!", "warning"), short(warning))
        for agent in self._report.connections:
            yield draw.hanging(Text("·", "muted"), short(f"{agent.label}: {agent.summary}"))
        for source in self._report.sources:
            troubles = [*source.problems, *source.warnings]
            mark = (
                ("!", "warning") if troubles else ("✓", "ok") if source.stores else ("·", "muted")
            )
            yield draw.BLANK
            yield Text.assemble(mark, " ", draw.flat(source.label, "bold"), f"  {source.summary}")
            for place in (place for place in source.places if place.found or not source.stores):
                yield draw.hanging(Text(" "), short(place, style="muted"))
            for trouble in troubles:
                yield draw.hanging(Text(" "), short(trouble, style="warning"))

    def _exports(self) -> Iterator[RenderableType]:
        workspace = self.state.workspace
        if not self.state.exporter.destinations:
            yield Text("Agents get lessons from `beacon-tui mcp serve`.")
            key = self.key("destinations")
            yield Text(f"To keep them in AGENTS.md or another file too, press {key}.", "muted")
        for destination in self.state.exports:
            counts = f"  {destination.delivered} delivered, {len(destination.owed)} waiting"
            if left_out := self.state.exporter.left_out(destination.name):
                counts += f", {left_out} left out"
            yield Text.assemble(draw.flat(destination.name, "bold"), (counts, "muted"))
            for delivery in destination.failing:
                lines = Group(
                    draw.flat(delivery.lesson.content.title),
                    draw.flat(delivery.error, "failed"),
                    next_attempt(delivery, workspace.clock() + SECOND),
                )
                yield draw.hanging(Text("✗", "failed"), lines)
