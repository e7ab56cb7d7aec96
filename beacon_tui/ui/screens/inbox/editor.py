from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.timer import Timer
from textual.widget import Widget
from textual.widgets import Input, Select, TextArea

from beacon_index.model import Content, Draft, UserError, one_line
from beacon_index.text.visible import visible
from beacon_tui.analysis.drafts.drafting import quotation
from beacon_tui.analysis.shell.portable import Portable
from beacon_tui.lessons.impact.backtest import Backtester
from beacon_tui.lessons.retrieval.documents import served_document
from beacon_tui.lessons.review.checks import Cited, Remarks, check, cited
from beacon_tui.lessons.review.queue import Entry, evidence_for
from beacon_tui.lessons.review.verdicts import ChangedElsewhere
from beacon_tui.ui import external_editor
from beacon_tui.ui.external_programs import suspended
from beacon_tui.ui.keys import key_for
from beacon_tui.ui.render import events, lessons
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import Dialog, footer
from beacon_tui.ui.screens.inbox.assist import ImproveScreen
from beacon_tui.ui.widgets.backtest import BacktestPane
from beacon_tui.ui.widgets.evidence import EvidencePane
from beacon_tui.ui.widgets.lesson_form import LessonForm
from beacon_tui.ui.widgets.pane import Detail
from beacon_tui.ui.widgets.rows import Rows

T = TypeVar("T")
_PAUSE_SECONDS = 0.2


