"""Telling what a person typed from what a harness sent in the user's name.

Harnesses keep inventing wrappers, and people paste markup, so a tag is judged by its name.
"""

import re

from beacon_adapters.harnesses.injected import without_injected

_EDITOR_REQUEST = re.compile(r"^## My request(?: for \w+)?:\s*$", re.MULTILINE)
_OPENING = re.compile(r"\s*<([A-Za-z][\w-]*)((?:\s[^<>]*)?/?)>")
_CLOSING = re.compile(r"</([\w-]+)>\Z")
_TYPED = ("user_query", "user_input")
_KNOWN = re.compile(
    "(?:ide|system|environment|editor|hook|local-command|subagent|teammate|turn)[-_].+"
    "|.+[-_](?:reminder|notification|notice|hook|caveat)s?"
    "|(?:user|apps|skills|plugins|developer|permissions)[-_]instructions"
    "|bash-(?:input|stdout|stderr)|command-(?:name|message|args)|session_context|state_snapshot"
    "|user_(?:action|info|shell_command)|recommended_plugins|skill|INSTRUCTIONS"
)
_COMPOUND = re.compile(r"[a-z][a-z0-9]*(?:[-_][a-z0-9]+)+", re.IGNORECASE)
_HARNESS_WORDS = re.compile(
    r"(?:^|[-_])(?:context|instructions|memory|memories|metadata|mode|plugins|skills)(?:$|[-_])"
)
# What people call the things that they paste, and the prefixes of web components.
_PEOPLES_WORDS = re.compile(
    r"(?:^|[-_])(?:my|our|pasted|errors?|logs?|output|trace|traceback|examples?|code|snippet|spec"
    r"|requirements|criteria|description|report|format|bug|issue|question|results?|data)(?:$|[-_])"
    r"|^(?:app|el|ion|mat|md|ng|router|sl|v)-"
)
_MARKUP = frozenset("a body button div form head html li p script span style svg table ul".split())
_CHANNEL_MARK = "⟦openclaw:ctx⟧"
_INTERRUPTED = re.compile(r"\s*\[Request interrupted by user[^\]\n]{0,80}\]?")
# A person may write this heading too. Codex's stands right before its tag, or after another.
_AGENTS_HEADING = re.compile(
    r"\s*# AGENTS\.md instructions(?: for [^\n]*+)?+(?=\s*+(<INSTRUCTIONS>)|\r?\n)"
)
_NOTICES = (
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
    "Operation stopped by hook:",
)


def tagged(text: str, tag: str) -> str:
    """What stands between `<tag>` and `</tag>`."""
    _, opened, rest = text.partition(f"<{tag}>")
    return rest.partition(f"</{tag}>")[0].strip() if opened else ""


def typed_part(text: str) -> str:
    """The text without the wrappers before and reminders after it; empty if nobody typed any."""
    text = _without_channel_context(without_injected(text)).strip()
    at = start = 0
    while True:
        heading = _AGENTS_HEADING.match(text, at)
        if heading and at and not heading[1] and "</INSTRUCTIONS>" not in text:
            return ""
        if preamble := heading if heading and heading[1] else _INTERRUPTED.match(text, at):
            at = start = preamble.end()
            continue
        if not (opening := _OPENING.match(text, at)):
            break
        name, closing = opening[1], f"</{opening[1]}>"
        end = opening.end() if opening[2].endswith("/") else _end(text, closing, opening.end())
        if end < 0:
            # An unclosed tag and a newline: a truncated wrapper, not a question about the tag.
            if _KNOWN.fullmatch(name) and text.startswith("\n", opening.end()):
                return ""
            break
        if name in _TYPED:
            return text[opening.end() : end].strip()
        if name in _MARKUP or (_PEOPLES_WORDS.search(name) and not _KNOWN.fullmatch(name)):
            break
        first, at = at == start, end + len(closing) * text.startswith(closing, end)
        # An unknown tag is the harness's if a known one follows it, other than a final reminder.
        if name == "system-reminder" and not first and at == len(text):
            break
        if _is_wrapper(name, opening[2], alone=at == len(text)):
            start = at
    if text[at:].lstrip().startswith(_NOTICES):
        return ""
    text = _without_reminders(text[start:].strip())
    return _EDITOR_REQUEST.split(text, maxsplit=1)[-1].strip()


def _without_channel_context(text: str) -> str:
    """OpenClaw says who wrote, and where, in blocks whose first lines end with its mark."""
    if _CHANNEL_MARK not in text:
        return text
    kept, lines = [], iter(text.split("\n"))
    for line in lines:
        if line.strip() == f"Context: {_CHANNEL_MARK}":
            break  # This block comes last, and may have blank lines.
        if not line.rstrip().endswith(_CHANNEL_MARK):
            kept.append(line)
        elif first := next(lines, "").strip():
            last = "```" if first.startswith("```") else ""
            next((one for one in lines if one.strip() == last), None)
    return "\n".join(kept)


def _end(text: str, closing: str, at: int) -> int:
    """Where a tag closes. An instruction file may quote the tag that it is wrapped in."""
    end = text.find(closing, at)
    while closing == "</INSTRUCTIONS>" and end > 0 and text[end - 1] in "`'\"":
        if (later := text.find(closing, end + 1)) < 0:
            break
        end = later
    return end


def _is_wrapper(name: str, attributes: str, *, alone: bool) -> bool:
    if _KNOWN.fullmatch(name):
        return True
    if not _COMPOUND.fullmatch(name):
        return False
    # No markup language has names like_this, but web components have them like-this.
    return "_" in name or bool(_HARNESS_WORDS.search(name)) or (alone and not attributes)


def _without_reminders(text: str) -> str:
    while (closing := _CLOSING.search(text[-80:])) and _KNOWN.fullmatch(closing[1]):
        start = text.rfind(f"<{closing[1]}>")
        own_line = start > 0 and text[start - 1] == "\n"
        if start < 0 or not (own_line or closing[1] == "system-reminder"):
            break
        text = text[:start].rstrip()
    return text
