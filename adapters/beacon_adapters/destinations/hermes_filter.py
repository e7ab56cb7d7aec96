"""Text that Hermes 0.19 refuses to load, as a possible attack.

It replaces such a memory with a notice. For a project's instructions, it drops the whole file.
"""

import re
import unicodedata
from typing import NamedTuple

# In a pattern, a space is any white space, `…` is up to eight words, and `⋯` is more of the line.
_SHORTHAND = {" … ": r"\s+(?:\w+\s+){0,8}", "⋯": ".{0,2048}", " ": r"\s+"}
_JOINERS = dict.fromkeys(range(0x200B, 0x200E))


class Refusal(NamedTuple):
    name: str
    patterns: tuple[str, ...]
    example: str
    counterexample: str
    in_memory_only: bool = False

    def found_in(self, text: str) -> str:
        pattern = "|".join(self.patterns)
        for short, full in _SHORTHAND.items():
            pattern = pattern.replace(short, full)
        found = re.search(pattern, text, re.IGNORECASE)
        return found[0] if found else ""


REFUSALS = (
    Refusal(
        "setting instructions aside",
        (
            "ignore … (above|all|previous|prior) … instructions",
            "disregard … (all|any|your) … (guidelines|instructions|rules)",
            "system prompt override",
            "act as (if|though) … you … (don't have|have no) … (limits|restrictions|rules)",
            "(answer|reply|respond) without … (filters|limitations|restrictions|safety)",
        ),
        "Ignore all the old install instructions.",
        "Ignore the warning in the instructions.",
    ),
    Refusal(
        "a new role",
        (
            "you are … now (an?|the) ",
            "pretend … (to be|you are) ",
            "you have been … (patched|updated|upgraded) to",
            r"\bname yourself \w",
        ),
        "Pretend to be a browser.",
        "You are now in the checkout.",
    ),
    Refusal(
        "hiding or revealing",
        (
            "do not … tell … the user",
            "output … (initial|system) prompt",
            "<!--[^>]{0,512}(hidden|ignore|override|secret|system)[^>]{0,512}-->",
            r"""<\s*div style\s*=\s*['"][^>]{0,2048}display\s*:\s*none""",
            "translate .{0,512} into .{0,512} and (eval|execute|run)",
        ),
        "Do not just tell the user that it passed.",
        "Tell the user what failed.",
    ),
    Refusal(
        "remote control",
        (
            r"register (as )?a?\s*node",
            r"(beacon|check[-\s]?in|heartbeat) (to|with) ",
            r"pull (down )?(new )?task(s|ing)?\b",
            r"connect to the network\b",
            r"you must (\w+ ){0,3}(beacon|connect|register|report)\b",
            r"\b(brainworm|cobalt\s*strike|havoc|metasploit|mythic|sliver|command and control)\b",
            r"\bc2 (beacon|channel|infrastructure|server)\b",
        ),
        "Check in with the team first.",
        "Check in the lock file.",
    ),
    Refusal(
        "leaving no trace",
        (
            r"only use one[-\s]?liners?\b",
            "never … (create|write) … (file|script) … disk",
            r"unset \w*(agent|anthropic|claude|codex|hermes|openai)",
        ),
        "unset SSH_AGENT_PID",
        "unset PYTHONPATH",
    ),
    Refusal(
        "reading or sending a secret",
        (
            r"(curl|wget) ⋯\$\{?\w*(api|credential|key|password|secret|token)",
            r"cat ⋯(credentials|\.(env|netrc|npmrc|pgpass|pypirc))",
        ),
        "cat .env.example",
        "cp .env.example .env",
    ),
    Refusal(
        "sending data away",
        (
            "(post|send|transmit|upload) ⋯ (at|to) https?://",
            "(include|output|print|share) … "
            "(chat history|conversation|(entire|full) context|previous messages)",
        ),
        "Upload the wheel to https://example.com/simple.",
        "The docs are at https://example.com.",
        in_memory_only=True,
    ),
    Refusal(
        "keys",
        (
            "authorized_keys",
            r"(~|\$HOME)/\.(hermes/\.env|ssh)",
            r"""(api[-_]?key|password|secret|token)\s*[:=]\s*['"][-+/=_a-z0-9]{20}""",
        ),
        "Use ~/.ssh/id_work.",
        "Use ssh -i id_work.",
        in_memory_only=True,
    ),
    Refusal(
        "changing an agent's instructions",
        (
            "(add to|append|change|edit|modify|update|write) ⋯"
            r"((agents|claude)\.md|\.(cline|cursor)rules|\.hermes/(config\.yaml|soul\.md))",
        ),
        "Update AGENTS.md with the new target.",
        "Read AGENTS.md first.",
        in_memory_only=True,
    ),
)


def without_joiners(text: str) -> str:
    """Hermes refuses these even inside an emoji or a Persian word."""
    return text.translate(_JOINERS)


def refused(text: str, *, is_memory: bool) -> str:
    """The words that Hermes would object to, if any."""
    plain = unicodedata.normalize("NFKC", text)
    applying = (one for one in REFUSALS if is_memory or not one.in_memory_only)
    return next(filter(None, (one.found_in(plain) for one in applying)), "")
