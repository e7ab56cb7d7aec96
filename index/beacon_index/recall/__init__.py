"""Which lessons answer a question. Standard library only, so that a hook starts quickly."""

from beacon_index.recall.cards import Card, RecallQuery
from beacon_index.recall.failures import failure_score
from beacon_index.recall.lesson_index import Hit, LessonIndex, Strictness
from beacon_index.recall.uses import Occasion, claim

__all__ = [
    "Card",
    "Hit",
    "LessonIndex",
    "Occasion",
    "RecallQuery",
    "Strictness",
    "claim",
    "failure_score",
]
