from typing import Literal

from pydantic import BaseModel

Verdict = Literal["corrected", "prepared", "edited", "retried", "harmless", "unresolved"]
FailureKind = Literal["command", "hidden", "call", "correction", "instruction", "denial"]
"""A failed command; a success whose output shows failure; another tool's failed call; and the
user's objection, standing instruction or refusal."""
Trouble = Literal[
    "shell", "tool", "access", "network", "transient", "usage", "setup", "code", "path", "other"
]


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

    @property
    def error(self) -> str:
        return self.error_lines[0] if self.error_lines else ""

    @property
    def is_the_users(self) -> bool:
        return self.kind in ("correction", "instruction", "denial")
