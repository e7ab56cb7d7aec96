import shlex
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.message import Message
from textual.widgets import Input

from beacon_index.model import Event, Failure, Trace
from beacon_tui.ingest import links
from beacon_tui.lessons.review.queue import draft_for, entry_for
from beacon_tui.ui import event_text, external_programs
from beacon_tui.ui.keys import bind
from beacon_tui.ui.outline.folding import Level
from beacon_tui.ui.screens.base import AppWidget
from beacon_tui.ui.screens.dialogs.prompts import ReaderScreen
from beacon_tui.ui.screens.inbox.editor import EditorScreen
from beacon_tui.ui.screens.sessions.session_timeline import SessionTimeline
from beacon_tui.ui.screens.sessions.type_filter import TypeFilterScreen
from beacon_tui.ui.widgets.inspector import Inspector
from beacon_tui.ui.widgets.rows import Rows

_JUMPS = {"failure": "][", "prompt": "}{", "edit": ")(", "long pause": "><", "bookmark": "'\""}
"""What the timeline can jump to, with the keys for the next and the previous one."""


class _FindField(Input):
    def __init__(self, timeline: SessionTimeline) -> None:
        super().__init__(id="find", placeholder="Find in this session", compact=True)
        self._timeline = timeline
        self.display = False

    def on_input_changed(self, changed: Input.Changed) -> None:
        self._timeline.find(changed.value)

    @on(Input.Submitted)
    @on(Input.Blurred)
    def hide(self) -> None:
        if self.has_focus:
            self.screen.set_focus(self._timeline)
        self.display = False


