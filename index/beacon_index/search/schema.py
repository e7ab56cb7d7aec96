"""The fields of the index, and an event as a document of them."""

from collections.abc import Iterable, Sequence

import tantivy
from tantivy import Document, Occur, Query

from beacon_index.text.searchable import SearchText

# Raise it when the schema or the words change: the index is then rebuilt.
VERSION = 3


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("row", indexed=True, fast=True)
    builder.add_integer_field("trace", indexed=True, fast=True)
    builder.add_integer_field("time", fast=True)
    builder.add_text_field("words", tokenizer_name="words")
    for name in ("parts", "kind"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="basic")
    builder.add_text_field("file", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("bookmark", stored=True, tokenizer_name="raw", index_option="basic")
    return builder.build()


SCHEMA = _schema()


PreparedTexts = dict[tuple[str, int], SearchText]
"""By the event's id and checksum, so that one is never used for an event that has changed."""


def document(row: int, trace: int, text: SearchText) -> Document:
    time, kinds, words, word_parts, paths = text
    made = Document()
    made.add_integer("row", row)
    made.add_integer("trace", trace)
    made.add_integer("time", time)
    made.add_text("kind", kinds)
    made.add_text("words", words)
    made.add_text("parts", word_parts)
    for path in paths:
        made.add_text("file", path)
    return made


def every(queries: Iterable[Query], but: Iterable[Query] = ()) -> Query:
    wanted = [(Occur.Must, query) for query in queries]
    return Query.boolean_query([*wanted, *((Occur.MustNot, query) for query in but)])


def any_of(queries: Iterable[Query], at_least: int | None = None) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries], at_least)


def one_of(field: str, values: Sequence[int] | Sequence[str]) -> Query:
    return Query.term_set_query(SCHEMA, field, values)
