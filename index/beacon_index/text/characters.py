"""Text made fit for matching. Standard library only, since hooks use it."""

import re
import unicodedata

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
# Thai, kana, Han and Hangul. Left to `re` to compile on first use, which takes a hook 10 ms.
_UNSPACED = "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]"
# Symbols are left alone: `™` would become two letters, and join the word before it.
FOLDABLE = "[^\x00-\x7f\u2000-\u2bff]"
_ASCII = bytes(range(128))
# Accents, and the vowel signs that Hebrew and Arabic mostly leave out.
_MARKS = (
    range(0x300, 0x370),
    range(0x591, 0x5BE),
    (0x5BF, 0x5C1, 0x5C2, 0x5C7),
    range(0x64B, 0x660),
    (0x640, 0x670),
)
_PLAIN = {code: "" for codes in _MARKS for code in codes} | {
    ord("ς"): "\N{GREEK SMALL LETTER SIGMA}",
    ord("ß"): "ss",
}


def strip_escapes(text: str) -> str:
    """Drop colour codes, for matching and searching. Screens show them instead."""
    return _ESCAPE.sub("", text) if "\x1b" in text else text


def spaced(text: str) -> str:
    """Set apart each character of a script without spaces, to be searched as a phrase."""
    return re.sub(_UNSPACED, r" \g<0> ", text) if has_foldable(text) else text


def unaccented(text: str) -> str:
    """One spelling for composed, decomposed, full-width and accented letters. Case is kept."""
    return re.sub(f"{FOLDABLE}+", _plain, text) if has_foldable(text) else text


def folded(text: str) -> str:
    """For comparing text in any case and spelling."""
    return unaccented(text).lower().replace("ς", "\N{GREEK SMALL LETTER SIGMA}")


def has_words(text: str, query: str) -> bool:
    """Whether each word of the query is somewhere in the text, whole or not."""
    plain = folded(text)
    return all(word in plain for word in folded(query).split())


def indexed(text: str) -> str:
    """Text as both full-text indexes take it. Changing this means rebuilding them."""
    return spaced(unaccented(text))


def reindexed(text: str) -> str:
    """`indexed`, for text that has been `spaced` already."""
    return indexed(re.sub(f" ({_UNSPACED}) ", r"\1", text))


def has_foldable(text: str) -> bool:
    """Most long texts have only a few arrows or dashes, which this finds out ten times faster."""
    if text.isascii():
        return False
    rest = text.encode(errors="replace").translate(None, _ASCII).decode()
    return re.search(FOLDABLE, rest) is not None


def _plain(letters: re.Match[str]) -> str:
    apart = unicodedata.normalize("NFKD", letters[0])
    return unicodedata.normalize("NFC", apart.translate(_PLAIN))


def readable(name: str) -> str:
    """A name from the system as text that can be stored. A byte that is not UTF-8 is replaced."""
    if name.isascii():
        return name
    try:
        return name.encode(errors="surrogateescape").decode(errors="replace")
    except UnicodeEncodeError:
        return name.encode(errors="replace").decode()
