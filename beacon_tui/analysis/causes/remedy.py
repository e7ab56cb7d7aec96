"""What the fixes of one cause have in common. What only one of them has is incidental."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from beacon_index.model import Failure
from beacon_tui.analysis.causes.clues import failed_and_fixed, folder_of, variables_set
from beacon_tui.analysis.failures.remedies import compare
from beacon_tui.analysis.shell.commands import steps

Action = Literal[
    "first", "escalate", "set", "unset", "launch", "add", "drop", "enter", "reword", "retry", "edit"
]
_Change = tuple[str, str]
_AGREEMENT = 0.4
_NO_CHANGE_OF_CALL = ("retry", "edit")


class Remedy(NamedTuple):
    example: Failure
    """The occurrence that shows it best."""
    changes: tuple[_Change, ...] = ()
    """Empty if no fix was seen, or if the fixes do not agree."""

    def does(self, action: Action) -> bool:
        return any(action == done for done, _ in self.changes)

    def names(self, action: Action) -> list[str]:
        """The variables, flags or commands that the fixes agree on."""
        return [name for done, name in self.changes if done == action]

    @property
    def changes_the_call(self) -> bool:
        return any(action not in _NO_CHANGE_OF_CALL for action, _ in self.changes)


def common_remedy(failures: Sequence[Failure]) -> Remedy:
    own = [(failure, failure.changes or find_changes(failure)) for failure in failures]
    voted = {(change, f.trace_id) for f, changes in own for change in changes}
    fixed = {session for _, session in voted}
    real = {vote for vote in voted if vote[0][0] not in _NO_CHANGE_OF_CALL}
    if 3 * len(changed := {session for _, session in real}) >= len(fixed):
        voted, fixed = real, changed
    votes = Counter(change for change, _ in voted)
    least = max(_AGREEMENT * len(fixed), min(len(fixed), 2))
    common = {change for change, count in votes.items() if count >= least}

    def clarity(found: tuple[Failure, Sequence[_Change]]) -> tuple[object, ...]:
        failure, changes = found
        agreed = [votes[change] for change in changes if change in common]
        incidental = len(changes) - len(agreed)
        is_shown = (failure.by_hand, sum(agreed), bool(changes), -incidental)
        length = len(failure.fix_part) + len(failure.part)
        return *is_shown, failure.lesson_score, bool(failure.cause), -length, failure.event_id

    example, changes = max(own, key=clarity)
    return Remedy(example, tuple(c for c in changes if c in common or example.by_hand))


def how_it_worked(failure: Failure) -> str:
    """What the call that worked does not show by itself."""
    if failure.reverted_by:
        return "but it was later reverted"
    if failure.escalated:
        return "with more permissions"
    if failure.tool and failure.verdict == "corrected":
        return "with other text" * (failure.arguments == failure.fix_arguments)
    return {"edited": "after edits", "retried": "on a retry"}.get(failure.verdict, "")


def find_changes(failure: Failure) -> list[_Change]:
    return list(dict.fromkeys(_changes(failure)))


def _changes(failure: Failure) -> Iterator[tuple[Action, str]]:
    if not failure.fix_event_id:
        return
    part, fix = failed_and_fixed(failure)
    if failure.escalated and (
        failure.verdict == "retried" or failure.trouble in ("access", "network")
    ):
        yield "escalate", ""
    elif failure.preparation:
        for text in failure.preparation:
            yield from (("first", step.goal) for step in steps(text)[-1:])
    elif failure.verdict != "corrected":
        yield ("edit" if failure.verdict == "edited" else "retry"), ""
    elif part is None or fix is None:
        yield "reword", ""
    else:
        change = compare(part, fix)
        found: list[tuple[Action, str]] = [
            ("set", name) for name in variables_set(failure, part, fix)
        ]
        found += [
            ("unset", name) for name in change.unset_variables if f"${name}" not in failure.command
        ]
        if change.other_launcher:
            is_wrapped = part.goal == fix.goal and fix.wrappers
            found.append(("launch", " ".join(fix.wrappers) if is_wrapped else fix.launcher))
        found += [("add", flag.partition("=")[0]) for flag in change.added_flags]
        inserted = [word for word in fix.arguments if word not in part.arguments]
        if not found and len(inserted) == 1 == len(fix.arguments) - len(part.arguments):
            found.append(("add", inserted[0]))
        found += [("drop", flag.partition("=")[0]) for flag in change.dropped_flags]
        found += [("enter", folder_of(fix))] if folder_of(fix) not in ("", folder_of(part)) else []
        yield from found or [("reword", "")]
