from functools import partial

from rich.console import Group, RenderableType
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.widgets import Input

from beacon_index.lessons.records import Check, Records
from beacon_index.model import Lesson
from beacon_tui.lessons.impact.stops import are_paused
from beacon_tui.lessons.impact.story import StoryLine, Told, event_of, tell
from beacon_tui.lessons.impact.worth import ImpactLedger
from beacon_tui.lessons.review.listing import Listing
from beacon_tui.lessons.review.queue import Entry, entry_for
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import events, impact, lessons
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import WIDE, View
from beacon_tui.ui.screens.dialogs.picker import supersede
from beacon_tui.ui.screens.dialogs.prompts import ReasonScreen
from beacon_tui.ui.screens.inbox.editor import EditorScreen
from beacon_tui.ui.screens.lessons.delivery import OPEN_DESTINATIONS, DestinationsScreen
from beacon_tui.ui.screens.lessons.publishing import offer_sharing, offer_skill
from beacon_tui.ui.screens.lessons.totals import TotalsScreen
from beacon_tui.ui.widgets.pane import Detail
from beacon_tui.ui.widgets.rows import Rows

# Hooks and servers note their deliveries and checks from other processes.
_RECORDS_SECONDS = 2


class LessonsScreen(View):
    NAME = "lessons"
    PURPOSE = (
        "The lessons that agents are served, and below them those that were superseded, retired "
        "or rejected. An edit makes a new revision; the history keeps every one. The story tells "
        "what later sessions did with the lesson, and each of them opens in the timeline."
    )
    AUTO_FOCUS = "#lessons"
    BINDINGS = [
        bind("edit", "e", "edit, as a new revision", footer="edit"),
        bind("reject", "r", "retire: stop serving it", "retire", footer="retire"),
        bind("supersede", "s", "supersede a similar lesson"),
        bind("history", "h", "show its history or its evidence"),
        bind("story", "w", "go to its story, or back", footer="story"),
        bind("totals", "T", "totals for each project"),
        bind("share-lesson", "S", "share it through the repository, or unshare", "share"),
        bind("skill", "I", "install it as a skill, or remove that"),
        OPEN_DESTINATIONS,
        bind("search", "/", "search the lessons", "filter", footer="search"),
        bind("undo", "u", "undo the last verdict", "app.undo", footer="undo"),
        bind("open", "enter", "open the evidence, or a session of the story", footer="open"),
        bind("back", "escape", "leave the story, or clear the search", "clear"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._rows: Rows[Lesson] = Rows(
            lambda lesson: lesson.id, self._draw_lesson, id="lessons", heading=_heading
        )
        self._filter = Input(placeholder="Search the lessons", classes="field", id="filter")
        self._story: Rows[StoryLine] = Rows(
            lambda moment: f"{moment.at} {moment.what} {moment.trace_id}",
            lambda moment, width, _: [impact.moment(moment, self.state.workspace.clock(), width)],
            id="story",
        )
        self._shows_history = False
        workspace = self.state.workspace
        self._listing, self._ledger = Listing(workspace.lessons), ImpactLedger(workspace)
        self._records = Records(workspace.lessons.db)
        self._noted = self._records.latest
        self._stale: dict[str, list[Check]] = {}
        self._told: Told | None = None

    def panes(self) -> ComposeResult:
        with Container():
            yield Vertical(self._filter, self._rows, id="list")
            with Vertical(id="details"):
                yield Horizontal(Detail(id="lesson"), Detail(id="background"), id="text")
                yield Container(Detail(id="worth"), self._story, id="since")

    def on_mount(self) -> None:
        self.set_interval(_RECORDS_SECONDS, self._look_for_records)

    @on(Input.Changed)
    def reload(self) -> None:
        query, self._noted = self._filter.value, self._records.latest

        def read() -> tuple[list[Lesson], dict[str, list[Check]]]:
            return self._listing.find(query), self._records.stale()

        def show(found: tuple[list[Lesson], dict[str, list[Check]]]) -> None:
            if query == self._filter.value:
                self._list(*found)

        self.load("lessons", read, show)

    def action_edit(self) -> None:
        if entry := self._live_entry("edited"):
            self.app.push_screen(EditorScreen(entry))

    def action_retire(self) -> None:
        if not (entry := self._live_entry("retired")):
            return

        def retire(reason: str | None) -> None:
            if reason is not None:
                with self.refusals():
                    self.state.review.retire(entry, reason)
                    self.tell_done("Retired", entry.content.title)
                    self.state.decided()

        self.app.push_screen(ReasonScreen("retire", entry.content.title), retire)

    def action_supersede(self) -> None:
        if entry := self._live_entry("superseded"):
            supersede(self, entry)

    def action_destinations(self) -> None:
        self.app.push_screen(DestinationsScreen())

    def action_share(self) -> None:
        if entry := self._live_entry("shared"):
            offer_sharing(self, entry.id)

    def action_skill(self) -> None:
        if entry := self._live_entry("installed"):
            offer_skill(self, entry.id)

    def action_totals(self) -> None:
        self.app.push_screen(TotalsScreen(self._ledger, self._rows.items))

    def action_story(self) -> None:
        self._turn_to_story(not self._is_in_story)

    def action_history(self) -> None:
        self._turn_to_story(False)
        self._shows_history = not self._shows_history
        self._show_lesson()

    def action_filter(self) -> None:
        self._filter.display = True
        self._filter.focus()

    def action_clear(self) -> None:
        if self._is_in_story or self.has_class("-story"):
            self._turn_to_story(False)
            return
        self._filter.value = ""
        self._filter.display = False
        self._rows.focus()

    @on(Rows.DoubleClicked)
    async def action_open(self) -> None:
        if self._story.has_focus:
            await self._open_moment()
        elif lesson := self._whole_lesson():
            await self.open_evidence(lesson.evidence)

    async def _open_moment(self) -> None:
        moment, history = self._story.current, self.state.workspace.history
        if moment is None or not moment.trace_id:
            self.tell("This line has no session to open.")
        elif history.find_trace(moment.trace_id) is None:
            self.tell("The session is not in the history.")
        else:
            await self.workstation.open_event(moment.trace_id, event_of(history, moment))

    @property
    def _is_in_story(self) -> bool:
        return self.query_one("#since").has_focus_within

    def _turn_to_story(self, wanted: bool) -> None:
        """The story takes the place of the text, for room."""
        self.set_class(wanted, "-story")
        if wanted or self._is_in_story:
            (self._story if wanted else self._rows).focus()

    def _look_for_records(self) -> None:
        if self.is_current and self._records.latest != self._noted:
            self.reload()

    @on(Input.Submitted)
    def _to_results(self) -> None:
        self._rows.focus()

    def _list(self, found: list[Lesson], stale: dict[str, list[Check]]) -> None:
        rows, searching = self._rows, bool(self._filter.value)
        is_same, self._stale = found is rows.items and stale == self._stale, stale
        none_yet = (
            f"None yet. {self.key('inbox')} opens the inbox; {self.key('new-lesson')} writes one."
        )
        rows.placeholder = "No matches." if searching else none_yet
        live = [lesson.id for lesson in found if lesson.is_live]
        flagged = len(stale.keys() & live)
        rows.label(
            f"Lessons {len(live):,}"
            + f" · {flagged:,} stale" * bool(flagged)
            + " · guards paused" * are_paused(self.state.workspace),
            f"{self.key('back')} clears" * searching,
        )
        if is_same:
            self._show_lesson()
        else:
            rows.fill(found, keep=not self._filter.has_focus)

    @on(Rows.Highlighted, "#lessons")
    def _show_lesson(self) -> None:
        lesson, workspace = self._whole_lesson(), self.state.workspace
        self._ask_for_story(lesson)
        pane, background = self.query_one("#lesson", Detail), self.query_one("#background", Detail)
        title, other = ("History", "evidence") if self._shows_history else ("Evidence", "history")
        background.label(title, f"{self.key('history')} {other}")
        if lesson is None:
            pane.label("Lesson")
            pane.show("")
            background.show("")
            return
        notes: list[RenderableType] = []
        if successor := workspace.lessons.find(lesson.superseded_by):
            notes.append(draw.flat(f"Superseded by “{successor.content.title}”", "warning"))
        elif lesson.reason and not lesson.is_live:
            notes.append(draw.flat(f"{lesson.state.title()}: {lesson.reason}", "warning"))
        elif lesson.is_live and entry_for(workspace, lesson).content != lesson.content:
            notes.append(
                Text(f"You have unapproved edits; {self.key('edit')} opens them.", "warning")
            )
        notes += impact.staleness(self._stale.get(lesson.id, []) if lesson.is_live else [])
        facts = [
            *lessons.citations(lesson.content),
            draw.labelled([("Id", Text(lesson.memory_id, "muted"))] * bool(lesson.memory_id)),
        ]
        share, skill = self.key("share-lesson"), self.key("skill")
        hint = f"{share} {'unshare' if lesson.is_shared else 'share'} · {skill} skill"
        pane.label(
            f"Lesson · {lesson.state}" + " · shared" * lesson.is_shared, hint * lesson.is_live
        )
        text = lessons.lesson(lesson.content, lesson.project.name)
        pane.show(Group(*notes, text, draw.BLANK, *facts), lesson.id)
        if self._shows_history:
            shown = lessons.history(workspace.lessons.revisions(lesson.id), workspace.clock())
        else:
            shown = events.evidence(lesson.evidence)
        background.show(shown, (lesson.id, self._shows_history))

    def _ask_for_story(self, lesson: Lesson | None) -> None:
        if not (lesson and self._told and self._told.lesson.id == lesson.id):
            self._show_story(None)
        if lesson:
            read = partial(tell, self.state.workspace, self._ledger, lesson)
            self.load("story", read, self._show_story)

    def _show_story(self, told: Told | None) -> None:
        lesson, pane, story = self._rows.current, self.query_one("#worth", Detail), self._story
        if told and not (lesson and lesson.id == told.lesson.id):
            return
        was_empty, self._told = not story.items, told
        pane.label("Since approval", f"{self.key('totals')} by project")
        story.label("Story", f"{self.key('open')} opens a session")
        story.placeholder = "Reading the sessions…" if lesson and not told else ""
        pane.show(
            impact.summary(told, self.state.workspace.clock()) if told else "", lesson and lesson.id
        )
        follows = was_empty or story.index == len(story.items) - 1
        story.fill(told.moments if told else [])
        if follows:
            story.action_last()

    def _whole_lesson(self) -> Lesson | None:
        listed = self._rows.current
        return self.state.workspace.lessons.find(listed.id) if listed else None

    def _live_entry(self, becoming: str) -> Entry | None:
        lesson = self._rows.current
        if lesson and lesson.is_live:
            return self.state.review.find(lesson.id)
        self.tell(f"Only a lesson that is served can be {becoming}.")
        return None

    def _draw_lesson(self, lesson: Lesson, width: int, _: int) -> list[Text]:
        title = draw.flat(lesson.content.title, "" if lesson.is_live else "muted")
        what = lesson.content.kind.replace("_", " ") if lesson.is_live else lesson.state
        about = draw.flat(f"{lesson.scope} · {what}", "muted")
        if lesson.is_live and lesson.id in self._stale:
            about = Text.assemble(("! stale ", "warning"), about)
        if width >= WIDE:
            day = draw.day(lesson.updated_at, self.state.workspace.clock())
            about.append(f" · {day}")
        return [draw.spread(title, about, width)]


def _heading(lesson: Lesson) -> str:
    if lesson.is_live:
        return ""
    return "No longer served" if lesson.approved_at else "Never served"
