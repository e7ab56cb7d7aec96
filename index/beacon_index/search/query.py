"""Terms as Tantivy queries."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tantivy import Query, Searcher

from beacon_index.search.filters import Filters
from beacon_index.search.schema import SCHEMA, any_of, every
from beacon_index.search.syntax import Term, parse
from beacon_index.search.text import FLAG, words

_PASTE_TERMS = 6
_PASTE_SHARE = 0.6
_ABOUT_EVENTS = {"file", "type", "is"}


class SearchQuery:
    """What a text asks of one index."""

    def __init__(self, text: str, searcher: Searcher, filters: Filters, now: int) -> None:
        self.wanted: list[Term] = []
        self.unwanted: list[Term] = []
        self.remarks: list[str] = []
        self._searcher = searcher
        self._kept: dict[str, list[Query]] = defaultdict(list)
        self._dropped: list[Query] = []
        self._names: set[str] = set()
        terms = parse(text)
        for before, term in zip([None, *terms], terms, strict=False):
            if term.name and (query := filters.query(term, now)) is not None:
                (self._dropped if term.excluded else self._kept[term.name]).append(query)
                self._names.add(term.name)
            elif term.name:
                self.remarks.append(filters.remark(term))
                (self.unwanted if term.excluded else self.wanted).append(term.as_text())
            elif term.excluded and (before or len(terms) == 1) and self._is_flag(before, term):
                self.wanted.append(term)
            else:
                (self.unwanted if term.excluded else self.wanted).append(term)

    @property
    def is_empty(self) -> bool:
        return not (self.wanted or self.unwanted or self.is_filtered)

    @property
    def is_filtered(self) -> bool:
        return bool(self._names)

    @property
    def fits_summaries(self) -> bool:
        """Whether a trace's summary could answer it, as well as an event."""
        return not self._names & _ABOUT_EVENTS

    def filtered(self, queries: Sequence[Query] = (), but: Sequence[Query] = ()) -> Query:
        """Values of one filter are alternatives, but an event can be in several states."""
        kept = [(every if name == "is" else any_of)(some) for name, some in self._kept.items()]
        # The bookmark is the one document that is not an event.
        all_events = [] if queries else [Query.exists_query("trace")]
        unscored = [Query.const_score_query(query, 0) for query in (*kept, *all_events)]
        return every([*queries, *unscored], [*self._dropped, *but])

    def readings(self) -> Iterator[Query]:
        """Ever looser readings. The first that finds anything is the one meant."""
        if self.is_empty:
            return
        strict = [_term(term) for term in self.wanted]
        unwanted = [_exactly(term) for term in self.unwanted]
        yield self.filtered(strict, unwanted)
        if self.wanted and not (last := self.wanted[-1]).closed:
            # Half-way through `DATABASE_UR`.
            *stem, end = words(last.text)
            if stem and last.quoted:
                whole = Query.phrase_prefix_query(SCHEMA, "words", [*stem, end])
                yield self.filtered([*strict[:-1], whole], unwanted)
            if stem or len(end) == 1:
                begun = [_phrase(stem)] if stem else []
                yield self.filtered([*strict[:-1], *begun, _prefix("words", end)], unwanted)
        if len(strict) >= _PASTE_TERMS:
            # A pasted trace has its own paths and line numbers, and its dashes exclude nothing.
            most = any_of(strict, math.ceil(len(strict) * _PASTE_SHARE))
            yield self.filtered([most], [_exactly(t) for t in self.unwanted if t.quoted])

    def _is_flag(self, before: Term | None, term: Term) -> bool:
        """`rm -rf` is a command, not an exclusion, if the history has it written so."""
        if term.quoted or not FLAG.match(f"-{term.text}"):
            return False
        if before is None:
            return self._finds(_exact_flag(term))
        if before.name or before not in self.wanted:
            return False
        pair: list[str | tuple[int, str]] = [words(before.text)[-1], words(term.text)[0]]
        follows = [
            Query.phrase_query(SCHEMA, "words", pair),
            Query.phrase_prefix_query(SCHEMA, "words", pair),
        ]
        return self._finds(every([_flag(term), any_of(follows)]))

    def _finds(self, query: Query) -> bool:
        return bool(self._searcher.search(query, 1, count=False).hits)


def _term(term: Term) -> Query:
    tokens = words(term.text)
    options = [_phrase(tokens)]
    # Nearly every event has some word that starts with any one letter.
    if len(tokens) == 1 and not term.closed and (len(tokens[0]) > 1 or term.excluded):
        options.append(Query.boost_query(_prefix("words", tokens[0]), 0.3))
        options.append(Query.boost_query(_prefix("parts", tokens[0]), 0.2))
    return every([any_of(options), _flag(term)]) if term.excluded else any_of(options)


def _exactly(term: Term) -> Query:
    return _phrase(words(term.text))


def _exact_flag(term: Term) -> Query:
    return Query.term_query(SCHEMA, "parts", f"-{words(term.text)[0]}", "basic")


def _flag(term: Term) -> Query:
    return _prefix("parts", f"-{words(term.text)[0]}")


def _phrase(tokens: list[str]) -> Query:
    if len(tokens) == 1:
        return Query.term_query(SCHEMA, "words", tokens[0], "freq")
    return Query.phrase_query(SCHEMA, "words", list(tokens))


def _prefix(field: str, token: str) -> Query:
    return Query.fuzzy_term_query(SCHEMA, field, token, distance=0, prefix=True)
