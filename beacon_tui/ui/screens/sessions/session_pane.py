import shlex
from collections.abc import Callable
from functools import partial

from textual import on
from textual.binding import Binding

from beacon_index.model import Event, Failure, Trace
from beacon_index.model.text import amount, duration
from beacon_tui.ingest import links
from beacon_tui.lessons.review.queue import draft_for, entry_for
from beacon_tui.ui import event_text, external_programs
from beacon_tui.ui.keys import key_for
from beacon_tui.ui.outline.loading import GLIMPSE, Loaded, glimpse, load
from beacon_tui.ui.screens.base import View
from beacon_tui.ui.screens.dialogs.prompts import ReaderScreen
from beacon_tui.ui.screens.inbox.editor import EditorScreen
from beacon_tui.ui.widgets.inspector import Inspector
from beacon_tui.ui.widgets.rows import Rows
from beacon_tui.ui.widgets.timeline import Timeline


class SessionView(View):
    """A timeline and its inspector: loading one session, and acting on its events."""

    BINDINGS = [
        Binding(
            "d", "draft", "draft", tooltip="draft a lesson from this or the marked", id="draft"
        ),
        Binding("m,space", "mark", "mark the event as evidence", show=False, id="mark"),
        Binding("x", "link", "link a failure to its fix: once on each", show=False, id="link"),
        Binding(
            "X", "unlink", "unlink a failure; again to pair it by rule", show=False, id="unlink"
        ),
        Binding("w", "raw", "show or hide the raw record", show=False, id="raw"),
        Binding("f", "follow", "go to the end and follow it", show=False, id="follow"),
        Binding("y", "copy", "copy the command, path or text", show=False, id="copy"),
        Binding("Y", "copy_result", "copy the output or diff", show=False, id="copy-output"),
        Binding(
            "number_sign",
            "copy_reference",
            "copy a reference to the event",
            show=False,
            id="copy-reference",
        ),
        Binding("P", "pager", "open the event in $PAGER", show=False, id="pager"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._timeline = Timeline()
        self._inspector = Inspector()
        self._chosen = ""
        self._target: tuple[str, str] | None = None
        self._deferred: list[Callable[[], None]] = []
        self._unseen = 0
        self._linking: str | None = None

    @property
    def place(self) -> tuple[str, str] | None:
        """The ids of the trace and the event under the cursor."""
        loaded, line = self._timeline.loaded, self._timeline.current
        return (loaded.trace.id, line.id) if loaded and line else None

    def show_trace(self, trace: Trace | None) -> None:
        """A long trace is painted from a glimpse while the rest loads."""
        history, loaded = self.state.workspace.history, self._timeline.loaded
        self._chosen = trace.id if trace else ""
        around = self._target[1] if self._target and self._target[0] == self._chosen else ""
        loader = self.state.loader(f"{self.NAME} timeline")
        if trace is None:
            self._open(None)
        elif loaded and loaded.trace.id == trace.id:
            if loaded.is_whole and (
                self._target or loaded.revision != history.trace_revision(trace.id)
            ):
                loader.request(self._reading(trace.id), self._open)
        elif trace.events > GLIMPSE:
            end = trace.is_live(self.state.workspace.clock())
            loader.request(partial(glimpse, history, trace.id, around=around, end=end), self._open)
        else:
            loader.request(self._reading(trace.id), self._open)

    def opened(self, loaded: Loaded, *, same: bool) -> None:
        """The timeline now shows this: more of the `same` trace, or another."""

    def once_whole(self, action: Callable[[], None]) -> bool:
        """While only a glimpse is loaded, puts the action off and returns True."""
        loaded = self._timeline.loaded
        if loaded and not loaded.is_whole:
            self._deferred.append(action)
        return bool(loaded and not loaded.is_whole)

    def step_back(self) -> bool:
        """Undo the innermost state that Esc leaves, if there is one."""
        if self._timeline.marked or self._linking:
            self._linking = None
            self._clear_marks()
        elif self._inspector.has_focus:
            self._timeline.focus()
        else:
            return False
        return True

    def remarks(self) -> list[str]:
        """What the timeline's lower border says."""
        timeline = self._timeline
        assert timeline.loaded
        trace = timeline.loaded.trace
        link, follow = key_for(self.app, "link", "x"), key_for(self.app, "follow", "f")
        remarks = {
            f"loading {trace.events:,} events…": not timeline.loaded.is_whole,
            f"move to the fix and press {link}; esc cancels": self._linking,
            f"{len(timeline.marked)} marked": timeline.marked,
            f"↓ {self._unseen} new, {follow} follows": self._unseen > 0,
            "● following": timeline.is_at_end and trace.is_live(self.state.workspace.clock()),
            f"{trace.fixed} of {trace.failures} failures fixed": trace.failures > 1,
        }
        return [text for text, applies in remarks.items() if applies]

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
                self._relinked(
                    f"Linked. {key_for(self.app, 'unlink', 'X')} on the failure takes it back."
                )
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
                    self._relinked(
                        f"Unlinked. {key_for(self.app, 'unlink', 'X')} again takes it back."
                    )

    def _failure_here(self) -> Failure | None:
        line = self._timeline.current
        failure = self._timeline.failure_of(line.id) if line else None
        if failure and failure.kind in ("command", "hidden"):
            return failure
        key = key_for(self.app, "next-failure", "]")
        self.tell(f"Move to a failed command first; {key} finds the next.")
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

    def action_copy(self) -> None:
        if event := self._event_here():
            self._copy(*event_text.subject(event))

    def action_copy_result(self) -> None:
        if event := self._event_here():
            self._copy(*event_text.result(event))

    def action_copy_reference(self) -> None:
        if self._event_here() and self.place:
            trace_id, number = self.place[0], str(self._timeline.number_of(self.place[1]))
            words = ["beacon-tui", "traces", "show", trace_id, "--around-event", number]
            self._copy("command that shows this event", shlex.join(words))

    def action_pager(self) -> None:
        if event := self._event_here():
            with self.refusals():
                external_programs.page(self.app, event_text.whole_text(event))

    def action_read(self) -> None:
        workspace, timeline = self.state.workspace, self._timeline
        if event := self._event_here():
            text = self._inspector.as_text(workspace, event)
            lines = 1 if ReaderScreen.is_huge(text) else None
            if shown := self._inspector.describe(workspace, timeline, lines):
                found = timeline.finding.pattern if timeline.finding else None
                self.app.push_screen(ReaderScreen(*shown, text, found))

    def _event_here(self) -> Event | None:
        event = self.state.workspace.history.event(*self.place) if self.place else None
        if event is None:
            self.tell("There is no event under the cursor.")
        return event

    def _copy(self, name: str, text: str) -> None:
        if text.strip():
            external_programs.copy(self.app, text)
            self.tell(f"Copied the {name}: {len(text):,} characters.")
        else:
            self.tell(f"This event has no {name} to copy.")

    def _jump(self, event_id: str) -> None:
        self._timeline.focus()
        self._timeline.go_to(event_id)

    def _clear_marks(self) -> None:
        self._timeline.marked = set()
        self._timeline.redraw()
        self._inspect()

    def _reading(self, trace_id: str) -> Callable[[], Loaded]:
        timeline = self._timeline
        before, arrangement = timeline.loaded, timeline.arrangement
        if before and before.trace.id == trace_id:
            before = before._replace(outline=timeline.outline)
        else:
            arrangement = arrangement.without_exceptions()
        return partial(load, self.state.workspace.history, trace_id, before, arrangement)

    def _open(self, loaded: Loaded | None) -> None:
        timeline, before = self._timeline, self._timeline.loaded
        same = bool(before and loaded and before.trace.id == loaded.trace.id)
        if loaded and loaded.trace.id != self._chosen:
            return
        if same and before and loaded and loaded.revision < before.revision:
            return
        rows, at_start, at_end = len(timeline.items), timeline.index == 0, timeline.is_at_end
        timeline.open(loaded)
        if not same:
            self._linking, self._deferred, self._unseen = None, [], 0
        if loaded is None:
            return
        glimpsed = same and before is not None and not before.is_whole
        arrived = len(timeline.items) - rows if same and not glimpsed else 0
        self._unseen += max(arrived, 0)
        self.opened(loaded, same=same)
        is_live = loaded.trace.is_live(self.state.workspace.clock())
        if self._target and self._target[0] == loaded.trace.id:
            timeline.go_to(self._target[1])
            if loaded.is_whole or timeline.number_of(self._target[1]):
                self._target = None
        elif (same and at_end and rows) or (not timeline.moved and (is_live or arrived > 0)):
            timeline.follow()
        elif glimpsed and at_start and timeline.index:
            timeline.action_first()
        if not loaded.is_whole:
            # Its own loader, so that the next session's glimpse does not wait for it.
            self.state.loader(f"{self.NAME} whole").request(self._reading(self._chosen), self._open)
        elif glimpsed:
            deferred, self._deferred = self._deferred, []
            for action in deferred:
                action()
            # It may have grown while it loaded.
            self.reload()

    @on(Rows.Highlighted, "#timeline")
    def _inspect(self) -> None:
        self._inspector.follow(self.state.workspace, self._timeline)
        self._label()

    def _label(self) -> None:
        timeline = self._timeline
        if timeline.loaded is None:
            timeline.label("Timeline")
            return
        self._unseen = min(self._unseen, len(timeline.items) - 1 - timeline.index)
        timeline.label(_headline(timeline.loaded.trace), " · ".join(filter(None, self.remarks())))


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
