from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Vertical

from beacon_index.model import SECOND, Failure, Trace
from beacon_index.model.text import amount, duration
from beacon_index.model.traces import THIS_MACHINE
from beacon_tui.ingest import links
from beacon_tui.memory.queue import draft_for, entry_for
from beacon_tui.ui.draw import text as draw
from beacon_tui.ui.screens.base import View
from beacon_tui.ui.screens.dialogs import ReaderScreen
from beacon_tui.ui.screens.editor import EditorScreen
from beacon_tui.ui.widgets.inspector import Inspector
from beacon_tui.ui.widgets.rows import Rows
from beacon_tui.ui.widgets.timeline import Loaded, Timeline, load

_RECENT = 1800 * SECOND


class TracesScreen(View):
    NAME = "traces"
    PURPOSE = (
        "Every session, by day. The timeline joins each failed command to its fix, and the "
        "inspector follows the cursor. Mark any events to draft a lesson from them."
    )
    EMPTY = "No sessions yet."
    AUTO_FOCUS = "#traces"
    BINDINGS = [
        Binding("n", "next_fix(1)", "next fix", tooltip="next failure that was fixed", id="next"),
        Binding("N", "next_fix(-1)", "previous failure that was fixed", show=False, id="previous"),
        Binding(
            "right_square_bracket", "next_failure(1)", "next failure", show=False, id="failure"
        ),
        Binding(
            "left_square_bracket",
            "next_failure(-1)",
            "previous failure",
            show=False,
            id="back-failure",
        ),
        Binding(
            "d",
            "draft",
            "draft",
            tooltip="draft a lesson from this or the marked",
            id="draft",
        ),
        Binding("m,space", "mark", "mark", tooltip="mark the event as evidence", id="mark"),
        Binding("slash", "app.search", "search", tooltip="search all sessions", id="search"),
        Binding("w", "raw", "raw", tooltip="show or hide the raw record", id="raw"),
        Binding("M", "machine", "machine", tooltip="show one machine's sessions", id="machine"),
        Binding("l", "link", "link a failure to its fix: once on each", show=False, id="link"),
        Binding(
            "L", "unlink", "unlink a failure; again to pair it by rule", show=False, id="unlink"
        ),
        Binding("f", "follow", "follow", tooltip="go to the end and follow it", id="follow"),
        Binding(
            "full_stop", "everything", "show or hide tokens and bookkeeping", show=False, id="all"
        ),
        Binding("enter", "deeper", "open the session, then the whole event", show=False, id="open"),
        Binding("escape", "back", "clear the marks, or step back", show=False, id="back"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._traces: Rows[Trace] = Rows(
            lambda trace: trace.id, self._draw_trace, id="traces", heading=self._day
        )
        self._timeline = Timeline()
        self._inspector = Inspector()
        self._target: tuple[str, str] | None = None
        self._origin = self.NAME
        self._unseen = 0
        self._machine = ""
        self._linking: str | None = None

    def panes(self) -> ComposeResult:
        yield Container(self._traces, Vertical(self._timeline, self._inspector), id="panes")

    def on_resize(self) -> None:
        self._traces.set_row_height(self.row_height)

    @property
    def place(self) -> tuple[str, str] | None:
        """The ids of the trace and the event under the cursor."""
        loaded, line = self._timeline.loaded, self._timeline.current
        return (loaded.trace.id, line.id) if loaded and line else None

    def listed(self) -> list[Trace]:
        return self.state.workspace.history.traces()

    def reload(self) -> None:
        self.state.loader(self.NAME).request(self.listed, self._list)

    def go_to(self, trace_id: str, event_id: str, origin: str | None = None) -> None:
        history = self.state.workspace.history
        event = history.event(trace_id, event_id)
        self._target = (history.trace(trace_id).id, event.id if event else "")
        self._origin = origin or self._origin
        if origin:
            self._machine = ""
        self._timeline.focus()
        self.reload()

    def action_next_fix(self, direction: int) -> None:
        if found := self._timeline.next_failure(direction, fixed=True):
            self._jump(found)
            return
        traces, at = self._traces.items, self._traces.index
        for trace in traces[at + 1 :] if direction > 0 else reversed(traces[:at]):
            if trace.fixed:
                failures = self.state.workspace.history.failures(trace.id)[::direction]
                self.go_to(trace.id, next((f.event_id for f in failures if f.fix_event_id), ""))
                return
        self.tell("No more fixes that way.")

    def action_next_failure(self, direction: int) -> None:
        if found := self._timeline.next_failure(direction, fixed=False):
            self._jump(found)
        else:
            self.tell("No more failures that way in this session.")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "machine" or bool(self.state.workspace.settings.machines)

    def action_machine(self) -> None:
        labels = (machine.label for machine in self.state.workspace.settings.machines)
        choices = list(dict.fromkeys(["", THIS_MACHINE, *labels]))
        self._machine = choices[(choices.index(self._machine) + 1) % len(choices)]
        self.reload()

    def action_mark(self) -> None:
        timeline = self._timeline
        if line := timeline.current:
            timeline.marked ^= {line.id}
            timeline.focus()
            timeline.redraw()
            timeline.action_move(1)

    def action_draft(self) -> None:
        timeline, workspace = self._timeline, self.state.workspace
        if not (timeline.loaded and timeline.current):
            self.tell("There is no event to draft from.")
            return
        trace, chosen = timeline.loaded.trace, list(timeline.marked) or [timeline.current.id]
        with self.refusals():
            content, evidence, covers = draft_for(workspace.history, trace.id, chosen)
            lesson = self.state.review.sketch(content, trace.project, [evidence], covers)
            if lesson.state not in ("candidate", "approved"):
                self.tell(
                    f"The lesson from these events was {lesson.state}; mark others with them."
                )
                return
            self._clear_marks()
            self.app.push_screen(EditorScreen(entry_for(workspace, lesson)))

    def action_link(self) -> None:
        timeline = self._timeline
        if self._linking and timeline.loaded and timeline.current:
            with self.refusals():
                links.link(
                    self.state.workspace,
                    timeline.loaded.trace.id,
                    self._linking,
                    timeline.current.id,
                )
                self._relinked("Linked. L on the failure takes it back.")
        elif failure := self._failure_here():
            self._linking = failure.event_id
            timeline.focus()
            self._inspect()

    def action_unlink(self) -> None:
        if failure := self._failure_here():
            where = (self.state.workspace, failure.trace_id, failure.event_id)
            with self.refusals():
                if failure.by_hand:
                    links.leave_to_the_rules(*where)
                    self._relinked("Paired by rule again.")
                else:
                    links.link(*where, None)
                    self._relinked("Unlinked. L again takes it back.")

    def _failure_here(self) -> Failure | None:
        line = self._timeline.current
        failure = self._timeline.failure_of(line.id) if line else None
        if failure and failure.kind in ("command", "hidden"):
            return failure
        self.tell("Move to a failed command first; ] finds the next.")
        return None

    def _relinked(self, message: str) -> None:
        self._linking = None
        self.tell(message)
        self.state.decided()

    def action_raw(self) -> None:
        self._inspector.shows_raw = not self._inspector.shows_raw
        self._inspect()

    def action_follow(self) -> None:
        self._timeline.focus()
        self._timeline.action_last()

    def action_everything(self) -> None:
        self._timeline.show_everything(not self._timeline.shows_everything)

    @on(Rows.DoubleClicked)
    def action_deeper(self) -> None:
        if self._traces.has_focus:
            self._timeline.focus()
        elif shown := self._inspector.describe(self.state.workspace, self._timeline, None):
            self.app.push_screen(ReaderScreen(*shown))

    async def action_back(self) -> None:
        if self._timeline.marked or self._linking:
            self._linking = None
            self._clear_marks()
        elif self._inspector.has_focus:
            self._timeline.focus()
        elif self._origin != self.NAME:
            origin, self._origin = self._origin, self.NAME
            await self.app.switch_mode(origin)
        else:
            self._traces.focus()

    def _jump(self, event_id: str) -> None:
        self._timeline.focus()
        self._timeline.go_to(event_id)

    def _clear_marks(self) -> None:
        self._timeline.marked = set()
        self._timeline.redraw()
        self._inspect()

    def _list(self, traces: list[Trace]) -> None:
        rows = self._traces
        rows.placeholder = "Reading your sessions…" if self.state.importing else self.EMPTY
        if self._machine:
            traces = [trace for trace in traces if trace.is_from(self._machine)]
            rows.placeholder = f"No sessions from {self._machine}. M shows the next machine."
        rows.label(
            " · ".join(filter(None, [f"{self.NAME.title()} {len(traces):,}", self._machine]))
        )
        # Until the user chooses, the most recently active session is the one shown.
        rows.fill(traces, keep=rows.moved or self._timeline.moved)
        if self._target:
            rows.select(self._target[0])

    @on(Rows.Highlighted, "#traces")
    def _load_timeline(self) -> None:
        trace, loaded, history = (
            self._traces.current,
            self._timeline.loaded,
            self.state.workspace.history,
        )
        if trace is None:
            self._open(None)
        elif (
            loaded is None
            or (loaded.trace.id, loaded.revision) != (trace.id, history.trace_revision(trace.id))
            or self._target
        ):
            self.state.loader(f"{self.NAME} timeline").request(
                lambda: load(history, trace.id), self._open
            )

    def _open(self, loaded: Loaded | None) -> None:
        timeline, before, wanted = self._timeline, self._timeline.loaded, self._traces.current
        if loaded and (wanted is None or wanted.id != loaded.trace.id):
            return
        same = bool(before and loaded and before.trace.id == loaded.trace.id)
        rows, at_end = len(timeline.items), timeline.index == len(timeline.items) - 1
        timeline.open(loaded)
        self._linking = self._linking if same else None
        arrived = len(timeline.items) - rows if same else 0
        self._unseen = self._unseen + max(arrived, 0) if same else 0
        is_live = loaded is not None and loaded.trace.is_live(self.state.workspace.clock())
        if loaded and self._target and self._target[0] == loaded.trace.id:
            (_, event_id), self._target = self._target, None
            timeline.go_to(event_id)
        elif (same and at_end) or (not timeline.moved and (is_live or arrived > 0)):
            timeline.follow()

    @on(Rows.Highlighted, "#timeline")
    def _inspect(self) -> None:
        timeline = self._timeline
        self._inspector.follow(self.state.workspace, timeline)
        if timeline.loaded is None:
            timeline.label("Timeline")
            return
        trace, at_end = timeline.loaded.trace, timeline.index == len(timeline.items) - 1
        self._unseen = min(self._unseen, len(timeline.items) - 1 - timeline.index)
        remarks = {
            "move to the fix and press l; esc cancels": self._linking,
            f"{len(timeline.marked)} marked": timeline.marked,
            f"↓ {self._unseen} new, f follows": self._unseen > 0,
            "● following": at_end and trace.is_live(self.state.workspace.clock()),
            f"{trace.fixed} of {trace.failures} failures fixed": trace.failures > 1,
        }
        timeline.label(_headline(trace), " · ".join(text for text, on_ in remarks.items() if on_))

    def _day(self, trace: Trace) -> str:
        return draw.day(trace.updated_at, self.state.workspace.clock())

    def _draw_trace(self, trace: Trace, width: int, height: int) -> list[Text]:
        live = Text("●" if trace.is_live(self.state.workspace.clock()) else " ", "ok")
        when = Text.assemble((draw.clock(trace.updated_at), "muted"), live)
        harness, project = draw.harness(trace.harness), draw.flat(trace.project.name, "muted")
        if trace.machine:
            project = Text.assemble(project, " ", draw.flat(f"@{trace.machine}", "user"))
        title = draw.flat(trace.title)
        if height == 1:
            left = Text.assemble(
                when, " ", draw.flat(harness, "agent"), " " * max(9 - len(harness), 1), title
            )
            return [draw.spread(left, Text.assemble(project, " ", _outcome(trace)), width)]
        about = Text.assemble(" " * 7, draw.flat(harness, "agent"), (" · ", "muted"), project)
        return [Text.assemble(when, " ", title), draw.spread(about, _outcome(trace), width)]


class LiveScreen(TracesScreen):
    NAME = "live"
    PURPOSE = "The sessions of the last half hour, following the most recently active one."
    EMPTY = "No session has been active in the last half hour. New ones appear here at once."

    def listed(self) -> list[Trace]:
        workspace = self.state.workspace
        return workspace.history.traces(since=workspace.clock() - _RECENT)


def _headline(trace: Trace) -> str:
    facts = [
        "Timeline",
        trace.harness,
        trace.project.name,
        trace.machine,
        "from another session" if trace.parent_id else "",
        duration((trace.updated_at - trace.started_at) / 1000) if trace.started_at else "",
        f"{amount(trace.usage.total)} tokens" if trace.usage.total else "",
    ]
    return " · ".join(filter(None, facts))


def _outcome(trace: Trace) -> Text:
    fixed = Text.assemble(("✗", "failed"), ("→", "muted"), ("✓", "ok"))
    if trace.fixed > 1:
        fixed.append(str(trace.fixed), "ok")
    unfixed = Text(f"✗{trace.failures - trace.fixed}", "failed")
    parts = [fixed] * bool(trace.fixed) + [unfixed] * (trace.failures > trace.fixed)
    return Text(" ").join(parts) if parts else Text("·", "muted")
