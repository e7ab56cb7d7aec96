from collections.abc import Sequence
from typing import NamedTuple

from beacon_index.model import Content, Failure, Lesson
from beacon_index.model.lessons import UpkeepKind, candidate_id


class Proposal(NamedTuple):
    kind: UpkeepKind
    lesson: Lesson
    content: Content
    """What the lesson would say afterwards."""
    why: str
    others: Sequence[Lesson] = ()
    """The lessons that it would supersede."""
    facts: Sequence[str] = ()
    """What, besides the lessons' text, has to change for a rejected proposal to return."""
    failures: Sequence[Failure] = ()
    score: float = 0

    @property
    def basis(self) -> dict[str, str]:
        return {lesson.id: lesson.version for lesson in (self.lesson, *self.others)}

    @property
    def id(self) -> str:
        versions, ids = sorted(self.basis.values()), sorted(self.basis)
        return candidate_id("upkeep", self.kind, *versions, *ids, *self.facts)
