"""Terms as an engine's queries."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Generic

from beacon_index.search.engine import Engine, Q
from beacon_index.search.filters import Filters
from beacon_index.search.syntax import Term, parse
from beacon_index.text.searchable import FLAG, words

_PASTE_TERMS = 6
_PASTE_SHARE = 0.6
_ABOUT_EVENTS = {"file", "type", "is"}


class SearchQuery(Generic[Q]):
    """What a text asks of one index."""

    def __init__(self, text: str, engine: Engine[Q], now: int) -> None:
        self.wanted: list[Term] = []
        self.unwanted: list[Term] = []
        self.remarks: list[str] = []
        self._engine = engine
        self._kept: dict[str, list[Q]] = defaultdict(list)
        self._dropped: list[Q] = []
        self._names: set[str] = set()
        terms, filters = parse(text), Filters(engine)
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

    def filtered(self, queries: Sequence[Q] = (), but: Sequence[Q] = ()) -> Q:
        """Values of one filter are alternatives, but an event can be in several states."""
        engine = self._engine
        kept = [
            engine.every(some) if name == "is" else engine.any_of(some)
            for name, some in self._kept.items()
        ]
        all_events = [] if queries else [engine.all_events()]
        unscored = map(engine.unscored, (*kept, *all_events))
        return engine.every([*queries, *unscored], [*self._dropped, *but])

    def readings(self) -> Iterator[Q]:
        """Ever looser readings. The first that finds anything is the one meant."""
        if self.is_empty:
            return
        engine = self._engine
        strict = [self._term(term) for term in self.wanted]
        unwanted = [self._exactly(term) for term in self.unwanted]
        yield self.filtered(strict, unwanted)
        if self.wanted and not (last := self.wanted[-1]).closed:
            # Half-way through `DATABASE_UR`.
            *stem, end = words(last.text)
            if stem and last.quoted:
                whole = engine.phrase_prefix([*stem, end])
                yield self.filtered([*strict[:-1], whole], unwanted)
            if stem or len(end) == 1:
                begun = [engine.phrase(stem)] if stem else []
                yield self.filtered([*strict[:-1], *begun, engine.prefix("words", end)], unwanted)
        if len(strict) >= _PASTE_TERMS:
            # A pasted trace has its own paths and line numbers, and its dashes exclude nothing.
            most = engine.any_of(strict, math.ceil(len(strict) * _PASTE_SHARE))
            yield self.filtered([most], [self._exactly(t) for t in self.unwanted if t.quoted])

    def _is_flag(self, before: Term | None, term: Term) -> bool:
        """`rm -rf` is a command, not an exclusion, if the history has it written so."""
        if term.quoted or not FLAG.match(f"-{term.text}"):
            return False
        engine, flag = self._engine, words(term.text)[0]
        if before is None:
            return engine.finds(engine.part(f"-{flag}"))
        if before.name or before not in self.wanted:
            return False
        pair = [words(before.text)[-1], flag]
        follows = engine.any_of([engine.phrase(pair), engine.phrase_prefix(pair)])
        return engine.finds(engine.every([self._flag(term), follows]))

    def _term(self, term: Term) -> Q:
        engine, tokens = self._engine, words(term.text)
        options = [engine.phrase(tokens)]
        # Nearly every event has some word that starts with any one letter.
        if len(tokens) == 1 and not term.closed and (len(tokens[0]) > 1 or term.excluded):
            options.append(engine.prefix("words", tokens[0], 0.3))
            options.append(engine.prefix("parts", tokens[0], 0.2))
        either = engine.any_of(options)
        return engine.every([either, self._flag(term)]) if term.excluded else either

    def _exactly(self, term: Term) -> Q:
        return self._engine.phrase(words(term.text))

    def _flag(self, term: Term) -> Q:
        return self._engine.prefix("parts", f"-{words(term.text)[0]}")
