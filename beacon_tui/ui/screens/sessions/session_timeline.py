from collections.abc import Callable
from functools import partial
from typing import Any

from beacon_adapters.harnesses.names import label_of
from beacon_index.model import Trace
from beacon_index.model.text import amount, duration
from beacon_tui.ui.outline.folding import Arrangement, Level, Outline
from beacon_tui.ui.outline.loading import GLIMPSE, Loaded, glimpse, load
from beacon_tui.ui.outline.text_search import TextSearch
from beacon_tui.ui.screens.base import AppWidget
from beacon_tui.ui.widgets.rows import Rows
from beacon_tui.ui.widgets.timeline import Timeline

_FOLDED = {
    Level.READS: "reads folded",
    Level.AGENTS: "reads, sub-agents folded",
    Level.TURNS: "turns folded",
}


class SessionTimeline(Timeline, AppWidget):
    """A timeline that reads, follows, folds and searches its session in the background."""

    def __init__(self, sessions: Rows[Trace]) -> None:
        """It shows the session under the cursor of `sessions`."""
        super().__init__()
        self._sessions = sessions
        self.target: tuple[str, str] | None = None
        """The trace and event to go to, once they are loaded."""
        self.linking: str | None = None
        """The failure whose fix the user is choosing."""
        self.starts_at_end = False
        self.returns_to = ""
        """What Esc uncovers, if the timeline is on top of another screen."""
        self._chosen = ""
        self._deferred: list[tuple[str, Callable[[], None]]] = []
        """Each action that waits, with its session's id if that was known."""
        self._unseen = 0
        self._asked: Arrangement | None = None
        self._awaits_hit = False

    def show_trace(self, trace: Trace | None) -> None:
        """A long trace first shows a few screenfuls (a glimpse), while the rest loads."""
        history, loaded = self.state.workspace.history, self.loaded
        self._chosen = trace.id if trace else ""
        around = self.target[1] if self.target and self.target[0] == self._chosen else ""
        if trace is None:
            self._take(None)
        elif loaded and loaded.trace.id == trace.id:
            if loaded.is_whole and (
                self.target or loaded.revision != history.trace_revision(trace.id)
            ):
                self.load("timeline", self._reading(trace.id), self._take)
        elif trace.events > GLIMPSE:
            end = trace.is_live(self.state.workspace.clock())
            read = partial(glimpse, history, trace.id, around=around, end=end)
            self.load("timeline", read, self._take)
        else:
            self.load("timeline", self._reading(trace.id), self._take)

    def once_whole(self, action: Callable[[], None]) -> bool:
        """Until the chosen session is loaded whole, puts the action off and returns True."""
        loaded, chosen = self.loaded, self._sessions.current
        wanted = self.target[0] if self.target else chosen.id if chosen else ""
        is_whole = loaded is not None and loaded.is_whole and loaded.trace.id == wanted
        waits = (not is_whole and bool(wanted)) or not self._sessions.was_filled
        if waits:
            self._deferred.append((wanted, action))
        return waits

    @property
    def wanted_arrangement(self) -> Arrangement:
        return self._asked or self.arrangement

    def arrange_later(self, **changes: Any) -> None:
        """Change these fields of the arrangement, once the rows have been laid out for it."""
        self._asked = self.wanted_arrangement._replace(**changes).without_exceptions()
        lay_out = partial(self.outline.arranged, self._asked)
        self.load("folds", lay_out, self._arranged, exclusive=True)

    def find(self, text: str) -> None:
        """Search the session, and move to the first hit. Blank text ends the search."""
        lines = self.outline.catalogue.lines
        self.search = TextSearch(text, lines, self.position) if text.strip() else None
        self._awaits_hit = True
        self._search_next_batch()
        self.refresh_bindings()
        self.redraw()
        self.post_message(self.Highlighted(self))

    def toggle_bookmark(self, trace_id: str, event_id: str) -> None:
        marks = self.state.workspace.lessons.marks
        stored = [old for old, now in self._stored_bookmarks(trace_id).items() if now == event_id]
        for old in stored:
            marks.drop_bookmark(trace_id, old)
        if not stored:
            marks.bookmark(trace_id, event_id)
        self.bookmarks = set(self._stored_bookmarks(trace_id).values())
        self.redraw()

    def relabel(self) -> None:
        if self.loaded is None:
            self.label("Timeline")
            return
        self._unseen = min(self._unseen, len(self.items) - 1 - self.index)
        trace, kinds, key = self.loaded.trace, self.arrangement.kinds, self.key
        remarks = {
            self._hit_count(): self.search,
            f"only {', '.join(sorted(kinds))}": kinds,
            _FOLDED.get(self.arrangement.level, ""): self.arrangement.level,
            f"loading {trace.events:,} events…": not self.loaded.is_whole,
            f"move to the fix and press {key('link')}; {key('back')} cancels": self.linking,
            f"{len(self.marked)} marked": self.marked,
            f"↓ {self._unseen} new, {key('follow')} follows": self._unseen > 0,
            "● following": self.is_at_end and trace.is_live(self.state.workspace.clock()),
            f"{trace.fixed} of {trace.failures} failures fixed": trace.failures > 1,
            f"{key('back')} back to {self.returns_to}": self.returns_to,
        }
        self.label(_headline(trace), " · ".join(text for text, holds in remarks.items() if holds))

    def _reading(self, trace_id: str) -> Callable[[], Loaded]:
        before, arrangement = self.loaded, self.arrangement
        if before and before.trace.id == trace_id:
            before = before._replace(outline=self.outline)
        else:
            arrangement = arrangement.without_exceptions()
        return partial(load, self.state.workspace.history, trace_id, before, arrangement)

    def _take(self, loaded: Loaded | None) -> None:
        before = self.loaded
        same = bool(before and loaded and before.trace.id == loaded.trace.id)
        if loaded and loaded.trace.id != self._chosen:
            return
        if same and before and loaded and loaded.revision < before.revision:
            return
        rows, at_start, at_end = len(self.items), self.index == 0, self.is_at_end
        self.open(loaded)
        if not same:
            self.linking, self._unseen = None, 0
        if loaded is None:
            self._deferred = []
            return
        glimpsed = same and before is not None and not before.is_whole
        arrived = len(self.items) - rows if same and not glimpsed else 0
        self._unseen += max(arrived, 0)
        self.bookmarks = set(self._stored_bookmarks(loaded.trace.id).values())
        if self.search and not same:
            self.search = TextSearch(self.search.text, loaded.lines, 0)
        self._search_next_batch()
        if self.starts_at_end and not same:
            self.follow()
        is_live = loaded.trace.is_live(self.state.workspace.clock())
        if self.target and self.target[0] == loaded.trace.id:
            self.go_to(self.target[1])
            if loaded.is_whole or self.number_of(self.target[1]):
                self.target = None
        elif (same and at_end and rows) or (not self.moved and (is_live or arrived > 0)):
            self.follow()
        elif glimpsed and at_start and self.index:
            self.action_first()
        if not loaded.is_whole:
            # Under its own name, so that the next session's glimpse does not wait for it.
            self.load("whole", self._reading(self._chosen), self._take)
            return
        deferred, self._deferred = self._deferred, []
        for wanted, action in deferred:
            if wanted in ("", loaded.trace.id):
                action()
        if glimpsed:
            self.show_trace(loaded.trace)  # It may have grown while it loaded.

    def _arranged(self, outline: Outline) -> None:
        if self._asked:
            self.rearrange(self._asked, outline)
        self._asked = None

    def _stored_bookmarks(self, trace_id: str) -> dict[str, str]:
        """Each stored id, with its event's id now: merging in another source can change it."""
        workspace, known = self.state.workspace, self.numbers
        found = {stored: stored for stored in workspace.lessons.marks.bookmarks(trace_id)}
        for stored in [stored for stored in found if stored not in known]:
            if event := workspace.history.event(trace_id, stored):
                found[stored] = event.id
        return found

    def _search_next_batch(self) -> None:
        search, loaded = self.search, self.loaded
        if search and search.pending and loaded:
            batch, history = search.pending[0], self.state.workspace.history
            read = partial(search.search, history, loaded.trace.id, batch)
            self.load("find", read, partial(self._found, search, batch), exclusive=True)

    def _found(self, search: TextSearch, batch: range, hits: list[int]) -> None:
        if search is not self.search or not search.pending or search.pending[0] != batch:
            return
        search.found(hits)
        if hits and self._awaits_hit:
            self.go_to(self.outline.catalogue.lines[hits[0]].id)
        self._awaits_hit &= not hits and bool(search.pending)
        if hits:
            self.redraw()
        self.relabel()
        self._search_next_batch()

    def _hit_count(self) -> str:
        search, here = self.search, self.position
        if search is None:
            return ""
        count = f"{len(search.hits):,}"
        if search.pending:
            return f"“{search.text[:20]}” {count} so far, {search.share_done:.0%}"
        nth = search.number_of(here)
        return f"“{search.text[:20]}” " + (f"{nth:,} of {count}" if nth else f"hits: {count}")


def _headline(trace: Trace) -> str:
    facts = [
        "Timeline",
        label_of(trace.harness),
        trace.project.name,
        trace.machine,
        "from another session" if trace.parent_id else "",
        duration((trace.updated_at - trace.started_at) / 1000) if trace.started_at else "",
        f"{amount(trace.usage.total)} tokens" if trace.usage.total else "",
    ]
    return " · ".join(filter(None, facts))
