import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import tantivy
from tantivy import Document, Query

from beacon_index.history import History
from beacon_index.history.feed import Position, Removed
from beacon_index.model import Event, Trace, UserError, times
from beacon_index.search import files
from beacon_index.search.embedded import Embedded
from beacon_index.search.filters import Completion, Filters
from beacon_index.search.interface import Hit, ResultPage, SessionPage
from beacon_index.search.matches import Matcher
from beacon_index.search.query import SearchQuery
from beacon_index.search.schema import (
    SCHEMA,
    VERSION,
    PreparedTexts,
    document,
    every,
    one_of,
)
from beacon_index.search.syntax import Term
from beacon_index.sqlite import errors
from beacon_index.text.characters import folded
from beacon_index.text.searchable import WORDS, search_text

_BOOKMARK_ROW = 0
_WRITER_HEAP = 48_000_000
_MOST_TRACES = 60_000
_EVENTS_KEPT = 128


class _View(NamedTuple):
    """The index as of one commit. Opening it costs more than a query, so it is kept."""

    stamp: tuple[bytes, int]
    searcher: tantivy.Searcher
    engine: Embedded
    event_at: Callable[[int], tuple[str, Event] | None]
    """Remembers a few, since one keystroke's hits are mostly the last one's."""

    def question(self, text: str, now: int | None = None) -> SearchQuery[Query]:
        return SearchQuery(text, self.engine, now or times.now())


class _Bookmark(NamedTuple):
    """The index's cursor in the feed. It is a document, so it commits with what it covers."""

    revision: int = 0
    last_row: int = 0


