"""Comparing texts word by word."""

import re
from difflib import SequenceMatcher

from beacon_index.text.words import words

_MOST_COMPARED_WORDS = 400


def changed_words(before: str, after: str) -> tuple[list[range], list[range]]:
    """The stretches of each command that the other does not have."""
    old, new = (list(re.finditer(r"\S+", text))[:_MOST_COMPARED_WORDS] for text in (before, after))
    matcher = SequenceMatcher(None, [m[0] for m in old], [m[0] for m in new], autojunk=False)
    removed, added = [], []
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal" and old_end > old_start:
            removed.append(range(old[old_start].start(), old[old_end - 1].end()))
        if tag != "equal" and new_end > new_start:
            added.append(range(new[new_start].start(), new[new_end - 1].end()))
    return removed, added


def vocabulary(text: str) -> set[str]:
    """Its words, without numbers and very short ones."""
    return {word for word in words(text[:2000]) if len(word) > 2 and not word[0].isdigit()}


def overlap(one: set[str], other: set[str]) -> float:
    """The share of the smaller set that the other has too."""
    return len(one & other) / min(len(one), len(other)) if one and other else 0
