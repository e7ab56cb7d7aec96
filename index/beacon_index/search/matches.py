"""Where in a text the words of a query are, for snippets and highlights."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from beacon_index.model import Event, one_line
from beacon_index.search.syntax import parse
from beacon_index.search.text import searchable, words

_MOST_MARKED = 24
_LEAD = 24
_BETWEEN = r"[\W_]{0,40}"
_ACCENTED = re.compile("[\u00c0-\u024f\u1e00-\u1eff]")


class Matcher:
    def __init__(self, terms: Sequence[str] = ()) -> None:
        cut = [tokens[:_MOST_MARKED] for tokens in map(words, terms[-_MOST_MARKED:]) if tokens]
        self._terms = sorted(cut, key=lambda tokens: -sum(map(len, tokens)))
        self._whole = [token for tokens in cut for token in tokens][:_MOST_MARKED]

    def spans(self, text: str) -> list[tuple[int, int]]:
        folded = _folded(text)
        return [span for tokens in self._terms for span in _spans(tokens, text, folded)]

    def best(self, text: str) -> int:
        """Where the terms stand together, or else the longest of them."""
        choices = [self._whole] * (len(self._terms) > 1) + self._terms[:6]
        folded = _folded(text)
        return next((start for tokens in choices for start, _ in _spans(tokens, text, folded)), 0)

    def snippet(self, event: Event, width: int = 200) -> str:
        """The event's text from just before the best match."""
        text = searchable(event)
        at = self.best(text)
        start = max(at - _LEAD, text.rfind("\n", 0, at) + 1)
        cut = "…" if start and text[start - 1] != "\n" else ""
        return cut + one_line(text[start:], width)


def snippet(event: Event, query: str, width: int = 200) -> str:
    terms = [term.text for term in parse(query) if not (term.name or term.excluded)]
    return Matcher(terms).snippet(event, width)


def _folded(text: str) -> str:
    """In lower case and without accents, with each character where it was."""
    if not text.isascii():
        text = _ACCENTED.sub(lambda letter: unicodedata.normalize("NFD", letter[0])[0], text)
    return text.lower()


def _spans(tokens: list[str], text: str, folded: str) -> Iterator[tuple[int, int]]:
    """Matches that start a word, or a hump of one."""
    for match in re.finditer(_BETWEEN.join(map(re.escape, tokens)), folded):
        before, first = text[match.start() - 1 : match.start()], text[match.start()]
        if not (before.isalnum() and before.isascii() and first.isascii() and not first.isupper()):
            yield match.span()
