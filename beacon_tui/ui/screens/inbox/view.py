from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from rich.console import Group
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Horizontal

from beacon_index.model import Lesson, UserError
from beacon_tui.ingest.exclusions import exclusions_of
from beacon_tui.lessons.review import causes
from beacon_tui.lessons.review.changes import VERBS, inbox_order, needs_words, subjects
from beacon_tui.lessons.review.checks import near_duplicate
from beacon_tui.lessons.review.queue import Entry, entry_for, evidence_for
from beacon_tui.lessons.review.rewording import Rewordings
from beacon_tui.lessons.review.warnings import cautions, guard_record
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import changes, events, lessons, notices
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import View
from beacon_tui.ui.screens.dialogs.picker import supersede
from beacon_tui.ui.screens.dialogs.prompts import ReasonScreen
from beacon_tui.ui.screens.inbox import filters
from beacon_tui.ui.screens.inbox.draft_backtests import DraftBacktests
from beacon_tui.ui.widgets.pane import Detail
from beacon_tui.ui.widgets.rows import Rows

if TYPE_CHECKING:
    from beacon_tui.lessons.exchange.notes import NotesReport

_ON_AN_ENTRY = (
    "approve approve_unguarded edit reject supersede later open mark reword "
    "agent_wording merge_causes split_cause"
).split()
_ONE_OF_TWO = ("resolve", "merge")


