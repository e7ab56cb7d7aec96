"""What differs between a command that failed and the one that worked."""

import re
from typing import NamedTuple

from beacon_index.model.failures import Trouble
from beacon_tui.analysis.shell.commands import Step

# These change what is printed or which tests are picked, never whether the command can work.
_INCIDENTAL = re.compile(
    r"-(?:v+|q|x|s|k|t|m|n|y|run|count|timeout)"
    r"|--(?:verbose|quiet|silent|short|oneline|grep|filter|reporter|tb|(?:no-)?color|message|pretty)"
)
BYPASS = re.compile(r"--(?:no-(?:verify|gpg|check)|skip|force|ignore|legacy|allow|break|insecure)")
"""Flags that switch off whatever was objecting."""


class Difference(NamedTuple):
    set_variables: list[str]
    unset_variables: list[str]
    added_flags: list[str]
    dropped_flags: list[str]
    other_launcher: bool
    other_operands: bool
    other_directory: bool

    @property
    def size(self) -> int:
        words = self.set_variables + self.unset_variables + self.added_flags + self.dropped_flags
        return len(words) + self.other_launcher + self.other_operands


def compare(failed: Step, fix: Step) -> Difference:
    was, now = dict(failed.variables), dict(fix.variables)
    return Difference(
        [f"{name}={value}" for name, value in now.items() if was.get(name) != value],
        [name for name in was if name not in now],
        _only_in(fix, failed),
        _only_in(failed, fix),
        failed.launcher != fix.launcher,
        failed.operands != fix.operands,
        failed.directory != fix.directory,
    )


def is_material(failed: Step, fix: Step, trouble: Trouble, *, about_code: bool) -> bool:
    """Whether the change in the command is what made it work."""
    change = compare(failed, fix)
    if change.set_variables or any(map(BYPASS.match, change.added_flags)):
        return True
    if about_code or failed.goal.startswith(f"{fix.goal}:"):
        return False
    if trouble == "transient":
        return bool(change.added_flags or change.unset_variables)
    reworded = change.other_operands and failed.goal != "git commit"
    elsewhere = change.other_directory or change.other_launcher
    return bool(
        change.unset_variables
        or change.added_flags
        or change.dropped_flags
        or reworded
        or elsewhere
    )


def _only_in(step: Step, other: Step) -> list[str]:
    return [
        flag
        for flag in dict.fromkeys(step.flags)
        if flag not in other.flags and not _INCIDENTAL.fullmatch(flag.partition("=")[0])
    ]
