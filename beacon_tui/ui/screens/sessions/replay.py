from bisect import bisect_left
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.timer import Timer

from beacon_index.history import History
from beacon_index.history.usages import usages
from beacon_index.model import Event, Failure
from beacon_tui.analysis.edits.changes import FileChange, edits, file_changes
from beacon_tui.sessions.replay import Replay
from beacon_tui.ui.outline.loading import Loaded, load
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.render.events import BLANK
from beacon_tui.ui.screens.base import Page, footer
from beacon_tui.ui.screens.dialogs.prompts import ReaderScreen
from beacon_tui.ui.widgets.inspector import Inspector
from beacon_tui.ui.widgets.pane import Detail
from beacon_tui.ui.widgets.rows import Rows
from beacon_tui.ui.widgets.scrubber import Scrubber
from beacon_tui.ui.widgets.timeline import Timeline
from beacon_tui.workspace import Workspace

# The timeline is given only the events just before the current one, so a step costs the same
# in any trace, and nothing later can show.
_WINDOW = 150
_FRAME_SECONDS = 0.05
_SCRUB = 0.05
_FILES_LISTED = 12
_DIFFS_SHOWN = 3
_DIFF_LINES = 60


class _Touches(NamedTuple):
    """The events that read or changed a file, and the place in the trace of each that changed."""

    events: list[tuple[int, Event]]
    changes: list[int]


class _Reached(Timeline, inherit_bindings=False):
    """Leaves the keys to the replay. A click on a row goes back to it."""

    def action_move(self, rows: int) -> None:
        self.call_next(self.run_action, f"screen.step({rows})")


class ReplayScreen(Page[None]):
    PURPOSE = (
        "One session as it happened. Later events stay hidden until they are reached, and the "
        "totals and the changed files are those so far. Click or drag on the bar to scrub."
    )
    AUTO_FOCUS = "#timeline"
    BINDINGS = [
        Binding("p,space", "play", "play", tooltip="play or pause", id="play"),
        Binding("right,down,j", "step(1)", "step", tooltip="next event", id="next-event"),
        Binding("left,up,k", "step(-1)", "previous event", show=False, id="previous-event"),
        Binding("right_curly_bracket", "turn(1)", "turn", tooltip="next prompt", id="next-prompt"),
        Binding(
            "left_curly_bracket", "turn(-1)", "previous prompt", show=False, id="previous-prompt"
        ),
        Binding(
            "right_square_bracket",
            "failure(1)",
            "failure",
            tooltip="next failure",
            id="next-failure",
        ),
        Binding(
            "left_square_bracket",
            "failure(-1)",
            "previous failure",
            show=False,
            id="previous-failure",
        ),
        Binding("plus,equals_sign", "speed(1)", "faster", id="faster"),
        Binding("minus", "speed(-1)", "slower", show=False, id="slower"),
        Binding("pagedown,shift+right", "scrub(1)", "scrub forwards", show=False, id="scrub"),
        Binding("pageup,shift+left", "scrub(-1)", "scrub back", show=False, id="back-scrub"),
        Binding("home,g", "share(0)", "first", show=False, id="first"),
        Binding("end,G", "share(1)", "last", show=False, id="last"),
        Binding("enter", "whole", "the whole event, or every diff", show=False, id="open"),
        Binding("escape", "dismiss", "back", id="back"),
    ]

    def __init__(self, trace_id: str, event_id: str = "") -> None:
        super().__init__()
        self._trace_id, self._event_id = trace_id, event_id
        self._scrubber, self._timeline = Scrubber(), _Reached()
        self._inspector, self._files = Inspector(), Detail(id="files")
        self._replay: Replay | None = None
        self._failures: dict[str, list[Failure]] = {}
        self._touches: _Touches | None = None
        self._changes: list[FileChange] = []
        self._changes_asked: int | None = None
        self._timer: Timer | None = None

    def compose(self) -> ComposeResult:
        yield self._scrubber
        yield Container(self._timeline, self._files, self._inspector, id="stage")
        yield footer()

    def on_mount(self) -> None:
        self._files.label("Files so far")
        self._files.show(Text("Reading the edits…", "muted"))
        self.state.loader("replay").request(
            lambda: _prepared(self.state.workspace, self._trace_id), self._begin, only=True
        )

    def on_screen_suspend(self) -> None:
        if self._replay and self._replay.is_playing:
            self.action_play()

    def action_play(self) -> None:
        if replay := self._replay:
            (replay.pause if replay.is_playing else replay.play)()
            self._show()

    def action_step(self, events: int) -> None:
        if replay := self._replay:
            replay.pause()
            replay.seek(replay.position + events)
            self._show()

    def action_turn(self, direction: int) -> None:
        if replay := self._replay:
            self._jumped(replay.jump(replay.turns, direction), "prompts")

    def action_failure(self, direction: int) -> None:
        if replay := self._replay:
            self._jumped(replay.jump(replay.failures, direction), "failures")

    def action_speed(self, steps: int) -> None:
        if replay := self._replay:
            replay.change_speed(steps)
            self._show()

    def action_scrub(self, direction: int) -> None:
        if replay := self._replay:
            replay.seek(replay.position + direction * max(round(len(replay.lines) * _SCRUB), 2))
            self._show()

    def action_share(self, share: float) -> None:
        if replay := self._replay:
            replay.seek_share(share)
            self._show()

    def action_whole(self) -> None:
        if self._files.has_focus:
            self.app.push_screen(ReaderScreen("Files so far", _drawn(self._changes, whole=True)))
        elif shown := self._inspector.describe(self.state.workspace, self._timeline, None):
            self.app.push_screen(ReaderScreen(*shown))

    def on_scrubber_dragged(self, dragged: Scrubber.Dragged) -> None:
        self.action_share(dragged.share)

    @on(Rows.Highlighted)
    def _inspect(self) -> None:
        self._inspector.follow(self.state.workspace, self._timeline)

    def _jumped(self, found: bool, what: str) -> None:
        if found:
            self._show()
        else:
            self.tell(f"No more {what} that way.")

    def _begin(self, prepared: tuple[Loaded, Replay]) -> None:
        loaded, replay = prepared
        self._loaded = loaded
        if not (self.is_attached and loaded.lines):
            return
        workspace, self._numbers = self.state.workspace, loaded.outline.catalogue.numbers
        for failure in loaded.failures:
            for event_id in filter(None, [failure.event_id, failure.fix_event_id]):
                self._failures.setdefault(event_id, []).append(failure)
        self._replay = replay
        replay.seek_event(self._event_id)
        self._show()
        self.state.loader("replay edits").request(
            lambda: _touches(workspace.history, loaded), self._touched
        )

    def _show(self) -> None:
        replay, timeline, loaded = self._replay, self._timeline, self._loaded
        assert replay is not None
        if self._timer:
            self._timer.stop()
        if (wait := replay.advance()) is not None:
            self._timer = self.set_timer(max(wait, _FRAME_SECONDS), self._show)
        first, last = replay.lines[max(replay.position - _WINDOW, 0)], replay.lines[replay.position]
        skipped = self._numbers[first.id] - 1
        lines = loaded.lines[skipped : self._numbers[last.id]]
        near = {id(f): f for line in lines for f in self._failures.get(line.id, ())}
        failures = [
            replay.known(failure)
            for failure in near.values()
            if replay.has_reached(failure.event_id)
        ]
        timeline.open(loaded._replace(lines=lines, failures=failures, skipped=skipped))
        timeline.follow()
        timeline.label(f"Timeline · {draw.harness(loaded.trace.harness)}")
        self._scrubber.show(replay, loaded.trace.title)
        self._ask_for_changes()

    def _touched(self, touches: _Touches) -> None:
        self._touches = touches
        self._ask_for_changes()

    def _ask_for_changes(self) -> None:
        """Composing diffs takes as long as there are edits, so the keys do not wait for it."""
        if not (self._replay and (touches := self._touches)):
            return
        reached, root = self._replay.reached, self._loaded.trace.cwd
        count = bisect_left(touches.changes, reached)
        if count != self._changes_asked:
            self._changes_asked = count
            self.state.loader("replay files").request(
                lambda: file_changes([e for at, e in touches.events if at < reached], root),
                self._show_changes,
            )

    def _show_changes(self, changes: list[FileChange]) -> None:
        if self.is_attached:
            changes.sort(key=lambda change: -self._numbers.get(change.event_ids[-1], 0))
            self._changes = changes
            self._files.label(f"Files so far {len(changes):,}" if changes else "Files so far")
            self._files.show(_drawn(changes, whole=False))


