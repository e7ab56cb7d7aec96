from rich.console import Group
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal, Vertical
from textual.widgets import Input

from beacon_index.model import Lesson
from beacon_tui.memory import recall
from beacon_tui.memory.queue import Entry, entry_for
from beacon_tui.ui.draw import events, lessons
from beacon_tui.ui.draw import text as draw
from beacon_tui.ui.screens.base import View
from beacon_tui.ui.screens.delivery import OPEN_DESTINATIONS, DestinationsScreen
from beacon_tui.ui.screens.dialogs import ReasonScreen
from beacon_tui.ui.screens.editor import EditorScreen
from beacon_tui.ui.screens.picker import supersede
from beacon_tui.ui.widgets.pane import Detail
from beacon_tui.ui.widgets.rows import Rows


class LessonsScreen(View):
    NAME = "lessons"
    PURPOSE = (
        "The lessons that agents are served, and below them those that were superseded, retired "
        "or rejected. An edit makes a new revision; the history keeps every one."
    )
    AUTO_FOCUS = "#lessons"
    BINDINGS = [
        Binding("e", "edit", "edit", tooltip="edit, as a new revision", id="edit"),
        Binding("r", "retire", "retire", tooltip="retire: stop serving it", id="reject"),
        Binding(
            "s", "supersede", "supersede", tooltip="supersede a similar lesson", id="supersede"
        ),
        Binding(
            "h",
            "history",
            "history",
            tooltip="show its history or its evidence",
            show=False,
            id="history",
        ),
        OPEN_DESTINATIONS,
        Binding("slash", "filter", "search", tooltip="search the lessons", id="search"),
        Binding("u", "app.undo", "undo", tooltip="undo the last verdict", id="undo"),
        Binding(
            "enter", "open", "evidence", tooltip="open the evidence in the timeline", id="open"
        ),
        Binding("escape", "clear", "clear the search", show=False, id="back"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._rows: Rows[Lesson] = Rows(
            lambda lesson: lesson.id,
            self._draw_lesson,
            id="lessons",
            heading=lambda lesson: "" if lesson.is_live else "No longer served",
        )
        self._filter = Input(placeholder="Search the lessons", classes="field", id="filter")
        self._shows_history = False

    def panes(self) -> ComposeResult:
        with Container(id="panes"):
            yield Vertical(self._filter, self._rows, id="list")
            yield Horizontal(Detail(id="lesson"), Detail(id="background"))

    def on_resize(self) -> None:
        self._rows.set_row_height(self.row_height)

    @on(Input.Changed)
    def reload(self) -> None:
        store, query = self.state.workspace.lessons, self._filter.value

        def read() -> list[Lesson]:
            filed = store.select(["superseded", "retired", "rejected"])
            return recall.search(store, query, None) + [
                x for x in filed if recall.contains(x, query)
            ]

        self.state.loader("lessons").request(read, self._list, only=True)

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
                    self.tell(entry.content.title, title="Retired · u undoes")
                    self.state.decided()

        self.app.push_screen(ReasonScreen("retire", entry.content.title), retire)

    def action_supersede(self) -> None:
        if entry := self._live_entry("superseded"):
            supersede(self, entry)

    def action_destinations(self) -> None:
        self.app.push_screen(DestinationsScreen())

    def action_history(self) -> None:
        self._shows_history = not self._shows_history
        self._show_lesson()

    def action_filter(self) -> None:
        self._filter.display = True
        self._filter.focus()

    def action_clear(self) -> None:
        self._filter.value = ""
        self._filter.display = False
        self._rows.focus()

    @on(Rows.DoubleClicked)
    async def action_open(self) -> None:
        if lesson := self._rows.current:
            await self.open_evidence(lesson.evidence)

    @on(Input.Submitted)
    def _to_results(self) -> None:
        self._rows.focus()

    def _list(self, found: list[Lesson]) -> None:
        rows, searching = self._rows, bool(self._filter.value)
        rows.placeholder = (
            "No matches." if searching else "None yet. Approve one in the inbox: press 1."
        )
        rows.label(f"Lessons {sum(lesson.is_live for lesson in found)}", "esc clears" * searching)
        rows.fill(found, keep=not self._filter.has_focus)

    @on(Rows.Highlighted)
    def _show_lesson(self) -> None:
        lesson, workspace = self._rows.current, self.state.workspace
        pane, background = self.query_one("#lesson", Detail), self.query_one("#background", Detail)
        background.label(
            *(("History", "h evidence") if self._shows_history else ("Evidence", "h history"))
        )
        if lesson is None:
            pane.label("Lesson")
            pane.show("")
            background.show("")
            return
        notes = []
        if successor := workspace.lessons.find(lesson.superseded_by):
            notes.append(draw.flat(f"Superseded by “{successor.content.title}”", "warning"))
        elif lesson.reason and not lesson.is_live:
            notes.append(draw.flat(f"{lesson.state.title()}: {lesson.reason}", "warning"))
        elif lesson.is_live and entry_for(workspace, lesson).content != lesson.content:
            notes.append(Text("You have unapproved edits; e opens them.", "warning"))
        pane.label(f"Lesson · {lesson.state}")
        text = lessons.lesson(lesson.content, lesson.project.id)
        pane.show(Group(text, events.BLANK, *notes, Text(lesson.memory_id, "muted")), lesson.id)
        if self._shows_history:
            shown = lessons.history(workspace.lessons.revisions(lesson.id), workspace.clock())
        else:
            shown = events.evidence(lesson.evidence)
        background.show(shown, (lesson.id, self._shows_history))

    def _live_entry(self, becoming: str) -> Entry | None:
        lesson = self._rows.current
        if lesson and lesson.is_live:
            return self.state.review.find(lesson.id)
        self.tell(f"Only a lesson that is served can be {becoming}.")
        return None

    def _draw_lesson(self, lesson: Lesson, width: int, height: int) -> list[Text]:
        title = draw.flat(lesson.content.title, "" if lesson.is_live else "muted")
        what = lesson.content.kind.replace("_", " ") if lesson.is_live else lesson.state
        about = draw.flat(f"{lesson.scope} · {what}", "muted")
        if height == 1:
            return [draw.spread(title, about, width)]
        when = Text(draw.day(lesson.updated_at, self.state.workspace.clock()), "muted")
        return [title, draw.spread(about, when, width)]
