"""The shared index as a `Search`, and whole sessions out of it."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import NamedTuple

from beacon_adapters.forwarders.base import session_key
from beacon_adapters.forwarders.opensearch import documents
from beacon_adapters.forwarders.opensearch.cluster import Cluster
from beacon_adapters.forwarders.opensearch.documents import Json, in_session, of_sort
from beacon_adapters.forwarders.opensearch.settings import Address
from beacon_index.model import Event, Trace, UserError, times
from beacon_index.model.text import counted, stable_id
from beacon_index.search.filters import Completion, Filters
from beacon_index.search.interface import Hit, ResultPage, SessionPage
from beacon_index.search.matches import Matcher
from beacon_index.search.query import SearchQuery
from beacon_index.search.syntax import Term
from beacon_index.text.characters import folded
from beacon_index.text.symptoms import symptom
from beacon_tui.delivery.forwarding import is_set_up, store_path
from beacon_tui.delivery.forwarding.store import ForwardingStore
from beacon_tui.redaction import Redactor
from beacon_tui.sessions.fleet.arrival import Arrivals
from beacon_tui.sessions.fleet.engine import Remote, containing
from beacon_tui.workspace import Workspace

_MOST_SESSIONS = 60_000
"""OpenSearch allows 65,535 buckets in an answer, and as many terms in a query."""
_MOST_EVENTS, _MOST_CHARACTERS = 200_000, 200_000_000
_MOST_MACHINES = 10_000
_NAMES_KEPT_SECONDS = 60
_NEWEST: list[Json] = [{"time": "desc"}, {"key": "asc"}]


class TeammateSession(NamedTuple):
    trace: Trace
    events: list[Event]
    remarks: list[str]


class SharedIndex:
    def __init__(self, cluster: Cluster, redactor: Redactor) -> None:
        self._cluster, self._arrivals = cluster, Arrivals(redactor)
        self._kept: tuple[float, Remote] | None = None

    def page(
        self,
        text: str,
        *,
        limit: int,
        offset: int = 0,
        types: Sequence[str] = (),
        now: int | None = None,
    ) -> ResultPage:
        engine = self._engine
        question = SearchQuery(text, engine, now or times.now())
        bounds = [engine.unscored(engine.of_kinds(types))] if types else []
        is_ranked = bool(question.wanted)
        about = question.remarks, Matcher([term.text for term in question.wanted]), is_ranked
        order = [{"_score": "desc"}] * is_ranked + _NEWEST
        for reading in question.readings():
            found, total = self._cluster.page(
                engine.every([reading, *bounds]), order, offset, limit
            )
            if total:
                hits = [hit for one in found if (hit := self._hit(one))]
                return ResultPage(hits, total - (len(found) - len(hits)), *about)
        return ResultPage([], 0, *about)

    def sessions(self, text: str, *, limit: int, offset: int = 0, machine: str = "") -> SessionPage:
        engine, remarks = self._engine, []
        wanted = [of_sort("session"), *_from(machine)]
        if text.strip():
            question = SearchQuery(text, engine, times.now())
            remarks = question.remarks
            wanted.append(self._selection(question, text, machine, remarks))
        found, total = self._cluster.page(engine.every(wanted), _NEWEST, offset, limit)
        traces = [trace for one in found if (trace := self._arrivals.trace(one["_source"]))]
        return SessionPage(traces, total - (len(found) - len(traces)), remarks)

    def completions(self, text: str) -> list[Completion]:
        return Filters(self._engine).completions(text)

    def traces_of(self, hits: Sequence[Hit]) -> list[Trace | None]:
        keys = [documents.session_key(hit.machine, session_key(hit.trace_id)) for hit in hits]
        sources = self._cluster.get(keys, ["machine", "trace", "payload"])
        traces = {key: self._arrivals.trace(source) for key, source in sources.items()}
        return list(map(traces.get, keys))

    def numbers_of(self, hits: Sequence[Hit]) -> list[int]:
        keys = [
            documents.event_key(hit.machine, stable_id(hit.trace_id, hit.event.id)) for hit in hits
        ]
        places = self._cluster.get(keys, ["session", "order"])
        up_to = (
            [in_session(place.get("session")), {"range": {"order": {"lte": place.get("order")}}}]
            for place in places.values()
        )
        counts = self._cluster.counts([{"bool": {"filter": both}} for both in up_to])
        numbers = dict(zip(places, counts, strict=False))
        return [numbers.get(key, 0) for key in keys]

    def session(self, trace_id: str, machine: str = "") -> TeammateSession:
        """If several machines sent it, the copy with text and the most events."""
        wanted = [of_sort("session"), {"term": {"trace": trace_id}}, *_from(machine)]
        found, _ = self._cluster.page(self._engine.every(wanted), _NEWEST, 0, 100)
        copies = [
            (trace, one["_id"]) for one in found if (trace := self._arrivals.trace(one["_source"]))
        ]
        if not copies:
            raise UserError(
                f"trace not found: {trace_id}; `beacon-tui traces list --fleet` has the ids."
            )
        trace, key = max(copies, key=lambda copy: (copy[0].has_text, copy[0].events))
        events, remarks = self._events(key)
        if not events:
            raise UserError(f"None of the events of {trace_id} has arrived yet; try again soon.")
        return TeammateSession(trace, events, [*metadata_only([trace]), *remarks])

    def other_machines(self, error_lines: Iterable[str]) -> int:
        """How many met one of these errors. Only those that send content can be counted."""
        known = [seen for seen in map(symptom, error_lines) if seen.is_particular]
        if not known:
            return 0
        met = {"terms": {"errors": list(map(documents.error_key, known))}}
        others = self._engine.every([met], _from(self._cluster.machine))
        return len(self._cluster.values("machine", others, _MOST_MACHINES))

    @property
    def _engine(self) -> Remote:
        if self._kept is None or time.monotonic() - self._kept[0] > _NAMES_KEPT_SECONDS:
            self._kept = time.monotonic(), Remote(self._cluster, self._arrivals)
        return self._kept[1]

    def _hit(self, found: Json) -> Hit | None:
        source, arrivals = found["_source"], self._arrivals
        trace_id, event = arrivals.trace_id(source), arrivals.event(source)
        if trace_id is None or event is None:
            return None
        return Hit(trace_id, event, float(found.get("_score") or 0), arrivals.machine(source))

    def _selection(
        self, question: SearchQuery[Json], text: str, machine: str, remarks: list[str]
    ) -> Json:
        """The sessions that `SearchIndex.select` would choose."""
        engine = self._engine
        if question.is_empty:
            return _mentions(Term(text))

        def having(query: Json) -> list[str]:
            query = engine.every([query, *_from(machine)])
            return self._cluster.values("session", query, _MOST_SESSIONS, newest=True)

        keys = next(filter(None, map(having, question.readings())), list[str]())
        if len(keys) == _MOST_SESSIONS:
            remarks.append(f"Only the newest {len(keys):,} are counted; add a filter.")
        options = [{"terms": {"session": keys}}]
        if question.wanted and question.fits_summaries:
            said, unsaid = (map(_mentions, some) for some in (question.wanted, question.unwanted))
            passing = [having(question.filtered())] if question.is_filtered else []
            among = [{"terms": {"session": some}} for some in passing]
            options.append(engine.every([*said, *among], unsaid))
        return engine.any_of(options)

    def _events(self, key: str) -> tuple[list[Event], list[str]]:
        events, remarks, size, malformed = list[Event](), [], 0, 0
        for found in self._cluster.scan(in_session(key), [{"order": "asc"}, {"key": "asc"}]):
            size += len(str(found["_source"].get("payload")))
            if len(events) + malformed == _MOST_EVENTS or size > _MOST_CHARACTERS:
                remarks.append(f"Only its first {len(events):,} events were fetched.")
                break
            if event := self._arrivals.event(found["_source"]):
                events.append(event)
            else:
                malformed += 1
        if malformed:
            remarks.append(f"Left out {counted(malformed, 'malformed event')}.")
        return events, remarks


def address_of(workspace: Workspace) -> Address | None:
    """Where the first `opensearch` forwarder sends."""
    if not is_set_up(workspace.places):
        return None
    with closing((store := ForwardingStore(store_path(workspace.places))).db):
        forwarders = (route.forwarder for route in store.routes() if route.kind == "opensearch")
        return next((one for one in forwarders if isinstance(one, Address)), None)


def shared_index(workspace: Workspace, seconds: float = 10) -> SharedIndex:
    """`seconds` is how long to wait for each answer."""
    if (address := address_of(workspace)) is None:
        raise UserError("No shared index is set; `beacon-tui forward add opensearch` adds one.")
    return SharedIndex(Cluster(address, os.environ, seconds), workspace.redactor)


def metadata_only(traces: Iterable[Trace]) -> list[str]:
    """A sentence that names the machines which sent these sessions without their text."""
    machines = sorted({trace.machine for trace in traces if not trace.has_text})
    named = ", ".join(machines[:5]) + f" and {len(machines) - 5:,} more" * (len(machines) > 5)
    return [f"{named} sent metadata only: no prompts, commands, output or diffs."] * bool(machines)


def _from(machine: str) -> list[Json]:
    return [{"term": {"machine": machine.lower()}}] if machine else []


def _mentions(term: Term) -> Json:
    if term.quoted:
        return containing("title", folded(term.text))
    return {"bool": {"filter": [containing("summary", w) for w in folded(term.text).split()[:20]]}}
