"""What one failure may have in common with others: its errors, its setting and its remedy."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from beacon_index.model import Failure, digest
from beacon_index.model.failures import FoundClue
from beacon_index.text.symptoms import DIRECTORY, FAILED_TEST, NO_PATH, RULE, Symptom, symptom
from beacon_tui.analysis.failures.remedies import compare
from beacon_tui.analysis.shell.commands import Step, steps

OFFLINE = "offline"
_OFFLINE = re.compile(
    r"(?i)no such host|could not resolve (?:host|proxy)|failure in name resolution|\bEAI_AGAIN\b"
    r"|\bENOTFOUND\b|network is unreachable|error connecting to [\w-]+\.\w|nodename nor servname"
    r"|name or service not known"
)
_REMOTE = re.compile(r"(?i)\b(?:fetch|download|remote|connect)\w*\b")
_MISSING_MODULE = re.compile(r"module named|find (?:module|package)")
_USAGE = re.compile(r"(?i:usage): (?:\S*/)?([\w.-]+(?: [a-z][\w-]*){0,2})")


class Clue(NamedTuple):
    kind: str
    """`words`: what the user said. `setting`: a circumstance that breaks many commands.
    `family`: one program's complaints of different names. `error`. `rule`: a linter's.
    `summary`: a line that says only that something failed. `remedy`: what the fix did."""
    name: str

    @property
    def key(self) -> str:
        """What a verdict is filed under."""
        return f"cause_{digest(*self)}"


_clue = lru_cache(maxsize=4096)(Clue)
"""A clue that recurs is one object."""


def clues_of(failure: Failure, noise: Collection[str] = ()) -> dict[Clue, str]:
    """Each with the line that shows it, the most telling first.

    `noise` has the templates that calls print when they work, too.
    """
    found: dict[Clue, str] = {}
    lines = [*failure.lines, ""]
    for kind, name, template, line in failure.clues or find_clues(failure):
        if template not in noise:
            found.setdefault(_clue(kind, name), lines[line])
    if all(clue.kind == "remedy" for clue in found):
        return {Clue("summary", f"{failure.goal}: {failure.signature}"): failure.error, **found}
    return found


def find_clues(failure: Failure) -> Iterator[FoundClue]:
    if failure.is_the_users:
        yield FoundClue("words", failure.goal.lower())
        return
    if failure.misplaced:
        yield FoundClue("setting", failure.misplaced, line=0)
        return
    for number, line in enumerate(failure.lines):
        if (seen := symptom(line)).template:
            yield FoundClue(*_error_clue(failure, line, seen), seen.template, number)
        if failure.trouble == "setup" and _MISSING_MODULE.search(seen.template):
            # The wrong environment lacks one module today and another tomorrow.
            yield FoundClue("family", f"{failure.goal}: modules", seen.template, number)
    yield from (FoundClue("remedy", name) for name in _remedies(failure))


def keys_of(failure: Failure, project_ids: Collection[str]) -> set[str]:
    """Every key under which a verdict on this failure may have been filed."""
    return {clue.key for clue in clues_of(failure)} | first_release_keys(failure, project_ids)


def first_release_keys(failure: Failure, project_ids: Collection[str]) -> set[str]:
    goal = "" if failure.trouble == "shell" else failure.goal
    return {f"item_{digest(project_id, goal, failure.signature)}" for project_id in project_ids}


def harness_of(failure: Failure) -> str:
    return failure.trace_id.split(":")[1]


def failed_and_fixed(failure: Failure) -> tuple[Step | None, Step | None]:
    """The step that failed, and the one that worked."""
    return _step(failure.part, failure.command), _step(failure.fix_part, failure.fix_command or "")


def variables_set(failure: Failure, part: Step, fix: Step) -> list[str]:
    """By the fix, for its program. One that the line itself reads is only a shorthand."""
    settings = (one.partition("=") for one in compare(part, fix).set_variables)
    names = (name for name, _, value in settings if not re.fullmatch(r'"?\$\{?\w+\}?"?', value))
    line = failure.fix_command or ""
    return [n for n in names if n.endswith("PATH") or not re.search(rf"\$\{{?{n}\b", line)]


def folder_of(step: Step) -> str:
    """The last name in the path that the command line changed to before the step."""
    return re.split(r"[/\\]", step.directory.rstrip("/\\"))[-1]


def rejecting_program(failure: Failure) -> str:
    """The one whose usage is shown, which is not the one typed if a wrapper has stepped in."""
    shown = filter(None, map(_USAGE.match, failure.lines))
    goal = next((step.goal for found in shown for step in steps(found[1])), failure.goal)
    return failure.goal if failure.goal.startswith(goal) else goal


def _step(text: str, command: str) -> Step | None:
    """Taken from the whole command if it can be, which knows the step's directory."""
    whole = (step for step in steps(command) if step.text == text)
    return next(whole, None) or next(reversed(steps(text)), None)


def _error_clue(failure: Failure, line: str, seen: Symptom) -> Clue:
    if _OFFLINE.search(line) or (failure.escalated and _REMOTE.search(line)):
        # One harness may have a sandbox where another has none.
        return Clue("setting", f"{OFFLINE} {harness_of(failure)}")
    if seen.template == RULE and re.search("typecheck|unused", seen.subject):
        # These come of work in progress, and teach nothing about the project.
        return Clue("summary", seen.subject)
    if seen.template == RULE:
        return Clue("rule", seen.subject)
    if seen.template == FAILED_TEST:
        return Clue("summary", " ".join(seen))
    is_about_a_path = seen.template in (NO_PATH, DIRECTORY)
    if failure.kind == "call" and not is_about_a_path:
        return Clue("family", f"{failure.goal}: {seen.template}")
    # A wrapper may only repeat the command that failed.
    is_an_echo = not seen.subject and f" {seen.template} " in f" {failure.part[:80]} "
    if not seen.is_particular or is_an_echo or _USAGE.match(line):
        return Clue("summary", f"{failure.goal}: {seen.template}")
    if failure.trouble == "usage" and line == failure.error and not is_about_a_path:
        return Clue("family", f"{rejecting_program(failure)}: {seen.template}")
    return Clue("error", " ".join(seen))


def _remedies(failure: Failure) -> Iterator[str]:
    part, fix = failed_and_fixed(failure)
    if part is None or fix is None:
        return
    if failure.verdict == "corrected":
        change = compare(part, fix)
        yield from (f"set {name}" for name in variables_set(failure, part, fix))
        if change.added_flags and not change.set_variables and part.goal == fix.goal:
            yield f"{failure.goal} {' '.join(sorted(change.added_flags))}"
        if part.role == "work" and folder_of(fix) not in ("", folder_of(part)):
            yield f"from {folder_of(fix)}"
        if part.goal == fix.goal and fix.wrappers and not part.wrappers:
            yield f"through {' '.join(fix.wrappers[:2])}"
    for first in (step for text in failure.preparation for step in steps(text)[-1:]):
        # A formatter or an install serves whichever command comes after it.
        after = "" if first.family in ("format", "install") else failure.goal
        yield f"{first.goal} before {after}"
