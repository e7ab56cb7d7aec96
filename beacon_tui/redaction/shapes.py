"""Secrets that are known by their own shape, or by their place in a URL, header or statement."""

import re
from collections.abc import Callable
from typing import NamedTuple

from beacon_tui.redaction.values import Look, judge_value, reads_as_code


class Shape(NamedTuple):
    """An RE2 pattern. Its last group is the secret, if `confirm` agrees when given every group."""

    name: str
    pattern: str
    example: str
    counterexample: str
    confirm: Callable[..., object] = lambda *groups: True
    hint: str = ""
    """A simpler pattern that every match holds. The first pass over a text looks only for this."""


_SAMPLE = "Zq1F8kd02mXa"
_KEY_HEADER = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_BEGIN, _END = (f"-----{word} PRIVATE KEY-----" for word in ("BEGIN", "END"))
_WORD_START = r"(?:\b|\\[nrt]|_|%3[dD]|%20|\x1b\[[\d;]*m)"
_VENDOR_KEYS = (
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{16,}",
    r"sk-[A-Za-z0-9]{20,}",
    r"(?:[sr]k_(?:live|test)|whsec|gh[pousr]|hf|npm|gsk|r8|do[por]_v1|shp(?:at|ss|ca))_[A-Za-z0-9]{16,}",
    r"(?:github_pat|lin_api|bcn_mcp|sbp|ntn|glsa|sb_secret)_\w{20,}",
    r"(?:glpat|glrt|xox[abeoprs]|xapp|GOCSPX|xai|pplx|tskey)-[\w-]{16,}",
    r"(?:pypi-AgE|dckr_pat_|ATATT3)[\w-]{20,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"AIza[\w-]{30,}",
    r"ya29\.[\w.-]{20,}",
    r"hv[sb]\.[\w-]{20,}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{20,}",
)
_IN_HEADER = r"""[^\s"'`\\,;<>()]"""
_AT_A_HOST = r":\S*@|[A-Z][^\s/]*@"
_QUOTED = r"""\\?["']([^\n"'\\]+)\\?["']"""


def _is_literal(*groups: str) -> bool:
    return judge_value(groups[-1]) > Look.HARMLESS


def _is_mixed(*groups: str) -> bool:
    return judge_value(groups[-1]) >= Look.MIXED and not reads_as_code(groups[-1])


def _is_url_password(scheme: str, user: str, password: str) -> bool:
    """With a slash, it may be a port and a path: `http://localhost:3000/@vite`."""
    if "/" not in password:
        return scheme != "docker" and (_is_literal(password) or password.isdigit())
    is_web = re.search("http|ws|ssh|git|file|docker", scheme)
    if re.match(r"(?:\d+|\$\w+|\$?\{\w+\})?/", password) and is_web:
        return False
    return judge_value(password) is Look.RANDOM or (
        _is_literal(password) and (not is_web or ("@" not in user and _is_mixed(password)))
    )


def _is_credential(scheme: str, value: str) -> bool:
    if scheme.lower() in ("bearer", "basic", "token") and len(value) >= 6:
        is_word = re.fullmatch(r"(?i:tokens?|headers?|auth\w*|credentials)\W*|[A-Z_]+", value)
        return _is_literal(value) and not is_word and not reads_as_code(value)
    return _is_mixed(value)


