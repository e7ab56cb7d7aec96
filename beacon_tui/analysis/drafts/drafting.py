"""First drafts of lessons. Every claim is taken from the evidence, and no cause is invented."""

import re
from collections.abc import Sequence

from beacon_index.model import Content, Event, Failure, Trace, one_line
from beacon_index.text import symptoms
from beacon_tui.analysis.causes.clues import failed_and_fixed
from beacon_tui.analysis.causes.guarding import Successes, is_foreseeable, learn_guards
from beacon_tui.analysis.causes.items import Item
from beacon_tui.analysis.drafts.known import (
    Advice,
    code,
    known_advice,
    listed,
    portable_for,
    step_name,
    unsolved_name,
)
from beacon_tui.analysis.drafts.learned import learned_advice
from beacon_tui.analysis.drafts.titles import PLACEHOLDER, TITLE_LENGTH, fitting, shortened
from beacon_tui.analysis.failures.errors import error_line, is_telling
from beacon_tui.analysis.failures.remedies import compare
from beacon_tui.analysis.shell.commands import steps
from beacon_tui.analysis.shell.parsing import assignment
from beacon_tui.analysis.shell.portable import Portable

_ERROR_LENGTH = 140
_TOPICS = {
    "shell": "shell",
    "tool": "tooling",
    "access": "permissions",
    "network": "network",
    "usage": "cli",
    "setup": "environment",
    "transient": "flaky",
}
_FAMILY_TAGS = {
    "test": "tests",
    "format": "formatting",
    "check": "checks",
    "install": "dependencies",
}


def draft_from_item(item: Item, successes: Successes) -> Content:
    """`successes` are the calls that worked where the lesson would apply."""
    best, trace = item.best, item.traces[0]
    portable = portable_for(best, item)
    if best.is_the_users:
        # Its patterns are slow to load, and most starts find every draft stored.
        from beacon_tui.analysis.drafts.rules import draft_rule

        return draft_rule(best, successes, portable)
    if best.kind == "workflow":
        return _routine(item, portable)
    guards = learn_guards(item, successes) if is_foreseeable(item) else []
    advice = known_advice(item, portable) or learned_advice(item, guards, portable)
    part, _ = failed_and_fixed(best)
    name = step_name(best, portable) if advice.action else unsolved_name(best, portable)
    title, body = fitting(advice.titles), [advice.action, _symptom(item, advice, name, portable)]
    if not advice.action:
        # With nothing to advise, the error is the best name for the item.
        error = short_error(portable.error(item.error))
        named = error if error.startswith(f"{name} failed") else f"{title}: {error}"
        body[0] = PLACEHOLDER
        if item.symptom.is_particular and len(named) <= TITLE_LENGTH:
            title, body[1] = named, "No fix is known."
    if best.cause and not advice.names_the_call:
        body.append(f"Why, as noted at the time: “{portable.text(best.cause)}”")
    if best.proof and advice.action and item.remedy.changes and not advice.names_the_call:
        body.append(f"It has worked if it exits 0 and prints {_closing(best.proof)}.")
    tags = [*name.lower().split()[:2], "mcp" * (" " in name)]
    if part:
        tags = [part.program, _FAMILY_TAGS.get(part.family, ""), _TOPICS.get(best.trouble, "")]
    # If it fails only under a variable, the lesson applies only then.
    settings = [word for guard in guards[:1] for word in guard.having if assignment(word)]
    return Content(
        title=title,
        kind=advice.kind,
        applicability=advice.when or f"before running {code(' '.join([*settings, name]))}",
        body="\n".join(filter(None, body)),
        tags=_tags(tags, trace),
        personal=item.is_of_the_machine,
        guard="\n".join(map(str, guards if advice.action and not item.cautions else ())),
        harness=item.harness,
    )


