from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from beacon_tui.ui.keys import key_for
from beacon_tui.ui.outline.folding import Arrangement, Level, Outline
from beacon_tui.ui.outline.loading import Loaded
from beacon_tui.ui.outline.text_search import Finding
from beacon_tui.ui.screens.sessions.session_pane import SessionView
from beacon_tui.ui.screens.sessions.type_filter import TypeFilterScreen

_LANDMARKS = {
    "failure": ("right_square_bracket", "left_square_bracket"),
    "prompt": ("right_curly_bracket", "left_curly_bracket"),
    "edit": ("right_parenthesis", "left_parenthesis"),
    "long pause": ("greater_than_sign", "less_than_sign"),
    "bookmark": ("apostrophe", "quotation_mark"),
}
_FOLDED = {
    Level.NOTHING: "",
    Level.READS: "reads folded",
    Level.AGENTS: "reads, sub-agents folded",
    Level.TURNS: "turns folded",
}


class Wayfinding(SessionView):
    """Adds the ways round a long session: jumps, folds, a filter, a search and bookmarks."""

    BINDINGS = [
        *(
            Binding(
                key,
                f"jump('{landmark}', {direction})",
                f"{way} {landmark}",
                show=False,
                id=f"{way}-{landmark.split()[-1]}",
            )
            for landmark, keys in _LANDMARKS.items()
            for key, direction, way in zip(keys, (1, -1), ("next", "previous"), strict=True)
        ),
        Binding("ctrl+f", "find", "find", tooltip="find text in this session", id="find"),
        Binding("o", "fold", "fold or open the group under the cursor", show=False, id="fold"),
        Binding(
            "minus",
            "level(1)",
            "fold",
            tooltip="fold more: reads, then sub-agents, then turns",
            id="fold-more",
        ),
        Binding("plus,equals_sign", "level(-1)", "fold less", show=False, id="fold-less"),
        Binding("T", "types", "show only some types of event", show=False, id="types"),
        Binding(
            "full_stop", "everything", "show or hide tokens and bookkeeping", show=False, id="all"
        ),
        Binding("b", "bookmark", "set or remove a bookmark", show=False, id="bookmark"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._field = Input(id="find", placeholder="Find in this session", compact=True)
        self._field.display = False
        self._asked: Arrangement | None = None
        self._awaits_hit = False

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield self._field

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return not (action in ("find", "level") and self._field.has_focus)

    def action_jump(self, landmark: str, direction: int) -> None:
        if self.once_whole(partial(self.action_jump, landmark, direction)):
            return
        finding = self._timeline.finding
        if found := self._timeline.next_of(landmark, direction):
            self._jump(found)
        elif landmark == "bookmark":
            self.tell(
                f"This session has no bookmarks; {key_for(self.app, 'bookmark', 'b')} sets one."
            )
        elif landmark == "hit":
            self.tell("No hits yet." if finding and finding.pending else "No event has that text.")
        else:
            self.tell(f"No more {landmark}s that way in this session.")

    def action_fold(self) -> None:
        if not self.once_whole(self.action_fold):
            self._timeline.focus()
            if not self._timeline.toggle_fold():
                self.tell("There is nothing to fold here.")

    def action_level(self, step: int) -> None:
        now = self._arrangement
        level = Level(min(max(now.level + step, Level.NOTHING), Level.TURNS))
        self._arrange(now._replace(level=level))

    def action_everything(self) -> None:
        self._arrange(self._arrangement._replace(everything=not self._arrangement.everything))

    def action_types(self) -> None:
        if not self.once_whole(self.action_types):
            codes = self._timeline.outline.catalogue.codes
            self.app.push_screen(TypeFilterScreen(codes, self._arrangement.kinds), self._filter)

    def action_bookmark(self) -> None:
        if self.place is None:
            self.tell("There is no event to bookmark.")
            return
        (trace_id, event_id), marks = self.place, self.state.workspace.lessons.marks
        with self.refusals():
            stored = [old for old, now in self._bookmarks(trace_id).items() if now == event_id]
            for old in stored:
                marks.drop_bookmark(trace_id, old)
            if not stored:
                marks.bookmark(trace_id, event_id)
            self._timeline.bookmarks = set(self._bookmarks(trace_id).values())
            self._timeline.redraw()
            self.reload()

    def action_find(self) -> None:
        self._field.display = True
        self._field.focus()

    def step_back(self) -> bool:
        if self._field.has_focus or self._timeline.finding:
            self._field.value = ""
            self._find("")
            self._leave_field()
        elif super().step_back():
            return True
        elif self._arrangement.kinds:
            self._filter(frozenset())
        else:
            return False
        return True

    def remarks(self) -> list[str]:
        arrangement = self._timeline.arrangement
        only = f"only {', '.join(sorted(arrangement.kinds))}" * bool(arrangement.kinds)
        return [self._hits(), only, _FOLDED[arrangement.level], *super().remarks()]

    def opened(self, loaded: Loaded, *, same: bool) -> None:
        timeline = self._timeline
        timeline.bookmarks = set(self._bookmarks(loaded.trace.id).values())
        if timeline.finding and not same:
            timeline.finding = Finding(timeline.finding.text, loaded.lines, 0)
        self._search_on()

    @property
    def _arrangement(self) -> Arrangement:
        return self._asked or self._timeline.arrangement

    def _filter(self, kinds: frozenset[str] | None) -> None:
        if kinds is not None:
            self._arrange(self._arrangement._replace(kinds=kinds))

    def _arrange(self, wanted: Arrangement) -> None:
        self._asked = wanted.without_exceptions()
        lay_out = partial(self._timeline.outline.arranged, self._asked)
        self.state.loader(f"{self.NAME} folds").request(lay_out, self._arranged, only=True)

    def _arranged(self, outline: Outline) -> None:
        if self._asked:
            self._timeline.rearrange(self._asked, outline)
        self._asked = None

    def _bookmarks(self, trace_id: str) -> dict[str, str]:
        """Each stored id, with its event's id now: a second witness can change that."""
        workspace, known = self.state.workspace, self._timeline.numbers
        found = {stored: stored for stored in workspace.lessons.marks.bookmarks(trace_id)}
        for stored in [stored for stored in found if stored not in known]:
            if event := workspace.history.event(trace_id, stored):
                found[stored] = event.id
        return found

    @on(Input.Changed, "#find")
    def _typed(self, changed: Input.Changed) -> None:
        self._find(changed.value)

    @on(Input.Submitted, "#find")
    @on(Input.Blurred, "#find")
    def _leave_field(self) -> None:
        if self._field.has_focus:
            self.set_focus(self._timeline)
        self._field.display = False

    def _find(self, text: str) -> None:
        timeline = self._timeline
        lines = timeline.outline.catalogue.lines
        timeline.finding = Finding(text, lines, timeline.position) if text.strip() else None
        self._awaits_hit = True
        self._search_on()
        self.refresh_bindings()
        timeline.redraw()
        self._inspect()

    def _search_on(self) -> None:
        finding, loaded = self._timeline.finding, self._timeline.loaded
        if finding and finding.pending and loaded:
            batch, history = finding.pending[0], self.state.workspace.history
            self.state.loader(f"{self.NAME} find").request(
                partial(finding.search, history, loaded.trace.id, batch),
                partial(self._found, finding, batch),
                only=True,
            )

    def _found(self, finding: Finding, batch: range, hits: list[int]) -> None:
        timeline = self._timeline
        if finding is not timeline.finding or not finding.pending or finding.pending[0] != batch:
            return
        finding.found(hits)
        if hits and self._awaits_hit:
            timeline.go_to(timeline.outline.catalogue.lines[hits[0]].id)
        self._awaits_hit &= not hits and bool(finding.pending)
        if hits:
            timeline.redraw()
        self._label()
        self._search_on()

    def _hits(self) -> str:
        finding, here = self._timeline.finding, self._timeline.position
        if finding is None:
            return ""
        count = f"{len(finding.hits):,}"
        if finding.pending:
            return f"“{finding.text[:20]}” {count} so far, {finding.share_done:.0%}"
        nth = finding.number_of(here)
        return f"“{finding.text[:20]}” " + (f"{nth:,} of {count}" if nth else f"hits: {count}")
