from pydantic import BaseModel

from beacon_index.checkout.projects import name_of
from beacon_index.model.events import Usage
from beacon_index.model.times import SECOND
from beacon_index.text.characters import has_words

LIVE_FOR = 120 * SECOND
THIS_MACHINE = "local"


def trace_id(harness: str, session_id: str) -> str:
    return f"session:{harness}:{session_id}"


class Project(BaseModel, frozen=True):
    """`id` is the normalised git remote, else the repository root, else the directory.

    The sessions of one repository all carry one such id, and each its own path and remote.
    """

    id: str
    path: str = ""
    remote_url: str = ""

    @property
    def name(self) -> str:
        return name_of(self.id or self.path)


class Trace(BaseModel):
    """The summary of one session."""

    id: str
    harness: str
    project: Project
    parent_id: str = ""
    name: str = ""
    prompt: str = ""
    cwd: str = ""
    branch: str = ""
    version: str = ""
    started_at: int = 0
    updated_at: int = 0
    events: int = 0
    messages: int = 0
    failures: int = 0
    fixed: int = 0
    unanalysed: str = ""
    """Why its failures could not be looked for, if they could not."""
    machines: list[str] = []
    """The label of each machine that it was read from; this machine's is empty."""
    models: list[str] = []
    channels: list[str] = []
    usage: Usage = Usage()
    has_text: bool = False
    has_withheld: bool = False
    has_redactions: bool = False
    has_truncations: bool = False

    @property
    def session_id(self) -> str:
        return self.id.split(":", 2)[2]

    @property
    def title(self) -> str:
        return self.name or self.prompt or self.session_id

    @property
    def machine(self) -> str:
        """Empty if this machine has the session too."""
        return self.machines[0] if self.machines else ""

    def is_from(self, machine: str) -> bool:
        return machine.lower() in {label.lower() or THIS_MACHINE for label in self.machines}

    @property
    def summary_text(self) -> str:
        fields = (self.id, self.name, self.prompt, self.cwd, self.branch, self.project.id)
        return "\n".join([*fields, *self.machines])

    def mentions(self, query: str) -> bool:
        """Whether each word of the query is somewhere in this summary."""
        return has_words(self.summary_text, query)

    def is_live(self, now: int) -> bool:
        return abs(now - self.updated_at) < LIVE_FOR
