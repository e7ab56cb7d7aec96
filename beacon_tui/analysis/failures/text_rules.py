"""A rule about text: a named pattern, with an example that it matches and one that it must not."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class TextRule(NamedTuple):
    name: str
    pattern: str
    example: str
    counterexample: str


def any_of(rules: Iterable[TextRule], flags: int = 0) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{rule.pattern})" for rule in rules), flags)
