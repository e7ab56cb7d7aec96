"""Which lessons answer a question. Standard library only, so that a hook starts quickly."""

from beacon_index.recall.cards import Card, Question
from beacon_index.recall.failures import failure_score
from beacon_index.recall.shelf import Hit, Shelf, Strictness
from beacon_index.recall.uses import Occasion, claim

__all__ = ["Card", "Hit", "Occasion", "Question", "Shelf", "Strictness", "claim", "failure_score"]
