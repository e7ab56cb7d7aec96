"""The marks around the text that we give an agent, by which it is known when it comes back.

They have no angle brackets, quotes or backslashes, so they survive each harness's escaping.
"""

import json
import re
from contextlib import suppress

OPENING = "[beacon-tui lessons]"
CLOSING = "[end of beacon-tui lessons]"
NOT_RUN = "This call has not run."
"""How the reason for a guard's stop begins, inside the marks."""
_LONGEST_PREAMBLE = 600
DRAFTING_VARIABLE = "BEACON_TUI_DRAFTING"
"""Set for a harness that we run to word a draft. Our hook is then silent."""
DRAFTING_SESSION = "beac0d7a-f700-4"
"""How the id of such a session starts. It is never read into the history."""


def marked(text: str) -> str:
    """A lesson that quotes a mark cannot end the block early."""
    for mark in (OPENING, CLOSING):
        text = text.replace(mark, f"({mark[1:-1]})")
    return f"{OPENING}\n{text}\n{CLOSING}"


def stopped_by(output: str) -> str:
    """The lesson, as "ID: TITLE", if this output of a call is a guard's stop. Otherwise empty.

    A harness puts a few words of its own first, and may keep the whole as a JSON string.
    """
    if OPENING not in output[:_LONGEST_PREAMBLE]:
        return ""
    preamble, _, block = output.partition(OPENING)
    if block.startswith("\\n"):
        with suppress(ValueError):
            block = json.loads(f'"{block.partition(CLOSING)[0]}"')
    lesson = re.match(rf"\s+{re.escape(NOT_RUN)}.*\s+Lesson (\S+: .*)", block)
    # The hook's own reply, which an agent may have printed, holds the same block.
    is_printed = re.search('(?:[rR]eason|denial|agent_message)": ?"$', preamble)
    return lesson[1].strip() if lesson and not is_printed else ""


def without_injected(text: str) -> str:
    """A block that a log cut short runs to the end. The tag is Gemini CLI's wrapping."""
    if OPENING not in text:
        return text
    block = rf"{re.escape(OPENING)}(?:\r?\n|\\n).*?(?:{re.escape(CLOSING)}|\Z)"
    rest = re.sub(block, "", text, flags=re.DOTALL)
    return re.sub(r"<hook_context>\s*(?:</hook_context>|\Z)", "", rest).strip()
