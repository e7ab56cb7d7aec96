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

from beacon_index.model import Content, Draft, one_line
from beacon_index.text.visible import visible
from beacon_tui.analysis.drafts.drafting import quotation
from beacon_tui.analysis.shell.portable import Portable
from beacon_tui.lessons.assist.improving import Improvement
from beacon_tui.lessons.impact.backtest import Backtester
from beacon_tui.lessons.retrieval.documents import served_document
from beacon_tui.lessons.review.checks import Cited, Remarks, check, cited
from beacon_tui.lessons.review.queue import Entry, evidence_for
from beacon_tui.lessons.review.verdicts import ChangedElsewhere
from beacon_tui.lessons.review.warnings import cautions, guard_record
from beacon_tui.ui import external_editor
from beacon_tui.ui.external_programs import suspended
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import lessons
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import Dialog, footer
from beacon_tui.ui.screens.inbox.alternatives import AlternativesScreen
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
        bind("approve", "ctrl+s", "approve", footer=True, priority=True),
        bind("close", "escape", "keep as a draft", footer="keep"),
        bind("editor", "ctrl+o", "$EDITOR", "external", footer=True, priority=True),
        bind(
            "quote",
            "ctrl+t",
            "quote the selected evidence into the body",
            footer="quote",
            priority=True,
        ),
        bind(
            "preview", "ctrl+l", "show what an agent will receive", footer="preview", priority=True
        ),
        bind(
            "supersede",
            "ctrl+n",
            "approve, superseding the similar lesson",
            "approve(True)",
            priority=True,
        ),
        bind("backtest", "ctrl+f", "go to the backtest's failures, or back", priority=True),
        bind("open", "enter", "open the failure in the timeline"),
        bind("alternatives", "f3", "take another fix, error line or scope", priority=True),
        bind("improve", "f2", "improve this draft, with a model", priority=True),
        Binding("tab", "app.focus_next", "next field", show=False),
        Binding("shift+tab", "app.focus_previous", "previous field", show=False),
        bind("swap", "ctrl+r", "swap with the stored text"),
        Binding("f1", "app.help", "help", show=False),
    ]

    def __init__(self, entry: Entry) -> None:
        super().__init__()
        self._entry = entry
        self._swapped_out = entry.lesson.content if entry.lesson else None
        self._form = LessonForm(entry)
        self._pane = EvidencePane()
        self._backtest = BacktestPane()
        self._saved = self._may_discard = entry.content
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
        entry, pane, key = self._entry, self._pane, self.key
        self._evidence = evidence_for(self.state.workspace.history, entry)
        pane.label(f"Evidence · {entry.item.seen}" if entry.item else "Evidence", "shift+tab, ↑↓")
        pane.present(self._evidence)
        self.query_one("#served", Detail).label(
            "What an agent receives", f"{key('preview')} evidence"
        )
        hints = f"{key('improve')} improve · {key('alternatives')} alternatives · f1 help"
        self._form.border_subtitle = draw.flat(hints)
        self._backtest.border_title = "Backtest"
        hints = f"{key('backtest')} list · {key('open')} timeline"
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
                show = self.workstation.open_past_failure
                self.app.call_later(show, case.trace.id, case.failure.event_id)
            else:
                self.tell("The session is no longer in the history.")

    def action_improve(self) -> None:
        def take(improved: list[Improvement] | None) -> None:
            if improved:
                self._replace(improved[0].suggestion.content)

        typed = replace(self._entry, draft=Draft(content=self._form.content))
        self.app.push_screen(ImproveScreen([typed]), take)

    def action_alternatives(self) -> None:
        def take(content: Content | None) -> None:
            if content:
                self._replace(content)

        self.app.push_screen(AlternativesScreen(self._entry, self._form.content), take)

    def _replace(self, content: Content) -> None:
        self._swapped_out = self._form.content
        self._fill(content)
        self.tell(f"{self.key('swap')} brings your own text back.")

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
            self.tell(f"No live lesson is like this one; {self.key('approve')} approves it.")
            return
        replacing = other.id if other else None
        with self.refusals():
            try:
                if entry.lesson and entry.lesson.is_live:
                    lesson, done = review.revise(entry, content, replacing), "Saved"
                else:
                    lesson, done = review.approve(entry, content, "", replacing), "Approved"
            except ChangedElsewhere as conflict:
                self._show_conflict(conflict)
                return
            notice = review.mask_notice(content.model_dump())
            self.tell_done(done, f"{lesson.content.title}\n{notice}".strip())
            self.state.decided(entry)
            self.dismiss()

    def action_close(self) -> None:
        if self._backtest.rows.has_focus:
            self.action_backtest()
            return
        self._save()
        if self._form.content not in (self._saved, self._may_discard):
            self._may_discard = self._form.content
            again = self.key("close")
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
        if self._swapped_out is None:
            self.tell("Nothing is stored yet but this draft.")
            return
        shown, self._swapped_out = self._swapped_out, self._form.content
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
        self._pause = self.set_timer(_PAUSE_SECONDS, self._run_slow_checks)

    def _fill(self, content: Content) -> None:
        self._form.fill(content)
        self._run_slow_checks()

    def _run_slow_checks(self) -> None:
        """These read the history and the checkout, so they wait for a pause in the typing."""
        content, entry, follows = self._form.content, self._entry, self._form.cites.follows
        citing = partial(cited, content, entry, self._evidence, follows=follows)
        self._load("citations", citing, self._show_citations)
        record = partial(guard_record, self.state.workspace, entry, content)
        self._load("guard record", record, self._form.show_record)
        self._load("backtest", partial(self._backtester.run, content), self._backtest.show)

    def _load(self, name: str, read: Callable[[], T], show: Callable[[T], None]) -> None:
        self.load(name, read, show, exclusive=True, refused=self._backtest.say)

    def _show_citations(self, outcome: Cited) -> None:
        self._form.cites.suggest(outcome.citations)
        if outcome.objections != self._objections:
            self._objections = outcome.objections
            self._remark()

    def _check(self, content: Content) -> Remarks:
        entry = self._entry
        own_id = entry.lesson.id if entry.lesson else ""
        workspace = self.state.workspace
        remarks = check(workspace, content, entry.project, own_id)
        notes = [*cautions(workspace, entry, content), *remarks.notes]
        if content == Content(kind=content.kind, personal=content.personal):
            notes = []  # A page that is still blank has no faults.
        return remarks._replace(notes=notes)

    def _remark(self) -> None:
        self._load("remarks", partial(self._check, self._form.content), self._show_remarks)
        if self.has_class("-previewing"):
            with self.refusals():
                served = served_document(self.state.review.cleaned(self._form.content))
                self.query_one("#served", Detail).show(lessons.as_served(served))

    def _show_remarks(self, remarks: Remarks) -> None:
        notes = [*self._objections, *remarks.notes]
        if other := remarks.duplicate:
            title = one_line(other.content.title, 60)
            notes.append(f"Like “{title}”: {self.key('supersede')} supersedes it.")
        self._form.remark(notes)

    def _show_conflict(self, conflict: ChangedElsewhere) -> None:
        """Show the version saved elsewhere. Approving again then replaces it."""
        theirs = conflict.lesson
        draft = Draft(content=self._form.content, revision=theirs.revision)
        self._entry = replace(self._entry, draft=draft, lesson=theirs)
        self._swapped_out = theirs.content
        self.remove_class("-previewing")
        self._pane.present(
            self._evidence,
            draw.section("- saved elsewhere  + yours"),
            lessons.difference(theirs.content, draft.content),
            draw.section("evidence"),
        )
        again = f"{self.key('approve')} again replaces that edit."
        self.tell(f"This lesson was edited elsewhere. {again}", trouble=True)
