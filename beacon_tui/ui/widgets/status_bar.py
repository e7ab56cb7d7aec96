from typing import TYPE_CHECKING

from rich.text import Text
from textual.events import Click
from textual.strip import Strip

from beacon_index.model.text import counted
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.render.lines import kind_of
from beacon_tui.ui.widgets.pane import Pane

if TYPE_CHECKING:
    from beacon_tui.ui.state import State

VIEWS = ("inbox", "traces", "live", "lessons", "digest")
_BAR = 10


class StatusBar(Pane, can_focus=False):
    """The views, the latest event while a session is live, and the state of the workers."""

    def __init__(self, state: "State", view: str) -> None:
        super().__init__()
        self._state, self._view = state, view

    def render_line(self, y: int) -> Strip:
        tabs, status = Text.assemble(*self._tabs()), self._status()
        room = self.text_width - tabs.cell_len
        activity = self._activity() if room - status.cell_len > 14 else Text()
        line = Text.assemble(
            tabs, draw.spread(activity, status, room), no_wrap=True, overflow="crop"
        )
        return self.strips(line)[0]

    async def on_click(self, click: Click) -> None:
        end = 0
        for view, tab in zip(VIEWS, self._tabs(), strict=True):
            end += tab.cell_len
            if click.x < end:
                await self.app.run_action(f"view('{view}')")
                return
        await self.app.run_action("status")

    def _tabs(self) -> list[Text]:
        """Their counts give way to the status."""
        tabs = self._drawn_tabs(with_counts=True)
        fits = sum(tab.cell_len for tab in (*tabs, self._status())) < self.text_width
        return tabs if fits else self._drawn_tabs(with_counts=False)

    def _drawn_tabs(self, *, with_counts: bool) -> list[Text]:
        overview = self._state.overview
        waiting = sum(not entry.later for entry in overview.queue)
        counts = (waiting, overview.traces, self._state.live.sessions, overview.lessons, 0)
        tabs = []
        for number, (view, count) in enumerate(zip(VIEWS, counts, strict=True), start=1):
            badge = (f" ●{count}", "ok") if view == "live" else (f" {count:,}", "muted")
            active = view == self._view
            tabs.append(
                Text.assemble(
                    (f" {number} ", "accent" if active else "muted"),
                    (view.title(), "heading" if active else ""),
                    badge if count and with_counts else "",
                    " ",
                    style="cursor" if active else "",
                )
            )
        return tabs

    def _activity(self) -> Text:
        if self._state.live.activity is None or self._state.importing:
            return Text()
        trace, line = self._state.live.activity
        about = draw.flat(f"{draw.harness(trace.harness)} · {trace.project.name}", "muted")
        kind = kind_of(line, trace)
        kind.rstrip()
        detail = Text.assemble(about, " ", kind, " ") if self.text_width >= 120 else ""
        return Text.assemble((" ● ", "ok"), detail, draw.flat(line.title, "muted"))

    def _status(self) -> Text:
        state = self._state
        problems = state.overview.problems
        owed = sum(len(destination.owed) for destination in state.exports)
        failing = sum(len(destination.failing) for destination in state.exports)
        troubles = [
            ("reading stopped", state.ingest_error),
            (f"{len(problems.unreadable)} unreadable", problems.unreadable),
            (f"{problems.skipped:,} skipped", problems.skipped),
            (counted(problems.unknown, "unknown record"), problems.unknown),
            (f"export failing {failing}", failing),
        ]
        parts = [Text(words, "warning") for words, applies in troubles if applies]
        if parts:
            parts[0] = Text.assemble(("! ", "heading"), parts[0])
        if state.exports and not failing:
            parts.append(Text(f"exporting {owed}" if owed else "exported", "muted"))
        if state.is_demo:
            parts.append(Text("demo", "accent"))
        if teammate := state.workspace.places.teammate:
            parts.append(draw.flat(f"@{teammate}", "accent"))
        if progress := state.importing:
            done = _BAR * progress.done // progress.total
            bar = Text.assemble(("━" * done, "accent"), ("━" * (_BAR - done), "line"))
            parts.append(Text.assemble("importing ", bar, f" {progress.done / progress.total:.0%}"))
        elif not (parts or state.live.activity) or self.text_width >= 120:
            parts.append(Text(_ROLES[state.status.role], "muted"))
        return Text.assemble(Text(" · ", "muted").join(parts), " ")


_ROLES = {"importing": "indexing", "current": "indexed", "reading": "shared index"}
