import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import tantivy
from tantivy import Document, Occur, Query

from beacon_index.history import History
from beacon_index.model import Event
from beacon_index.model.text import spaced
from beacon_index.search.query import every, readings
from beacon_index.search.text import HUMPS, WORDS, searchable

# Raise it when the schema or the words change: the index is then rebuilt.
_VERSION = 1
_BOOKMARK_ROW = 0
_WRITER_HEAP = 48_000_000
_MOST_TRACES = 60_000
FAILED = "error"


class Hit(NamedTuple):
    trace_id: str
    event: Event
    score: float


class Hits(NamedTuple):
    hits: list[Hit]
    total: int


class _Bookmark(NamedTuple):
    """How far the index got. It is a document, so it commits together with what it covers."""

    revision: int = 0
    last_row: int = 0


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("row", indexed=True, fast=True)
    builder.add_integer_field("trace", indexed=True, fast=True)
    builder.add_text_field("type", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("words", tokenizer_name="words")
    builder.add_text_field("humps", tokenizer_name="humps")
    builder.add_text_field("bookmark", stored=True, tokenizer_name="raw", index_option="basic")
    return builder.build()


class SearchIndex:
    """Searches from any process. Only the holder of the ingest lock calls `catch_up`."""

    def __init__(self, path: Path, history: History) -> None:
        self.path = path
        self._history = history
        self._schema = _schema()
        self._index: tantivy.Index | None = None
        self._writer: tantivy.IndexWriter | None = None

    def search(self, text: str, *, limit: int, types: Sequence[str] = ()) -> Hits:
        """Events that match, best first. The type `error` selects all that failed."""
        searcher = self._searcher()
        query = self._understand(searcher, text, types) if searcher else None
        if searcher is None or query is None:
            return Hits([], 0)
        result = searcher.search(query, max(limit, 1))  # Tantivy panics at 0.
        best = result.hits[:limit]
        rows = searcher.fast_field_values("row", [address for _, address in best])
        found = (self._history.event_at(int(row or 0)) for row in rows)
        hits = [Hit(*at, score) for at, (score, _) in zip(found, best, strict=True) if at]
        return Hits(hits, _count(result) - (len(rows) - len(hits)))

    def matching_traces(self, text: str) -> set[str]:
        searcher = self._searcher()
        query = self._understand(searcher, text, ()) if searcher else None
        if searcher is None or query is None:
            return set()
        by_trace = {"traces": {"terms": {"field": "trace", "size": _MOST_TRACES}}}
        buckets = searcher.aggregate(query, by_trace)["traces"]["buckets"]
        return set(self._history.trace_ids(int(bucket["key"]) for bucket in buckets).values())

    @property
    def is_behind(self) -> bool:
        bookmark = self._bookmark()
        return bookmark is None or bookmark.revision < self._history.revision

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

    def catch_up(self) -> None:
        # In this order, so that a history disowned meanwhile is never taken for indexed.
        edition, revision = self._edition, self._history.revision
        bookmark = self._bookmark()
        if bookmark is None or bookmark.revision > revision:
            self.clear()
            bookmark = _Bookmark()
        elif bookmark.revision == revision:
            return
        writer = self._open_writer()
        last_row = bookmark.last_row
        for row in self._history.removed_since(bookmark.revision):
            writer.delete_documents_by_query(Query.term_query(self._schema, "row", row))
        for row, trace, event in self._history.changed_since(bookmark.revision):
            if row <= bookmark.last_row:
                writer.delete_documents_by_query(Query.term_query(self._schema, "row", row))
            last_row = max(last_row, row)
            writer.add_document(_document(row, trace, event))
        writer.delete_documents_by_query(Query.term_query(self._schema, "row", _BOOKMARK_ROW))
        mark = Document(bookmark=f"{edition} {revision} {last_row}")
        mark.add_integer("row", _BOOKMARK_ROW)
        writer.add_document(mark)
        writer.commit()

    def clear(self) -> None:
        """Start again from nothing; the next `catch_up` indexes the whole history."""
        self.release()
        shutil.rmtree(self.path, ignore_errors=True)
        if not self.path.is_dir():
            self.path.unlink(missing_ok=True)
            self.path.mkdir()
        self._index = _with_tokenizers(tantivy.Index(self._schema, str(self.path), reuse=False))

    def release(self) -> None:
        """Give up Tantivy's own writer lock, before the ingest lock is given up."""
        if self._writer is not None:
            writer, self._writer = self._writer, None
            writer.wait_merging_threads()

    @property
    def _edition(self) -> str:
        return f"{_VERSION}-{self._history.identity}"

    def _open_writer(self) -> tantivy.IndexWriter:
        assert self._index is not None
        if self._writer is None:
            self._writer = self._index.writer(_WRITER_HEAP, num_threads=1)
        return self._writer

    def _searcher(self) -> tantivy.Searcher | None:
        """None while the index is missing or damaged: the ingesting process will rebuild it."""
        try:
            index = self._index or _with_tokenizers(tantivy.Index.open(str(self.path)))
            index.reload()
            searcher = index.searcher()
            # Tantivy opens a field's files, and so finds them damaged, only when it is searched.
            for field in ("words", "humps"):
                searcher.search(Query.phrase_query(self._schema, field, ["-", "-"]), 1)
        except ValueError:
            self._index = None
            return None
        self._index = index
        return searcher

    def _bookmark(self) -> _Bookmark | None:
        searcher = self._searcher()
        if searcher is None:
            return None
        try:
            hits = searcher.search(Query.term_query(self._schema, "row", _BOOKMARK_ROW), 1).hits
            edition, revision, last_row = searcher.doc(hits[0][1])["bookmark"][0].split()
        except (ValueError, IndexError):
            return None
        return _Bookmark(int(revision), int(last_row)) if edition == self._edition else None

    def _understand(
        self, searcher: tantivy.Searcher, text: str, types: Sequence[str]
    ) -> Query | None:
        for query in readings(self._schema, text):
            if types:
                wanted = [Query.term_query(self._schema, "type", name, "basic") for name in types]
                any_type = Query.boolean_query([(Occur.Should, term) for term in wanted])
                query = every([query, Query.const_score_query(any_type, 0)])
            if searcher.search(query, 1, count=False).hits:
                return query
        return None


def _with_tokenizers(index: tantivy.Index) -> tantivy.Index:
    index.config_reader(reload_policy="manual")
    index.register_tokenizer("words", WORDS)
    index.register_tokenizer("humps", HUMPS)
    return index


def _document(row: int, trace: int, event: Event) -> Document:
    text = searchable(event)
    document = Document()
    document.add_integer("row", row)
    document.add_integer("trace", trace)
    document.add_text("type", event.type)
    if event.outcome == "failed":
        document.add_text("type", FAILED)
    document.add_text("words", spaced(text))
    document.add_text("humps", text)
    return document


def _count(result: tantivy.SearchResult) -> int:
    return int(result.count)  # type: ignore[attr-defined]  # missing from Tantivy's stubs
