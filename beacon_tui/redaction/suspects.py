"""Finds the few names in a text that deserve a closer look, since that look is slow.

These patterns are for RE2, and avoid counted repeats, which multiply the states that it must build.
"""

import re
from collections.abc import Iterator
from typing import Any

from beacon_tui.redaction.engine import compiled
from beacon_tui.redaction.names import CLEAR_ENDINGS, DOUBTFUL_ENDINGS

LONGEST_NAME = 80
FARTHEST = 160
"""How far from its name a value can begin."""
_STRETCH, _OVERLAP = 8192, 512
_REST = r"(?:[A-Z\d_.-][\w.-]*)?"
_CLEAR = rf"(?:{CLEAR_ENDINGS})(?:[A-Z\d_]*|[_.-]?(?i:prod|dev|test|old|new|value|confirm)\w*)"
_ASSIGNS = r"""[\\"'`\[\]*]*[ \t]*[:?]?[=:]"""
DIGIT_IN_A_WORD = r"(?:[A-Za-z]\d|\d[A-Za-z!]|[a-z][A-Z][a-z]?[A-Z])"
_SYMBOL = r"[\d@#%^+!]"
_ASSIGNED = (
    # A value that is quoted, has a symbol, or is on the next line.
    rf"""{_ASSIGNS}[ \t>*]*(?:[bfrN]?["'`\xe2][^\s"'`]|\\|[^\s,]*{_SYMBOL}|\|?\s*\n)""",
    # Plain words, as a shell or YAML has them.
    r"=[A-Za-z$]|[ \t]*[:=][ \t]*(?:[a-z]+-|[a-z]{7,}(?:[\s,;]|$))",
    # After a type.
    r"""\??: ?[&A-Za-z][^\n=,(]*= ?[bfr]?["'`]""",
    # In an XML element.
    r">\s*[^\s<]",
    # In the next field.
    r"[\W\d]+(?i:(?:parameter)?value|default|key>)",
)
_OPTION = r"(?:--[\w-]*|(?:ENV|ARG|set(?:env|x| -[gxU]+)?) +\w*)"
_OPTION_VALUE = (
    rf"""(?:["'],|[ \t]+(?:["'][^$<]|\\\s+[^\s-]|\S*(?:{_SYMBOL}|[a-z][A-Z])|[a-z-]{{10}}))"""
)
_NOT_PLAIN = rf"{_ASSIGNS}>?[ \t]*(?:\w+ )?[^\s,]*{DIGIT_IN_A_WORD}"
_ADJACENT = "|".join(
    (
        f"{_CLEAR}(?:{'|'.join(_ASSIGNED)})",
        f"(?:{DOUBTFUL_ENDINGS}|{CLEAR_ENDINGS}){_REST}{_NOT_PLAIN}",
        f"{_OPTION}{_CLEAR}{_OPTION_VALUE}",
        rf"""name"?: *"?\w*{_CLEAR}\b|ENV \w*{_CLEAR} """,
        r"\bPASS=|--pass ",
    )
)
_JUMBLE = r"\d[A-Za-z]+\d|\d[a-z]*[A-Z]|[A-Z]\d[a-z]|[a-z][A-Z][a-z][A-Z][a-z]?[A-Z]"
_NEARBY = (
    rf"(?i:passw(?:or)?d|passphrase)[^\n]*?{DIGIT_IN_A_WORD}"
    rf"|(?:{_CLEAR}|AUTH)[^\w\n][^\n]*?(?:{_JUMBLE})"
)
HINT = (
    rf"(?:{_CLEAR}|AUTH)(?:\W|$)|\bPASS=|--pass "
    rf"|(?:{DOUBTFUL_ENDINGS}|{CLEAR_ENDINGS}){_REST}{_NOT_PLAIN}"
)
"""What every text holds in which a suspect can be found."""
_ADJACENT_SEARCH, _NEARBY_SEARCH = compiled(_ADJACENT), compiled(_NEARBY)
_NAME = re.compile(rb"[\w.-]*")
_STEM = re.compile(
    rb"pass|pw|ps[wk]|mnem|secret|token|cred|key|auth|bearer|jwt|salt|pepper|hmac|cookie|sig"
    rb"|sessid|pat|pin"
)
_NAME_CHARACTERS = bytes(code for code in range(128) if re.fullmatch(r"[\w.-]", chr(code)))


def searches(data: bytes) -> tuple[Iterator[int], Iterator[int]]:
    """Places inside names that have a value beside them, and that have one a few words on."""
    adjacent = _matches(_ADJACENT_SEARCH, data)
    nearby = ((max(a, z - FARTHEST), z) for a, z in _matches(_NEARBY_SEARCH, data))
    return _stems(adjacent, data), _stems(nearby, data)


def name_around(data: bytes, at: int) -> tuple[int, int]:
    before, rest = data[max(at - LONGEST_NAME, 0) : at], _NAME.match(data, at)
    start = at - len(before) + len(before.rstrip(_NAME_CHARACTERS))
    is_after_an_escape = data[start - 1 : start] == b"\\" and data[start] in b"nrt"
    return start + is_after_an_escape, rest.end() if rest else at


def _matches(pattern: Any, data: bytes) -> Iterator[tuple[int, int]]:
    """A stretch at a time: for each match, one branch may read to the end before another wins."""
    for start in range(0, len(data), _STRETCH):
        for match in pattern.finditer(data, start, start + _STRETCH + _OVERLAP):
            yield match.span()


def _stems(spans: Iterator[tuple[int, int]], data: bytes) -> Iterator[int]:
    for first, last in spans:
        # A match can end inside the next name.
        yield from (first + stem.start() for stem in _STEM.finditer(data[first : last + 8].lower()))
