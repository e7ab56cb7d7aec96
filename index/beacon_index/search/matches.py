"""Where in a text the words of a query are, for snippets and highlights."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache

from beacon_index.model import Event, one_line
from beacon_index.search.syntax import parse
from beacon_index.text.characters import FOLDABLE, folded, has_foldable
from beacon_index.text.searchable import searchable, words

_MOST_MARKED = 24
_LEAD = 24
_BETWEEN = r"[\W_]{0,40}"
# With what composes with it: the rest of a Hangul syllable, or a kana's voicing mark.
_LETTER = f"{FOLDABLE}[\u1160-\u11ff\u3099\u309a\uff9e\uff9f]*"
_folded_letter = lru_cache(maxsize=8192)(folded)


class Matcher:
    def __init__(self, terms: Sequence[str] = ()) -> None:
        cut = [tokens[:_MOST_MARKED] for tokens in map(words, terms[-_MOST_MARKED:]) if tokens]
        self._terms = sorted(cut, key=lambda tokens: -sum(map(len, tokens)))
        self._whole = [token for tokens in cut for token in tokens][:_MOST_MARKED]

    def spans(self, text: str) -> list[tuple[int, int]]:
        plain = _Folded(text)
        return [span for tokens in self._terms for span in plain.spans(tokens)]

    def best(self, text: str) -> int:
        """Where the terms stand together, or else the longest of them."""
        choices = [self._whole] * (len(self._terms) > 1) + self._terms[:6]
        plain = _Folded(text)
        return next((start for tokens in choices for start, _ in plain.spans(tokens)), 0)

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


class _Folded:
    """A text in the form that is searched, and the way back to its own positions."""

    def __init__(self, original: str) -> None:
        self._original = original
        self._starts, self._shifts = [0], [0]
        """From each start on, a position in the original is this much further."""
        self._text = original.lower()
        if has_foldable(original) and (
            folded(original) != self._text or len(self._text) != len(original)
        ):
            self._text = re.sub(_LETTER, self._fold, original).lower()

    def spans(self, tokens: list[str]) -> Iterator[tuple[int, int]]:
        """Matches that start a word, or a hump of one."""
        text = self._original
        for match in re.finditer(_BETWEEN.join(map(re.escape, tokens)), self._text):
            start, end = map(self._place, match.span())
            before, first = text[start - 1 : start], text[start : start + 1]
            if not (
                before.isalnum() and before.isascii() and first.isascii() and not first.isupper()
            ):
                yield start, end

    def _fold(self, letter: re.Match[str]) -> str:
        plain = _folded_letter(letter[0])
        if len(plain) != len(letter[0]):
            self._shifts.append(self._shifts[-1] + len(letter[0]) - len(plain))
            self._starts.append(letter.end() - self._shifts[-1])
        return plain

    def _place(self, at: int) -> int:
        return min(at + self._shifts[bisect_right(self._starts, at) - 1], len(self._original))
