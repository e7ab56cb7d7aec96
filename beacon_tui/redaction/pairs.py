"""Finds a secret-like name next to a secret-like value, whatever the syntax between them.

The more plainly the value is assigned to the name, the less it has to look like a secret.
"""

import re
from collections.abc import Iterator

from beacon_tui.redaction import suspects
from beacon_tui.redaction.names import Name, judge_name
from beacon_tui.redaction.suspects import DIGIT_IN_A_WORD, FARTHEST, LONGEST_NAME
from beacon_tui.redaction.values import Look, Value, judge_value, read_value, reads_as_code

Span = tuple[int, int]

_MOST_WORDS_BETWEEN = 5
_HAS_DIGIT_IN_A_WORD = re.compile(DIGIT_IN_A_WORD.encode())
_ASSIGNMENT = re.compile(
    rb"""(?:\\*["'`]\]?|\*\*|\[\d*\])?(?P<operator>"""
    rb"(?:\??: ?[&A-Za-z][\w.\[\]<>|?' ]{0,30}| (?:string|TEXT)) =[ \t]*(?=[bfr]?[\"'`])"
    rb"|=(?![=>~])|:-(?=[^\s}]+\})|[ \t]*(?::=|\?=|=>|=(?![=~])|:(?!:)(?:\*\*)?)[ \t]*)"
)
# The name is itself a value: `name: DB_PASSWORD`, then `value: …`.
_VALUE_FIELD = re.compile(
    rb"""(?i)(?:\\n|#[^\n]{0,120}\n|[\s\\"',+>\d:|-]|\xe2\x86\x92){1,60}+"""
    rb"""(?:parameter)?value\\?["']? ?([=:] *|>)"""
)
_VALUE_BEFORE = re.compile(rb"""([-{] ?"?value"?: *)\S+\s+"?name"?: *"?\Z""")
_ELEMENT = re.compile(
    rb"(?: [^<>\n]{1,80})?>\s{0,40}(?:<!\[CDATA\[)?([^<>\n]+?)(?:\]\]>)?\s{0,40}</"
)
_ARGUMENT = re.compile(rb"""[ \t]+(?:\\\r?\n[ \t]*)?|\\?["'],\s{0,40}(?=\\?["'])""")
_DECLARES = re.compile(rb"(?:ENV|ARG|setenv|setx|set -[gxU]+|config(?:ure)? set) +$")
_SCHEME = re.compile(rb"(?i)(?:bearer|basic|token|digest|api-?key) +")
_BETWEEN = re.compile(rb"""(?:\\[nrt]|[\s\\"'`=:,;()\[\]{}<>|*?/-]|[\xe2-\xef][\x80-\xbf]{2})*+""")
_WORD = re.compile(rb"""[^\s\\"'`=:,;()\[\]{}<>|\xe2-\xef]{1,120}""")
# Words that join a name to its value without putting another subject between them.
_LINKING = re.compile(
    rb"(?i)is|was|to|now|as|be|set|value|default|str|string|key|body|type|const|new|or|\d{1,4}|\W+"
)
_ANOTHER_NAME = re.compile(rb"(?:[a-z_-]{3,40}|[A-Z_]{3,40})=")
# A commit, a UUID, a ULID, an id with a prefix, a file or a path.
_IDENTIFIER = re.compile(
    r"(?:\w+:|@|0x)?[\da-f-]+|[\dA-F:-]+|[\dA-HJKMNP-TV-Z]{26}"
    r"|[a-z]+[_-][\w-]+|.*\.\w.*|.*/[a-z]{3,}\b.*"
)
_NAMES_A_SECRET = re.compile(r"(?i)pass|pwd|secret|token|key|cred")
# What stands after `password:` as a type, a variable or a verdict, where YAML has the word itself.
_DESCRIBES_A_PASSWORD = re.compile(
    r"pass|secret|cred|hash|crypt|plain|string|byte|text|input|value|valid|correct|match|unknown"
    r"|(?:ed|ing|al|ory)$"
)
_LINE_START = re.compile(rb"(?:^|\n)(?:[ \t\d+-]|\xe2\x86\x92)*$")
_NEXT_PAIR_OR_TAG = re.compile(r"[a-z]+=[^=].*|[a-z]+-?\d+\.\d+")
_SPACED_KEY = re.compile(rb"(?i)(?:api|secret|access|license|private) key$")
_LINE_END = re.compile(rb"[ \t\r]*(?:\n|$)")