def _prepared(workspace: Workspace, trace_id: str) -> tuple[Loaded, Replay]:
    loaded, spent = load(workspace.history, trace_id), usages(workspace.history, trace_id)
    shown = [loaded.lines[at] for at in loaded.outline.rows] or loaded.lines
    failed = {f.event_id for f in loaded.failures if f.verdict != "harmless" and not f.is_the_users}
    return loaded, Replay(loaded.lines, shown, failed, spent, workspace.clock)


def _touches(history: History, loaded: Loaded) -> _Touches:
    places = {line.id: place for place, line in enumerate(loaded.lines)}
    touches = _Touches([], [])
    for event in history.events_of_type(loaded.trace.id, ["file", "command"]):
        if event.id in places:
            if is_change := bool(edits(event, loaded.trace.cwd)):
                touches.changes.append(places[event.id])
            if is_change or event.type == "file":
                touches.events.append((places[event.id], event))
    return touches


def _drawn(changes: list[FileChange], *, whole: bool) -> RenderableType:
    """`changes` come most recently changed first."""
    if not changes:
        return Text("No file has been changed yet.", "muted")
    listed = changes if whole else changes[:_FILES_LISTED]
    table = Table.grid(
        Column(no_wrap=True), Column(overflow="fold"), Column(no_wrap=True), padding=(0, 1)
    )
    for change in listed:
        counts = Text.assemble((f"+{change.added}", "ok"), (f" -{change.removed}", "failed"))
        notes = (draw.flat(f"↳ {note}", "muted") for note in change.notes)
        table.add_row(
            Text(change.status, "muted"),
            Group(draw.flat(change.path), *notes),
            "" if change.added is None else counts,
        )
    parts: list[RenderableType] = [table]
    diffs = [change.diff for change in changes if change.diff]
    shown = diffs if whole else diffs[:_DIFFS_SHOWN]
    for diff in shown:
        parts += [BLANK, draw.diff(diff, None if whole else _DIFF_LINES)]
    if len(listed) < len(changes) or len(shown) < len(diffs):
        parts += [BLANK, Text("… enter in this pane shows every file …", "muted")]
    return Group(*parts)
