"""Typed text as Tantivy queries. Nothing here is syntax, so no query is an error."""

import math
import re
from collections.abc import Iterator

from tantivy import Occur, Query, Schema

from beacon_index.search.text import HUMPS, words

_MOST_TERMS = 120
_PASTE_TERMS = 6


def readings(schema: Schema, text: str) -> Iterator[Query]:
    """Ever looser readings of `text`. The first that finds anything is the one meant."""
    terms = [term for term in dict.fromkeys(text.split()) if words(term)][-_MOST_TERMS:]
    if not terms:
        return
    strict = [_term(schema, term) for term in terms]
    yield every(strict)
    # Half-way through `DATABASE_UR` or `barBa`.
    for field, tokens in (("words", words(terms[-1])), ("humps", _humps(terms[-1]))):
        if len(tokens) > 1:
            *stem, last = tokens
            yield every([*strict[:-1], _phrase(schema, field, stem), _prefix(schema, field, last)])
    if len(terms) >= _PASTE_TERMS:
        # A pasted trace has its own paths and line numbers.
        yield Query.boolean_query(
            [(Occur.Should, query) for query in strict], math.ceil(len(strict) * 0.6)
        )


def every(queries: list[Query]) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def _term(schema: Schema, term: str) -> Query:
    tokens = words(term)
    options = [_phrase(schema, "words", tokens)]
    if len(tokens) == 1:
        options.append(Query.boost_query(_prefix(schema, "words", tokens[0]), 0.3))
    if humps := _humps(term):
        options.append(Query.boost_query(_phrase(schema, "humps", humps), 0.2))
    return Query.boolean_query([(Occur.Should, option) for option in options])


def _humps(term: str) -> list[str]:
    is_name = re.fullmatch(r"[A-Za-z][a-z]+(?:[A-Z][a-z]+)*", term)
    return HUMPS.analyze(term[0].upper() + term[1:]) if is_name else []


def _phrase(schema: Schema, field: str, tokens: list[str]) -> Query:
    if len(tokens) == 1:
        return Query.term_query(schema, field, tokens[0])
    return Query.phrase_query(schema, field, list(tokens))


def _prefix(schema: Schema, field: str, token: str) -> Query:
    return Query.fuzzy_term_query(schema, field, token, distance=0, prefix=True)
