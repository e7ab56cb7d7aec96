from collections.abc import Iterable
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel

from beacon_index.model.events import Event
from beacon_index.model.text import digest
from beacon_index.model.traces import Project
from beacon_index.text.doubt import UNCONFIRMED
from beacon_index.text.hidden import without_hidden

Kind = Literal["workflow", "correction", "debugging_pattern", "gotcha", "convention"]
KINDS: tuple[Kind, ...] = get_args(Kind)
State = Literal["candidate", "approved", "rejected", "superseded", "retired"]
STATES: tuple[State, ...] = get_args(State)
ANY_WORK = "when working in this project"
Standing = Literal["candidate", "approved", "superseded", "retired"]
Notebook = Literal["claude_notes", "codex_notes", "openclaw_notes", "hermes_notes"]
Provenance = Literal[
    "", "repository", "beacon", "agent", "model", "evaluator", "file", "upkeep", Notebook
]
UpkeepKind = Literal["merge", "resolve", "revise", "retire", "make_personal", "guard", "unguard"]
ORIGINS: dict[Provenance, str] = {
    "": "drafted by hand",
    "repository": "from the repository",
    "beacon": "from Beacon",
    "agent": "proposed by an agent",
    "model": "drafted by a model",
    "evaluator": "promoted by an evaluator",
    "file": "loaded from a file",
    "upkeep": "proposed by upkeep",
    "claude_notes": "from Claude Code's notes",
    "codex_notes": "from Codex's notes",
    "openclaw_notes": "from OpenClaw's notes",
    "hermes_notes": "from Hermes's notes",
}


def candidate_id(*parts: str) -> str:
    return f"candidate_{digest(*parts, length=32)}"


def memory_id(lesson_id: str) -> str:
    return f"memory_{digest(lesson_id, length=32)}"


def _findable(citation: str) -> str:
    """A line would never be found without its hidden characters, so its file is cited instead."""
    is_plain = without_hidden(citation) == citation
    return citation if is_plain else without_hidden(citation.partition(": ")[0])


Seen = Annotated[str, AfterValidator(without_hidden)]
"""Loses its hidden characters whenever it is read, from outside or from our own store."""


class Content(BaseModel):
    """What a reviewer writes and an agent reads."""

    title: Seen = ""
    kind: Kind = "gotcha"
    applicability: Seen = ""
    body: Seen = ""
    tags: list[Seen] = []
    personal: bool = False
    citations: list[Annotated[str, AfterValidator(_findable)]] | None = None
    """What it depends on in the checkout. None until they are worked out or written."""
    guard: Seen = ""
    """The calls that the hook stops, one shape on each line."""
    harness: Seen = ""
    """Set if it is for the agents of one harness only."""

    @property
    def is_rule(self) -> bool:
        """It says what the user wants, so a call that breaks it may well succeed."""
        return self.kind in ("convention", "correction")

    @property
    def always_applies(self) -> bool:
        """Its trigger or a tag says "always", or it is a rule with no particular trigger."""
        trigger = self.applicability.lower()
        says_so = trigger.startswith("always") or "always" in map(str.lower, self.tags)
        return says_so or (self.is_rule and trigger in ("", ANY_WORK))


class Evidence(BaseModel):
    """Redacted copies of the events that back a lesson, so that it outlives the session."""

    trace_id: Seen
    summary: Seen = ""
    events: list[Event] = []


class Offer(BaseModel):
    """A lesson as it stands in an outside source: a repository's file, Beacon, or a note."""

    content: Content
    standing: Standing = "approved"
    superseded_by: str = ""
    """That place's own name for the successor."""
    errors: list[str] = []
    evidence: list[Evidence] = []
    project: Project | None = None
    memory_id: str = ""
    created_at: int = 0

    @property
    def is_withdrawn(self) -> bool:
        return self.standing in ("superseded", "retired")

    @property
    def version(self) -> str:
        """Changes with what an agent would be told, and not with how a file is laid out."""
        text = self.content
        cited = [f"cites {citation}" for citation in text.citations or ()]
        cited += [f"guards {text.guard}"] * bool(text.guard)
        cited += [f"for {text.harness}"] * bool(text.harness)
        return digest(
            self.standing, text.title, text.kind, text.applicability, text.body, *text.tags, *cited
        )


