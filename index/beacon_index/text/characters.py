"""Text made fit for matching. Standard library only, since hooks use it."""

import re

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
# Thai, kana, Han and Hangul. Left to `re` to compile on first use, which takes a hook 10 ms.
_UNSPACED = "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]"


def strip_escapes(text: str) -> str:
    """Drop colour codes, for matching and searching. Screens show them instead."""
    return _ESCAPE.sub("", text) if "\x1b" in text else text


def spaced(text: str) -> str:
    """Set apart each character of a script without spaces, to be searched as a phrase."""
    return text if text.isascii() else re.sub(_UNSPACED, r" \g<0> ", text)


def readable(name: str) -> str:
    """A name from the system as text that can be stored. A byte that is not UTF-8 is replaced."""
    if name.isascii():
        return name
    try:
        return name.encode(errors="surrogateescape").decode(errors="replace")
    except UnicodeEncodeError:
        return name.encode(errors="replace").decode()