def find(data: bytes) -> Iterator[Span]:
    for places in suspects.searches(data):
        read_to = 0
        for at in places:
            if at < read_to:
                continue
            start, read_to = suspects.name_around(data, at)
            name = data[start:read_to].decode() if read_to - start <= LONGEST_NAME else ""
            kind = judge_name(name)
            if kind and (span := _secret_after(data, name, kind, start, read_to)):
                yield span
                read_to = max(read_to, span[1])


def is_secret_field(name: str, text: str) -> bool:
    """For a name and a value that are already apart, as in parsed JSON."""
    kind = judge_name(name[-LONGEST_NAME:])
    if not kind or "\n" in text:
        return False
    text = text.removeprefix("Bearer ").removeprefix("Basic ")
    return _is_assigned(name, kind, b":", Value(0, 0, text[:120], b'"'))


def _secret_after(data: bytes, name: str, kind: Name, start: int, end: int) -> Span | None:
    before = data[max(start - 24, 0) : start]
    if name.lower() == "key" and _SPACED_KEY.search(data, max(start - 12, 0), end):
        name, kind = "api key", Name.TOKEN
    if before.endswith(b"</") or (name == "PASS" and data[end : end + 1] != b"="):
        return None
    if link := _ASSIGNMENT.match(data, end) or _VALUE_FIELD.match(data, end):
        operator = link[1]
        value = _without_scheme(data, read_value(data, link.end()))
        if operator == b"=" and before.endswith((b"?", b"&", b"&amp;", b"u0026")):
            kind = max(kind, Name.TOKEN) if judge_value(value.text) is Look.RANDOM else kind
        if operator == b"=" and name.lower() == "pwd" and before.rstrip().endswith(b";"):
            kind = Name.PASSWORD
        if _is_assigned(name, kind, operator, value) or (
            kind is Name.PASSWORD and _is_yaml_password(data, start, operator, value)
        ):
            return _whole(data, value)
        if operator == b"=" and not reads_as_code(value.text) and value.text:
            return None
    elif before.endswith((b"<", b":")) and (element := _ELEMENT.match(data, end, end + 4000)):
        value = Value(*element.span(1), element[1][:120].decode(errors="replace"), b">")
        return element.span(1) if _is_assigned(name, kind, b":", value) else None
    elif link := _ARGUMENT.match(data, end):
        value = read_value(data, link.end())
        if _is_argument(name, kind, before, value):
            return _whole(data, value)
    earlier = b"name" in before and _VALUE_BEFORE.search(data, max(start - FARTHEST, 0), start)
    if earlier:
        value = read_value(data, earlier.end(1))
        if _is_assigned(name, kind, b":", value):
            return _whole(data, value)
    return _nearby(data, name, kind, end)


def _is_assigned(name: str, kind: Name, operator: bytes, value: Value) -> bool:
    """`token=token` and `password: string` are code; `TOKEN=abc` and `token="a1b2c3"` are not."""
    text = value.text
    look = judge_value(text)
    is_option = name.startswith("--") and kind > Name.DOUBTFUL
    is_variable = operator in (b"=", b":-") and (name.isupper() or is_option)
    if not look or text.lower() == name.lower():
        return False
    if not value.quote and operator != b"=" and _NEXT_PAIR_OR_TAG.fullmatch(text):
        return False
    if "credential" in name.lower() and re.fullmatch(r"[a-z_-]+(?:/[a-z_-]+)+", text):
        return False
    if " " in text:
        is_phrase = text == text.strip() and not text.endswith((":", "."))
        return kind is Name.PASSWORD and is_phrase and not _NAMES_A_SECRET.search(text)
    if not value.quote and reads_as_code(text) and not (is_variable and look >= Look.MIXED):
        return False
    if kind is Name.DOUBTFUL:
        return _is_enough_for_a_doubtful_name(name, text, is_variable=is_variable)
    if text.isdigit():
        is_literal = is_variable or bool(value.quote)
        if kind is Name.PASSWORD:
            return len(text) >= (4 if is_literal else 6)
        return is_literal and len(text) >= 6
    if look >= Look.MIXED or is_variable:
        return True
    names_itself = bool(_NAMES_A_SECRET.search(text))
    if value.quote:
        is_name = names_itself and re.fullmatch(r"[A-Z_]+|[a-z_]+", text)
        return kind is Name.PASSWORD or name.isupper() or (len(text) >= 8 and not is_name)
    if kind is Name.PASSWORD:
        is_setting = name.isupper() and re.fullmatch(r"[a-z]{7,}", text)
        if is_setting or (operator == b"=" and not names_itself):
            return True
    return bool(re.fullmatch(r"[a-z]{24,}|[a-z]+(?:-[a-z]+){2,}", text))


