"""Other drafts that a cause's evidence supports: another fix, another error, another scope."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from beacon_index.grouping import grouped
from beacon_index.model import Content, Failure
from beacon_index.model.failures import count_sessions
from beacon_index.text.symptoms import symptom
from beacon_tui.analysis.causes.clues import failed_and_fixed
from beacon_tui.analysis.causes.guarding import Successes
from beacon_tui.analysis.causes.items import Item
from beacon_tui.analysis.drafts.drafting import draft_from_item, short_error
from beacon_tui.analysis.drafts.known import code, portable_for
from beacon_tui.analysis.drafts.titles import PLACEHOLDER, fitting
from beacon_tui.analysis.failures.errors import is_telling
from beacon_tui.analysis.shell.commands import steps
from beacon_tui.analysis.shell.guards import Call, read_guards
from beacon_tui.analysis.shell.portable import Portable

_MOST_OF_A_KIND = 5


class Alternative(NamedTuple):
    """The draft with one part changed, and the rest as the reviewer has it."""

    part: Literal["fix", "error", "scope"]
    label: str
    content: Content
    sessions: int = 0
    """How many sessions had this fix or this error."""


def alternatives(content: Content, item: Item | None) -> list[Alternative]:
    found = [*_fixes(content, item), *_errors(content, item)] if item else []
    return [one for one in (*found, *_scopes(content, item)) if one.content != content]


def advised_example(content: Content, item: Item) -> Failure:
    """The occurrence whose fix the draft advises, which is the best unless another was chosen."""
    for failure in item.occurrences:
        commands = _commands(failure, item)
        if commands and all(code(command) in content.body for command in commands):
            return failure
    return item.best


def _commands(failure: Failure, item: Item) -> tuple[str, ...]:
    """What was run to put it right. Empty if that was an edit or a plain retry."""
    if failure.is_the_users or failure.verdict not in ("corrected", "prepared"):
        return ()
    (part, fix), portable = failed_and_fixed(failure), portable_for(failure, item)
    if fix is None:
        return ()
    first = (step for text in failure.preparation for step in steps(text)[-1:])
    commands = (*map(portable.command, first), portable.command(fix, like=part))
    return () if part and commands == (portable.command(part),) else commands


def _fixes(content: Content, item: Item) -> Iterator[Alternative]:
    by_fix = grouped((_commands(failure, item), failure) for failure in item.occurrences)
    others = [fix for fix in by_fix if not all(code(command) in content.body for command in fix)]
    for fix in sorted(others, key=lambda fix: -count_sessions(by_fix[fix]))[:_MOST_OF_A_KIND]:
        chosen = set(map(id, by_fix[fix]))
        only = Item([one for one in item.found if id(one.failure) in chosen], item.known_traces)
        draft = draft_from_item(only, Successes())
        if not all(code(command) in draft.body for command in fix):
            draft = _plainly(fix, only, draft)
        changes = {name: getattr(draft, name) for name in ("title", "applicability", "body")}
        changes["guard"] = _sparing(content.guard, fix)
        changed = content.model_copy(update=changes)
        yield Alternative("fix", ", then ".join(fix), changed, count_sessions(by_fix[fix]))


def _plainly(fix: Sequence[str], only: Item, draft: Content) -> Content:
    """The rules drew no lesson from this fix, so the draft says no more than that it worked."""
    (part, _), portable = failed_and_fixed(only.best), portable_for(only.best, only)
    name = portable.name(part) if part else only.best.goal
    error = f" with {_quoted(only.error, portable)}" * bool(only.error)
    titles = [f"If {name} fails, run {fix[0]}", f"What to run if {name} fails"]
    body = f"If {code(name)} fails{error}, run {', then '.join(map(code, fix))}."
    when = f"when {code(name)} fails"
    return draft.model_copy(update={"title": fitting(titles), "body": body, "applicability": when})


def _sparing(guard: str, fix: Sequence[str]) -> str:
    """Without the lines that would stop the very command that the lesson advises."""
    try:
        guards = read_guards(guard)
    except ValueError:
        return guard
    return "\n".join(str(one) for one in guards if not one.stops(Call(fix[-1])))


def _errors(content: Content, item: Item) -> list[Alternative]:
    printed: dict[str, list[Failure]] = {}
    for failure in item.occurrences:
        lines = () if failure.is_the_users else (*failure.error_lines, *failure.other_errors)
        for line in lines:
            if is_telling(line) or symptom(line).is_particular:
                printed.setdefault(_quoted(line, portable_for(failure, item)), []).append(failure)
    quoted = max((error for error in printed if error in content.body), key=len, default="")
    others = [error for error in printed if error not in content.body]
    found = []
    for error in sorted(others, key=lambda error: -count_sessions(printed[error]))[
        :_MOST_OF_A_KIND
    ]:
        added = f"{content.body or PLACEHOLDER}\nThe error is {error}."
        changed = content.model_copy(
            update={"body": content.body.replace(quoted, error) if quoted else added}
        )
        found.append(
            Alternative("error", error.strip("` "), changed, count_sessions(printed[error]))
        )
    return found


def _quoted(line: str, portable: Portable) -> str:
    return code(re.sub(r"(?<=[^.\s])\.$", "", short_error(portable.error(line))))


def _scopes(content: Content, item: Item | None) -> Iterator[Alternative]:
    label = "only this project" if content.personal else "all your projects"
    yield Alternative("scope", label, content.model_copy(update={"personal": not content.personal}))
    harnesses = {trace.harness for trace in item.traces} if item else set()
    if content.harness:
        yield Alternative("scope", "every harness", content.model_copy(update={"harness": ""}))
    elif len(harnesses) == 1:
        (harness,) = harnesses
        narrowed = content.model_copy(update={"harness": harness})
        yield Alternative("scope", "only this harness", narrowed)
