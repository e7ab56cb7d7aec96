from typing import NamedTuple

from rich.text import Text
from textual import on
from textual.binding import Binding
from textual.events import Paste
from textual.widgets import Input

from beacon_index.model import Event, Trace
from beacon_index.search import snippet
from beacon_tui.ui.draw import text as draw
from beacon_tui.ui.draw.events import event_in_full
from beacon_tui.ui.screens.finder import Finder
from beacon_tui.ui.widgets.rows import Rows
from beacon_tui.ui.widgets.timeline import kind_of

_MOST_HITS = 100
_INVITATION = "Prompts, replies, commands, output, diffs and paths. Paste an error if you like."


class Found(NamedTuple):
    trace: Trace
    event: Event
    snippet: str


class _QueryField(Input):
    def _on_paste(self, event: Paste) -> None:
        # An Input keeps only the first line of a paste, and a stack trace needs them all.
        event.text = draw.flat(event.text).plain


class SearchScreen(Finder[None]):
    PURPOSE = f"Searches every session as you type. {_INVITATION}"
    BINDINGS = [Binding("enter", "choose", "open at the event", priority=True, id="open")]

    def __init__(self) -> None:
        rows = Rows(lambda found: f"{found.trace.id} {found.event.id}", self._draw_hit, id="hits")
        super().__init__(rows, _QueryField(placeholder="Search everything", classes="field"))
        self._shown_query = ""
        self._open_when_shown = False

    def on_mount(self) -> None:
        self.field.border_title = "Search"
        self.rows.set_row_height(2)
        self._show(("", [], 0))

    def action_choose(self) -> None:
        self._open_when_shown = self.field.value != self._shown_query
        if not self._open_when_shown and (found := self.rows.current):
            self.dismiss()
            self.app.call_later(self.workstation.open_event, found.trace.id, found.event.id)

    @on(Input.Changed)
    def _search(self, changed: Input.Changed) -> None:
        state, query = self.state, changed.value

        def read() -> tuple[str, list[Found], int]:
            hits, total = state.search.search(query, limit=_MOST_HITS)
            traces = {id_: state.workspace.history.trace(id_) for id_ in {h.trace_id for h in hits}}
            found = [Found(traces[h.trace_id], h.event, snippet(h.event, query)) for h in hits]
            return query, found, total

        state.loader("search").request(read, self._show)

    @on(Rows.Highlighted)
    def _preview(self) -> None:
        found: Found | None = self.rows.current
        self.preview.label(found.trace.title if found else "Event")
        shown = event_in_full(found.event, 400, found.trace.cwd) if found else ""
        self.preview.show(shown, found and found.event.id)
        self.preview.reveal([self._shown_query.lower().strip()])

    def _show(self, result: tuple[str, list[Found], int]) -> None:
        if not self.is_active:
            return
        self._shown_query, found, total = result
        rows = self.rows
        if not self._shown_query.strip():
            rows.placeholder = _INVITATION
        else:
            rows.placeholder = (
                "Nothing yet; still indexing." if self.state.importing else "No matches."
            )
        rows.label(f"Hits {total:,}", f"best {len(found)}" if total > len(found) else "")
        rows.fill(found, keep=False)
        if self._open_when_shown:
            self.action_choose()

    def _draw_hit(self, found: Found, width: int, _: int) -> list[Text]:
        trace, now = found.trace, self.state.workspace.clock()
        text = draw.flat(found.snippet)
        text.highlight_words(self._shown_query.split()[:20], "match", case_sensitive=False)
        about = f"{draw.harness(trace.harness)} · {trace.project.name} · {trace.title}"
        when = Text(draw.day(found.event.timestamp, now), "muted")
        return [
            Text.assemble(kind_of(found.event.line()), " ", text),
            draw.spread(Text.assemble(" " * 6, draw.flat(about, "muted")), when, width),
        ]
