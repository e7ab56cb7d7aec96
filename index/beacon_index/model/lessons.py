from typing import Literal, get_args

from pydantic import BaseModel

from beacon_index.model.events import Event
from beacon_index.model.traces import Project

Kind = Literal["workflow", "correction", "debugging_pattern", "gotcha", "convention"]
KINDS: tuple[Kind, ...] = get_args(Kind)
State = Literal["candidate", "approved", "rejected", "superseded", "retired"]
STATES: tuple[State, ...] = get_args(State)
ANY_WORK = "when working in this project"


class Content(BaseModel):
    """What a reviewer writes and an agent reads."""

    title: str = ""
    kind: Kind = "gotcha"
    applicability: str = ""
    body: str = ""
    tags: list[str] = []
    personal: bool = False

    @property
    def always_applies(self) -> bool:
        """It says so, or it is a rule that names no occasion."""
        trigger = self.applicability.lower()
        is_rule = self.kind in ("convention", "correction")
        says_so = trigger.startswith("always") or "always" in map(str.lower, self.tags)
        return says_so or (is_rule and trigger in ("", ANY_WORK))


class Evidence(BaseModel):
    """Redacted copies of the events that back a lesson, so that it outlives the session."""

    trace_id: str
    summary: str = ""
    events: list[Event] = []


class Lesson(BaseModel):
    """A candidate and, from its first approval, the memory that it became."""

    id: str
    memory_id: str = ""
    item_id: str = ""
    covers: list[str] = []
    """The keys of the failures that it is about."""
    errors: list[str] = []
    """The error of those failures, by which it is recalled however it is worded."""
    revision: int = 0
    state: State = "candidate"
    project: Project
    content: Content
    proposed: Content
    evidence: list[Evidence] = []
    reason: str = ""
    superseded_by: str = ""
    later_until: int = 0
    created_at: int = 0
    updated_at: int = 0
    approved_at: int = 0
    closed_at: int = 0

    @property
    def is_live(self) -> bool:
        return self.state == "approved"

    @property
    def scope(self) -> str:
        return "personal" if self.content.personal else self.project.name


class Draft(BaseModel):
    """Unapproved edits, and the revision that they started from."""

    content: Content
    revision: int = 0
