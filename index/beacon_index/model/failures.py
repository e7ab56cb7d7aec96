import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple, get_args

from pydantic import TypeAdapter

Verdict = Literal["corrected", "prepared", "edited", "retried", "harmless", "unresolved"]
FailureKind = Literal[
    "command", "hidden", "call", "correction", "instruction", "denial", "workflow"
]
"""A failed command; a success whose output shows failure; another tool's failed call; and the
user's objection, standing instruction or refusal. A `workflow` is no failure: it is a check that
passed before a commit, kept here because it is reviewed in the same way."""
FAILURE_KINDS: tuple[FailureKind, ...] = get_args(FailureKind)
Trouble = Literal[
    "shell", "tool", "access", "network", "transient", "usage", "setup", "code", "path", "other"
]
Misplaced = Literal["", "directory", "root"]
"""A missing path existed from another working directory, or under another beginning."""


class Success(NamedTuple):
    """A call that worked, kept as the contrast to those that failed."""

    event_id: str
    tool: str
    """Empty for a shell command."""
    call: str
    """The command, or the tool's arguments as JSON."""
    complaints: str
    """The templates of the lines in its output that only read as errors, one on each line."""


class FoundClue(NamedTuple):
    """Something that a failure may have in common with others."""

    kind: str
    name: str
    template: str = ""
    line: int = -1
    """Which of the failure's `lines` shows it, if one does."""


class LintFix(NamedTuple):
    """The lines that an edit replaced to answer a linter's finding."""

    rule: str
    """In lower case."""
    before: str
    after: str

    @property
    def exception(self) -> str:
        """The line that turns the rule off by its name, if the edit added one."""
        name = rf"(?i)(?<![\w-]){re.escape(self.rule)}(?![\w-])"
        naming = (line for line in self.after.splitlines() if re.search(name, line))
        return "" if re.search(name, self.before) else next(naming, "")


_NO_ARGUMENTS: Mapping[str, str] = {}


@dataclass(slots=True, kw_only=True)
class Failure:
    """Something that went wrong, and what became of it.

    Where the user spoke up, `command` is what they said or refused, `cause` their rule, and the
    fix what the agent did next. A whole history's are held at once, so it is no pydantic model,
    and empty values are shared.
    """

    kind: FailureKind = "command"
    trace_id: str
    event_id: str
    call_id: str
    timestamp: int
    command: str
    part: str = ""
    goal: str
    error_lines: Sequence[str] = ()
    other_errors: Sequence[str] = ()
    """One line for each further kind of error in the output."""
    misplaced: Misplaced = ""
    tool: str = ""
    arguments: Mapping[str, str] = field(default_factory=lambda: _NO_ARGUMENTS)
    fix_arguments: Mapping[str, str] = field(default_factory=lambda: _NO_ARGUMENTS)
    lint_fixes: Sequence[LintFix] = ()
    trouble: Trouble = "other"
    signature: str
    verdict: Verdict
    fix_event_id: str | None = None
    fix_call_id: str | None = None
    fix_command: str | None = None
    fix_part: str = ""
    steps: Sequence[str] = ()
    preparation: Sequence[str] = ()
    escalated: bool = False
    cause: str = ""
    cause_event_id: str = ""
    proof: str = ""
    reverted_by: str = ""
    by_hand: bool = False
    seconds: int = 0
    tokens: int = 0
    lesson_score: float = 0
    clues: Sequence[FoundClue] = ()
    changes: Sequence[tuple[str, str]] = ()
    """What its fix did. This and the clues are stored, so that grouping parses no command."""

    @staticmethod
    def from_json(text: str) -> "Failure":
        return _adapter().validate_json(text)

    def to_json(self) -> str:
        empty = {name for name in _COLLECTIONS if not getattr(self, name)}
        return _adapter().dump_json(self, exclude=empty, exclude_defaults=True).decode()

    @property
    def error(self) -> str:
        return self.error_lines[0] if self.error_lines else ""

    @property
    def lines(self) -> list[str]:
        return [*self.error_lines, *self.other_errors]

    @property
    def is_the_users(self) -> bool:
        return self.kind in ("correction", "instruction", "denial")


def count_sessions(failures: Iterable[Failure]) -> int:
    return len({failure.trace_id for failure in failures})


_COLLECTIONS = """error_lines other_errors arguments fix_arguments lint_fixes steps preparation
    clues changes""".split()


@cache
def _adapter() -> TypeAdapter[Failure]:
    return TypeAdapter(Failure)