class Link(BaseModel):
    """Ties a lesson to its copy elsewhere, with each side's version when they last agreed."""

    key: str
    theirs: str
    ours: str
    in_repository: bool = False


class Upkeep(BaseModel):
    """Why a change to a served lesson is proposed."""

    kind: UpkeepKind
    why: str
    basis: dict[str, str]
    """The version, by id, of that lesson and of each that it would supersede."""
    score: float = 0
    """A proposed guard ranks as its cause would."""


class Lesson(BaseModel):
    """A candidate and, from its first approval, the memory that it became."""

    id: str
    memory_id: str = ""
    item_id: str = ""
    covers: list[str] = []
    """The keys of the failures that it is about."""
    errors: list[str] = []
    """The error of those failures, by which it is recalled however it is worded."""
    sessions: int = 0
    """In how many sessions they came, which can be more than the evidence shows."""
    revision: int = 0
    state: State = "candidate"
    project: Project
    content: Content
    proposed: Content
    evidence: list[Evidence] = []
    reason: Seen = ""
    superseded_by: str = ""
    later_until: int = 0
    created_at: int = 0
    updated_at: int = 0
    approved_at: int = 0
    closed_at: int = 0
    origin: Provenance = ""
    link: Link | None = None
    unshared: bool = False
    replaces: str = ""
    """Set on a change, from elsewhere or by upkeep: the lesson that approving it rewrites."""
    withdraws: bool = False
    """Approving the change retires that lesson instead."""
    upkeep: Upkeep | None = None
    decided_in: Seen = ""
    """Where its verdict was given: `inbox`, `shell`, an agent's harness, or its origin."""
    unconfirmed: bool = False
    """An agent gave that verdict, and no person has confirmed it."""
    confirmed_revision: int = 0
    """The one that was served before an agent changed it."""
    guard_hold: Literal["", "waiting", "declined"] = ""
    """Set if it is served on trust, with a guard that nobody has approved here."""

    @property
    def awaits_confirmation(self) -> bool:
        return self.unconfirmed or (self.is_live and self.guard_hold == "waiting")

    @property
    def active_guard(self) -> str:
        is_on = self.is_live and not (self.unconfirmed or self.guard_hold)
        return self.content.guard if is_on else ""

    @property
    def exported(self) -> Content:
        """Its text for a file or a server, which has no other way to tell an agent of a doubt."""
        if not self.unconfirmed:
            return self.content
        return self.content.model_copy(update={"body": f"{self.content.body}\n\n{UNCONFIRMED}"})

    @property
    def is_note(self) -> bool:
        return self.origin in get_args(Notebook)

    @property
    def is_spent(self) -> bool:
        """Whether it is a proposed change to another lesson that was applied or dropped."""
        is_over = self.state != "candidate" if self.upkeep else self.state == "retired"
        return bool(self.replaces) and is_over

    @property
    def offer(self) -> Offer:
        """What another place is told of it, short of the evidence."""
        ended: dict[State, Standing] = {"superseded": "superseded", "retired": "retired"}
        return Offer(content=self.content, standing=ended.get(self.state, "approved"))

    @property
    def version(self) -> str:
        return self.offer.version

    @property
    def is_shared(self) -> bool:
        has_file = self.link is not None and self.link.in_repository
        return has_file and not (self.unshared or self.replaces)

    @property
    def has_own_changes(self) -> bool:
        return self.link is not None and self.link.ours != self.version

    @property
    def is_live(self) -> bool:
        return self.state == "approved"

    @property
    def scope(self) -> str:
        return "personal" if self.content.personal else self.project.name


def new_candidate(
    id_: str, content: Content, project: Project, now: int, evidence: Iterable[Evidence] = ()
) -> Lesson:
    lesson = Lesson(id=id_, project=project, content=content, proposed=content)
    lesson.created_at, lesson.updated_at, lesson.evidence = now, now, list(evidence)
    return lesson


class Draft(BaseModel):
    """Unapproved edits, and the revision that they started from."""

    content: Content
    revision: int = 0
