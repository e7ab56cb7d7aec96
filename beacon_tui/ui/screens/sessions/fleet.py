"""Everyone's sessions, from the shared index."""

from functools import cached_property, partial
from typing import NamedTuple

from beacon_index.model import Event, Trace
from beacon_index.search import ResultPage
from beacon_tui.sessions.fleet.index import (
    SharedIndex,
    TeammateSession,
    metadata_only,
    shared_index,
)
from beacon_tui.ui.screens.sessions.search import Answer, Found, SearchScreen


class Visit(NamedTuple):
    """A teammate's session to show, and the search to come back to."""

    session: TeammateSession
    event_id: str
    query: str


class FleetScreen(SearchScreen):
    PURPOSE = (
        "Lists everyone's sessions from the shared index, and searches them as you type, with the "
        "same syntax as your own. A session opens apart from your history, and quitting it leads "
        "back here."
    )
    FIELD = "Fleet", "Search everyone's sessions"
    PAUSE_SECONDS = 0.15

    def __init__(self, query: str = "") -> None:
        super().__init__()
        self._first_query = query

    @cached_property
    def index(self) -> SharedIndex:
        """First used off the main thread, since the client is slow to import."""
        return shared_index(self.state.workspace)

    def on_mount(self) -> None:
        self.field.value = self._first_query
        self.field.cursor_position = len(self._first_query)
        self.call_after_refresh(self.read, Answer(self._first_query))

    def answer(self, so_far: Answer, count: int) -> Answer:
        if so_far.query.strip():
            answer = super().answer(so_far, count)
        else:
            traces, total, _ = self.index.sessions("", limit=count, offset=so_far.reached)
            page = ResultPage([], total, is_ranked=False)
            answer = so_far.extended(page, list(map(_as_found, traces)), [], count)
        remarks = [*answer.page.remarks, *metadata_only(found.trace for found in answer.found)]
        return answer._replace(page=answer.page._replace(remarks=remarks))

    def when_empty(self, answer: Answer) -> str:
        return "No matches." if answer.query.strip() else "No sessions yet."

    def action_complete(self) -> None:
        """From the last answer, so that no key waits for the server."""
        is_current = self.shown.query == self.field.value
        self.complete(self.shown.completions if is_current else [])

    def open(self, found: Found) -> None:
        def visit(session: TeammateSession) -> None:
            self.workstation.visit = Visit(session, found.event.id, self.field.value)
            self.app.exit()

        self.tell(f"Fetching the session from {found.trace.machine}…")
        fetch = partial(self.index.session, found.trace.id, found.trace.machine)
        self.load("session", fetch, visit, exclusive=True)


def _as_found(trace: Trace) -> Found:
    opening = Event(id="", type="user_message", timestamp=trace.updated_at, text=trace.prompt)
    return Found(trace, opening, trace.title)
