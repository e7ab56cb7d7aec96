"""RE2, set up for the built-in rules."""

from typing import Any

import re2

OPTIONS = re2.Options()
OPTIONS.max_mem = 32 << 20
# The rules look only for ASCII. Taking each byte for a character makes their automata far smaller.
OPTIONS.encoding = re2.Options.Encoding.LATIN1


def compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode(), OPTIONS)
