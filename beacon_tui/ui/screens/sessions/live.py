from collections.abc import Sequence

from rich.text import Text
from textual import on

from beacon_index.model import Trace
from beacon_tui.sessions.activity import activity
from beacon_tui.sessions.watch import RECENT, LiveSession, Watch
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import live
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.sessions.stream import StreamScreen
from beacon_tui.ui.screens.sessions.traces import TracesScreen
from beacon_tui.ui.widgets.pane import Alerts
from beacon_tui.ui.widgets.rows import Rows


class LiveScreen(TracesScreen):
    NAME = "live"
    PURPOSE = (
        "The sessions of the last half hour and what each is doing. The timeline follows the most "
        "recently active one until you choose. ! marks a risky action, ↻ a failure that keeps "
        "coming, and ★ one that an approved lesson answers."
    )
    EMPTY = "No session has been active in the last half hour. New ones appear here at once."
    BINDINGS = [
        bind("stream", "S", "all sessions in one stream", "merge", footer="stream"),
        bind("auto", "A", "follow whichever session is active", "follow_active"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._watch = Watch(self.state.workspace)
        self._timeline.starts_at_end = True
        self._alerts = Alerts(id="alerts")
        self._sessions: dict[str, LiveSession] = {}
        self._states: dict[str, Text] = {}

    def on_mount(self) -> None:
        self.mount(self._alerts, before=self._timeline)
        self._ticker = self.set_interval(1, self._tick, pause=True)

    def listed(self) -> list[Trace]:
        return self._watch.traces()

    def reload(self) -> None:
        if not isinstance(self.app.screen, StreamScreen):
            # Read here: few sessions are recent, and a thread would show a new event a frame later.
            self._list(self.listed())
            self.load("live sessions", self._watch.sessions, self._watched)

    def action_merge(self) -> None:
        def show(place: tuple[str, str] | None) -> None:
            if place:
                self.go_to(*place)

        self.app.push_screen(StreamScreen(self._watch), show)

    def action_follow_active(self) -> None:
        self._traces.moved = self._timeline.moved = False
        self._timeline.follow()
        self.reload()
        self.tell("Following whichever session is active.")

    def _list(self, traces: list[Trace]) -> None:
        """Most commits leave the list as it looks, and repainting it would delay the new event."""
        rows = self._traces
        stays = rows.index == 0 or rows.moved or self._timeline.moved
        is_plain = traces and not (self._timeline.target or self._machine)
        if is_plain and stays and _names(traces) == _names(rows.items):
            rows.items = traces
            self._read_marks()
            self._timeline.show_trace(rows.current)
        else:
            super()._list(traces)

    def _watched(self, sessions: list[LiveSession]) -> None:
        self._sessions = {session.trace.id: session for session in sessions}
        self._ticker.resume()
        self._tick()
        self._alert()

    def _tick(self) -> None:
        now = self.state.workspace.clock()
        doing = {key: activity(one.lines, now) for key, one in self._sessions.items()}
        states = {
            key: Text.assemble(live.flags(self._sessions[key]), live.state(one, now))
            for key, one in doing.items()
        }
        if states != self._states:
            self._states = states
            self._traces.redraw()
        if not (states and self.is_current):
            self._ticker.pause()
        elif any(one.trace.updated_at < now - RECENT for one in self._sessions.values()):
            self.reload()

    @on(Rows.Highlighted, "#traces")
    def _alert(self) -> None:
        trace = self._traces.current
        session = self._sessions.get(trace.id) if trace else None
        self._alerts.tell(live.alerts(session) if session else [])

    def _day(self, trace: Trace) -> str:
        return ""

    def _draw_trace(self, trace: Trace, width: int, height: int) -> list[Text]:
        doing, title = self._states.get(trace.id, Text()).copy(), draw.flat(trace.title)
        who = Text.assemble(live.source(trace), " ", title)
        if height == 1:
            doing.truncate(width // 2, overflow="ellipsis")
            return [draw.spread(who, doing, width)]
        return [who, Text.assemble(" ", doing)]


def _names(traces: Sequence[Trace]) -> list[tuple[str, ...]]:
    return [(trace.id, trace.title, trace.project.name, trace.machine) for trace in traces]
