from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Horizontal

from beacon_index.model import Content, Evidence, Lesson, UserError
from beacon_tui.ingest.exclusions import exclusions_of
from beacon_tui.lessons.impact.stops import are_paused
from beacon_tui.lessons.review import causes
from beacon_tui.lessons.review.changes import VERBS, inbox_order, needs_words, subjects
from beacon_tui.lessons.review.queue import Entry, entry_for, evidence_for
from beacon_tui.lessons.review.warnings import cautions
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import changes, drafts, events, notices
from beacon_tui.ui.screens.base import WIDE, View
from beacon_tui.ui.screens.dialogs.picker import supersede
from beacon_tui.ui.screens.dialogs.prompts import ReasonScreen
from beacon_tui.ui.screens.inbox import filters
from beacon_tui.ui.screens.inbox.draft_checks import DraftChecks
from beacon_tui.ui.widgets.pane import Detail
from beacon_tui.ui.widgets.rows import Rows

if TYPE_CHECKING:
    from beacon_tui.lessons.exchange.notes import NotesReport

_ON_AN_ENTRY = (
    "approve approve_unguarded edit reject supersede later open mark reword "
    "agent_wording merge_causes split_cause alternatives evidence"
).split()
_ONE_OF_TWO = ("resolve", "merge")
_ROOMY_FROM = 30