def _is_enough_for_a_doubtful_name(name: str, text: str, *, is_variable: bool) -> bool:
    look = judge_value(text)
    if name.lower() in ("key", "keys", "sig", "signature") and not is_variable:
        return look is Look.RANDOM and len(text) >= 12 and not _IDENTIFIER.fullmatch(text)
    if is_variable and name in ("PASS", "PWD"):
        return look >= Look.MIXED or len(text) >= 6
    if look is Look.MIXED and name.lower().endswith("_auth"):
        return True
    if look is Look.MIXED and (is_variable or (name.lower() in ("pass", "pwd") and text.isalnum())):
        return bool(re.search(r"(?i)(?:pass(?:word|wd)?|pwd|secret|token|auth|pin)(?:_|$)", name))
    return look is Look.RANDOM


def _is_yaml_password(data: bytes, name_start: int, operator: bytes, value: Value) -> bool:
    """A plain word is taken for one if the pair is a line of its own."""
    return bool(
        operator.startswith(b": ")
        and re.fullmatch(r"[a-z]{8,}", value.text)
        and judge_value(value.text)
        and not _DESCRIBES_A_PASSWORD.search(value.text)
        and _LINE_END.match(data, value.end)
        and _LINE_START.search(data[max(name_start - 40, 0) : name_start])
    )


def _is_argument(name: str, kind: Name, before: bytes, value: Value) -> bool:
    """Only a space is between them, as in prose: `--token abc123`, `ENV DB_PASSWORD abc`."""
    if _DECLARES.search(before):
        return _is_assigned(name, kind, b"=", value)
    look = judge_value(value.text)
    if not name.startswith("-") or not look:
        return False
    if kind is Name.DOUBTFUL:
        return name == "--pass" or _is_assigned(name.lstrip("-"), kind, b" ", value)
    is_prose = not value.quote and re.fullmatch(r"[A-Za-z]{1,9}\W*|[A-Z_]+|[\[(]\D*", value.text)
    return not is_prose and value.text == value.text.strip()


def _nearby(data: bytes, name: str, kind: Name, at: int) -> Span | None:
    """A random value a few words on: `define('DB_PASS', '…')`, `the password for root is …`."""
    if name.lower().strip("-") in ("key", "keys", "sig", "signature", "pin", "pat"):
        return None
    if not _HAS_DIGIT_IN_A_WORD.search(data, at, at + FARTHEST):
        return None
    is_linked, lines = True, 0
    for _ in range(_MOST_WORDS_BETWEEN + 1):
        gap = _BETWEEN.match(data, at, at + 60)
        word = gap and _WORD.match(data, gap.end())
        if not gap or not word or word[0].startswith(b"REDACTED"):
            return None
        lines += gap[0].count(b"\n") + gap[0].count(b"\\n")
        is_in_a_path = gap[0].endswith((b"/", b"\\")) and b"</" not in gap[0]
        if lines > (2 if is_linked else 0) or is_in_a_path:
            return None
        if _LINKING.fullmatch(word[0]):
            at = word.end()
            continue
        if _ANOTHER_NAME.match(data, word.start()):
            return None
        is_quoted = gap[0].endswith((b'"', b"'", b"`"))
        value = read_value(data, word.start())
        if _stands_out(value, kind, is_linked=is_linked and not lines):
            return _whole(data, value)
        if kind is Name.DOUBTFUL and not is_quoted:
            return None
        is_linked, at = False, word.end()
    return None


def _stands_out(value: Value, kind: Name, *, is_linked: bool) -> bool:
    """With other words between it and the name, it may as well be a commit or an id."""
    text, look = value.text, judge_value(value.text)
    if look < Look.MIXED or re.search(r"[ …\\]|^0x|^@[\da-f]+$", text) or reads_as_code(text):
        return False
    if is_linked and kind is Name.PASSWORD:
        return look is Look.RANDOM or bool(re.fullmatch(r"[A-Za-z]{3,}[\w!@#$%]*[\d!]", text))
    if look is not Look.RANDOM or not re.search(DIGIT_IN_A_WORD, text):
        return False
    if is_linked and kind is Name.TOKEN and len(text) >= 16:
        return True
    if kind is Name.PASSWORD and re.fullmatch(r"[\da-f]{16,32}", text):
        return True
    has_both_cases = not text.islower() and not text.isupper()
    return (is_linked or has_both_cases) and not _IDENTIFIER.fullmatch(text)


def _without_scheme(data: bytes, value: Value) -> Value:
    scheme = _SCHEME.match(data, value.start)
    return read_value(data, scheme.end()) if scheme else value


def _whole(data: bytes, value: Value) -> Span:
    return value.start, value.end if value.quote else read_value(data, value.start, whole=True).end
