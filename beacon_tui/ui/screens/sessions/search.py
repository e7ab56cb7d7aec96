from functools import partial
from typing import NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.events import Paste
from textual.suggester import SuggestionReady
from textual.widgets import Input

from beacon_index.model import Event, Trace
from beacon_index.search import Completion, ResultPage, Search
from beacon_index.text.visible import visible
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.render.hits import around_match, marked
from beacon_tui.ui.render.lines import kind_of
from beacon_tui.ui.screens.dialogs.finder import Finder
from beacon_tui.ui.widgets.pane import Note
from beacon_tui.ui.widgets.rows import Rows

_SPARE_HITS = 4
_INVITATION = "Prompts, replies, commands, output, diffs and paths. Paste an error if you like."
_GRAMMAR = '"a phrase"  -without  harness:  project:  file:  type:  is:failed  since:7d'


class Found(NamedTuple):
    trace: Trace
    event: Event
    snippet: str

    @property
    def key(self) -> str:
        return f"{self.trace.machine} {self.trace.id} {self.event.id}"


class Answer(NamedTuple):
    query: str = ""
    page: ResultPage = ResultPage([])
    found: list[Found] = []
    completions: list[Completion] = []
    reached: int = 0
    """How many hits have been asked for."""

    def extended(
        self, page: ResultPage, more: list[Found], completions: list[Completion], count: int
    ) -> "Answer":
        # The index may have grown between two pages.
        found = list({one.key: one for one in self.found + more}.values())
        return Answer(self.query, page, found, completions, self.reached + count)


class _QueryField(Input):
    def on_paste(self, event: Paste) -> None:
        """Runs before Input's own handler, which would keep only a stack trace's first line."""
        event.text = draw.flat(event.text).plain


