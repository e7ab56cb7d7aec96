"""Characters that a person cannot see and a model can read. Standard library only, for the hook."""

import re
from typing import NamedTuple

# Unicode's default-ignorable characters, then others that are drawn as a blank or as a box:
# annotation marks, layout controls, the empty braille cell, private use and non-characters.
_HIDDEN = (
    "[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ufe00-\ufe0f\ufeff\uffa0\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\ufff0-\ufffc\U00013430-\U00013440\U00016fe4\U0001d159\u2800\ue000-\uf8ff\ufdd0-\ufdef"
    "\ufffe\uffff\U0001fffe\U0001ffff\U0002fffe\U0002ffff\U0003fffe-\U0010ffff]+"
)

# Sets of neighbours, as the first and last character of each range.
_EMOJI = (
    "©©®®‼‼⁉⁉™™\u2139\u2139\u2194\u21aa\u231a\u23fa\u24c2\u24c2\u25aa\u27bf\u2934\u2935"
    "\u2b05\u2b55\u3030\u3030\u303d\u303d\u3297\u3299\U0001f000\U0001faff"
)
_JOINING = (  # Hebrew, Arabic and its kin, the scripts of India, Tibetan, Myanmar, Khmer, Mongolian
    "\u0591\u0dff\u0f00\u109f\u1780\u18af\u1b00\u1b7f\u2d30\u2d7f\ufb1d\ufdff\ufe70\ufefc"
    "\U00011000\U00011fff\U0001e900\U0001e95f"
)
_UNSPACED = "\u0e00\u0eff\u1000\u109f\u1780\u17ff"  # Thai, Lao, Myanmar, Khmer
_HAN = "\u3400\u9fff\uf900\ufaff\U00020000\U000323af"
_WITH_VARIANTS = f"{_HAN}\u1000\u109f\u2200\u22ff\u2a00\u2aff\u3001\u3002\uff01\uff1f"
_BRAILLE, _HIEROGLYPHS = "\u2801\u28ff", "\U00013000\U0001342f"
_FLAG = "\N{WAVING BLACK FLAG}"


def as_tags(text: str) -> str:
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


# Any other tags after a flag are drawn as the plain flag, so they could spell anything.
_REGIONS = [as_tags(f"{region}\x7f") for region in ("gbeng", "gbsct", "gbwls")]


class Use(NamedTuple):
    """Where a hidden character changes how its neighbours are drawn, and so is kept."""

    name: str
    pattern: str
    before: str
    after: str
    example: str
    counterexample: str

    def kept(self, before: str, run: str, after: str) -> str:
        fits = _is_among(before, self.before) and _is_among(after, self.after)
        found = re.match(self.pattern, run) if fits else None
        return found[0] if found else ""


USES = (
    Use(
        "flag",
        "|".join(_REGIONS),
        _FLAG * 2,
        "",
        _FLAG + _REGIONS[1],
        _FLAG + as_tags("rm -r\x7f"),
    ),
    Use("joined emoji", "\ufe0f?\u200d", _EMOJI, _EMOJI, "🏳\ufe0f\u200d🌈", "🌈\u200dx"),
    Use("emoji style", "[\ufe0e\ufe0f]", _EMOJI, "", "⚠\ufe0f", "a\ufe0f"),
    Use("keycap", "\ufe0f", "##**09", "\u20e3\u20e3", "1\ufe0f\u20e3", "1\ufe0f2"),
    Use("joiner", "[\u200c\u200d]", _JOINING, "", "می\u200cروم", "a\u200db"),
    Use("joiner before a suffix", "[\u200c\u200d]", "", _JOINING, "API\u200cی", "API\u200cs"),
    Use("word break", "\u200b", _UNSPACED, _UNSPACED, "ไป\u200bมา", "to\u200bdo"),
    Use("ideograph's form", "[\U000e0100-\U000e011f]", _HAN, "", "葛\U000e0100", "葛\U000e0160"),
    Use("standard variant", "[\ufe00-\ufe02]", _WITH_VARIANTS, "", "≩\ufe00", "a\ufe00"),
    Use("Mongolian form", "[\u180b-\u180f]", "\u1820\u18aa", "", "\u1820\u180b", "a\u180b"),
    Use("braille space", "\u2800", _BRAILLE, _BRAILLE, "⠁\u2800⠃", "a\u2800b"),
    Use(
        "hieroglyphs' layout",
        "[\U00013430-\U00013440]",
        _HIEROGLYPHS,
        "",
        "\U00013000\U00013430\U00013001",
        "a\U00013430",
    ),
)


def without_hidden(text: str) -> str:
    """What is left reads as the text looked. Emoji and every script keep what they need."""
    return text if text.isascii() else re.sub(_HIDDEN, _needed, text)


def _needed(run: re.Match[str]) -> str:
    text, (start, end) = run.string, run.span()
    before, after = text[max(start - 1, 0) : start], text[end : end + 1]
    return next(filter(None, (use.kept(before, run[0], after) for use in USES)), "")


def _is_among(character: str, ranges: str) -> bool:
    """No ranges means anything. A pattern of such wide ranges would be slow to compile."""
    pairs = zip(ranges[::2], ranges[1::2], strict=True)
    return not ranges or any(first <= character <= last for first, last in pairs)
