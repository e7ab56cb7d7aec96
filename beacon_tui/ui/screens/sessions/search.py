from typing import NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.events import Paste
from textual.suggester import SuggestionReady
from textual.widgets import Input

from beacon_index.model import Event, Trace
from beacon_index.search import Completion, ResultPage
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
        return f"{self.trace.id} {self.event.id}"


class _Answer(NamedTuple):
    query: str = ""
    page: ResultPage = ResultPage([])
    found: list[Found] = []
    completions: list[Completion] = []
    reached: int = 0
    """How many hits have been asked for."""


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
        field = _QueryField(placeholder="Search everything", select_on_focus=False)
        super().__init__("Search", rows, field)
        self._hint = Note(id="hint")
        self._shown = _Answer()
        self._open_when_shown = False

    def below_field(self) -> ComposeResult:
        yield self._hint

    def on_mount(self) -> None:
        self.rows.set_row_height(2)
        self._show(self._shown)
        self.watch(self.rows, "scroll_y", self._read_more, init=False)
        self.state.progressed.subscribe(self, self._indexed)

    def on_resize(self) -> None:
        self.call_after_refresh(self._read_more)

    def action_choose(self) -> None:
        self._open_when_shown = self.field.value != self._shown.query
        if self.is_active and not self._open_when_shown and (found := self.rows.current):
            self.dismiss()
            self.app.call_later(self.workstation.open_event, found.trace.id, found.event.id)

    def action_complete(self) -> None:
        # Asked afresh, since the key may come before the answer to the last letter.
        if self.field.has_focus and (offered := self.state.search.completions(self.field.value)):
            self.field.value = offered[0].query
            self.field.cursor_position = len(offered[0].query)
        else:
            self.focus_next()

    @on(Input.Changed)
    def _search(self) -> None:
        self._read(_Answer(self.field.value))

    def _indexed(self, _: None) -> None:
        if self.field.value and not self._shown.found:
            self._search()

    def _read_more(self) -> None:
        """Hits are read a screenful at a time, as the list is scrolled."""
        shown, rows = self._shown, self.rows
        last_seen = max(rows.index, (rows.scroll_offset.y + rows.size.height) // rows.row_height)
        is_current = shown.query == self.field.value
        if is_current and last_seen + 2 > len(shown.found) and shown.reached < shown.page.total:
            self._read(shown)

    def _read(self, so_far: _Answer) -> None:
        search, workspace, query = self.state.search, self.state.workspace, so_far.query
        count = self.rows.size.height // self.rows.row_height + _SPARE_HITS

        def read() -> _Answer:
            page = search.page(query, limit=count, offset=so_far.reached, now=workspace.clock())
            traces = {t: workspace.history.find_trace(t) for t in {h.trace_id for h in page.hits}}
            more = [
                Found(trace, hit.event, page.matcher.snippet(hit.event))
                for hit in page.hits
                if (trace := traces[hit.trace_id])
            ]
            # The index may have grown between two pages.
            found = list({one.key: one for one in so_far.found + more}.values())
            return _Answer(query, page, found, search.completions(query), so_far.reached + count)

        self.load("search", read, self._show)

    @on(Rows.Highlighted)
    def _preview(self) -> None:
        self._read_more()
        found: Found | None = self.rows.current
        self.preview.label(found.trace.title if found else "Event")
        matcher = self._shown.page.matcher
        shown = around_match(found.event, matcher, found.trace.cwd) if found else ""
        self.preview.show(shown, found and (found.key, self._shown.query))

    def _show(self, answer: _Answer) -> None:
        is_more, self._shown = answer.query == self._shown.query, answer
        rows, page = self.rows, answer.page
        if not answer.query.strip():
            rows.placeholder = _INVITATION
        elif self.state.importing:
            rows.placeholder = "Nothing yet; still indexing."
        elif answer.completions and answer.query.endswith(":") and " " not in answer.query:
            rows.placeholder = "Give the filter a value."
        else:
            rows.placeholder = "No matches."
        order = "best first" if page.is_ranked else "newest first"
        rows.label(f"Hits {page.total:,}", order if page.total > 1 else "")
        rows.fill(answer.found, keep=is_more)
        self._advise(answer)
        if self._open_when_shown:
            self.action_choose()

    def _advise(self, answer: _Answer) -> None:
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
        text = marked(draw.flat(found.snippet), self._shown.page.matcher)
        about = f"{draw.harness(trace.harness)} · {trace.project.name} · {trace.title}"
        when = Text(draw.day(event.timestamp, now), "muted")
        return [
            Text.assemble(kind_of(event.line()), " ", text),
            draw.spread(Text.assemble(" " * 6, draw.flat(about, "muted")), when, width),
        ]
