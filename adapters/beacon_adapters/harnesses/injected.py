"""The marks around the text that we give an agent, by which it is known when it comes back.

They have no angle brackets, quotes or backslashes, so they survive each harness's escaping.
"""

import re

OPENING = "[beacon-tui lessons]"
CLOSING = "[end of beacon-tui lessons]"


def marked(text: str) -> str:
    """A lesson that quotes a mark cannot end the block early."""
    for mark in (OPENING, CLOSING):
        text = text.replace(mark, f"({mark[1:-1]})")
    return f"{OPENING}\n{text}\n{CLOSING}"


def without_injected(text: str) -> str:
    """A block that a log cut short runs to the end. The tag is Gemini CLI's wrapping."""
    if OPENING not in text:
        return text
    block = rf"{re.escape(OPENING)}(?:\r?\n|\\n).*?(?:{re.escape(CLOSING)}|\Z)"
    rest = re.sub(block, "", text, flags=re.DOTALL)
    return re.sub(r"<hook_context>\s*(?:</hook_context>|\Z)", "", rest).strip()
