from typing import Literal, NamedTuple, get_args

from pydantic import BaseModel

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


class Failure(BaseModel):
    """Something that went wrong, and what became of it.

    Where the user spoke up, `command` is what they said or refused, `cause` their rule, and the
    fix what the agent did next.
    """

    kind: FailureKind = "command"
    trace_id: str
    event_id: str
    call_id: str
    timestamp: int
    command: str
    part: str = ""
    goal: str
    error_lines: list[str] = []
    other_errors: list[str] = []
    """One line for each further kind of error in the output."""
    misplaced: Misplaced = ""
    tool: str = ""
    arguments: dict[str, str] = {}
    fix_arguments: dict[str, str] = {}
    fix_line: str = ""
    """A line that the fixing edit added, if it names the rule that was broken."""
    trouble: Trouble = "other"
    signature: str
    verdict: Verdict
    fix_event_id: str | None = None
    fix_call_id: str | None = None
    fix_command: str | None = None
    fix_part: str = ""
    steps: list[str] = []
    preparation: list[str] = []
    escalated: bool = False
    cause: str = ""
    cause_event_id: str = ""
    proof: str = ""
    reverted_by: str = ""
    by_hand: bool = False
    seconds: int = 0
    tokens: int = 0
    lesson_score: float = 0
    clues: list[FoundClue] = []
    changes: list[tuple[str, str]] = []
    """What its fix did. This and the clues are stored, so that grouping parses no command."""

    @classmethod
    def stored(cls, text: str) -> "Failure":
        """A whole history's are held at once, and a set of fields for each is a third of that."""
        failure = cls.model_validate_json(text)
        object.__setattr__(failure, "__pydantic_fields_set__", _EVERY_FIELD)
        return failure

    @property
    def error(self) -> str:
        return self.error_lines[0] if self.error_lines else ""

    @property
    def lines(self) -> list[str]:
        return [*self.error_lines, *self.other_errors]

    @property
    def is_the_users(self) -> bool:
        return self.kind in ("correction", "instruction", "denial")


_EVERY_FIELD = set(Failure.model_fields)
