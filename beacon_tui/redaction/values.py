"""Where a value ends, and how much it looks like a secret."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from beacon_tui.analysis.failures.text_rules import TextRule, any_of


class Look(IntEnum):
    HARMLESS = 0
    WORDS = 1
    """`swordfish`, which could as well be a variable or a type."""
    MIXED = 2
    """`hunter2`"""
    RANDOM = 3
    """`Zq1F8kd02mXa`"""


class Value(NamedTuple):
    start: int
    end: int
    text: str
    """Its beginning, if it is long."""
    quote: bytes


HARMLESS = (
    TextRule("a mask", r"(?i:.*redacted.*)|[*.xX…•_=#-]+", "****", "x*9"),
    TextRule(
        "a cut or blanked example",
        r"[\w-]{0,16}(?:\.\.\.|…).{0,6}|[a-z]{2,8}[_-](?:[a-z]{2,8}[_-])?[xX*]{3,}",
        "sk-ant-...",
        "sk-ant-abc",
    ),
    TextRule(
        "a blank to fill in",
        r"(?i:(?:your|insert|replace)[-_ ].*|[a-z_-]*[-_]here)|<[A-Za-z][A-Za-z _.|/-]*\d?>?.?"
        r"|<\w+[_ -][\w -]+>"
        r"|\\u003c.*",
        "<your key>",
        "<k9Zq2x",
    ),
    TextRule(
        "a template",
        r"[$#%]?\{[{ ].*|[$#%]?\{[\w.]*(?:[}:\[(].*)?|\$\(.*|<%.*|%\(\w+\).*|%[A-Za-z_]+%"
        r"|%[-+#.\d]*[a-z](?:\W.*)?",
        "${{ secrets.TOKEN }}",
        "%k9Zq2x",
    ),
    TextRule(
        "a variable",
        r"\\?\$(?:[A-Z_]+\d*(?:_[A-Z\d]+)*|[A-Za-z_]+\d?|\d)(?:[-:./\[$][A-Za-z_:./>$\[\]{}-]*)?",
        "$DB_PASSWORD_2",
        "$ecr3tPw",
    ),
    TextRule(
        "a switch or a type",
        r"(?i:true|false|yes|off|null|nil|none|undefined|(?:en|dis)abled?|auto|required|optional"
        r"|include|omit|same-origin|str|string|bool(?:ean)?|number|bearer|basic|empty|unset"
        r"|default|always|never)",
        "yes",
        "yes1",
    ),
    TextRule(
        "a path",
        r"(?:\.{1,2}[/\\]|~/|[A-Z]+:[\\/]|\\+[a-z]+\\|/[a-z_.-]{2,}(?:/|$)|/[a-z]/|/(?:Users|Volumes|Library)/).*"
        r"|[\w./@-]+\.(?:json|ya?ml|toml|pem|key|crt|p12|txt|ini|cfg|conf|xml|jks|pfx|env|md|go|py|[jt]sx?|rs|sh)(?::.*)?",
        "./sa.json",
        "/k9Zq/2x+",
    ),
    TextRule("an address", r"[a-z][a-z\d+]*://.*|(?:urn|arn):.*", "op://shop/db", "base64:k9Zq"),
    TextRule(
        "a version",
        r"latest|workspace:.*|(?:npm:.*@)?[~^<>=v]*\d+(?:\.(?:\d+|[x*]))+(?:[-+/:].*|[a-z]{1,4}\d*)?",
        "5.0.0-beta.4",
        "5.k9Zq2x",
    ),
    TextRule(
        "an amount, a date or ports",
        r"-?\d{1,3}(?:[,_]\d{3})*[a-zA-Z%]{0,2}|\d{4}-\d\d-\d\d.*|\d+(?::\d+)+(?:/[a-z]+)?",
        "3306:3306",
        "330633",
    ),
    TextRule("an option", r"--?[a-z][a-z-]*(?:=.*)?", "--force", "-k9Zq2x"),
    TextRule("a build secret's id", r"(?:id|type|src)=.*", "id=npm,src=.npmrc", "idk9Zq2x="),
    TextRule("a checksum", r"(?:sha\d+[-:]|h1:).*", "sha512-k9Zq2x", "shak9Zq2x"),
)
_HARMLESS = any_of(HARMLESS, re.DOTALL)
_LONGEST_JUDGED = 120
_QUOTED = re.compile(
    rb"""(?:[bfruNLE@$](?=["']))?(?:(?P<triple>"{3}|'{3})([^\n"']+)(?P=triple)"""
    rb"""|(\\{1,7}["'])((?:[^\n\\"]|\\[^\n\\"'])*+)\3|(")((?:[^\n"\\]|\\.)*+)"|(')([^\n']*+)'"""
    rb"|(`)([^\n`]*+)`|(&quot;)([^\s&]*+)&quot;"
    rb"|(\xe2\x80[\x98\x9c])([^\n\xe2]*+)\xe2\x80[\x99\x9d])"
)
_OPEN_QUOTE = re.compile(rb"""\\*["'`]|""")
# It stops at the next command, the next `name=`, a closing tag, or an escaped line break.
_BARE = re.compile(
    rb"""(?:[^\s"'`\\;&,|<\x00-\x1f\x80-\xff]++|[\xc2-\xdf][\x80-\xbf]|\xe2\x80\xa6"""
    rb"""|\\[^\snrt"'\\]|(?<=\w)'(?=\w\w)|<(?!/|br)"""
    rb"|(?!&&[a-z]+\s|\|\|)[;&,|](?!(?:amp;)?[A-Za-z][A-Za-z_.-]+(?: [A-Za-z]+)?\d?=|[a-z]=))*+"
)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SYLLABLE = re.compile(r"(?i)(?=.*[aeiouy])(?!.*[^aeiouy]{5})[a-z]{3,}")
_TECHNICAL = re.compile(
    r"(?i)(?:base|sha|utf|oauth|u?int|float|md|aes|[hr]s|ed|ec|ipv|http|pkcs)-?"
    r"(?:[12458]|16|32|64|128|256|512|25519)(?!\d)|x509|k8s|i18n|e2e|(?:\b|_)(?:s3|v\d)(?![a-z\d])"
)
_CODE = re.compile(
    r"\+[A-Za-z_]+\d*|[*&!(\[{]*(?:[A-Za-z_$@][\w$]*(?:(?:[?!]?\.|::|->)[\w$]+)*(?:!?[(\[{<].*)"
    r"|[A-Za-z_$@][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_]\w*)+\W*)|[(\[{].*"
)
_DIGIT_THEN_LETTER = re.compile(r"\d[A-Za-z]")
_NOT_CODE = re.compile(r"[#$%@^]|\d[A-Za-z]|\)\w|[!;?]\w")
_SYMBOL = re.compile(r"[\d+@#%^$]|\w[!&*;]")


def read_value(data: bytes, at: int, *, whole: bool = False) -> Value:
    """Reads only enough to judge it unless told, since a long word can hold many names."""
    if quoted := _QUOTED.match(data, at):
        last = quoted.lastindex or 0
        start, end = quoted.span(last)
        return Value(start, end, _decoded(data, start, end), quoted[last - 1])
    start = _end_of(_OPEN_QUOTE, data, at, at + 8)
    end = _end_of(_BARE, data, start, len(data) if whole else start + _LONGEST_JUDGED)
    word = data[start:end].rstrip(b";,&|")
    if not word.endswith(b".."):
        word = word.rstrip(b".:")
    for opening, closing in (b"{}", b"[]", b"()", b"<>"):
        while word and word[-1] == closing and opening not in word:
            word = word[:-1]
    return Value(start, start + len(word), _decoded(word, 0, len(word)), b"")


@lru_cache(maxsize=4096)
def judge_value(value: str) -> Look:
    if len(value) < 3 or _HARMLESS.fullmatch(value):
        return Look.HARMLESS
    plain = _TECHNICAL.sub("_", value)
    pieces = _PIECE.findall(plain)
    size = sum(map(len, pieces))
    spoken = sum(len(piece) for piece in pieces if _SYLLABLE.fullmatch(piece))
    is_mixed = bool(_SYMBOL.search(plain))
    is_jumbled = len(pieces) >= 4 and (
        spoken < size * (0.6 if is_mixed else 0.4)
        or (10 <= size <= len(pieces) * 2.8 and not value.islower())
        or len(_DIGIT_THEN_LETTER.findall(plain)) >= 3
    )
    if is_jumbled and len(value) >= 8 and " " not in value and any(map(str.isalpha, pieces)):
        return Look.RANDOM
    return Look.MIXED if is_mixed and len(value) >= 6 else Look.WORDS


def reads_as_code(value: str) -> bool:
    """A call, an index or an attribute. Unlike a password's, its names seldom mix in digits."""
    if not _CODE.fullmatch(value):
        return False
    if len(value) >= 12 and judge_value(value) is Look.RANDOM and _NOT_CODE.search(value):
        return False
    return len(_DIGIT_THEN_LETTER.findall(_TECHNICAL.sub("_", re.sub(r"\b0x\w+", "", value)))) < 2


def _end_of(pattern: re.Pattern[bytes], data: bytes, start: int, limit: int) -> int:
    found = pattern.match(data, start, limit)
    return found.end() if found else start


def _decoded(data: bytes, start: int, end: int) -> str:
    return data[start : min(end, start + _LONGEST_JUDGED)].decode(errors="replace")
