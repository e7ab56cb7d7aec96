import os
from collections.abc import Callable
from functools import partial

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.screen import Screen

from beacon_index.model import Event, Trace
from beacon_index.model.traces import THIS_MACHINE
from beacon_index.text.visible import visible
from beacon_tui.analysis.shell.writes import joined, relative
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import View
from beacon_tui.ui.screens.inbox.assist import EvaluateScreen, FindLessonsScreen
from beacon_tui.ui.screens.sessions.blame import BlameScreen
from beacon_tui.ui.screens.sessions.lenses import LensScreen
from beacon_tui.ui.screens.sessions.replay import ReplayScreen
from beacon_tui.ui.screens.sessions.session_pane import SessionPane
from beacon_tui.ui.screens.sessions.share import ExportScreen, ResumeScreen
from beacon_tui.ui.widgets.rows import Rows
from beacon_tui.ui.widgets.timeline import BOOKMARK

_SESSION_SCREENS: dict[str, Callable[[Trace], Screen[None]]] = {
    "lenses": lambda trace: LensScreen(trace.id),
    "export": ExportScreen,
    "resume": ResumeScreen,
    "evaluate": EvaluateScreen,
    "find_lessons": FindLessonsScreen,
}


class TracesScreen(View):
    NAME = "traces"
    PURPOSE = (
        "Every session, by day. The timeline joins each failed command to its fix, and the "
        "inspector follows the cursor. Mark any events to draft a lesson from them."
    )
    EMPTY = "No sessions yet."
    AUTO_FOCUS = "#traces"
    BINDINGS = [
        bind("next", "n", "next failure that was fixed", "next_fix(1)", footer="next fix"),
        bind("previous", "N", "previous failure that was fixed", "next_fix(-1)"),
        bind("next-hit", "n", "next hit", "next_hit(1)", footer=True),
        bind("previous-hit", "N", "previous hit", "next_hit(-1)"),
        bind("replay", "p", "replay the session from here", footer="replay"),
        bind("lenses", "l", "files, tokens, risks and more", "open('lenses')", footer="lenses"),
        bind("export", "E", "export the session to a file", "open('export')"),
        bind("resume", "R", "resume the session in a harness", "open('resume')"),
        bind("blame", "B", "blame: which sessions wrote a file"),
        bind("evaluate", "V", "score the session with an evaluator", "open('evaluate')"),
        bind("find-lessons", "F", "find lessons, with a model", "open('find_lessons')"),
        bind("search", "/", "search all sessions", "app.search"),
        bind("reviewed", "v", "mark the session as reviewed, or not"),
        bind("machine", "M", "show one machine's sessions", footer="machine"),
        bind("open", "enter", "open the session, then the whole event", "go_deeper"),
        bind("back", "escape", "clear the find, marks or filter; step back"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._traces: Rows[Trace] = Rows(
            lambda trace: trace.id, self._draw_trace, id="traces", heading=self._day
        )
        self.session = SessionPane(self._traces)
        self._timeline = self.session.timeline
        self._came_from = self.NAME
        self._machine = ""
        self._reviewed: dict[str, int] = {}
        self._bookmarked: set[str] = set()

    def panes(self) -> ComposeResult:
        yield self.session
        yield self.session.find_field

    def on_resize(self) -> None:
        self._traces.set_row_height(self.row_height)

    def listed(self) -> list[Trace]:
        return self.state.workspace.history.traces()

    def on_session_pane_bookmarked(self) -> None:
        self.reload()

    def reload(self) -> None:
        self.load("sessions", self.listed, self._list)

    def go_to(self, trace_id: str, event_id: str, origin: str | None = None) -> None:
        history = self.state.workspace.history
        event = history.event(trace_id, event_id)
        self._timeline.target = (history.trace(trace_id).id, event.id if event else "")
        self._came_from = origin or self._came_from
        if origin:
            self._machine = ""
        self._timeline.focus()
        self.reload()

    def action_next_fix(self, direction: int) -> None:
        if self._timeline.once_whole(partial(self.action_next_fix, direction)):
            return
        if found := self._timeline.next_of("fix", direction):
            self.session.jump_to(found)
            return
        traces, at = self._traces.items, self._traces.index
        for trace in traces[at + 1 :] if direction > 0 else reversed(traces[:at]):
            if trace.fixed:
                failures = self.state.workspace.history.failures(trace.id)[::direction]
                self.go_to(trace.id, next((f.event_id for f in failures if f.fix_event_id), ""))
                return
        self.tell("No more fixes that way.")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("next_fix", "next_hit"):
            return (action == "next_hit") == (self._timeline.search is not None)
        if action == "machine":
            return bool(self.state.workspace.settings.machines)
        return super().check_action(action, parameters)

    def action_machine(self) -> None:
        labels = (machine.label for machine in self.state.workspace.settings.machines)
        choices = list(dict.fromkeys(["", THIS_MACHINE, *labels]))
        self._machine = choices[(choices.index(self._machine) + 1) % len(choices)]
        self.reload()

    def action_replay(self) -> None:
        if trace := self._trace_here():
            place = self.session.place
            chosen = place[1] if place and self._timeline.moved else ""
            self.app.push_screen(ReplayScreen(trace.id, chosen))

    def action_open(self, screen: str) -> None:
        if trace := self._trace_here():
            self.app.push_screen(_SESSION_SCREENS[screen](trace))

    def action_next_hit(self, direction: int) -> None:
        self.session.action_jump("hit", direction)

    def action_blame(self) -> None:
        """Starts on the file of the event under the cursor, if it has one."""
        loaded, place = self._timeline.loaded, self.session.place
        event = self.state.workspace.history.event(*place) if place else None
        path = _file_of(event, loaded.trace) if loaded and event and event.path else ""
        self.app.push_screen(BlameScreen(visible(path)))

    def action_reviewed(self) -> None:
        if trace := self._trace_here():
            marks = self.state.workspace.lessons.marks
            with self.refusals():
                if self._reviewed.get(trace.id, -1) >= trace.events:
                    marks.drop_review(trace.id)
                    self.tell("No longer marked as reviewed.")
                else:
                    marks.review(trace.id, trace.events)
                    self.tell("Marked as reviewed.")
                self._read_marks()
                self._traces.redraw()

    @on(Rows.DoubleClicked)
    def action_go_deeper(self) -> None:
        if self._traces.has_focus:
            self._timeline.focus()
        elif self._timeline.is_on_fold:
            self.session.action_fold()
        else:
            self.session.action_read()

    async def action_back(self) -> None:
        if self.session.step_back():
            return
        if self._came_from != self.NAME:
            origin, self._came_from = self._came_from, self.NAME
            await self.app.switch_mode(origin)
        else:
            self._traces.focus()

    def _trace_here(self) -> Trace | None:
        if self._traces.current is None:
            self.tell("There is no session under the cursor.")
        return self._traces.current

    def _read_marks(self) -> None:
        marks = self.state.workspace.lessons.marks
        self._reviewed, self._bookmarked = marks.reviewed(), marks.bookmarked()

    def _list(self, traces: list[Trace]) -> None:
        rows = self._traces
        self._read_marks()
        rows.placeholder = "Reading your sessions…" if self.state.importing else self.EMPTY
        if self._machine:
            traces = [trace for trace in traces if trace.is_from(self._machine)]
            key = self.key("machine")
            rows.placeholder = f"No sessions from {self._machine}. {key} shows the next machine."
        rows.label(
            " · ".join(filter(None, [f"{self.NAME.title()} {len(traces):,}", self._machine]))
        )
        # Until the user chooses, the most recently active session is the one shown.
        rows.fill(traces, keep=rows.moved or self._timeline.moved)
        if self._timeline.target:
            rows.select(self._timeline.target[0])

    @on(Rows.Highlighted, "#traces")
    def _load_timeline(self) -> None:
        self._timeline.show_trace(self._traces.current)

    def _day(self, trace: Trace) -> str:
        return draw.day(trace.updated_at, self.state.workspace.clock())

    def _draw_trace(self, trace: Trace, width: int, height: int) -> list[Text]:
        live = Text("●" if trace.is_live(self.state.workspace.clock()) else " ", "ok")
        when = Text.assemble((draw.clock(trace.updated_at), "muted"), live)
        harness, project = draw.harness(trace.harness), draw.flat(trace.project.name, "muted")
        if trace.machine:
            project = Text.assemble(project, " ", draw.flat(f"@{trace.machine}", "user"))
        title = draw.flat(trace.title)
        outcome = Text.assemble(self._marks(trace), _outcome(trace))
        if height == 1:
            left = Text.assemble(
                when, " ", draw.flat(harness, "agent"), " " * max(9 - len(harness), 1), title
            )
            return [draw.spread(left, Text.assemble(project, " ", outcome), width)]
        about = Text.assemble(" " * 7, draw.flat(harness, "agent"), (" · ", "muted"), project)
        return [Text.assemble(when, " ", title), draw.spread(about, outcome, width)]

    def _marks(self, trace: Trace) -> Text:
        marks = Text(f"{BOOKMARK} " * (trace.id in self._bookmarked), "user")
        if (seen := self._reviewed.get(trace.id)) is not None:
            since = trace.events - seen
            marks.append(f"reviewed +{since:,} " if since > 0 else "reviewed ", "ok")
        return marks


def _file_of(event: Event, trace: Trace) -> str:
    """The path that the session used, or its relative path if only that exists here."""
    path = joined(trace.cwd, event.path)
    if path.startswith("//"):
        return ""  # Windows would contact the host that the transcript names.
    return next(filter(os.path.exists, (path, relative(path, trace.cwd))), path)


def _outcome(trace: Trace) -> Text:
    fixed = Text.assemble(("✗", "failed"), ("→", "muted"), ("✓", "ok"))
    if trace.fixed > 1:
        fixed.append(str(trace.fixed), "ok")
    unfixed = Text(f"✗{trace.failures - trace.fixed}", "failed")
    parts = [fixed] * bool(trace.fixed) + [unfixed] * (trace.failures > trace.fixed)
    return Text(" ").join(parts) if parts else Text("·", "muted")
