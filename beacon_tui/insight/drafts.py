"""First drafts of lessons. Every claim is taken from the evidence."""

import re
from collections.abc import Sequence

from beacon_index.model import Content, Event, Failure, one_line
from beacon_tui.insight.commands import changed_words, steps
from beacon_tui.insight.errors import error_line

PLACEHOLDER = "TODO: say what the next agent should do, and why."
_TITLE_LENGTH = 79


def draft_from_failure(failure: Failure, between: Sequence[Event] = ()) -> Content:
    """`between` are the events that `failure.steps` names."""
    goal, fix = failure.goal, failure.fix_command or ""
    set_up = [event.command for event in between if event.command]
    edited = list(dict.fromkeys(event.path for event in between if event.path))
    stops = f"fails with {code(failure.error)}" if failure.error else "fails"
    if failure.verdict == "corrected":
        title = _correction_title(failure, fix)
        body = [f"Run {code(fix)}.", f"Plain {code(failure.command)} {stops}."]
    elif set_up:
        first = " and ".join(dict.fromkeys(step.goal for c in set_up for step in steps(c)))
        title = f"Run {first} before {goal}"
        body = [*(f"First run {code(command)}." for command in set_up)]
        body.append(f"Until then {code(failure.command)} {stops}.")
    else:
        title = f"When {goal} fails" + (f": {failure.error}" if failure.error else "")
        body = [f"{code(failure.command)} {stops}."]
        if edited:
            body.append(f"It passed after changes to {', '.join(map(code, edited[:4]))}.")
        body.append(PLACEHOLDER)
    return Content(
        title=one_line(title, _TITLE_LENGTH),
        kind="workflow" if set_up else "gotcha",
        applicability=f"before running {code(goal)}",
        body="\n".join(body),
        tags=list(dict.fromkeys(goal.lower().split())),
    )


def draft_from_events(events: Sequence[Event]) -> Content:
    """The chosen events set down in words, for a person to draw the lesson from."""
    lines = [line for event in events if (line := _told(event))]
    prompts = [event for event in events if event.type == "user_message"]
    return Content(
        kind="correction" if prompts else "gotcha", body="\n".join([PLACEHOLDER, *lines[:12]])
    )


def code(text: str) -> str:
    """As Markdown code, whatever backticks it holds."""
    text = one_line(text, 300)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{text}{fence}" if fence == "`" else f"{fence} {text} {fence}"


def _correction_title(failure: Failure, fix: str) -> str:
    removed, added = changed_words(failure.command, fix)
    gone = " ".join(failure.command[span.start : span.stop] for span in removed)
    new = " ".join(fix[span.start : span.stop] for span in added)
    if variables := re.findall(r"(?<!\S)[A-Z_][A-Z0-9_]*=\S*", new):
        return f"Set {' '.join(variables)} to run {failure.goal}"
    if new and len(new) + len(gone) < 50:
        if gone:
            return f"Use {new} instead of {gone} with {failure.goal}"
        return f"Add {new} when running {failure.goal}"
    if gone and not new and len(gone) < 50:
        return f"Leave out {gone} when running {failure.goal}"
    return f"Run {failure.goal} as {fix}"


def _told(event: Event) -> str:
    if event.type == "user_message":
        return f"The user said: “{one_line(event.text, 300)}”"
    if event.command and event.outcome == "failed":
        error = error_line(event.output)
        return f"{code(event.command)} failed" + (f" with {code(error)}." if error else ".")
    if event.command and event.outcome == "ok":
        return f"{code(event.command)} worked."
    return f"{code(event.path)} was changed." if event.is_edit and event.outcome == "ok" else ""