class SearchIndex:
    """Searches from any process. Only the holder of the ingest lock calls `catch_up`."""

    def __init__(
        self, path: Path, history: History, tell: Callable[[str], None] = lambda _: None
    ) -> None:
        self.path = path
        self._tell = tell
        self._history = history
        self._view: _View | None = None
        self._index: tantivy.Index | None = None
        self._writer: tantivy.IndexWriter | None = None

    def page(
        self,
        text: str,
        *,
        limit: int,
        offset: int = 0,
        types: Sequence[str] = (),
        traces: Collection[str] | None = None,
        now: int | None = None,
    ) -> ResultPage:
        """Events that match, best first. The type `error` selects all that failed."""
        with self._reading():
            if (view := self._current()) is None:
                return ResultPage([])
            question, searcher = view.question(text, now), view.searcher
            bounds = [one_of("kind", types)] if types else []
            bounds += [] if traces is None else [view.engine.of_traces(traces)]
            order = None if question.wanted else "time"
            about = (question.remarks, Matcher([term.text for term in question.wanted]), not order)
            for reading in question.readings():
                query = every([reading, *(Query.const_score_query(bound, 0) for bound in bounds)])
                # Tantivy panics at a limit of 0.
                result = searcher.search(query, max(limit, 1), order_by_field=order, offset=offset)
                if total := _count(result):
                    best = result.hits[:limit]
                    rows = searcher.fast_field_values("row", [address for _, address in best])
                    found = (view.event_at(int(row or 0)) for row in rows)
                    scores = (0.0 if order else score for score, _ in best)
                    hits = [Hit(*at, score) for at, score in zip(found, scores, strict=True) if at]
                    return ResultPage(hits, total - (len(rows) - len(hits)), *about)
            return ResultPage([], 0, *about)

    def sessions(self, text: str, *, limit: int, offset: int = 0, machine: str = "") -> SessionPage:
        traces, remarks = self._history.traces(), []
        if text.strip():
            traces, remarks = self.select(traces, text), self.remarks(text)
        traces = [trace for trace in traces if not machine or trace.is_from(machine)]
        return SessionPage(traces[offset : offset + limit], len(traces), remarks)

    def traces_of(self, hits: Sequence[Hit]) -> list[Trace | None]:
        traces = {name: self._history.find_trace(name) for name in {hit.trace_id for hit in hits}}
        return [traces[hit.trace_id] for hit in hits]

    def numbers_of(self, hits: Sequence[Hit]) -> list[int]:
        numbers = {
            name: {line.id: n for n, line in enumerate(self._history.lines(name), start=1)}
            for name in {hit.trace_id for hit in hits}
        }
        return [numbers[hit.trace_id].get(hit.event.id, 0) for hit in hits]

    def matching_traces(self, text: str) -> set[str]:
        """The traces that have a hit."""
        with self._reading():
            if view := self._current():
                for query in view.question(text).readings():
                    if found := self._traces_with(view.searcher, query):
                        return found
        return set()

    def select(self, traces: Sequence[Trace], text: str) -> list[Trace]:
        """Those that have a hit, or that pass the filters and have the words in their summary."""
        with self._reading():
            view = self._current()
            if view is None or (question := view.question(text)).is_empty:
                return [trace for trace in traces if trace.mentions(text)]
            found = self.matching_traces(text)
            if question.wanted and question.fits_summaries:
                passing = self._traces_with(view.searcher, question.filtered())
                found |= {
                    trace.id
                    for trace in traces
                    if (trace.id in passing or not question.is_filtered)
                    and all(_mentions(trace, term) for term in question.wanted)
                    and not any(_mentions(trace, term) for term in question.unwanted)
                }
        return [trace for trace in traces if trace.id in found]

    def remarks(self, text: str) -> list[str]:
        """A sentence for each filter whose value means nothing."""
        view = self._current()
        return view.question(text).remarks if view else []

    def completions(self, text: str) -> list[Completion]:
        """Filters that the last term of `text` could become."""
        view = self._current()
        return Filters(view.engine).completions(text) if view else []

    @property
    def is_behind(self) -> bool:
        return not self.has_reached(self._history.revision)

    def has_reached(self, revision: int) -> bool:
        bookmark = self._bookmark()
        return bookmark is not None and bookmark.revision >= revision

    @property
    def size(self) -> int:
        searcher = self._searcher()
        return max(searcher.num_docs - 1, 0) if searcher else 0

    @property
    def bytes(self) -> int:
        total = 0
        for file in self.path.glob("*"):
            with suppress(FileNotFoundError):  # Merged away meanwhile.
                total += file.stat().st_size
        return total

    @property
    def is_doubted(self) -> bool:
        return errors.suspicion(self.path).exists()

    def check(self) -> bool:
        """Read all of it. False if it is damaged; the next `catch_up` then replaces it."""
        if is_damaged := files.is_damaged(self.path):
            errors.suspect(self.path)
        return not is_damaged

    def catch_up(self, prepared: PreparedTexts | None = None) -> None:
        """Index what is new. Only the events that are not `prepared` have to be unpacked."""
        try:
            try:
                self._catch_up(prepared or {})
            except BaseException as error:
                self._writer = None  # With it goes what it has not committed.
                if not files.is_from_tantivy(error) or self.check():
                    raise
                self._catch_up(prepared or {})
        except BaseException as error:
            is_about_files = files.is_from_tantivy(error) or isinstance(error, OSError)
            if is_about_files and (refusal := files.refusal(self.path, error)):
                self._writer = None
                raise refusal from error
            raise

    def _catch_up(self, prepared: PreparedTexts) -> None:
        # In this order, so that a history disowned meanwhile is never taken for indexed.
        edition, revision = self._edition, self._history.revision
        bookmark = self._bookmark()
        if (bookmark is None or self.is_doubted) and self._set_aside_if_damaged():
            bookmark = None
        if bookmark is None or bookmark.revision > revision:
            self.clear()
            bookmark = _Bookmark()
        elif bookmark.revision == revision:
            return
        writer = self._open_writer()
        last_row = bookmark.last_row
        for change in self._history.feed.after(Position(bookmark.revision)):
            row = change.position.row
            if not isinstance(change, Removed) and change.type == "token_usage":
                continue
            if row <= bookmark.last_row:
                writer.delete_documents_by_query(Query.term_query(SCHEMA, "row", row))
            if not isinstance(change, Removed):
                text = (
                    None if change.is_merged else prepared.get((change.event_id, change.checksum))
                )
                text = text or search_text(change.event())
                writer.add_document(document(row, change.trace_row, text))
                last_row = max(last_row, row)
        writer.delete_documents_by_query(Query.term_query(SCHEMA, "row", _BOOKMARK_ROW))
        mark = Document(bookmark=f"{edition} {revision} {last_row}")
        mark.add_integer("row", _BOOKMARK_ROW)
        writer.add_document(mark)
        writer.commit()

    def clear(self) -> None:
        """Start again from nothing; the next `catch_up` indexes the whole history."""
        self.release()
        shutil.rmtree(self.path, ignore_errors=True)
        self.path.mkdir(exist_ok=True)
        self._index = _with_tokenizers(tantivy.Index(SCHEMA, str(self.path), reuse=False))

    def release(self) -> None:
        """Give up Tantivy's own writer lock, before the ingest lock is given up."""
        if self._writer is not None:
            writer, self._writer = self._writer, None
            with suppress(ValueError):  # A merge that fails loses nothing.
                writer.wait_merging_threads()

    def _set_aside_if_damaged(self) -> bool:
        if is_damaged := files.is_damaged(self.path):
            self.release()
            aside = errors.set_aside(self.path)
            self._tell(f"The search index was damaged and is kept in {aside}; a new one is built.")
        errors.suspicion(self.path).unlink(missing_ok=True)
        return is_damaged

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if not files.is_from_tantivy(error) or self.check():
                raise
            raise UserError(
                "The search index is damaged and will be rebuilt; search again in a moment."
            ) from error

    @property
    def _edition(self) -> str:
        return f"{VERSION}-{self._history.identity}"

    def _open_writer(self) -> tantivy.IndexWriter:
        assert self._index is not None
        if self._writer is None:
            self._writer = self._index.writer(_WRITER_HEAP, num_threads=1)
        return self._writer

    def _searcher(self) -> tantivy.Searcher | None:
        """None while the index is missing or damaged: the ingesting process will rebuild it."""
        try:
            with files.lockable(self.path) as folder:
                kept = self._index if folder == self.path else None
                index = kept or _with_tokenizers(tantivy.Index.open(str(folder)))
                index.reload()
                searcher = index.searcher()
            # Tantivy opens a field's files, and so finds them damaged, only when it is searched.
            searcher.search(Query.phrase_query(SCHEMA, "words", ["-", "-"]), 1)
            for field in ("parts", "kind", "file"):
                searcher.doc_freq(field, "-")
        except BaseException as error:
            if not files.is_from_tantivy(error):
                raise
            self._index = None
            return None
        self._index = index if folder == self.path else None
        return searcher

    def _bookmark(self) -> _Bookmark | None:
        searcher = self._searcher()
        if searcher is None:
            return None
        try:
            hits = searcher.search(Query.term_query(SCHEMA, "row", _BOOKMARK_ROW), 1).hits
            edition, revision, last_row = searcher.doc(hits[0][1])["bookmark"][0].split()
        except BaseException as error:
            if not (files.is_from_tantivy(error) or isinstance(error, IndexError)):
                raise
            return None
        return _Bookmark(int(revision), int(last_row)) if edition == self._edition else None

    def _current(self) -> _View | None:
        try:
            stamp = ((self.path / "meta.json").read_bytes(), self._history.revision)
        except OSError:
            return None
        view = self._view
        if view is None or view.stamp != stamp:
            view = None
            if searcher := self._searcher():
                event_at = lru_cache(_EVENTS_KEPT)(self._history.event_at)
                view = _View(stamp, searcher, Embedded(searcher, self._history), event_at)
            self._view = view
        return view

    def _traces_with(self, searcher: tantivy.Searcher, query: Query) -> set[str]:
        by_trace = {"traces": {"terms": {"field": "trace", "size": _MOST_TRACES}}}
        buckets = searcher.aggregate(query, by_trace)["traces"]["buckets"]
        return set(self._history.trace_ids(int(bucket["key"]) for bucket in buckets).values())


def _with_tokenizers(index: tantivy.Index) -> tantivy.Index:
    index.config_reader(reload_policy="manual")
    index.register_tokenizer("words", WORDS)
    return index


def _mentions(trace: Trace, term: Term) -> bool:
    if term.quoted:
        return folded(term.text) in folded(f"{trace.name}\n{trace.prompt}")
    return trace.mentions(term.text)


def _count(result: tantivy.SearchResult) -> int:
    return int(result.count)  # type: ignore[attr-defined]  # missing from Tantivy's stubs