class InboxScreen(View):
    NAME = "inbox"
    PURPOSE = (
        "What failed and was put right, and what you corrected: one item for each lesson, best "
        "first, with a draft. Approve it and agents can fetch it. Any verdict can be undone."
    )
    AUTO_FOCUS = "#queue"
    BINDINGS = [
        bind("approve", "a", "approve the draft as it is", footer="approve"),
        bind("approve-unguarded", "A", "approve the draft without its guard"),
        bind("edit", "e", "edit the draft beside its evidence", footer="edit"),
        bind("reject", "r", "reject, with a reason if you like", footer="reject"),
        bind("supersede", "s", "supersede a similar lesson", footer="supersede"),
        bind("later", "z", "put off until tomorrow", footer="later"),
        bind("undo", "u", "undo the last verdict", "app.undo", footer="undo"),
        bind("open", "enter", "open in the timeline", footer="timeline"),
        bind("mark", "m,space", "mark, for a, r, w or z to take several"),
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
        self._cautioned: set[str] = set()
        self._filters: list[filters.Choice] = []
        self._backtests = DraftBacktests(self, self._show_doubt)

    def panes(self) -> ComposeResult:
        yield Detail(id="notice")
        with Container(id="review", classes="split"):
            yield self._queue
            yield Horizontal(Detail(id="evidence"), Detail(id="draft"))

    def on_resize(self) -> None:
        if self._queue.row_height != self.row_height:
            self._queue.set_row_height(self.row_height)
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
        if len(entries) == 1 and (served := self._subjects(entries[0])):
            assert entries[0].lesson is not None
            if needs_words(entries[0].lesson, served[0], entries[0].content):
                self.action_edit()
                return
        for entry in entries:
            if entry.id not in self._cautioned and (said := cautions(review.workspace, entry)):
                self._cautioned.add(entry.id)
                self._queue.select(entry.id)
                again = f"{self.key('approve')} again approves it."
                self.tell(" ".join([*said, again]), title="Caution", trouble=True)
                return

        def approve(entry: Entry) -> None:
            unguarded = entry.content.model_copy(update={"guard": ""})
            review.approve(entry, entry.content if guarded else unguarded)

        self._judge(entries, approve, "Approved")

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
        if self._queue.marked:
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
        queue, workspace = self._queue, self.state.workspace
        if not (entry := queue.current):
            return
        waiting, everything = sum(not e.later for e in queue.items), self.state.shows_everything
        view = [f"Inbox {waiting}", *(choice.label for choice in self._filters), "all" * everything]
        key, other_view = self.key, "fewer" if everything else "more"
        keys = f"{key('filter')} filter · {key('all')} {other_view}"
        place = "later" if entry.later else f"{queue.index + 1} of {waiting}"
        state = f"{len(queue.marked)} marked" if queue.marked else keys
        queue.label(" · ".join(filter(None, view)), f"{state} · {place}")
        evidence, draft = self.query_one("#evidence", Detail), self.query_one("#draft", Detail)
        evidence.label(f"Evidence · {entry.item.seen}" if entry.item else "Evidence")
        if entry.lesson and (served := self._subjects(entry)):
            evidence.show(changes.grounds(entry.lesson, served), entry.id)
            has_choice = entry.upkeep and entry.upkeep.kind in _ONE_OF_TWO
            hint = f"{key('supersede')} keeps the other" if has_choice else ""
            draft.label(VERBS[entry.upkeep.kind] if entry.upkeep else "Change", hint)
            draft.show(changes.effect(entry.lesson, served, entry.content, entry.reason), entry.id)
            return
        evidence.show(events.evidence(evidence_for(workspace.history, entry)), entry.id)
        if self.state.overview.role != "importing":
            self._backtests.start(entry, after_a_pause=queue.moved)
        self._show_draft(entry)

    def _show_doubt(self, entry_id: str) -> None:
        if (entry := self._queue.current) and entry.id == entry_id:
            self._show_draft(entry)

    def _show_draft(self, entry: Entry) -> None:
        workspace, key = self.state.workspace, self.key
        draft, notes = self.query_one("#draft", Detail), []
        # In a small pane the advice may fill every line, so the warning goes in the border.
        is_small, doubt = self.row_height == 1, self._backtests.doubt(entry)
        if doubt and not is_small:
            said = Text(f"{doubt}; {key('edit')} has the details.", "muted")
            notes.append(draw.hanging(Text("!", "warning"), said))
        if record := guard_record(workspace, entry):
            notes.insert(0, draw.hanging(Text("     "), draw.flat(record, "muted")))
        parts = [
            *(
                draw.hanging(Text("!", "warning"), draw.flat(said, "warning"))
                for said in cautions(workspace, entry)
            ),
            lessons.lesson(entry.content, entry.project.id, *notes, advice_first=is_small),
        ]
        own_id = entry.lesson.id if entry.lesson else ""
        if other := near_duplicate(workspace, entry.content, entry.project, own_id):
            note = draw.flat(other.content.title, "warning")
            heading = f"similar lesson · {key('supersede')} supersedes"
            parts += [draw.BLANK, draw.section(heading), note]
        parts += [draw.BLANK, draw.section("why it is here"), draw.flat(entry.reason, "muted")]
        hint = f"! {doubt}" if doubt and is_small else ""
        if Rewordings(workspace).for_entry(entry):
            said = Text(
                f"An agent proposes other wording; {key('agent-wording')} shows it.", "accent"
            )
            parts.insert(0, draw.hanging(Text("✎", "accent"), said))
        draft.label("Draft · edited" if entry.edited else "Draft", hint)
        draft.show(Group(*parts), entry.id)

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

    def _draw_entry(self, entry: Entry, width: int, height: int) -> list[Text]:
        item = entry.item
        quiet = entry.later or (item is not None and not item.is_promising)
        title = draw.flat(entry.content.title or "(no title yet)", "muted" if quiet else "")
        if entry.upkeep:
            title = Text.assemble((f"{VERBS[entry.upkeep.kind]} ", "accent"), title)
        if entry.id in self._queue.marked:
            title = Text.assemble(("* ", "heading"), title)
        count = len(item.traces) if item else 0
        is_written = entry.edited or not (count or entry.upkeep)
        badge = Text(f"×{count}" if count > 1 else "✎" * is_written, "accent")
        if item and item.is_unsolved:
            badge = Text.assemble(("no fix ", "muted"), badge)
        if height == 1:
            project = draw.flat(entry.project.name, "muted")
            return [draw.spread(title, Text.assemble(badge, " ", project), width)]
        about = draw.flat(f"{entry.project.name} · {entry.reason}", "muted")
        return [draw.spread(title, badge, width), about]


def _heading(entry: Entry) -> str:
    if entry.later:
        return "Later"
    if entry.lesson and entry.lesson.is_note:
        return "Agents' notes"
    return "Upkeep" if inbox_order(entry.lesson) else ""


def _named(entries: list[Entry]) -> str:
    return f"{len(entries)} items" if entries[1:] else entries[0].content.title