class SearchScreen(Finder[None]):
    PURPOSE = (
        f"Searches every session as you type. {_INVITATION}\n\n{_GRAMMAR}\n"
        "A minus also turns a filter round, and commas give alternatives: -type:read,tool. "
        "Filters without words list the newest first."
    )
    FIELD = "Search", "Search everything"
    PAUSE_SECONDS = 0.0
    BINDINGS = [
        bind("open", "enter", "open at the event", "choose", footer=True, priority=True),
        bind(
            "complete",
            "tab",
            "complete the filter, or go to the next pane",
            footer="complete",
            priority=True,
        ),
    ]

    def __init__(self) -> None:
        rows = Rows(lambda found: found.key, self._draw_hit, id="hits")
        title, placeholder = self.FIELD
        super().__init__(title, rows, _QueryField(placeholder=placeholder, select_on_focus=False))
        self._hint = Note(id="hint")
        self.shown = Answer()
        self._open_when_shown = False

    @property
    def index(self) -> Search:
        return self.state.search

    def below_field(self) -> ComposeResult:
        yield self._hint

    def on_mount(self) -> None:
        self.rows.set_row_height(2)
        self._show(self.shown)
        self.watch(self.rows, "scroll_y", self._read_more, init=False)
        self.state.progressed.subscribe(self, self._indexed)

    def on_resize(self) -> None:
        self.call_after_refresh(self._read_more)

    def action_choose(self) -> None:
        self._open_when_shown = self.field.value != self.shown.query
        if self.is_active and not self._open_when_shown and (found := self.rows.current):
            self.open(found)

    def open(self, found: Found) -> None:
        self.dismiss()
        self.app.call_later(self.workstation.open_event, found.trace.id, found.event.id)

    def action_complete(self) -> None:
        # Asked afresh, since the key may come before the answer to the last letter.
        self.complete(self.index.completions(self.field.value))

    def complete(self, offered: list[Completion]) -> None:
        if self.field.has_focus and offered:
            self.field.value = offered[0].query
            self.field.cursor_position = len(offered[0].query)
        else:
            self.focus_next()

    @on(Input.Changed)
    def _search(self) -> None:
        self.read(Answer(self.field.value))

    def _indexed(self, _: None) -> None:
        if self.field.value and not self.shown.found:
            self._search()

    def _read_more(self) -> None:
        """Hits are read a screenful at a time, as the list is scrolled."""
        shown, rows = self.shown, self.rows
        last_seen = max(rows.index, (rows.scroll_offset.y + rows.size.height) // rows.row_height)
        is_current = shown.query == self.field.value
        if is_current and last_seen + 2 > len(shown.found) and shown.reached < shown.page.total:
            self.read(shown)

    def read(self, so_far: Answer) -> None:
        count = self.rows.size.height // self.rows.row_height + _SPARE_HITS
        read = partial(self.answer, so_far, count)
        self.load("search", read, self._show, refused=self._refused, after=self.PAUSE_SECONDS)

    def answer(self, so_far: Answer, count: int) -> Answer:
        """Runs off the main thread."""
        index, query, now = self.index, so_far.query, self.state.workspace.clock()
        page = index.page(query, limit=count, offset=so_far.reached, now=now)
        more = [
            Found(trace, hit.event, page.matcher.snippet(hit.event))
            for hit, trace in zip(page.hits, index.traces_of(page.hits), strict=True)
            if trace
        ]
        return so_far.extended(page, more, index.completions(query), count)

    def when_empty(self, answer: Answer) -> str:
        if not answer.query.strip():
            return _INVITATION
        if self.state.importing:
            return "Nothing yet; still indexing."
        if answer.completions and answer.query.endswith(":") and " " not in answer.query:
            return "Give the filter a value."
        return "No matches."

    def _refused(self, message: str) -> None:
        self._show(Answer(self.field.value))
        self.rows.placeholder = message
        self.rows.fill([])

    @on(Rows.Highlighted)
    def _preview(self) -> None:
        self._read_more()
        found: Found | None = self.rows.current
        self.preview.label(found.trace.title if found else "Event")
        matcher = self.shown.page.matcher
        shown = around_match(found.event, matcher, found.trace.cwd) if found else ""
        self.preview.show(shown, found and (found.key, self.shown.query))

    def _show(self, answer: Answer) -> None:
        is_more, self.shown = answer.query == self.shown.query, answer
        rows, page = self.rows, answer.page
        rows.placeholder = self.when_empty(answer)
        order = "best first" if page.is_ranked else "newest first"
        rows.label(f"Hits {page.total:,}", order if page.total > 1 else "")
        rows.fill(answer.found, keep=is_more)
        self._advise(answer)
        if self._open_when_shown:
            self.action_choose()

    def _advise(self, answer: Answer) -> None:
        hint = Text(_GRAMMAR, "muted")
        if answer.completions:
            first, *others = answer.completions
            hint = Text.assemble(
                (f"{self.key('complete')} ", "accent"),
                draw.flat(first.label, "bold"),
                *(draw.plain(f"  {other.label}", "muted") for other in others),
            )
            if first.query.startswith(answer.query):
                self.field.post_message(SuggestionReady(answer.query, visible(first.query)))
        elif answer.page.remarks:
            hint = draw.flat(f"! {' '.join(answer.page.remarks)}", "warning")
        self._hint.show(draw.row(hint))

    def _draw_hit(self, found: Found, width: int, _: int) -> list[Text]:
        trace, event, now = found.trace, found.event, self.state.workspace.clock()
        text = marked(draw.flat(found.snippet), self.shown.page.matcher)
        project = trace.project.name + f" @{trace.machine}" * bool(trace.machine)
        about = f"{draw.harness(trace.harness)} · {project} · {trace.title}"
        when = Text(draw.day(event.timestamp, now), "muted")
        return [
            Text.assemble(kind_of(event.line(), trace), " ", text),
            draw.spread(Text.assemble(" " * 6, draw.flat(about, "muted")), when, width),
        ]
