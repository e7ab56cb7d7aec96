"""What is searched, and how it is cut into words."""

import re
from collections.abc import Iterator

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from beacon_index.model import Event, one_line, strip_escapes
from beacon_index.model.text import spaced

WORDS = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(130))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .build()
)
# The capitalised parts of a name, so that `barBaz` finds `fooBarBaz`.
HUMPS = TextAnalyzerBuilder(Tokenizer.regex("[A-Z][a-z]{1,30}")).filter(Filter.lowercase()).build()


def words(text: str) -> list[str]:
    # A command line that is not UTF-8 arrives with lone surrogates, which Tantivy refuses.
    return WORDS.analyze(spaced(text.encode(errors="replace").decode()))


def searchable(event: Event) -> str:
    fields = (event.command or event.path or event.mcp_tool or event.tool, event.mcp_server)
    payload = (event.text, event.note, event.output, event.diff, *_strings(event.arguments))
    return strip_escapes("\n".join(filter(None, (*fields, *payload))))


def snippet(event: Event, query: str, width: int = 200) -> str:
    """The event's text from just before the best match."""
    text = searchable(event)
    needles = [query.strip(), *sorted(query.split(), key=len, reverse=True)[:8], *words(query)[:8]]
    matches = (re.search(re.escape(needle), text, re.IGNORECASE) for needle in needles)
    at = next((match.start() for match in matches if match), 0)
    start = max(at - 24, text.rfind("\n", 0, at) + 1)
    cut = "…" if start and text[start - 1] != "\n" else ""
    return cut + one_line(text[start:], width)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
