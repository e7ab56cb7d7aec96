"""First drafts of lessons. Every claim is taken from the evidence, and no cause is invented."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from beacon_index.model import Content, Event, Failure, Kind, Trace, one_line
from beacon_index.model.lessons import ANY_WORK
from beacon_index.text.code import code_span
from beacon_index.text.words import sentences
from beacon_tui.analysis.failures.errors import error_line, is_telling
from beacon_tui.analysis.failures.remedies import BYPASS, Difference, compare
from beacon_tui.analysis.shell.commands import Step, steps
from beacon_tui.analysis.shell.portable import Portable

PLACEHOLDER = "TODO: say what the next agent should do, and why."
_TITLE_LENGTH = 79
_INSTRUCTS = re.compile(r"(?i)\b(?:don.?t|do not|always|never|should|must|use|instead)\b")
_REPAIRS = re.compile(r"kill|\brm\b|git (?:read-tree|reset|stash|clean|checkout)")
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


class _Advice(NamedTuple):
    """Titles from the fullest to the shortest, and the first line of the body."""

    titles: list[str]
    action: str
    kind: Kind = "gotcha"
    is_last_resort: bool = False
    """Something to do once it has failed, and harmful as a habit."""


def draft_from_failure(failure: Failure, trace: Trace) -> Content:
    portable = Portable(trace.cwd, trace.project.path)
    if failure.is_the_users:
        return _from_the_user(failure, portable)
    error = portable.error(failure.error) if is_telling(failure.error) else ""
    fails = f"fails with {_closing(error)}" if error else "fails"
    part, fix = (next(reversed(steps(text)), None) for text in (failure.part, failure.fix_part))
    if failure.kind == "call" or part is None:
        name, tried = failure.goal, portable.text(failure.command)
        action = (
            f"Call it as {code(portable.text(failure.fix_command))}."
            if failure.fix_command
            else PLACEHOLDER
        )
        advice = _Advice([f"Call {name} with the arguments that it expects"], action)
        tags = [*name.lower().split()[:2], "mcp"]
    else:
        name, tried = portable.name(part), portable.command(part, like=part)
        advice = _advice(failure, part, fix, portable)
        tags = [part.program, _FAMILY_TAGS.get(part.family, ""), _TOPICS.get(failure.trouble, "")]
    if failure.preparation and failure.trouble in ("code", "other") and _formats(failure):
        # What the checker complained of that day is beside the point.
        error, fails = "", "can fail on what that would have put right"
    is_short = len(tried) <= 70 and failure.verdict == "corrected"
    body = [advice.action, f"{code(tried) if is_short or not fix else 'Otherwise it'} {fails}."]
    if failure.cause:
        body.append(f"Why, as noted at the time: “{portable.text(failure.cause)}”")
    if failure.fix_event_id and failure.proof and failure.kind != "call":
        body.append(f"It has worked if it exits 0 and prints {_closing(failure.proof)}.")
    symptom = f"fails with {code(one_line(error, 90))}" if error else "fails"
    trigger = f"before running {code(name)}" + f", or when it {symptom}" * bool(error)
    if advice.is_last_resort or not failure.fix_event_id:
        trigger = f"when {code(name)} {symptom}"
    return Content(
        title=next(
            (t for t in advice.titles if len(t) <= _TITLE_LENGTH),
            one_line(advice.titles[-1], _TITLE_LENGTH),
        ),
        kind=advice.kind,
        applicability=trigger,
        body="\n".join(body),
        tags=_tags(tags, trace),
    )


def essentials(failure: Failure) -> list[str]:
    """What any lesson that already covers this failure would have to mention."""
    part, fix = (next(reversed(steps(text)), None) for text in (failure.part, failure.fix_part))
    if part is None or fix is None:
        return []
    change = compare(part, fix)
    remedy = failure.preparation or change.set_variables or change.added_flags
    if not remedy or failure.verdict not in ("corrected", "prepared"):
        return [failure.error] if len(failure.error) >= 30 else []
    # A variable's name is telling enough by itself; a flag could be any program's.
    return remedy if change.set_variables else [*remedy, part.goal.rpartition(" ")[2]]


def _formats(failure: Failure) -> bool:
    return all(step.family == "format" for text in failure.preparation for step in steps(text))


def _advice(failure: Failure, part: Step, fix: Step | None, portable: Portable) -> _Advice:
    name = portable.name(part)
    if fix is None or failure.verdict == "edited":
        error = portable.error(failure.error)
        titles = [f"When {name} fails with: {error}", f"When {name} fails"][not error :]
        return _Advice(titles, PLACEHOLDER, "debugging_pattern")
    run = portable.command(fix, like=part)
    if failure.preparation:
        first = [step for text in failure.preparation for step in steps(text)[-1:]]
        commands = [portable.command(step) for step in first]
        titles = [" and ".join(commands), " and ".join(dict.fromkeys(map(portable.name, first)))]
        action = f"Run {', then '.join(map(code, commands))}, then {code(run)}."
        if any(_REPAIRS.search(step.goal) for step in first):
            repairs = [f"If {name} fails, run {title}" for title in titles]
            return _Advice(repairs, action, "debugging_pattern", is_last_resort=True)
        return _Advice(
            [f"Run {title} before {portable.name(fix)}" for title in titles], action, "workflow"
        )
    if failure.escalated and (
        failure.verdict == "retried" or failure.trouble in ("access", "network")
    ):
        action = f"Ask to run {code(run)} with escalated permissions, outside the sandbox."
        return _Advice([f"Run {name} outside the sandbox"], action)
    if failure.verdict != "corrected":
        action = f"Run {code(run)} again before changing anything: it passed on a retry."
        return _Advice([f"Retry {name} before looking for a fault"], action, is_last_resort=True)
    change = compare(part, fix)
    if bypass := next(filter(BYPASS.match, change.added_flags), None):
        action = f"Once it has failed this way, {code(run)} gets past the check."
        return _Advice(
            [f"If {name} fails, {bypass} gets past the check"], action, is_last_resort=True
        )
    return _Advice(_titles(failure, part, fix, change, portable), f"Run {code(run)}.")


def _titles(
    failure: Failure, part: Step, fix: Step, change: Difference, portable: Portable
) -> list[str]:
    name, other = portable.name(part), portable.name(fix)
    added, dropped = (
        portable.text(" ".join(flags)) for flags in (change.added_flags, change.dropped_flags)
    )
    if change.set_variables:
        assignments = portable.text(" ".join(change.set_variables))
        names = " and ".join(one.partition("=")[0] for one in change.set_variables)
        return [f"Set {what} to run {other}" for what in (assignments, names)]
    if change.unset_variables:
        return [f"Do not set {' or '.join(change.unset_variables)} for {name}"]
    if failure.trouble == "shell" and "no matches found" in failure.error:
        return [f"Quote glob patterns passed to {name}: this shell rejects unmatched ones"]
    if name != other:
        return [
            f"Use {other} instead of {name} {dropped}".strip(),
            f"Use {other} instead of {name}",
        ]
    blamed = [
        w
        for w in re.findall(r"[\"'`]([\w.=-]+)[\"'`]", failure.error)
        if w in part.text and w not in fix.text
    ]
    if blamed and failure.trouble == "usage" and not added:
        return [f"Do not pass {blamed[0]} to {name}"]
    if added and dropped:
        return [f"Use {added} instead of {dropped} with {name}", f"Pass {added} to {name}"]
    if added or dropped:
        plain = f"Pass {added} to {name}" if added else f"Do not pass {dropped} to {name}"
        kept = " ".join(f"{variable}={value}" for variable, value in fix.variables)
        return [f"{plain} with {portable.text(kept)}", plain][not kept :]
    if part.operands and not fix.operands:
        return [f"Run {portable.command(fix)} with no path argument"]
    run = portable.command(fix, like=part)
    if run == portable.command(part):
        where = portable.text(next(reversed(steps(failure.fix_command or "")), fix).directory)
        return [f"Run {name} from {where}" if where else f"Run {name} as a command of its own"]
    return [
        f"Run {run}, not {portable.command(part)}",
        f"Use {run}",
        f"Change the arguments of {name}",
    ]


def _from_the_user(failure: Failure, portable: Portable) -> Content:
    said = portable.text(failure.cause or failure.command)
    rule = re.sub(
        r"(?i)^(?:(?:no(?! \w)|nope|ok|okay|wait|actually|also|please|and|but|hmm?|uh)\b\W*)+",
        "",
        said,
    )
    headline = re.split(r"\s[—–-]\s", "".join(sentences(rule)[:1]))[0].rstrip(".!")
    if len(headline) > _TITLE_LENGTH:
        clauses = re.split(r"[,;:] | but ", headline)
        headline = next(filter(_INSTRUCTS.search, reversed(clauses)), headline)
    refused = failure.kind == "denial"
    body = [f"The user refused {code(portable.text(failure.command))}."] if refused else []
    body.append(
        f"The user said: “{one_line(said, 400)}”" if failure.cause or not refused else PLACEHOLDER
    )
    subject = portable.text(failure.fix_command or "")
    if subject:
        is_file = not re.search(r"\s", subject)
        body.append(f"The agent then {'changed' if is_file else 'ran'} {code(subject)}.")
        trigger = (
            f"when changing code like {code(subject)}"
            if is_file
            else f"when about to run {code(one_line(subject, 60))}"
        )
    else:
        trigger = ANY_WORK
    return Content(
        title=one_line(headline[:1].upper() + headline[1:], _TITLE_LENGTH),
        kind="convention" if failure.kind == "instruction" else "correction",
        applicability=trigger,
        body="\n".join(body),
        tags=["feedback", "convention"],
    )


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


def code(text: str) -> str:
    return code_span(one_line(text, 300))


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
