"""Drafts from what the user said. A standing instruction becomes a rule for every session."""

import re

from beacon_index.model import Content, Failure, one_line
from beacon_index.model.lessons import ANY_WORK
from beacon_index.text.words import sentences
from beacon_tui.analysis.causes.guarding import Successes
from beacon_tui.analysis.causes.scores import WORTH_REVIEW
from beacon_tui.analysis.drafts.known import code
from beacon_tui.analysis.drafts.titles import PLACEHOLDER, TITLE_LENGTH, shortened
from beacon_tui.analysis.failures.corrections import tool_choice
from beacon_tui.analysis.shell.commands import has_subcommands, steps
from beacon_tui.analysis.shell.guards import Guard, read_guard
from beacon_tui.analysis.shell.portable import Portable

_INSTRUCTS = re.compile(r"(?i)\b(?:don.?t|do not|always|never|should|must|use|instead)\b")
_OPENING = re.compile(
    r"(?i)^(?:(?:no(?! \w)|nope|ok|okay|wait|actually|also|please|and|but|hmm?|uh|sorry"
    r"|from now on|going forward)\b\W*)+"
)
_QUOTED_COMMENT = re.compile(r"(?:^|: )(?:#|//) ")
_MOST_GUARDS = 3


def draft_rule(failure: Failure, successes: Successes, portable: Portable) -> Content:
    said = portable.text(failure.cause or failure.command)
    refused, is_standing = failure.kind == "denial", failure.lesson_score >= WORTH_REVIEW
    preferred, forbidden = tool_choice(said) if is_standing else ("", "")
    title = f"Use {preferred}, never {forbidden}" if preferred and forbidden else _headline(said)
    body = [f"The user refused {code(portable.text(failure.command))}."] if refused else []
    quoted = f"The user said: “{shortened(said, 400)}”"
    body.append(quoted if failure.cause or not refused else PLACEHOLDER)
    trigger = ANY_WORK
    if not is_standing and (subject := portable.text(failure.fix_command or "")):
        is_file = not re.search(r"\s", subject)
        body.append(f"The agent then {'changed' if is_file else 'ran'} {code(subject)}.")
        occasion = "changing code like" if is_file else "about to run"
        trigger = f"when {occasion} {code(subject if is_file else one_line(subject, 60))}"
    return Content(
        title=shortened(title, TITLE_LENGTH),
        kind="convention" if failure.kind == "instruction" else "correction",
        applicability=trigger,
        body="\n".join(body),
        tags=["feedback", "convention"],
        guard="\n".join(map(str, _guards(forbidden, said, failure, successes))),
    )


def _headline(said: str) -> str:
    own = [one for one in sentences(_OPENING.sub("", said)) if not _QUOTED_COMMENT.search(one)]
    first = next(filter(_INSTRUCTS.search, own), "".join(own[:1]) or said)
    headline = re.split(r"\s[—–-]\s", first)[0].rstrip(".!")
    if len(headline) > TITLE_LENGTH:
        clauses = re.split(r"[,;:] | but ", headline)
        headline = next(filter(_INSTRUCTS.search, reversed(clauses)), headline)
    return headline[:1].upper() + headline[1:]


def _guards(forbidden: str, said: str, failure: Failure, successes: Successes) -> list[Guard]:
    """Only for what is known to be a command: "never tabs" forbids no call."""
    try:
        guard = read_guard(forbidden)
    except ValueError:
        return []
    commands = [call.command for call in successes.stopped_by(guard)]
    commands += [failure.command] * (failure.kind == "denial")
    goals = [step.goal for command in commands for step in steps(command) if guard.stops_step(step)]
    if str(guard) == guard.key and has_subcommands(guard.key) and goals:
        return [read_guard(goal) for goal in dict.fromkeys(goals)][:_MOST_GUARDS]
    is_a_command = goals or has_subcommands(guard.key) or f"run `{forbidden}" in said.lower()
    return [guard] if is_a_command else []
