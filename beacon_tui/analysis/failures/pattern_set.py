"""Tries many patterns on a text in one pass, which Python's own engine cannot."""

import re
from collections.abc import Iterable
from functools import cached_property

import re2

_LOOK_AROUND = re.compile(r"\(\?<?[!=](?:\\.|[^()\\])*\)")


class PatternSet:
    def __init__(self, patterns: Iterable[re.Pattern[str]]) -> None:
        self._patterns = list(patterns)
        self._unsure = {p for p in self._patterns if _LOOK_AROUND.search(p.pattern)}

    def matching(self, text: str) -> list[re.Pattern[str]]:
        """RE2 has no look-around, so a pattern with any is then tried as it was written."""
        found = (self._patterns[n] for n in self._set.Match(text.encode(errors="replace")) or ())
        return [p for p in found if p not in self._unsure or p.search(text)]

    @cached_property
    def _set(self) -> re2.Set:
        together = re2.Set.SearchSet()
        for pattern in self._patterns:
            case = "(?i)" if pattern.flags & re.IGNORECASE else ""
            together.Add(f"{case}{_LOOK_AROUND.sub('', pattern.pattern)}".encode())
        together.Compile()
        return together