# A pattern that may read far ahead and then fail is a row of its own. As one branch of several,
# it would read to the end again for each match of the others.
SHAPES = (
    Shape(
        "a private key",
        rf"(?s)({_KEY_HEADER}.*?-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----)",
        f"{_BEGIN} {_SAMPLE * 2} {_END}",
        f"{_BEGIN} ... {_END}",
        re.compile(r"[A-Za-z0-9+/]{16}").search,
        hint=_KEY_HEADER,
    ),
    Shape(
        "a private key that was cut short",
        rf"({_KEY_HEADER}(?:(?:[\s+>→-]|\\[nr])+(?:\d+[\t→]+)?[A-Za-z0-9+/=]{{16,}})+)",
        f"{_BEGIN}\n{_SAMPLE * 2}",
        f'if line == "{_BEGIN}":',
        hint=_KEY_HEADER,
    ),
    Shape(
        "a vendor's key", f"{_WORD_START}({'|'.join(_VENDOR_KEYS)})", f"hf_{_SAMPLE * 2}", "hf_a"
    ),
    Shape(
        "SendGrid's key",
        rf"{_WORD_START}(SG\.[\w-]{{16,}}\.[\w-]{{16,}})",
        f"SG.{_SAMPLE * 2}.{_SAMPLE * 2}",
        "SG.mail.send",
        hint=r"SG\.",
    ),
    Shape(
        "a JSON web token",
        rf"{_WORD_START}(eyJ[\w-]{{8,}}\.[\w-]{{8,}}\.[\w-]*)",
        f"eyJ{_SAMPLE}.{_SAMPLE}.{_SAMPLE}",
        f"eyJ{_SAMPLE}",
        hint="eyJ",
    ),
    Shape(
        "a webhook",
        r"(?:hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/|telegram\.org/bot)"
        r"([\w/:-]{20,})",
        f"hooks.slack.com/services/T1/B1/{_SAMPLE * 2}",
        "hooks.slack.com/services/...",
        hint="/services/|/webhooks/|org/bot",
    ),
    Shape(
        "a password in a URL",
        r"""(\w*):\\?/\\?/([^\s:/"'\[]*):((?:[^\s"':]|:[^\s"'/])+?)@[\w.\[\]:%${}<>,-]*"""
        r"""(?:[/?\s"'`)\\]|;\s|$)""",
        f"smtp://me@shop.example:ab/{_SAMPLE}@mail",
        "http://localhost:3000/@vite/client",
        _is_url_password,
        hint=_AT_A_HOST,
    ),
    Shape(
        "a token as a URL's user",
        r"https?://([A-Za-z0-9_-]{20,})(?::|:x-oauth-basic)?@",
        f"https://{_SAMPLE * 2}@shop.example",
        "https://me@shop.example",
        hint=_AT_A_HOST,
    ),
    Shape(
        "a password in a Go data source",
        r"""\w:([^\s"':]+)@(?:tcp6?|unix|cloudsql)?\(""",
        f"app:{_SAMPLE}@tcp(db)/shop",
        "%s:%s@tcp(db)/shop",
        _is_literal,
        hint=r"@(?:tcp6?|unix|cloudsql)?\(",
    ),
    Shape(
        "a password before a host, without a scheme",
        r"""(?:[\s="']|thin:)[A-Za-z_]\w*[:/]([^\s"':/@]{8,})@[A-Za-z/(]""",
        f"sqlplus app/{_SAMPLE}@db",
        "uses: actions/checkout@main",
        lambda value: judge_value(value) is Look.RANDOM and re.search("[A-Z]", value),
        hint=_AT_A_HOST,
    ),
    Shape(
        "a line of .pgpass",
        r"""[\w*]:(?:[56]\d{3}|\*):[\w*-]+:[A-Za-z_][\w-]*:([^\s"':]+)""",
        f"db:5432:shop:app:{_SAMPLE}",
        "main.go:5432:12:error:undefined",
        _is_mixed,
        hint=r":(?:[56]\d{3}|\*):[A-Za-z*]",
    ),
    Shape(
        "an authorization header",
        rf"""(?i)authorization\\?["']?\]?\s?[:=,]\s*\\?["'`]?([a-z][\w-]*) +({_IN_HEADER}+)""",
        f"Authorization: ApiKey {_SAMPLE}",
        "Authorization: Bearer token",
        _is_credential,
        hint=r"(?i)authorization\W+[a-z][\w-]* ",
    ),
    Shape(
        "a bearer token",
        rf"\b[Bb]earer +({_IN_HEADER}{{12,}})",
        f"Bearer 12|{_SAMPLE}",
        "Bearer authentication",
        _is_mixed,
        hint=r"earer +\S*[\d+@#%^$]|earer +\w*[a-z][A-Z]",
    ),
    Shape(
        "a cookie header",
        r"""(?i)\bcookie: *([\w.-]+=[^\n"']{6,})""",
        f"Cookie: sid={_SAMPLE}; theme=dark",
        "Cookie: sid=$SESSION_ID",
        lambda cookies: "; " in cookies or _is_literal(cookies.partition("=")[2]),
        hint="(?i)cookie:",
    ),
    Shape(
        "a password in SQL",
        r"(?:(?i:\b(?:user|role|login) +\S+\s+(?:[a-z]+\s+){0,5}password\s+"
        r"|\bidentified\s+(?:with +\w+ +)?by\s+|\bset password (?:for \S+ )?= *)|PASSWORD[ (])"
        + _QUOTED,
        "create user app with password 'swordfish'",
        "CREATE USER app PASSWORD '${DB_PASSWORD}'",
        lambda value: _is_literal(value) and value == value.strip(),
        hint=r"""(?i)password[\s(]+(?:\\?["']|for|=)|identified\s""",
    ),
    Shape(
        "an unquoted password in SQL",
        r"""(?i)\bidentified by ([^\s"';\\]+)""",
        f"CREATE USER app IDENTIFIED BY {_SAMPLE};",
        "identified by commit",
        lambda value: _is_mixed(value) and not re.fullmatch(r"[\da-f]+\W*|`.*", value),
    ),
    Shape(
        "a password after a user, in a call",
        r"""(?i:auth ?= ?|basic_?auth\w*|login|authenticate|credentials?)\([^\n(),]+, *"""
        + _QUOTED,
        'requests.get(url, auth=("me", "hunter2"))',
        'login("me", "password")',
        _is_mixed,
    ),
    Shape(
        "a password piped to a login",
        r"""\b(?:echo|printf) +(?:-n +|['"]%s['"] +)?["']?(?:\w+:)?([^\s"']+)["']? *\| *"""
        r"(?:sudo +-S|(?:sudo +)?chpasswd|[\w .:/@$-]*--(?:password-stdin|with-token|stdin))",
        f"echo {_SAMPLE} | docker login -u me --password-stdin",
        "echo $TOKEN | docker login -u me --password-stdin",
        _is_literal,
        hint="sudo +-S|chpasswd|--(?:password-stdin|with-token|stdin)",
    ),
)
