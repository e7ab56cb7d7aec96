"""Telling what a person typed from what a harness sent in the user's name."""

import re

_EDITOR_REQUEST = re.compile(r"^## My request for \w+:\s*$", re.MULTILINE)
# Harnesses name their wrappers like_this or like-this; HTML that a person pastes has neither.
_WRAPPER = re.compile(r"\s*<([a-z]+(?:[-_][a-z]+)+|skill)(?:\s[^<>]*)?>")
_NOTICES = (
    "[Request interrupted by user",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "# AGENTS.md instructions",
    "Stop hook feedback:",
)


def tagged(text: str, tag: str) -> str:
    """What stands between `<tag>` and `</tag>`."""
    _, opened, rest = text.partition(f"<{tag}>")
    return rest.partition(f"</{tag}>")[0].strip() if opened else ""


def typed_part(text: str) -> str:
    """The text without the wrappers before and reminders after it; empty if nobody typed any."""
    at = 0
    while wrapper := _WRAPPER.match(text, at):
        closing = f"</{wrapper[1]}>"
        end = text.find(closing, wrapper.end())
        if end < 0:
            break
        at = end + len(closing)
    text = text[at:].strip()
    if text.startswith(_NOTICES):
        return ""
    if text.endswith("</system-reminder>"):
        text = text.partition("<system-reminder>")[0]
    return _EDITOR_REQUEST.split(text, maxsplit=1)[-1].strip()
