from contextlib import nullcontext
from dataclasses import replace

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Grid, Horizontal, Vertical
from textual.widgets import Input, Label, Select, TextArea

from beacon_index.model import KINDS, Content, Draft, Kind, UserError, one_line
from beacon_tui.insight.drafts import quotation
from beacon_tui.insight.portable import Portable
from beacon_tui.memory.checks import Remarks, check
from beacon_tui.memory.documents import served_document
from beacon_tui.memory.queue import Entry, evidence_for
from beacon_tui.memory.review import ChangedElsewhere
from beacon_tui.ui import external_editor
from beacon_tui.ui.draw import events, lessons
from beacon_tui.ui.draw import text as draw
from beacon_tui.ui.screens.base import Dialog, footer
from beacon_tui.ui.widgets.evidence import EvidencePane
from beacon_tui.ui.widgets.pane import Detail
from beacon_tui.visible import visible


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
        Binding("tab", "app.focus_next", "next field", show=False),
        Binding("shift+tab", "app.focus_previous", "previous field", show=False),
        Binding("ctrl+r", "swap", "swap with the stored text", show=False, id="swap"),
        Binding("f1", "app.help", "help", show=False),
    ]

    def __init__(self, entry: Entry) -> None:
        super().__init__()
        self._entry = entry
        self._set_aside = entry.lesson.content if entry.lesson else None
        self._title = Input(
            id="title", compact=True, select_on_focus=False, placeholder="An instruction"
        )
        self._when = Input(id="when", compact=True, select_on_focus=False, placeholder="when …")
        self._tags = Input(id="tags", compact=True, select_on_focus=False)
        kinds = [(kind.replace("_", " "), kind) for kind in KINDS]
        self._kind: Select[Kind] = Select(
            kinds, value=entry.content.kind, allow_blank=False, compact=True, id="kind"
        )
        scopes = [
            (draw.flat(entry.project.id), False),
            (draw.flat("personal: all projects"), True),
        ]
        self._scope = Select(
            scopes, value=entry.content.personal, allow_blank=False, compact=True, id="scope"
        )
        self._body = TextArea(id="body", compact=True, highlight_cursor_line=False)
        self._pane = EvidencePane()
        self._saved = entry.content

    def compose(self) -> ComposeResult:
        fields = {
            "Title": self._title,
            "When": self._when,
            "Kind": self._kind,
            "Scope": self._scope,
            "Tags": self._tags,
        }
        with Horizontal():
            yield self._pane
            yield Detail(id="served")
            with Vertical(id="form", classes="pane"):
                yield Grid(
                    *(part for name, field in fields.items() for part in (Label(name), field))
                )
                yield self._body
                yield Label(id="remarks")
        yield footer()

    def on_mount(self) -> None:
        entry, pane = self._entry, self._pane
        self._evidence = evidence_for(self.state.workspace.history, entry)
        pane.label(f"Evidence · {entry.item.seen}" if entry.item else "Evidence", "shift+tab, ↑↓")
        pane.present(self._evidence)
        self.query_one("#served", Detail).label("What an agent receives", "ctrl+l evidence")
        self.query_one("#form").border_subtitle = "tab next field · f1 help"
        self._fill(entry.content)
        self._saved = self._content()
        self._title.cursor_position = len(self._title.value)
        self._say("draft saved" if entry.edited else "")
        self._remark()

    def action_quote(self) -> None:
        if (event := self._pane.selected) is None:
            self.tell("There is no evidence to quote.")
            return
        quoted = visible(quotation(event, Portable(event.cwd, self._entry.project.path)))
        separator = "\n" * bool(self._body.document.end[1])
        self._body.insert(separator + quoted, self._body.document.end)

    def action_preview(self) -> None:
        self.toggle_class("-previewing")
        self._remark()

    def action_approve(self, superseding: bool = False) -> None:
        review, entry = self.state.review, self._entry
        other = self._remarks().duplicate if superseding else None
        if superseding and other is None:
            self.tell("No live lesson is like this one; ctrl+s approves it.")
            return
        replacing = other.id if other else None
        with self.refusals():
            try:
                if entry.lesson and entry.lesson.is_live:
                    lesson, done = review.revise(entry, self._content(), replacing), "Saved"
                else:
                    lesson, done = review.approve(entry, self._content(), "", replacing), "Approved"
            except ChangedElsewhere as conflict:
                self._face(conflict)
                return
            self.tell(lesson.content.title, title=f"{done} · u undoes")
            self.state.decided(entry)
            self.dismiss()

    def action_close(self) -> None:
        self.app.clear_notifications()
        self.dismiss()

    def action_external(self) -> None:
        with self.refusals():
            refused = None
            with nullcontext() if self.app.is_headless else self.app.suspend():
                # An exception that left this block would leave the app suspended.
                try:
                    content, remark = external_editor.edit(self._content())
                except UserError as error:
                    refused = error
            if refused:
                raise refused
            self._fill(content)
            if remark:
                self.tell(remark, trouble=True)

    def action_swap(self) -> None:
        if self._set_aside is None:
            self.tell("Nothing is stored yet but this draft.")
            return
        shown, self._set_aside = self._set_aside, self._content()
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
        content = self._content()
        if content == self._saved or not self.is_active:
            return
        self._say("NOT SAVED")
        with self.refusals():
            self.state.review.save_draft(self._entry, content)
            self._saved = content
            self._say("draft saved")
        self._remark()

    def _remarks(self) -> Remarks:
        entry = self._entry
        own_id = entry.lesson.id if entry.lesson else ""
        return check(self.state.workspace, self._content(), entry.project, own_id)

    def _remark(self) -> None:
        notes, duplicate = self._remarks()
        if duplicate:
            notes.append(f"Like “{one_line(duplicate.content.title, 60)}”: ctrl+n supersedes it.")
        label = self.query_one("#remarks", Label)
        label.display = bool(notes)
        label.update(draw.plain("\n".join(f"· {note}" for note in notes)))
        if self.has_class("-previewing"):
            with self.refusals():
                served = served_document(self.state.review.cleaned(self._content()))
                self.query_one("#served", Detail).show(lessons.as_served(served))

    def _face(self, conflict: ChangedElsewhere) -> None:
        """Show the other editor's version. Approving again then replaces it knowingly."""
        theirs = conflict.lesson
        draft = Draft(content=self._content(), revision=theirs.revision)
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

    def _fill(self, content: Content) -> None:
        self._title.value = visible(content.title)
        self._when.value = visible(content.applicability)
        self._tags.value = visible(", ".join(content.tags))
        self._kind.value = content.kind
        self._scope.value = content.personal
        self._body.text = visible(content.body)

    def _content(self) -> Content:
        return Content(
            title=self._title.value,
            kind=self._kind.selection or "gotcha",
            applicability=self._when.value,
            body=self._body.text,
            tags=[tag.strip() for tag in self._tags.value.split(",") if tag.strip()],
            personal=bool(self._scope.selection),
        )

    def _say(self, status: str) -> None:
        self.query_one("#form").border_title = " · ".join(filter(None, ["Lesson", status]))