class SessionPane(Container, AppWidget):
    """A session's timeline and inspector, and the keys that act on its events.

    It holds the list of sessions too, so that its keys work while that list has the focus.
    """

    BINDINGS = [
        bind("draft", "d", "draft a lesson from this or the marked", footer="draft"),
        bind("mark", "m,space", "mark the event as evidence"),
        bind("link", "x", "link a failure to its fix: once on each"),
        bind("unlink", "X", "unlink a failure; again to pair it by rule"),
        bind("raw", "w", "show or hide the raw record"),
        bind("follow", "f", "go to the end and follow it"),
        bind("copy", "y", "copy the command, path or text"),
        bind("copy-output", "Y", "copy the output or diff"),
        bind("copy-reference", "#", "copy a reference to the event"),
        bind("pager", "P", "open the event in $PAGER"),
        *(
            bind(f"{way}-{mark.split()[-1]}", key, f"{way} {mark}", f"jump('{mark}', {step})")
            for mark, keys in _JUMPS.items()
            for key, step, way in zip(keys, (1, -1), ("next", "previous"), strict=True)
        ),
        bind("find", "ctrl+f", "find text in this session", footer="find"),
        bind("fold", "o", "fold or open the group under the cursor"),
        bind(
            "fold-more",
            "minus",
            "fold more: reads, then sub-agents, then turns",
            "level(1)",
            footer="fold",
        ),
        bind("fold-less", "plus,equals_sign", "fold less", "level(-1)"),
        bind("types", "T", "show only some types of event"),
        bind("all", ".", "show or hide tokens and bookkeeping", "everything"),
        bind("bookmark", "b", "set or remove a bookmark"),
    ]

    class Bookmarked(Message):
        """A bookmark has been set or removed."""

    def __init__(self, sessions: Rows[Trace]) -> None:
        super().__init__(classes="split")
        self.timeline = SessionTimeline(sessions)
        self.find_field = _FindField(self.timeline)
        """For the screen to place, since a zoom hides all that is in this pane."""
        self._sessions, self._inspector = sessions, Inspector(self.timeline)

    def compose(self) -> ComposeResult:
        yield self._sessions
        yield Vertical(self.timeline, self._inspector)

    @property
    def place(self) -> tuple[str, str] | None:
        """The ids of the trace and the event under the cursor."""
        loaded, line = self.timeline.loaded, self.timeline.current
        return (loaded.trace.id, line.id) if loaded and line else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """A timeline that returns to the editor must not open a second one."""
        return not (action == "draft" and self.timeline.returns_to)

    def step_back(self) -> bool:
        """Undo the innermost state that Esc leaves, if there is one."""
        timeline = self.timeline
        if self.find_field.has_focus or timeline.search:
            self.find_field.value = ""
            timeline.find("")
            self.find_field.hide()
        elif timeline.marked or timeline.linking:
            timeline.linking = None
            self._clear_marks()
        elif self._inspector.has_focus:
            timeline.focus()
        elif timeline.arrangement.kinds:
            self._filter(frozenset())
        else:
            return False
        return True

    def action_jump(self, landmark: str, direction: int) -> None:
        if self.timeline.once_whole(partial(self.action_jump, landmark, direction)):
            return
        search = self.timeline.search
        if found := self.timeline.next_of(landmark, direction):
            self.jump_to(found)
        elif landmark == "bookmark":
            self.tell(f"This session has no bookmarks; {self.key('bookmark')} sets one.")
        elif landmark == "hit":
            self.tell("No hits yet." if search and search.pending else "No event has that text.")
        else:
            self.tell(f"No more {landmark}s that way in this session.")

    def action_fold(self) -> None:
        if not self.timeline.once_whole(self.action_fold):
            self.timeline.focus()
            if not self.timeline.toggle_fold():
                self.tell("There is nothing to fold here.")

    def action_level(self, step: int) -> None:
        level = self.timeline.wanted_arrangement.level + step
        self.timeline.arrange_later(level=Level(min(max(level, Level.NOTHING), Level.TURNS)))

    def action_everything(self) -> None:
        self.timeline.arrange_later(everything=not self.timeline.wanted_arrangement.everything)

    def action_types(self) -> None:
        if not self.timeline.once_whole(self.action_types):
            codes, now = self.timeline.outline.catalogue.codes, self.timeline.wanted_arrangement
            self.app.push_screen(TypeFilterScreen(codes, now.kinds), self._filter)

    def _filter(self, kinds: frozenset[str] | None) -> None:
        if kinds is not None:
            self.timeline.arrange_later(kinds=kinds)

    def action_bookmark(self) -> None:
        if self.place is None:
            self.tell("There is no event to bookmark.")
            return
        with self.refusals():
            self.timeline.toggle_bookmark(*self.place)
            self.post_message(self.Bookmarked())

    def action_find(self) -> None:
        self.find_field.display = True
        self.find_field.focus()

    def action_mark(self) -> None:
        self.timeline.focus()
        self.timeline.toggle_mark()

    def action_draft(self) -> None:
        timeline = self.timeline
        if not (timeline.loaded and timeline.current):
            self.tell("There is no event to draft from.")
        elif draft_lesson(self, timeline.loaded.trace, [*timeline.marked] or [timeline.current.id]):
            self._clear_marks()

    def action_link(self) -> None:
        timeline = self.timeline
        if timeline.linking and timeline.loaded and timeline.current:
            where = (self.state.workspace, timeline.loaded.trace.id, timeline.linking)
            with self.refusals():
                links.link(*where, timeline.current.id)
                self._relinked(f"Linked. {self.key('unlink')} on the failure takes it back.")
        elif failure := self._failure_here():
            self.timeline.linking = failure.event_id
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
                    self._relinked(f"Unlinked. {self.key('unlink')} again takes it back.")

    def _failure_here(self) -> Failure | None:
        line = self.timeline.current
        failure = self.timeline.failure_of(line.id) if line else None
        if failure and failure.kind in ("command", "hidden"):
            return failure
        self.tell(f"Move to a failed command first; {self.key('next-failure')} finds the next.")
        return None

    def _relinked(self, message: str) -> None:
        self.timeline.linking = None
        self.tell(message)
        self.state.decided()

    def action_raw(self) -> None:
        self._inspector.shows_raw = not self._inspector.shows_raw
        self._inspect()

    def action_follow(self) -> None:
        self.timeline.focus()
        self.timeline.action_last()

    def action_copy(self) -> None:
        if event := self._event_here():
            self._copy(*event_text.subject(event))

    def action_copy_output(self) -> None:
        if event := self._event_here():
            self._copy(*event_text.result(event))

    def action_copy_reference(self) -> None:
        if self._event_here() and self.place:
            trace_id, number = self.place[0], str(self.timeline.number_of(self.place[1]))
            words = ["beacon-tui", "traces", "show", trace_id, "--around-event", number]
            self._copy("command that shows this event", shlex.join(words))

    def action_pager(self) -> None:
        if event := self._event_here():
            with self.refusals():
                external_programs.page(self.app, event_text.whole_text(event))

    def action_read(self) -> None:
        timeline = self.timeline
        if event := self._event_here():
            text = self._inspector.as_text(event)
            lines = 1 if ReaderScreen.is_huge(text) else None
            if shown := self._inspector.describe(lines):
                found = timeline.search.pattern if timeline.search else None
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

    def jump_to(self, event_id: str) -> None:
        self.timeline.focus()
        self.timeline.go_to(event_id)

    def _clear_marks(self) -> None:
        self.timeline.marked = set()
        self.timeline.redraw()
        self._inspect()

    @on(Rows.Highlighted, "#timeline")
    def _inspect(self) -> None:
        self._inspector.follow()
        self.timeline.relabel()


def draft_lesson(asker: AppWidget, trace: Trace, event_ids: list[str]) -> bool:
    """Open the editor on a lesson drafted from these events, or say why not."""
    workspace = asker.state.workspace
    with asker.refusals():
        content, evidence, covers = draft_for(workspace.history, trace.id, event_ids)
        lesson = asker.state.review.sketch(content, trace.project, [evidence], covers)
        if lesson.state in ("candidate", "approved"):
            asker.app.push_screen(EditorScreen(entry_for(workspace, lesson)))
            return True
        asker.tell(f"The lesson from these events was {lesson.state}; mark others with them.")
    return False
