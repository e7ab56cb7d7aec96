"""The fields of the index, and an event as a document of them."""

from collections.abc import Iterable, Sequence

import tantivy
from tantivy import Document, Occur, Query

from beacon_index.model import Event
from beacon_index.search.text import files, parts, searchable
from beacon_index.text.characters import indexed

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


def document(row: int, trace: int, event: Event) -> Document:
    text = searchable(event)
    kinds: list[str] = [event.type, event.outcome]
    if event.outcome == "failed":
        kinds.append("error")
    elif event.type == "error":
        kinds.append("failed")
    if event.type == "file":
        kinds.append("edit" if event.is_edit else "read")
    if event.agent:
        kinds.append("subagent")
    made = Document()
    made.add_integer("row", row)
    made.add_integer("trace", trace)
    made.add_integer("time", event.timestamp // 1000)
    made.add_text("kind", " ".join(kinds))
    made.add_text("words", indexed(text))
    made.add_text("parts", parts(text))
    for path in files(event):
        made.add_text("file", path)
    return made


def every(queries: Iterable[Query], but: Iterable[Query] = ()) -> Query:
    wanted = [(Occur.Must, query) for query in queries]
    return Query.boolean_query([*wanted, *((Occur.MustNot, query) for query in but)])


def any_of(queries: Iterable[Query], at_least: int | None = None) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries], at_least)


def one_of(field: str, values: Sequence[int] | Sequence[str]) -> Query:
    return Query.term_set_query(SCHEMA, field, values)
