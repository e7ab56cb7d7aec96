"""What is searched, and how it is cut into words."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from beacon_index.model import Event, strip_escapes
from beacon_index.text.characters import folded, indexed

WORDS = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(130))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .build()
)
# The look-behind comes second, so that the scan can skip from capital to capital.
_TAIL = re.compile(r"[A-Z](?<=[A-Za-z0-9][A-Z])[a-z]{1,30}(?:[A-Z][a-z]{1,30}){0,8}")
_HUMP = re.compile("[A-Z]")
FLAG = re.compile(r"-[A-Za-z][A-Za-z0-9]{0,30}")
_SPACED_FLAG = re.compile(f" {FLAG.pattern}")
_CHANGED_FILE = re.compile(r"\n\+\+\+ (?:b/)?(.+)\n@@")
SearchText = tuple[int, str, str, str, set[str]]
"""An event's time, kinds, words, parts of words and files. A worker process can prepare it."""


def search_text(event: Event) -> SearchText:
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
    return event.timestamp // 1000, " ".join(kinds), indexed(text), parts(text), files(event)


def words(text: str) -> list[str]:
    # A command line that is not UTF-8 arrives with lone surrogates, which Tantivy refuses.
    return WORDS.analyze(indexed(text.encode(errors="replace").decode()))


def parts(text: str) -> str:
    """What cutting into words loses: `barbaz` and `baz` of `fooBarBaz`, and the dash of `-rf`."""
    tails = " ".join(map(_tails, set(_TAIL.findall(text))))
    return tails + "".join(set(_SPACED_FLAG.findall(text))).lower()


def searchable(event: Event) -> str:
    fields = (event.command or event.path or event.mcp_tool or event.tool, event.mcp_server)
    text = "\n".join(filter(None, (*fields, event.text, event.note, event.output, event.diff)))
    if event.arguments:
        text = "\n".join([text, *_strings(event.arguments)])
    return strip_escapes(text)


def files(event: Event) -> set[str]:
    """The files that an event read or changed. A patch can change several."""
    return {event.path, *_CHANGED_FILE.findall(event.diff)} - {"", "/dev/null"}


def plain_path(path: str) -> str:
    """The form in which `file:` compares it."""
    return folded(path).replace("\\", "/")


@lru_cache(maxsize=16384)
def _tails(name: str) -> str:
    return " ".join(name[hump.start() :] for hump in _HUMP.finditer(name)).lower()


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
