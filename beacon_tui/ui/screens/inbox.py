from dataclasses import replace

from rich.console import Group, RenderableType
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal

from beacon_adapters.sources import all_sources
from beacon_tui.memory import recall
from beacon_tui.memory.queue import Entry, evidence_for
from beacon_tui.ui.draw import events, lessons
from beacon_tui.ui.draw import text as draw
from beacon_tui.ui.screens.base import View
from beacon_tui.ui.screens.dialogs import ReasonScreen
from beacon_tui.ui.screens.editor import EditorScreen
from beacon_tui.ui.screens.picker import supersede
from beacon_tui.ui.widgets.pane import Detail
from beacon_tui.ui.widgets.rows import Rows

_ON_AN_ENTRY = ("approve", "edit", "reject", "supersede", "later", "open")
_ALIKE = 0.35


class InboxScreen(View):
    NAME = "inbox"
    PURPOSE = (
        "Commands that failed and then worked, grouped and ranked, each with a draft lesson. "
        "Approve one and every connected agent can fetch it. Any verdict can be undone."
    )
    AUTO_FOCUS = "#queue"
    BINDINGS = [
        Binding("a", "approve", "approve", tooltip="approve the draft as it is", id="approve"),
        Binding("e", "edit", "edit", tooltip="edit the draft beside its evidence", id="edit"),
        Binding("r", "reject", "reject", tooltip="reject, with a reason if you like", id="reject"),
        Binding(
            "s", "supersede", "supersede", tooltip="supersede a similar lesson", id="supersede"
        ),
        Binding("z", "later", "later", tooltip="put off until tomorrow", id="later"),
        Binding("u", "app.undo", "undo", tooltip="undo the last verdict", id="undo"),
        Binding("enter", "open", "timeline", tooltip="open in the timeline", id="open"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._queue: Rows[Entry] = Rows(
            lambda entry: entry.id,
            _draw_entry,
            id="queue",
            heading=lambda entry: "Later" if entry.later else "",
        )
        self._returning: str | None = None

    def panes(self) -> ComposeResult:
        yield Detail(id="notice")
        with Container(id="review"):
            yield self._queue
            yield Horizontal(Detail(id="evidence"), Detail(id="draft"))

    def on_resize(self) -> None:
        self._queue.set_row_height(self.row_height)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action not in _ON_AN_ENTRY or self._queue.current is not None

    def reload(self) -> None:
        overview, queue = self.state.overview, self._queue
        was_empty = not queue.items
        # Until the user moves, the cursor stays on the best item that the import has found.
        queue.fill(overview.queue, keep=queue.moved or not self.state.importing)
        for entry in overview.queue:
            if entry.lesson and entry.lesson.content.title == self._returning and not entry.later:
                self._returning = None
                queue.select(entry.id)
        self.set_class(bool(overview.queue), "-reviewing")
        if not overview.queue:
            self.query_one("#notice", Detail).show(self._notice())
        elif was_empty:
            self.set_focus(queue)

    def undone(self, title: str) -> None:
        self._returning = title

    def action_approve(self) -> None:
        if entry := self._latest():
            with self.refusals():
                lesson = self.state.review.approve(entry)
                self._settled(entry, "Approved", lesson.content.title)

    def action_edit(self) -> None:
        if entry := self._latest():
            self.app.push_screen(EditorScreen(entry))

    def action_reject(self) -> None:
        if not (entry := self._latest()):
            return

        def reject(reason: str | None) -> None:
            if reason is not None:
                with self.refusals():
                    self.state.review.reject(entry, reason)
                    self._settled(entry, "Rejected", entry.content.title)

        self.app.push_screen(ReasonScreen("reject", entry.content.title), reject)

    def action_supersede(self) -> None:
        if entry := self._latest():
            supersede(self, entry)

    def action_later(self) -> None:
        if entry := self._latest():
            with self.refusals():
                self.state.review.postpone(entry)
                self._settled(entry, "Put off until tomorrow", entry.content.title)

    @on(Rows.DoubleClicked)
    async def action_open(self) -> None:
        if entry := self._queue.current:
            await self.open_evidence(evidence_for(self.state.workspace.history, entry))

    @on(Rows.Highlighted)
    def _show_entry(self) -> None:
        queue, workspace = self._queue, self.state.workspace
        if not (entry := queue.current):
            return
        waiting = sum(not other.later for other in queue.items)
        queue.label(
            f"Inbox {waiting}", "later" if entry.later else f"{queue.index + 1} of {waiting}"
        )
        evidence, draft = self.query_one("#evidence", Detail), self.query_one("#draft", Detail)
        evidence.label(f"Evidence · {entry.reason.partition(';')[0]}")
        evidence.show(events.evidence(evidence_for(workspace.history, entry)), entry.id)
        parts = [lessons.lesson(entry.content, entry.project.id)]
        for other, score in recall.similar(workspace.lessons, entry.content)[:1]:
            if score >= _ALIKE and (other.content.personal or other.project.id == entry.project.id):
                note = draw.flat(other.content.title, "warning")
                parts += [events.BLANK, events.section("similar lesson · s supersedes"), note]
        draft.label("Draft · edited" if entry.edited else "Draft")
        draft.show(Group(*parts), entry.id)

    def _latest(self) -> Entry | None:
        """The entry under the cursor, with edits that the list may not have caught up with."""
        entry = self._queue.current
        self._queue.moved = True
        saved = entry and self.state.workspace.lessons.draft(entry.id)
        return replace(entry, draft=saved, edited=True) if entry and saved else entry

    def _settled(self, entry: Entry, verdict: str, title: str) -> None:
        self.tell(title, title=f"{verdict} · u undoes")
        self.state.decided(entry)

    def _notice(self) -> RenderableType:
        state = self.state
        overview = state.overview
        if overview.role == "importing":
            lines = [
                "Reading your sessions…",
                "The newest come first, and appear as they are read.",
            ]
        elif not overview.traces:
            names = ", ".join(dict.fromkeys(source.label for source in all_sources()))
            lines = [
                "No sessions found yet",
                f"Watching {state.workspace.places.home.path} for:\n{names}.",
                "Press d to try the demo.",
            ]
        else:
            lines = [
                "Inbox clear",
                "Commands that fail and are then put right arrive here.",
                "Press 2 to browse your sessions, or 4 for your lessons.",
            ]
        title, *rest = (draw.plain(line) for line in lines)
        title.style = "heading"
        if overview.problems.unreadable:
            rest.append(Text("A source cannot be read. Press ! to see why.", "warning"))
        return Text("\n\n", justify="center").join([Text(), title, *rest])


def _draw_entry(entry: Entry, width: int, height: int) -> list[Text]:
    title = draw.flat(entry.content.title or "(no title yet)", "muted" if entry.later else "")
    count = len(entry.item.occurrences) if entry.item else 0
    badge = Text(f"×{count}" if count > 1 else "✎" if entry.edited or not count else "", "accent")
    if height == 1:
        project = draw.flat(entry.project.name, "muted")
        return [draw.spread(title, Text.assemble(badge, " ", project), width)]
    about = draw.flat(f"{entry.project.name} · {entry.reason}", "muted")
    return [draw.spread(title, badge, width), about]
