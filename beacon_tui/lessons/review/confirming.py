"""Verdicts that an agent gave, and guards from elsewhere, until a person confirms them.

This stops accidents. A hostile program can unset a variable, or write to the store itself.
"""

import os
from typing import NamedTuple

from beacon_adapters.harnesses.shells import agent_of
from beacon_index.lessons import LessonStore
from beacon_index.model import Lesson
from beacon_tui.workspace import Workspace


class Judge(NamedTuple):
    """Where verdicts come from."""

    place: str = "inbox"
    is_agent: bool = False

    @classmethod
    def at_this_shell(cls) -> "Judge":
        agent = agent_of(os.environ)
        return cls(agent or "shell", bool(agent))

    def marks(self, lesson: Lesson) -> dict[str, object]:
        """The fields that say so on a lesson that is being judged."""
        confirmed = lesson.confirmed_revision if lesson.unconfirmed else lesson.revision
        return {
            "decided_in": self.place,
            "unconfirmed": self.is_agent,
            "confirmed_revision": confirmed if self.is_agent else 0,
        }


def last_confirmed(store: LessonStore, lesson: Lesson) -> Lesson | None:
    """The lesson as it was served before an agent changed it, if it was."""
    earlier = (one.lesson for one in store.revisions(lesson.id))
    found = next((one for one in earlier if one.revision == lesson.confirmed_revision), None)
    return found if found and found.is_live and not found.unconfirmed else None


def hold_back(workspace: Workspace) -> None:
    """If the settings ask for it, stop serving what agents approved before they did."""
    store = workspace.lessons
    if workspace.settings.review.hold_unconfirmed and _served_unconfirmed(store):
        with store.db.transaction():
            for lesson in _served_unconfirmed(store):
                held = lesson.model_copy(update={"state": "candidate", "approved_at": 0})
                store.record("edit", [held], workspace.clock(), undoable=False)


def _served_unconfirmed(store: LessonStore) -> list[Lesson]:
    return [lesson for lesson in store.awaiting() if lesson.is_live and lesson.unconfirmed]
