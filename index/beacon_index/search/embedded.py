"""Tantivy as the engine behind the search syntax."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from tantivy import FieldType, Query, Searcher

from beacon_index.history import History
from beacon_index.model import Project
from beacon_index.search.catalogue import Listed, listed
from beacon_index.search.filters import has_part
from beacon_index.search.schema import SCHEMA, any_of, every, one_of
from beacon_index.text.searchable import plain_path


class Embedded:
    """Holds for one state of the index and the history."""

    every = staticmethod(every)
    any_of = staticmethod(any_of)

    def __init__(self, searcher: Searcher, history: History) -> None:
        self._searcher, self._history = searcher, history

    def phrase(self, tokens: Sequence[str]) -> Query:
        if len(tokens) == 1:
            return Query.term_query(SCHEMA, "words", tokens[0], "freq")
        return Query.phrase_query(SCHEMA, "words", list(tokens))

    def phrase_prefix(self, tokens: Sequence[str]) -> Query:
        return Query.phrase_prefix_query(SCHEMA, "words", list(tokens))

    def prefix(self, field: str, token: str, boost: float = 1) -> Query:
        begun = Query.fuzzy_term_query(SCHEMA, field, token, distance=0, prefix=True)
        return Query.boost_query(begun, boost)

    def part(self, token: str) -> Query:
        return Query.term_query(SCHEMA, "parts", token, "basic")

    def unscored(self, query: Query) -> Query:
        return Query.const_score_query(query, 0)

    def all_events(self) -> Query:
        return Query.exists_query("trace")  # The bookmark is the one document without it.

    def of_kinds(self, kinds: Sequence[str]) -> Query:
        return one_of("kind", kinds)

    def of_harnesses(self, harnesses: Collection[str]) -> Query:
        return one_of("trace", [trace.row for trace in self._traces if trace.harness in harnesses])

    def of_projects(self, projects: Collection[Project]) -> Query:
        return one_of("trace", [trace.row for trace in self._traces if trace.project in projects])

    def of_traces(self, trace_ids: Collection[str]) -> Query:
        return one_of("trace", [trace.row for trace in self._traces if trace.id in trace_ids])

    def of_files(self, part: str) -> Query | None:
        paths = [path for path, plain in self._files.items() if has_part(plain, part)]
        return one_of("file", paths) if paths else None

    def between(self, first: int, end: int) -> Query:
        return Query.range_query(SCHEMA, "time", FieldType.Integer, first, end, include_upper=False)

    def finds(self, query: Query) -> bool:
        return bool(self._searcher.search(query, 1, count=False).hits)

    def harnesses(self) -> Iterable[str]:
        return (trace.harness for trace in self._traces)

    def projects(self) -> Iterable[Project]:
        return (trace.project for trace in self._traces)

    def files(self, part: str) -> Iterable[str]:
        return (path for path, plain in self._files.items() if part in plain)

    @cached_property
    def _traces(self) -> list[Listed]:
        return listed(self._history)

    @cached_property
    def _files(self) -> dict[str, str]:
        """Each path with the form that it is compared in, the most touched first."""
        counted = sorted(self._searcher.terms_with_prefix("file", ""), key=lambda pair: -pair[1])
        return {path: plain_path(path) for path, _ in counted}
