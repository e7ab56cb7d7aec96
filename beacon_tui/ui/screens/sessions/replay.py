from bisect import bisect_left
from functools import partial
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.timer import Timer

from beacon_index.history import History
from beacon_index.history.usages import usages
from beacon_index.model import Event, Failure
from beacon_tui.analysis.edits.changes import FileChange, edits, file_changes
from beacon_tui.sessions.replay import Replay
from beacon_tui.ui.keys import bind
from beacon_tui.ui.outline.loading import Loaded, load
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import AppWidget, footer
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


class _FileEvents(NamedTuple):
    """Each event that read or changed a file, with its position; and the changes' positions."""

    events: list[tuple[int, Event]]
    changes: list[int]


class _ReplayTimeline(Timeline, inherit_bindings=False):
    """Leaves the keys to the replay. A click on a row goes back to it."""

    def action_move(self, rows: int) -> None:
        self.call_next(self.run_action, f"screen.step({rows})")


class ReplayScreen(Screen[None], AppWidget):
    PURPOSE = (
        "One session as it happened. Later events stay hidden until they are reached, and the "
        "totals and the changed files are those so far. Click or drag on the bar to scrub."
    )
    AUTO_FOCUS = "#timeline"
    BINDINGS = [
        bind("play", "p,space", "play or pause", footer="play"),
        bind("next-event", "right,down,j", "next event", "step(1)", footer="step"),
        bind("previous-event", "left,up,k", "previous event", "step(-1)"),
        bind("next-prompt", "}", "next prompt", "jump('prompts', 1)", footer="turn"),
        bind("previous-prompt", "{", "previous prompt", "jump('prompts', -1)"),
        bind("next-failure", "]", "next failure", "jump('failures', 1)", footer="failure"),
        bind("previous-failure", "[", "previous failure", "jump('failures', -1)"),
        bind("faster", "plus,equals_sign", "faster", "speed(1)", footer=True),
        bind("slower", "minus", "slower", "speed(-1)"),
        bind("scrub", "pagedown,shift+right", "scrub forwards", "scrub(1)"),
        bind("back-scrub", "pageup,shift+left", "scrub back", "scrub(-1)"),
        bind("first", "home,g", "first", "share(0)"),
        bind("last", "end,G", "last", "share(1)"),
        bind("open", "enter", "the whole event, or every diff", "whole"),
        bind("back", "escape", "back", "dismiss", footer=True),
    ]

    def __init__(self, trace_id: str, event_id: str = "") -> None:
        super().__init__()
        self._trace_id, self._event_id = trace_id, event_id
        self._scrubber, self._timeline = Scrubber(), _ReplayTimeline()
        self._inspector, self._files = Inspector(self._timeline), Detail(id="files")
        self._replay: Replay | None = None
        self._failures: dict[str, list[Failure]] = {}
        self._file_events: _FileEvents | None = None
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
        self.load("replay", partial(_prepared, self.state.workspace, self._trace_id), self._begin)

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

    def action_jump(self, to: str, direction: int) -> None:
        if replay := self._replay:
            if replay.jump(replay.turns if to == "prompts" else replay.failures, direction):
                self._show()
            else:
                self.tell(f"No more {to} that way.")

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
        elif shown := self._inspector.describe(None):
            self.app.push_screen(ReaderScreen(*shown))

    def on_scrubber_dragged(self, dragged: Scrubber.Dragged) -> None:
        self.action_share(dragged.share)

    @on(Rows.Highlighted)
    def _inspect(self) -> None:
        self._inspector.follow()

    def _begin(self, prepared: tuple[Loaded, Replay]) -> None:
        loaded, replay = prepared
        self._loaded = loaded
        if not loaded.lines:
            return
        workspace, self._numbers = self.state.workspace, loaded.outline.catalogue.numbers
        for failure in loaded.failures:
            for event_id in filter(None, [failure.event_id, failure.fix_event_id]):
                self._failures.setdefault(event_id, []).append(failure)
        self._replay = replay
        replay.seek_event(self._event_id)
        self._show()
        self.load("edits", partial(_file_events, workspace.history, loaded), self._keep_file_events)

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
        failures = [replay.known(f) for f in near.values() if replay.has_reached(f.event_id)]
        timeline.open(loaded._replace(lines=lines, failures=failures, skipped=skipped))
        timeline.follow()
        timeline.label(f"Timeline · {draw.harness(loaded.trace.harness)}")
        self._scrubber.show(replay, loaded.trace.title)
        self._ask_for_changes()

    def _keep_file_events(self, files: _FileEvents) -> None:
        self._file_events = files
        self._ask_for_changes()

    def _ask_for_changes(self) -> None:
        """Composing diffs takes as long as there are edits, so the keys do not wait for it."""
        if not (self._replay and (files := self._file_events)):
            return
        reached, root = self._replay.reached, self._loaded.trace.cwd
        count = bisect_left(files.changes, reached)
        if count != self._changes_asked:
            self._changes_asked = count
            self.load(
                "replay files",
                lambda: file_changes([e for at, e in files.events if at < reached], root),
                self._show_changes,
            )

    def _show_changes(self, changes: list[FileChange]) -> None:
        changes.sort(key=lambda change: -self._numbers.get(change.event_ids[-1], 0))
        self._changes = changes
        self._files.label(f"Files so far {len(changes):,}" if changes else "Files so far")
        self._files.show(_drawn(changes, whole=False))


def _prepared(workspace: Workspace, trace_id: str) -> tuple[Loaded, Replay]:
    loaded, spent = load(workspace.history, trace_id), usages(workspace.history, trace_id)
    shown = [loaded.lines[at] for at in loaded.outline.rows] or loaded.lines
    failed = {f.event_id for f in loaded.failures if f.verdict != "harmless" and not f.is_the_users}
    return loaded, Replay(loaded.lines, shown, failed, spent, workspace.clock)


def _file_events(history: History, loaded: Loaded) -> _FileEvents:
    places = {line.id: place for place, line in enumerate(loaded.lines)}
    files = _FileEvents([], [])
    for event in history.events_of_type(loaded.trace.id, ["file", "command"]):
        if event.id in places:
            if is_change := bool(edits(event, loaded.trace.cwd)):
                files.changes.append(places[event.id])
            if is_change or event.type == "file":
                files.events.append((places[event.id], event))
    return files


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
        parts += [draw.BLANK, draw.diff(diff, None if whole else _DIFF_LINES)]
    if len(listed) < len(changes) or len(shown) < len(diffs):
        parts += [draw.BLANK, Text("… enter in this pane shows every file …", "muted")]
    return Group(*parts)
