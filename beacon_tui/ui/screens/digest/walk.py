from beacon_index.model import Trace
from beacon_index.model.text import counted
from beacon_tui.ui.keys import bind
from beacon_tui.ui.screens.sessions.traces import TracesScreen


class WalkScreen(TracesScreen):
    """The sessions that the digest has not seen reviewed, on top of it."""

    NAME = "digest"
    PURPOSE = "The digest's sessions that are not yet reviewed, oldest first, one after another."
    AUTO_FOCUS = "#timeline"
    BINDINGS = [
        bind("reviewed", "v", "mark as reviewed, and go on", footer="reviewed"),
        bind("undo", "u", "take back the last mark", "unreview"),
    ]

    def __init__(self, trace_ids: list[str]) -> None:
        super().__init__()
        self._trace_ids = trace_ids
        self._seen: list[str] = []

    def listed(self) -> list[Trace]:
        return list(filter(None, map(self.state.workspace.history.find_trace, self._trace_ids)))

    def action_reviewed(self) -> None:
        if (trace := self._trace_here()) is None:
            return
        with self.refusals():
            self.state.workspace.lessons.marks.review(trace.id, trace.events)
            self._seen.append(trace.id)
            self._read_marks()
            traces, at = self._traces.items, self._traces.index
            if following := next(filter(self._is_left, [*traces[at:], *traces[:at]]), None):
                self._go_on_with(following.id)
            else:
                self.tell(f"{counted(len(traces), 'session')} reviewed.", title="All done")
                self.app.pop_screen()

    def action_unreview(self) -> None:
        if not self._seen:
            self.tell("No session has been marked in this walk.")
            return
        with self.refusals():
            self.state.workspace.lessons.marks.drop_review(last := self._seen[-1])
            self._seen = [seen for seen in self._seen if seen != last]
            self._read_marks()
            self._go_on_with(last)

    async def action_back(self) -> None:
        if not self.session.step_back():
            await self.app.pop_screen()

    def _go_on_with(self, trace_id: str) -> None:
        self._traces.select(trace_id)
        self._traces.redraw()
        self._label()

    def _is_left(self, trace: Trace) -> bool:
        """One that has grown since the walk began need not be seen again in it."""
        return trace.id not in self._seen

    def _list(self, traces: list[Trace]) -> None:
        super()._list(traces)
        self._label()

    def _label(self) -> None:
        traces = self._traces.items
        self._traces.label(f"To review: {sum(map(self._is_left, traces)):,} of {len(traces):,}")
