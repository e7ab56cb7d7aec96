"""How strongly a name, such as `DB_PASSWORD_PROD` or `maxTokens`, says that its value is secret."""

import re
from enum import IntEnum
from functools import lru_cache


class Name(IntEnum):
    ORDINARY = 0
    DOUBTFUL = 1
    """Often harmless, like `auth` or `MAPS_KEY`, so its value has to look random."""
    TOKEN = 2
    PASSWORD = 3
    """Chosen by a person, so its value may be a plain word."""


CLEAR_ENDINGS = (
    r"(?i:pass(?:words?|wd|phrase|code)(?:prod|dev|old|new)?|\w[_.-]?pass|pwd?|pswd?|psk|mnemonic"
    r"|secret|token|credentials?|creds|authorization|[_.-]pat\b|_pat_"
    r"|(?:api|access|account|priv(?:ate)?|signing|encryption|master|license|auth|secret)[_. -]?key)"
    r"|[a-z]Pat\b|_(?:KEY|AUTH|auth|PIN)"
)
DOUBTFUL_ENDINGS = (
    r"(?i:keys?|secrets|tokens|cred|auth|bearer|jwt|salt|pepper|hmac|cookie"
    r"|sig(?:nature)?|sessid|pin)|[Pp]ass"
)
"""For finding names fast: each word that `judge_name` knows ends in one of the two."""

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_KEYS = "api|access|account|secret|private|priv|signing|encryption|master|license|auth"
_WORDS = (
    (
        Name.PASSWORD,
        r"\w*(?:pass(?:words?|wd|phrase|code)|pswd?)(?:prod|dev|old|new)?|mnemonic|psk"
        r"|(?!old)\w*pwd|(?:db|root|admin|user|bind)?pw"
        r"|(?!(?:by|com|sur|tres|over|under|encom|multi|sub|render|ask|first|second|low|high)pass)"
        r"\w*pass",
    ),
    (Name.TOKEN, rf"\w*(?:secret|token)|credentials?|creds|authorization|(?:{_SECRET_KEYS})key"),
    (
        Name.DOUBTFUL,
        r"(?:app|ssh|enc)?keys?|secrets|tokens|cred|o?auth|bearer|jwt|salt|pepper|hmac|cookie"
        r"|sig|signature|\w*sessid|pat|pin",
    ),
)
_KINDS = [(kind, re.compile(words)) for kind, words in _WORDS]
_SECRET_KEY = re.compile(_SECRET_KEYS)
# After the secret word, these make the name one of a fact about the secret: `TOKEN_URL`.
_ABOUT = re.compile(
    r"(?:file|filename|path|dir|url|uri|endpoint|host|port|name|id|arn|ref|type|kind|mode|method"
    r"|header|field|label|env|var|prefix|suffix|length|len|size|count|limit|budget|usage|ttl|timeout"
    r"|expiry|expire|expiration|at|version|format|pattern|regex|algorithm|provider|user|username"
    r"|email|domain|scope|error|message|prompt|fingerprint|sock|command|cmd|policy|stdin|hasher|helper|store)s?"
)
# After it, these say which of several secrets it is: `JWT_SECRET_OLD`.
_WHICH = re.compile(
    r"prod|production|dev|development|stage|staging|test|qa|uat|ci|local|live|old|new|prev|previous"
    r"|current|next|backup|primary|secondary|admin|root|main|default|value|base|plain|raw|hex"
    r"|confirm|confirmation|ro|rw|eu|us|[a-z]"
)
# Before it, these make it a switch or an amount: `SKIP_AUTH`, `max_token`.
_SWITCH = re.compile(r"skip|use|enable|disable|has|is|no|require|allow|show|max|min|num|total")
# Before it, these make it something that anyone may see: `CACHE_KEY`, `nextPageToken`.
_PUBLIC = re.compile(
    r"pub|public|publishable|cache|sort|partition|idempotency|gpg|foreign|row|object|page"
    r"|continuation|cancellation|dedupe?|host|routing|lookup|eos|bos|pad"
)


@lru_cache(maxsize=4096)
def judge_name(name: str) -> Name:
    words = [word.lower() for word in _WORD.findall(name)]
    return max((_judge_word(words, at) for at in range(len(words))), default=Name.ORDINARY)


def _judge_word(words: list[str], at: int) -> Name:
    word, before, after = words[at], words[at - 1] if at else "", words[at + 1 :]
    kind = next((kind for kind, pattern in _KINDS if pattern.fullmatch(word)), Name.ORDINARY)
    if not kind or (after and _ABOUT.fullmatch(after[-1])):
        return Name.ORDINARY
    if kind < Name.PASSWORD and _PUBLIC.fullmatch(before):
        return Name.ORDINARY
    if (word == "key" and _SECRET_KEY.fullmatch(before)) or (word == "pat" and before):
        kind = Name.TOKEN
    if word == "auth" and before in ("redis", "rediscli", "npm", "config"):
        kind = Name.TOKEN
    is_alone = words == ["pass"] or words == ["pwd"]  # More often a verdict, and a folder.
    is_switch = at and _SWITCH.fullmatch(words[0])
    return Name.DOUBTFUL if is_alone or is_switch or not all(map(_WHICH.fullmatch, after)) else kind