class EditorScreen(Dialog[None], inherit_bindings=False):
    PURPOSE = (
        "Write for an agent that never saw the session: what to do, why, and how to tell that "
        "it worked. Every keystroke is saved as a draft; agents get it only once you approve."
    )
    AUTO_FOCUS = "#title"
    BINDINGS = [
        Binding("ctrl+s", "approve", "approve", key_display="ctrl+s", priority=True, id="approve"),
        Binding("escape", "close", "keep", tooltip="keep as a draft", id="close"),
        Binding("ctrl+o", "external", "$EDITOR", key_display="ctrl+o", priority=True, id="editor"),
        Binding(
            "ctrl+t",
            "quote",
            "quote",
            key_display="ctrl+t",
            tooltip="quote the selected evidence into the body",
            priority=True,
            id="quote",
        ),
        Binding(
            "ctrl+l",
            "preview",
            "preview",
            key_display="ctrl+l",
            tooltip="show what an agent will receive",
            priority=True,
            id="preview",
        ),
        Binding(
            "ctrl+n",
            "approve(True)",
            "approve, superseding the similar lesson",
            show=False,
            priority=True,
            id="supersede",
        ),
        Binding(
            "ctrl+f",
            "backtest",
            "go to the backtest's failures, or back",
            show=False,
            priority=True,
            id="backtest",
        ),
        Binding("enter", "open", "open the failure in the timeline", show=False, id="open"),
        Binding(
            "f2",
            "improve",
            "improve this draft, with a model",
            show=False,
            priority=True,
            id="improve",
        ),
        Binding("tab", "app.focus_next", "next field", show=False),
        Binding("shift+tab", "app.focus_previous", "previous field", show=False),
        Binding("ctrl+r", "swap", "swap with the stored text", show=False, id="swap"),
        Binding("f1", "app.help", "help", show=False),
    ]

    def __init__(self, entry: Entry) -> None:
        super().__init__()
        self._entry = entry
        self._set_aside = entry.lesson.content if entry.lesson else None
        self._form = LessonForm(entry)
        self._pane = EvidencePane()
        self._backtest = BacktestPane()
        self._saved = self._given_up = entry.content
        self._objections: list[str] = []
        self._pause: Timer | None = None
        self._typing_in: Widget = self._form.title

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield self._pane
            yield Detail(id="served")
            yield self._form
        yield self._backtest
        yield footer()

    def on_mount(self) -> None:
        entry, pane = self._entry, self._pane
        self._evidence = evidence_for(self.state.workspace.history, entry)
        pane.label(f"Evidence · {entry.item.seen}" if entry.item else "Evidence", "shift+tab, ↑↓")
        pane.present(self._evidence)
        self.query_one("#served", Detail).label("What an agent receives", "ctrl+l evidence")
        key = partial(key_for, self.app)
        hints = f"tab next field · {key('improve', 'f2')} improve · f1 help"
        self._form.border_subtitle = draw.flat(hints)
        self._backtest.border_title = "Backtest"
        hints = f"{key('backtest', 'ctrl+f')} list · {key('open', 'enter')} timeline"
        self._backtest.border_subtitle = draw.flat(hints)
        self._backtest.say("Reading past failures…")
        self._backtester = Backtester(self.state.workspace, entry)
        self._fill(entry.content)
        self._saved = self._form.content
        self._form.title.cursor_position = len(self._form.title.value)
        self._form.say("draft saved" if entry.edited else "")
        self._remark()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "open" or self._backtest.rows.has_focus

    def action_backtest(self) -> None:
        if self._backtest.rows.has_focus:
            self.set_focus(self._typing_in)
        else:
            self._typing_in = self.focused or self._form.title
            self.set_focus(self._backtest.rows)

    @on(Rows.DoubleClicked)
    def action_open(self) -> None:
        if case := self._backtest.rows.current:
            if self.state.workspace.history.find_trace(case.trace.id):
                detour = self.workstation.detour_to
                self.app.call_later(detour, case.trace.id, case.failure.event_id)
            else:
                self.tell("The session is no longer in the history.")

    def action_improve(self) -> None:
        def take(better: Content | None) -> None:
            if better:
                self._set_aside = self._form.content
                self._fill(better)
                self.tell(f"{key_for(self.app, 'swap', 'ctrl+r')} brings your own text back.")

        self.app.push_screen(ImproveScreen(self._entry, self._evidence, self._form.content), take)

    def action_quote(self) -> None:
        if (event := self._pane.selected) is None:
            self.tell("There is no evidence to quote.")
            return
        quoted = visible(quotation(event, Portable(event.cwd, self._entry.project.path)))
        separator = "\n" * bool(self._form.body.document.end[1])
        self._form.body.insert(separator + quoted, self._form.body.document.end)

    def action_preview(self) -> None:
        self.toggle_class("-previewing")
        self._remark()

    def action_approve(self, superseding: bool = False) -> None:
        review, entry, content = self.state.review, self._entry, self._form.content
        other = self._check(content).duplicate if superseding else None
        if superseding and other is None:
            self.tell("No live lesson is like this one; ctrl+s approves it.")
            return
        replacing = other.id if other else None
        with self.refusals():
            try:
                if entry.lesson and entry.lesson.is_live:
                    lesson, done = review.revise(entry, content, replacing), "Saved"
                else:
                    lesson, done = review.approve(entry, content, "", replacing), "Approved"
            except ChangedElsewhere as conflict:
                self._face(conflict)
                return
            self.tell_done(done, lesson.content.title)
            self.state.decided(entry)
            self.dismiss()

    def action_close(self) -> None:
        if self._backtest.rows.has_focus:
            self.action_backtest()
            return
        self._save()
        if self._form.content not in (self._saved, self._given_up):
            self._given_up = self._form.content
            again = key_for(self.app, "close", "esc")
            self.tell(f"The draft could not be saved; {again} again discards it.", trouble=True)
            return
        self.app.clear_notifications()
        self.dismiss()

    def action_external(self) -> None:
        with self.refusals():
            with suspended(self.app):
                content, remark = external_editor.edit(self._form.content)
            self._fill(content)
            if remark:
                self.tell(remark, trouble=True)

    def action_swap(self) -> None:
        if self._set_aside is None:
            self.tell("Nothing is stored yet but this draft.")
            return
        shown, self._set_aside = self._set_aside, self._form.content
        self._fill(shown)

    def on_unmount(self) -> None:
        self.state.reload()

    @on(Input.Submitted)
    def _next_field(self) -> None:
        self.focus_next()

    @on(Input.Changed)
    @on(Select.Changed)
    @on(TextArea.Changed)
    def _save(self) -> None:
        content = self._form.content
        if content == self._saved or self not in self.app.screen_stack:
            return
        self._form.say("NOT SAVED")
        with self.refusals():
            self.state.review.save_draft(self._entry, content)
            self._saved = content
            self._form.say("draft saved")
        self._remark()
        if self._pause:
            self._pause.stop()
        self._pause = self.set_timer(_PAUSE_SECONDS, self._try_out)

    def _fill(self, content: Content) -> None:
        self._form.fill(content)
        self._try_out()

    def _try_out(self) -> None:
        """What reads the history or the checkout waits for a pause in the typing."""
        content, entry, follows = self._form.content, self._entry, self._form.cites.follows
        citing = partial(cited, content, entry, self._evidence, follows=follows)
        self._behind("citations", citing, self._show_citations)
        self._behind("backtest", partial(self._backtester.run, content), self._backtest.show)

    def _behind(self, name: str, read: Callable[[], T], show: Callable[[T], None]) -> None:
        def attempt() -> T | UserError:
            try:
                return read()
            except UserError as error:
                return error

        def answered(outcome: T | UserError) -> None:
            if not self.is_running:
                return
            if isinstance(outcome, UserError):
                self._backtest.say(str(outcome))
            else:
                show(outcome)

        self.state.loader(name).request(attempt, answered, only=True)

    def _show_citations(self, outcome: Cited) -> None:
        self._form.cites.suggest(outcome.citations)
        if outcome.objections != self._objections:
            self._objections = outcome.objections
            self._remark()

    def _check(self, content: Content) -> Remarks:
        entry = self._entry
        own_id = entry.lesson.id if entry.lesson else ""
        return check(self.state.workspace, content, entry.project, own_id)

    def _remark(self) -> None:
        self._behind("remarks", partial(self._check, self._form.content), self._show_remarks)
        if self.has_class("-previewing"):
            with self.refusals():
                served = served_document(self.state.review.cleaned(self._form.content))
                self.query_one("#served", Detail).show(lessons.as_served(served))

    def _show_remarks(self, remarks: Remarks) -> None:
        notes = [*self._objections, *remarks.notes]
        if other := remarks.duplicate:
            notes.append(f"Like “{one_line(other.content.title, 60)}”: ctrl+n supersedes it.")
        self._form.remark(notes)

    def _face(self, conflict: ChangedElsewhere) -> None:
        """Show the other editor's version. Approving again then replaces it knowingly."""
        theirs = conflict.lesson
        draft = Draft(content=self._form.content, revision=theirs.revision)
        self._entry = replace(self._entry, draft=draft, lesson=theirs)
        self._set_aside = theirs.content
        self.remove_class("-previewing")
        self._pane.present(
            self._evidence,
            events.section("- saved elsewhere  + yours"),
            lessons.difference(theirs.content, draft.content),
            events.section("evidence"),
        )
        self.tell(
            "This lesson was edited elsewhere. ctrl+s again replaces that edit.", trouble=True
        )
