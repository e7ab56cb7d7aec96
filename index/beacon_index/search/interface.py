"""Search as the commands and screens use it, whichever index answers."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from beacon_index.model import Event, Trace
from beacon_index.search.filters import Completion
from beacon_index.search.matches import Matcher


class Hit(NamedTuple):
    trace_id: str
    event: Event
    score: float
    machine: str = ""
    """Set by a shared index, where two machines may have sent the same session."""


class ResultPage(NamedTuple):
    """Some of a query's hits, with what is needed to show them."""

    hits: list[Hit]
    total: int = 0
    remarks: Sequence[str] = ()
    matcher: Matcher = Matcher()
    is_ranked: bool = True
    """Without words there is nothing to rank by, and the newest come first."""


class SessionPage(NamedTuple):
    traces: list[Trace]
    total: int = 0
    remarks: Sequence[str] = ()


class Search(Protocol):
    def page(
        self,
        text: str,
        *,
        limit: int,
        offset: int = 0,
        types: Sequence[str] = (),
        now: int | None = None,
    ) -> ResultPage:
        """Events that match, best first. The type `error` selects all that failed."""

    def sessions(self, text: str, *, limit: int, offset: int = 0, machine: str = "") -> SessionPage:
        """Those with a hit, or with the words in their summary, the most recently active first."""

    def completions(self, text: str) -> list[Completion]:
        """Filters that the last term of `text` could become."""

    def traces_of(self, hits: Sequence[Hit]) -> list[Trace | None]:
        """Each hit's session, or None if that has gone since."""

    def numbers_of(self, hits: Sequence[Hit]) -> list[int]:
        """Each hit's number in its session, from 1."""