class InboxScreen(View):
    NAME = "inbox"
    PURPOSE = (
        "The mistakes that your agents make, the costliest first, each with a draft of a lesson. "
        "Approve it and agents get it. Any verdict can be undone."
    )
    AUTO_FOCUS = "#queue"
    BINDINGS = [
        bind("approve", "a", "approve the draft as it is", footer="approve"),
        bind("approve-unguarded", "A", "approve the draft without its guard"),
        bind("edit", "e", "edit the draft beside its evidence", footer="edit"),
        bind("alternatives", "o", "take another fix, error line or scope", footer="alternatives"),
        bind("reject", "r", "reject, with a reason if you like", footer="reject"),
        bind("supersede", "s", "supersede a similar lesson"),
        bind("later", "z", "put off until tomorrow", footer="later"),
        bind("undo", "u", "undo the last verdict", "app.undo", footer="undo"),
        bind("open", "enter", "open in the timeline", footer="open"),
        bind("evidence", "v", "go to the evidence, or back"),
        bind("mark", "m,space", "mark, to act on several at once"),
        bind("agent-wording", "W", "see the wording that an agent proposes"),
        bind("reword", "w", "improve the wording, with a model or an installed agent"),
        bind("merge-causes", "M", "merge the marked items into one cause"),
        bind("split-cause", "S", "split the item, or take back its merge"),
        bind("filter", "f", "filter by day, project or harness"),
        bind("all", ".", "also ordinary test failures, typos and running sessions", "everything"),
        bind("import-notes", "i", "import the notes that agents keep"),
        bind("back", "escape", "clear the marks, then the filter", "clear"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._queue: Rows[Entry] = Rows(
            lambda entry: entry.id, self._draw_entry, id="queue", heading=_heading
        )
        self._title_to_select: str | None = None
        self._has_imported = False
        self._cautioned: dict[str, list[str]] = {}
        self._filters: list[filters.Choice] = []
        self._checks = DraftChecks(self, self._show_warnings)

    def panes(self) -> ComposeResult:
        yield Detail(id="notice")
        with Container(id="review"):
            yield self._queue
            yield Horizontal(Detail(id="draft"), Detail(id="evidence"))

    def on_resize(self) -> None:
        self._show_entry()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "import_notes":
            return not self.state.is_demo
        return action not in _ON_AN_ENTRY or self._queue.current is not None

    def reload(self) -> None:
        queue, was_empty = self._queue, not self._queue.items
        shown = list(filter(filters.combined(self._filters).admits, self.state.overview.queue))
        queue.marked &= {entry.id for entry in shown}
        # Until the user moves, the cursor stays on the best item that the import has found.
        queue.fill(shown, keep=queue.moved or self._has_imported)
        self._has_imported |= self.state.overview.role != "importing"
        for entry in shown:
            if (
                entry.lesson
                and entry.lesson.content.title == self._title_to_select
                and not entry.later
            ):
                self._title_to_select = None
                queue.select(entry.id)
        self.set_class(bool(shown), "-reviewing")
        if not shown:
            notice = notices.empty_inbox(self.state, self.key, filtered=bool(self._filters))
            self.query_one("#notice", Detail).show(notice)
        elif was_empty:
            self.set_focus(queue)

    def go_to(self, entry_id: str) -> None:
        self._filters = []
        self.reload()
        self._queue.select(entry_id)

    def undone(self, title: str) -> None:
        self._title_to_select = title

    def action_approve_unguarded(self) -> None:
        self.action_approve(guarded=False)

    def action_approve(self, *, guarded: bool = True) -> None:
        entries, review = self._chosen(), self.state.review
        listed = {entry.id: entry.content for entry in self._queue.items}
        if any(x.content not in (listed[x.id], review.typed.get(x.id)) for x in entries):
            self.tell("The draft was changed elsewhere; read it, then approve.", trouble=True)
            self.state.reload(only=True)
            return
        if len(entries) == 1 and (served := self._subjects(entries[0])):
            assert entries[0].lesson is not None
            if needs_words(entries[0].lesson, served[0], entries[0].content):
                self.action_edit()
                return
        for entry in entries:
            # Asked here, since the key may come before the cautions are on the screen.
            said = cautions(review.workspace, entry)
            if said and said != self._cautioned.get(entry.id):
                self._cautioned[entry.id] = said
                self._queue.select(entry.id)
                again = f"{self.key('approve' if guarded else 'approve-unguarded')} again approves."
                self.tell(" ".join([*said, again]), title="Caution", trouble=True)
                return

        def approve(entry: Entry) -> None:
            unguarded = entry.content.model_copy(update={"guard": ""})
            review.approve(entry, entry.content if guarded else unguarded)

        self._judge(entries, approve, "Approved" if guarded else "Approved without a guard")

    def action_merge_causes(self) -> None:
        with self.refusals():
            causes.merge(self.state.workspace, [entry.item for entry in self._chosen()])
            self._queue.marked.clear()
            self.tell(f"They are one item now; {self.key('split-cause')} takes that back.")
            self.state.reload(only=True)

    def action_split_cause(self) -> None:
        with self.refusals():
            entry = self._latest()
            causes.split(self.state.workspace, entry.item if entry else None)
            self.tell(f"Split. Small parts are behind {self.key('all')}.")
            self.state.reload(only=True)

    def action_edit(self) -> None:
        from beacon_tui.ui.screens.inbox.editor import EditorScreen

        entry = self._latest()
        if entry and entry.lesson and entry.lesson.withdraws:
            self.tell("A retirement has no text to edit; approve or reject it.")
        elif entry:
            self.app.push_screen(EditorScreen(entry))

    def action_alternatives(self) -> None:
        from beacon_tui.ui.screens.inbox.alternatives import AlternativesScreen

        if not (entry := self._latest()):
            return

        def take(content: Content | None) -> None:
            if content:
                with self.refusals():
                    self.state.review.save_draft(entry, content)
                    self.state.reload(only=True)

        if entry.lesson and entry.lesson.withdraws:
            self.tell("A retirement has no text to change; approve or reject it.")
        else:
            self.app.push_screen(AlternativesScreen(entry, entry.content), take)

    def action_evidence(self) -> None:
        evidence = self.query_one("#evidence")
        is_wanted = not (evidence.has_focus or self.has_class("-evidence"))
        self.set_class(is_wanted, "-evidence")
        self.set_focus(evidence if is_wanted else self._queue)

    def action_reword(self) -> None:
        from beacon_tui.ui.screens.inbox import rewording

        rewording.improve(self, self._chosen())

    def action_agent_wording(self) -> None:
        from beacon_tui.ui.screens.inbox import rewording

        if entry := self._latest():
            rewording.show_proposal(self, entry)

    def action_reject(self) -> None:
        entries = self._chosen()

        def reject(reason: str | None) -> None:
            if reason is not None:
                self._judge(entries, partial(self.state.review.reject, reason=reason), "Rejected")

        self.app.push_screen(ReasonScreen("reject", _named(entries)), reject)

    def action_supersede(self) -> None:
        entry = self._latest()
        if entry and entry.upkeep and entry.upkeep.kind in _ONE_OF_TWO:
            with self.refusals():
                proposed, other = self._subjects(entry)
                self.state.review.supersede(entry_for(self.state.workspace, proposed), other.id)
                self.tell_done("Superseded", proposed.content.title)
                self.state.decided(entry)
        elif entry and entry.upkeep:
            self.tell("This is about a lesson that is served already; approve or reject it.")
        elif entry:
            supersede(self, entry)

    def action_import_notes(self) -> None:
        from beacon_tui.lessons.exchange.notes import import_notes

        workspace = self.state.workspace
        read = partial(import_notes, workspace, is_excluded=exclusions_of(workspace).covers)
        self.load("notes", read, self._imported)

    def _imported(self, report: "NotesReport") -> None:
        told = " ".join([report.summary(), *report.problems[:1]])
        self.tell(told, title="Agents' notes", trouble=bool(report.problems))
        if report.news:
            self._title_to_select = report.news[-1].content.title
            self.state.reload()

    def action_later(self) -> None:
        self._judge(self._chosen(), self.state.review.postpone, "Put off until tomorrow")

    def action_mark(self) -> None:
        self._queue.toggle_mark()

    def action_everything(self) -> None:
        self.state.shows_everything = not self.state.shows_everything
        self.state.reload(only=True)

    def action_filter(self) -> None:
        def apply(choice: filters.Choice | None) -> None:
            if choice:
                others = [other for other in self._filters if other.facet != choice.facet]
                self._filters = [*others, choice] if choice.facet else []
                self.reload()

        entries, now = self.state.overview.queue, self.state.workspace.clock()
        self.app.push_screen(filters.FilterScreen(entries, self._filters, now), apply)

    def action_clear(self) -> None:
        if self.has_class("-evidence"):
            self.action_evidence()
        elif self._queue.marked:
            self._queue.marked.clear()
        else:
            self._filters = []
        self.reload()

    @on(Rows.DoubleClicked)
    async def action_open(self) -> None:
        if entry := self._queue.current:
            theirs = [one for lesson in self._subjects(entry) for one in lesson.evidence]
            await self.open_evidence(evidence_for(self.state.workspace.history, entry) or theirs)

    @on(Rows.Highlighted)
    def _show_entry(self) -> None:
        if not (entry := self._queue.current):
            return
        self._label_queue(entry)
        evidence = self.query_one("#evidence", Detail)
        evidence.label("Evidence", f"{self.key('open')} opens the session")
        self._checks.start(entry, after_a_pause=self._queue.moved)
        if entry.lesson and (served := self._subjects(entry)):
            evidence.show(changes.grounds(entry.lesson, served), entry.id)
        else:
            read = partial(evidence_for, self.state.workspace.history, entry)
            self.load("evidence", read, partial(self._show_evidence, entry))
        self._show_draft(entry)

    def _label_queue(self, entry: Entry) -> None:
        queue, key, state = self._queue, self.key, self.state
        waiting = sum(not other.later for other in queue.items)
        view = [
            f"Inbox {waiting}",
            *(c.label for c in self._filters),
            "all" * state.shows_everything,
        ]
        view.append("guards paused" * are_paused(state.workspace))
        if queue.marked:
            hints = [f"{len(queue.marked)} marked", f"{key('merge-causes')} merges"]
        elif held := state.overview.held:
            hints = [f"{held} more from running sessions: {key('all')} shows"]
        else:
            other_view = "fewer" if state.shows_everything else "more"
            hints = [f"{key('filter')} filter", f"{key('all')} {other_view}"]
        hints.append("later" if entry.later else f"{queue.index + 1} of {waiting}")
        queue.label(" · ".join(filter(None, view)), " · ".join(hints))

    def _show_evidence(self, entry: Entry, found: list[Evidence]) -> None:
        if (current := self._queue.current) and current.id == entry.id:
            shown = events.evidence(found, is_quiet=True)
            self.query_one("#evidence", Detail).show(shown, entry.id)

    def _show_warnings(self, entry_id: str) -> None:
        if (entry := self._queue.current) and entry.id == entry_id:
            self._show_draft(entry)

    def _show_draft(self, entry: Entry) -> None:
        draft, key, found = self.query_one("#draft", Detail), self.key, self._checks.warnings(entry)
        hints = [f"{key('evidence')} evidence" * (self.size.width < WIDE)]
        if entry.lesson and (served := self._subjects(entry)):
            title = VERBS[entry.upkeep.kind] if entry.upkeep else "Change"
            if entry.upkeep and entry.upkeep.kind in _ONE_OF_TWO:
                hints.append(f"{key('supersede')} keeps the other")
            effect = changes.effect(entry.lesson, served, entry.content, entry.reason)
            shown = drafts.cautioned(effect, found)
        else:
            title = "Draft · edited" if entry.edited else "Draft"
            if entry.content.guard:
                hints.append(f"{key('approve-unguarded')} approves without the guard")
            is_roomy, is_paused = self.size.height >= _ROOMY_FROM, are_paused(self.state.workspace)
            shown = drafts.card(entry, found, key, is_roomy=is_roomy, is_paused=is_paused)
        draft.label(title, " · ".join(filter(None, hints)))
        draft.show(shown, entry.id)

    def _subjects(self, entry: Entry) -> list[Lesson]:
        return subjects(self.state.workspace.lessons, entry.lesson) if entry.lesson else []

    def _latest(self) -> Entry | None:
        self._queue.moved = True
        return self._queue.current and self._with_saved_draft(self._queue.current)

    def _chosen(self) -> list[Entry]:
        """The marked entries, or else the one under the cursor."""
        queue = self._queue
        marked = [self._with_saved_draft(e) for e in queue.items if e.id in queue.marked]
        return marked or list(filter(None, [self._latest()]))

    def _with_saved_draft(self, entry: Entry) -> Entry:
        """The list may not have caught up with the editor."""
        saved = self.state.workspace.lessons.draft(entry.id)
        return replace(entry, draft=saved, edited=True) if saved else entry

    def _judge(self, entries: list[Entry], verdict: Callable[[Entry], object], done: str) -> None:
        with self.refusals():
            with self.state.review.together():
                for entry in entries:
                    try:
                        verdict(entry)
                    except UserError as error:
                        self._queue.select(entry.id)
                        raise UserError(
                            f"{error}{' None was taken.' * bool(entries[1:])}"
                        ) from error
            self._queue.marked.clear()
            self.tell_done(done, _named(entries))
            self.state.decided(*entries)

    def _draw_entry(self, entry: Entry, width: int, _: int) -> list[Text]:
        return [drafts.row(entry, width, is_marked=entry.id in self._queue.marked)]


def _heading(entry: Entry) -> str:
    if entry.later:
        return "Later"
    if entry.lesson and entry.lesson.is_note:
        return "Agents' notes"
    return "Upkeep" if inbox_order(entry.lesson) else ""


def _named(entries: list[Entry]) -> str:
    return f"{len(entries)} items" if entries[1:] else entries[0].content.title
