"""Takes secrets out of text. RE2 keeps the time linear, whatever a transcript holds."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import re2

from beacon_index.model.text import MASK

_DEEPEST = 30

_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|[_.-](?:pass|pwd|pat|auth)|secret|token|credentials?|apikey"
    r"|(?:api|access|account|secret|private|signing|encryption|master|license)[_.-]?key"
    r"|secret_key_base)"
)
_VALUE = r"""(\\"[^"\n\\]+\\"|"[^"\n]+"|'[^'\n]+'|[^\s"'`;&,\\]+)"""
_KEY_HEADER = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_VENDOR_KEYS = (
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{16,}",
    r"sk-[A-Za-z0-9]{20,}",
    r"(?:[sr]k_(?:live|test)|whsec|gh[pousr]|hf|npm|gsk|r8|do[por]_v1|shp(?:at|ss|ca))_[A-Za-z0-9]{16,}",
    r"(?:github_pat|lin_api|bcn_mcp|sbp|ntn)_\w{20,}",
    r"(?:glpat|glrt|xox[abeoprs]|xapp|GOCSPX|xai|pplx)-[\w-]{16,}",
    r"pypi-AgE[\w-]{20,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"AIza[\w-]{30,}",
    r"ya29\.[\w.-]{20,}",
    r"hv[sb]\.[\w-]{20,}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{20,}",
)
_DOTTED_KEYS = (r"SG\.[\w-]{16,}\.[\w-]{16,}", r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*")
_PASSWORD_OPTIONS = (
    r"(?:mysql\w*|mariadb)\b[^\n|;]*? -p",
    r"sshpass +-p ?",
    r"redis-cli\b[^\n|;]*? -a ",
    r"(?:docker|podman) login\b[^\n|;]*? -p ",
)
_IS_SECRET_NAME = re.compile(f"(?i)(?:{_SECRET_NAME}|^authorization|^cookie)$")
_PLACEHOLDER = re.compile(
    r"(?is)\$[{(a-z_].*|[<{(\[].*|%[\w(].*|[*.x…•_=-]+|.*redacted.*|your[-_ ].*|[~.]*/[a-z_.]+/.*"
    r"|true|false|null|nil|none|undefined|string|required|include|omit|same-origin"
    r"|[\w-]{0,12}(?:\.\.\.|…)|[a-z]{2,8}[_-](?:[a-z]{2,8}[_-])?[x*]{3,}|urn:.*"
)
_NAMES_ITSELF = re.compile(r"(?i)pass|pwd|secret|token|key|cred")
# What stands after `password:` as a type, a variable or a verdict, where YAML has the word itself.
_DESCRIBES_A_PASSWORD = re.compile(
    r"pass|secret|cred|hash|crypt|plain|string|byte|text|input|value|valid|correct|match|unknown"
    r"|(?:ed|ing|al|ory)$"
)


def _is_literal(value: str) -> bool:
    return len(value) >= 3 and not _PLACEHOLDER.fullmatch(value)


def _looks_random(value: str) -> bool:
    """Unlike a word or a name in source code."""
    if re.fullmatch(r"[\d._]+|[\w.:*&!?<>|-]*[(\[{].*|[*&!]?[A-Za-z_]\w*(\??\.\w+)+\W*", value):
        return False
    word = value.rstrip(")]}>.:!?")
    return len(word) >= 6 and bool(re.search(r"[\d+/@#%^!]|[a-z]-[a-z]+-[a-z]", word))


def _is_assigned_secret(name: str, operator: str, written: str) -> bool:
    """`token=token` and `password: string` are code; `TOKEN=abc` and `token="a1b2c3"` are not."""
    value = _unquoted(written)
    if not _is_literal(value) or operator.strip() == "==":
        return False
    is_password = bool(re.search("(?i)pass|pwd", name))
    if value != written:
        plain_name = re.fullmatch(r"[A-Z_]+|[a-z_]+", value) and _NAMES_ITSELF.search(value)
        if " " in value:
            return is_password and not _NAMES_ITSELF.search(value)
        return is_password or name.isupper() or (len(value) >= 8 and not plain_name)
    if operator == "=" and not re.search(r"[()\[\]]", value):
        if name.isupper():
            return value.lower() != name.lower() and not (value.isdigit() and len(value) < 6)
        if is_password and not _NAMES_ITSELF.search(value) and "." not in value:
            return True
    if name.isupper() and is_password and re.fullmatch(r"[a-z]{7,}", value):
        return value != name.lower()
    return _looks_random(value) or (len(value) >= 24 and value.isalpha() and value.islower())


def _is_flag_secret(operator: str, written: str) -> bool:
    value = _unquoted(written)
    prose = (
        operator != "=" and value == written and re.fullmatch(r"-.*|[a-z]{1,9}\W*|[A-Z_]+", value)
    )
    return _is_literal(value) and not prose


def _is_service_key(service: str, value: str) -> bool:
    """`MAPS_KEY` and the like, where the name alone does not say that it is secret."""
    is_public = re.search("PUB|CACHE|SORT|PARTITION|IDEMPOTENCY|STORAGE|GPG", service)
    return not is_public and bool(re.search(r"\d[A-Za-z]+\d", value))


def _unquoted(value: str) -> str:
    return value.strip("\\\"'")


class _Rule(NamedTuple):
    """The last group is the secret, if `confirm` agrees when given all the groups."""

    pattern: str
    confirm: Callable[..., bool] = lambda *groups: True


# A pattern that may read far ahead and then fail is a rule of its own. As one branch of several,
# it would read to the end again for each match of the others.
_RULES = (
    _Rule(
        rf"(?s)({_KEY_HEADER}.*?-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----)",
        lambda block: bool(re.search(r"[A-Za-z0-9+/]{16}", block)),
    ),
    _Rule(rf"({_KEY_HEADER}(?:(?:[\s+>→-]|\\[nr])+(?:\d+[\t→])?[A-Za-z0-9+/=]{{16,}})+)"),
    *(
        _Rule(rf"(?:\b|\\[nrt]|_|\x1b\[[\d;]*m)({key})")
        for key in ("|".join(_VENDOR_KEYS), *_DOTTED_KEYS)
    ),
    _Rule(r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})"),
    _Rule(r"""://[^\s:/@"']*:([^\s/"']+)@""", _is_literal),
    _Rule(r"https?://([A-Za-z0-9_-]{20,})@"),
    _Rule(
        r"""(?i)authorization\\?["']?\s*[:=,]\s*\\?["']?"""
        r"""(?:bearer|basic|digest|token) +([\w.~+/=-]{6,})""",
        lambda value: not re.fullmatch(r"(?i)token|[A-Z_]+_TOKEN", value),
    ),
    _Rule(r"(?:\b[Bb]earer|(?i:authorization):) +([\w.~+/=-]{12,})", _looks_random),
    _Rule(r"""(?i)\bcookie: *([\w.-]+=[^\n"']{6,})""", _is_literal),
    _Rule(r"""\bcurl\b[^\n|;]*? (?:-u ?|--user[ =])["']?[^\s:"']+:([^\s"']+)""", _is_literal),
    *(
        _Rule(rf"\b{option}{_VALUE}", lambda value: _is_literal(_unquoted(value)))
        for option in _PASSWORD_OPTIONS
    ),
    _Rule(r"""\b([A-Z0-9_]+)_KEY["']? ?[=:] ?["']?([\w+/=-]{20,})""", _is_service_key),
    _Rule(
        r"(?m)^[ \t\d→+-]*(?:[a-z_.]*[_.])?pass(?:word|wd|phrase): +([a-z]{8,})[ \t\r]*$",
        lambda word: _is_literal(word) and not _DESCRIBES_A_PASSWORD.search(word),
    ),
    _Rule(rf"(?i)--[\w-]*{_SECRET_NAME}(=| +){_VALUE}", _is_flag_secret),
    _Rule(rf"(?i)\b(?:aws_secret_access_key|aws_session_token) +{_VALUE}", _looks_random),
    _Rule(
        rf"""(?i)(\w*{_SECRET_NAME})(?:\\?["']\]?)?([ \t]*(?:==|:=|=>|=|:)[ \t]*){_VALUE}""",
        _is_assigned_secret,
    ),
)


class Redactor:
    def __init__(self, own_patterns: Sequence[str] = ()) -> None:
        """Whatever one of the user's own patterns matches is a secret, whole."""
        self.own_patterns = tuple(own_patterns)
        options = re2.Options()
        options.max_mem = 32 << 20
        self._gate = re2.Set.SearchSet(options)
        self._rules = []
        for rule in (*_RULES, *map(_Rule, own_patterns)):
            self._gate.Add(rule.pattern.encode())
            compiled = re2.compile(rule.pattern.encode(), options)
            self._rules.append((compiled, rule.confirm, compiled.groups if rule in _RULES else 0))
        self._gate.Compile()

    def text(self, text: str) -> str:
        if not text:
            return text
        data = text.encode(errors="replace")
        suspects = self._gate.Match(data)
        spans = suspects and sorted(span for rule in suspects for span in self._find(rule, data))
        if not spans:
            return text
        pieces, at = [], 0
        for start, end in spans:
            if start >= at:
                pieces += [data[at:start], MASK.encode()]
            at = max(at, end)
        return b"".join([*pieces, data[at:]]).decode(errors="replace")

    def value(self, value: Any, depth: int = 0) -> Any:
        """Redact any JSON value. What is nested absurdly deep comes back as text."""
        if isinstance(value, str):
            return self.text(value)
        if not isinstance(value, dict | list):
            return value
        if depth >= _DEEPEST:
            return self.text(json.dumps(value))
        if isinstance(value, list):
            return [self.value(item, depth + 1) for item in value]
        return {
            self.text(key): MASK if _is_secret_field(key, item) else self.value(item, depth + 1)
            for key, item in value.items()
        }

    def _find(self, index: int, data: bytes) -> list[tuple[int, int]]:
        pattern, confirm, secret_group = self._rules[index]
        spans = []
        for match in pattern.finditer(data):
            if confirm(*((group or b"").decode(errors="replace") for group in match.groups())):
                start, end = match.span(secret_group)
                secret = data[start:end]
                quote = len(secret) - len(secret.lstrip(b"\\\"'")) if secret_group else 0
                if end - start > 2 * quote:
                    spans.append((start + quote, end - quote))
        return spans


def _is_secret_field(key: str, value: object) -> bool:
    return (
        isinstance(value, str)
        and bool(_IS_SECRET_NAME.search(key))
        and _is_assigned_secret(
            key, ":", f'"{value.removeprefix("Bearer ").removeprefix("Basic ")}"'
        )
    )
