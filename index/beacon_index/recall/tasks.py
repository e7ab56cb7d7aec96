"""Whether a lesson bears on a task that is told in words.

A lesson's title, trigger and tags say when it applies; its body says what to do, and counts for
less. A word that many lessons have names a topic, not a situation.
"""

import math
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache

from beacon_index.recall.cards import Card, RecallQuery
from beacon_index.text.characters import indexed
from beacon_index.text.words import alike, words, worth

_TOKENIZER = "porter unicode61 remove_diacritics 2"
_ENOUGH = 0.7
_TOPICAL = 0.35
"""How fast a word loses weight as more lessons have it."""
_PLAIN_WORD = 0.65
"""In a task, unlike an error, even `add` and `test` say what is about to be done."""
_ANOTHER_WORD = 0.7
_LONE = 0.3
_IN_THE_BODY = 0.3
_USUAL_SENTENCE = 5
"""The total `worth` of a typical sentence. Matches in a longer one count for less."""
_MOST_SENTENCES = 40


def task_scores(
    cards: Sequence[Card], question: RecallQuery, crowding: Callable[[str], float]
) -> list[float]:
    """1 or more means that a lesson applies. `crowding` is how many lessons have a stem."""
    sentences = [words(sentence) for sentence in question.sentences[:_MOST_SENTENCES]]
    others = {word: alike(word) for sentence in sentences for word in sentence if worth(word)}
    asked = list(set(others).union(*others.values()))
    stems = _stems([*asked, *(text for card in cards for text in (card.heading, card.body))])
    stem_of = {word: min(found, default=word) for word, found in zip(asked, stems, strict=False)}

    @cache
    def weight(word: str) -> float:
        rarity = 1 / (1 + _TOPICAL * math.log(max(crowding(stem_of[word]), 1)))
        return max(worth(word), _PLAIN_WORD) * rarity

    def score(sentence: set[str], heading: set[str], body: set[str]) -> float:
        found: dict[str, float] = {}
        for word in sentence:
            readings = [(word, 1.0), *((other, _ANOTHER_WORD) for other in others[word])]
            value, stem = max(
                (
                    (share * weight(said) * (1 if stem in heading else _IN_THE_BODY), stem)
                    for said, share in readings
                    if (stem := stem_of[said]) in heading or stem in body
                ),
                default=(0, ""),
            )
            found[stem] = max(value, found.get(stem, 0))
        # One word in common is a coincidence more often than two lesser ones are.
        matched = sum(found.values()) - _LONE * max(found.values(), default=0)
        length = max(sum(map(worth, sentence)) / _USUAL_SENTENCE, 1)
        return matched / math.sqrt(length) / _ENOUGH

    fields, telling = stems[len(asked) :], [others.keys() & sentence for sentence in sentences]
    return [
        max((score(sentence, heading, body) for sentence in telling), default=0)
        for heading, body in zip(fields[::2], fields[1::2], strict=True)
    ]


def _stems(texts: Sequence[str]) -> list[set[str]]:
    """SQLite's stemmer is the one that indexes the lessons, and needs no import."""
    found: list[set[str]] = [set() for _ in texts]
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(f"CREATE VIRTUAL TABLE texts USING fts5 (text, tokenize = '{_TOKENIZER}')")
        scratch.execute("CREATE VIRTUAL TABLE stems USING fts5vocab (texts, instance)")
        rows = enumerate(map(indexed, texts))
        scratch.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", rows)
        for row, stem in scratch.execute("SELECT doc, term FROM stems"):
            found[row].add(stem)
    return found
