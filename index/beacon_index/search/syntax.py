"""Typed text as terms. What does not fit the grammar is a word, so no query is an error."""

import re
from typing import NamedTuple

from beacon_index.text.searchable import words

FILTERS = ("harness", "project", "file", "type", "is", "since", "until")
_MOST_TERMS = 120
_MOST_CHARACTERS = 20_000
_TERM = re.compile(
    rf"""(?P<minus>-(?=["“]|[^\W\d]))?
    (?:(?P<name>{"|".join(FILTERS)}):(?!//|:|\s+\S))?  # Not file://x, type::y or `type: z`.
    (?:["“](?P<quoted>[^"”]*)(?P<closed>["”])?|(?P<bare>\S*))""",
    re.VERBOSE | re.IGNORECASE | re.UNICODE,
)


class Term(NamedTuple):
    """A word, a phrase or, with a `name`, a filter."""

    text: str
    name: str = ""
    excluded: bool = False
    quoted: bool = False
    closed: bool = False
    """Its closing quote was typed, so its last word is whole."""
    start: int = 0
    end: int = 0

    @property
    def values(self) -> list[str]:
        return list(filter(None, [self.text] if self.quoted else self.text.split(",")))

    def as_text(self) -> "Term":
        return self._replace(text=f"{self.name}:{self.text}", name="")


def scan(text: str) -> list[Term]:
    return [
        Term(
            found["bare"] or found["quoted"] or "",
            (found["name"] or "").lower(),
            bool(found["minus"]),
            found["quoted"] is not None,
            bool(found["closed"]),
            *found.span(),
        )
        for found in _TERM.finditer(text)
        if found[0]
    ]


def parse(text: str) -> list[Term]:
    """The terms that can select something. Of a long paste, the end says most."""
    terms = (term._replace(start=0, end=0) for term in scan(text[-_MOST_CHARACTERS:]))
    telling = (term for term in terms if (term.values if term.name else words(term.text)))
    return list(dict.fromkeys(telling))[-_MOST_TERMS:]
