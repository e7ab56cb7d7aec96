"""Other words for a draft, from a model or an agent. They become the draft only if accepted."""

from beacon_index.model import Content, UserError
from beacon_tui.lessons import wording
from beacon_tui.lessons.review.proposals import checked
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.lessons.review.shown import Shown
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.workspace import Workspace


class Rewordings:
    """What agents have proposed, one for each item. It waits beside the draft, never in it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._store = workspace, workspace.lessons
        self._waiting = self._store.rewordings()

    def for_entry(self, entry: Entry) -> Content | None:
        """The draft as it would be in the agent's words."""
        for key in self._keys(entry):
            words = self._waiting[key]
            when = words.applicability or entry.content.applicability
            theirs = {"title": words.title, "body": words.body, "applicability": when}
            return wording.reworded(entry.content, entry.content.model_copy(update=theirs))
        return None

    def propose(self, entry: Entry, words: Content) -> None:
        words = checked(self._workspace, words)
        with self._store.db.transaction():
            self.discard(entry)
            self._store.save_rewording(entry.id, words)

    def accept(self, entry: Entry, content: Content) -> None:
        """`content` is what the user was shown."""
        with self._store.db.transaction():
            if refusal := keep(self._workspace, entry, content):
                raise UserError(refusal)
            self.discard(entry)

    def discard(self, entry: Entry) -> None:
        for key in self._keys(entry):
            self._store.discard_rewording(key)

    def _keys(self, entry: Entry) -> list[str]:
        """An item's id can change as sessions join it."""
        earlier = entry.item.possible_ids if entry.item and self._waiting else set()
        return [key for key in self._waiting if key == entry.id or key in earlier]


def keep(workspace: Workspace, entry: Entry, content: Content) -> str:
    """Save it as the draft. Returns why not, if the user has edited or judged it meanwhile."""
    store = workspace.lessons
    with store.db.transaction():
        saved, lesson = store.draft(entry.id), store.find(entry.id)
        is_judged = lesson and lesson.state != (entry.lesson.state if entry.lesson else "candidate")
        if is_judged or (saved and saved.content != entry.content):
            return f"“{entry.content.title}” was changed meanwhile, so it is left as it is."
        Review(workspace).save_draft(entry, content)
        Shown(store, entry).remember_difference(content)
    return ""
