from typing import Literal

from pydantic import BaseModel

Verdict = Literal["corrected", "prepared", "edited", "retried", "harmless", "unresolved"]


class Failure(BaseModel):
    """A failed command and what became of it."""

    trace_id: str
    event_id: str
    call_id: str
    timestamp: int
    command: str
    goal: str
    error: str
    signature: str
    verdict: Verdict
    fix_event_id: str | None = None
    fix_call_id: str | None = None
    fix_command: str | None = None
    steps: list[str] = []
    lesson_score: float = 0