def _symptom(item: Item, advice: Advice, name: str, portable: Portable) -> str:
    """The sentence that quotes the error."""
    error = _closing(short_error(portable.error(item.error)))
    is_known = is_telling(item.error) or item.symptom.is_particular
    says_little = not item.symptom.is_particular and item.remedy.does("first")
    if not is_known or says_little:
        return "" if advice.action else f"{code(name)} fails, and no fix is known."
    if not advice.action:
        return f"{code(name)} fails with {error}. No fix is known."
    if advice.names_the_call or item.cautions:
        return f"The error is {error}."
    return f"Otherwise {code(name)} fails with {error}."


def short_error(line: str) -> str:
    """Whole clauses, and of a long chain its last: that is where the cause is."""
    line = symptoms.plain(line).lstrip("×✖✗ ").removeprefix("E ").rstrip(":")
    same = symptoms.symptom(line)
    first = re.split(r"(?<=[a-z)'])\. (?=[A-Z])", line)[0]
    shorter = [re.sub(r"^\S+:\d+(?::\d+)?:? ", "", first), first]
    clauses = first.split(": ")
    shorter += [": ".join(clauses[at:]) for at in range(1, len(clauses))]
    short = [one for one in shorter if len(one) <= _ERROR_LENGTH]
    if same.template == symptoms.RULE:
        return shortened(shorter[0], _ERROR_LENGTH)
    exact = (one for one in short if symptoms.symptom(one) == same)
    return next(exact, shortened(first, _ERROR_LENGTH))


def _routine(item: Item, portable: Portable) -> Content:
    checks = [step for text in item.best.preparation for step in steps(text)[-1:]]
    commands = [portable.command(step) for step in checks]
    names = list(map(portable.name, checks))
    return Content(
        title=fitting(
            [f"Run {listed(names)} before committing", "Run the checks before committing"]
        ),
        kind="workflow",
        applicability="before running `git commit`",
        body=f"Before a commit, run {', then '.join(map(code, commands))}.",
        tags=["git", "checks"],
    )


def essentials(failure: Failure) -> list[str]:
    """What any lesson that already covers this failure would have to mention."""
    part, fix = failed_and_fixed(failure)
    if part is None or fix is None:
        return []
    change = compare(part, fix)
    remedy = failure.preparation or change.set_variables or change.added_flags
    if not remedy or failure.verdict not in ("corrected", "prepared"):
        return [failure.error] if len(failure.error) >= 30 else []
    # A variable's name is telling enough by itself; a flag could be any program's.
    return list(remedy) if change.set_variables else [*remedy, part.goal.rpartition(" ")[2]]


def _tags(wanted: Sequence[str], trace: Trace) -> list[str]:
    tags = list(dict.fromkeys(tag.lower() for tag in wanted if tag))
    return tags if len(tags) > 1 else [*tags, trace.project.name.lower()]


def draft_from_events(events: Sequence[Event]) -> Content:
    """The chosen events set down in words, for a person to draw the lesson from."""
    lines = [line for event in events if (line := _told(event))]
    prompts = [event for event in events if event.type == "user_message"]
    return Content(
        kind="correction" if prompts else "gotcha", body="\n".join([PLACEHOLDER, *lines[:12]])
    )


def quotation(event: Event, portable: Portable) -> str:
    """An event as a line or two of a lesson's body."""
    if event.type in ("agent_message", "agent_reasoning"):
        return portable.text(f"The agent noted: “{one_line(event.text, 300)}”")
    return portable.text(_told(event) or code(event.title))


def _closing(printed: str) -> str:
    """Output that ends a sentence of ours, which has a full stop of its own."""
    return code(re.sub(r"(?<=[^.\s])\.$", "", printed))


def _told(event: Event) -> str:
    if event.type == "user_message":
        return f"The user said: “{one_line(event.text, 300)}”"
    if event.command and event.outcome == "failed":
        error = error_line(event.output)
        return f"{code(event.command)} failed" + (f" with {_closing(error)}." if error else ".")
    if event.command and event.outcome == "ok":
        return f"{code(event.command)} worked."
    return f"{code(event.path)} was changed." if event.is_edit and event.outcome == "ok" else ""
