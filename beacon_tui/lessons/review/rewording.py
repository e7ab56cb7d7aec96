"""Other words for a draft, from a model or an agent. They become the draft only if accepted."""

from beacon_index.model import Content
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.workspace import Workspace


def keep(workspace: Workspace, entry: Entry, content: Content) -> str:
    """Save it as the draft. Returns why not, if the user has edited or judged it meanwhile."""
    store = workspace.lessons
    with store.db.transaction():
        saved, lesson = store.draft(entry.id), store.find(entry.id)
        is_judged = lesson and lesson.state != (entry.lesson.state if entry.lesson else "candidate")
        if is_judged or (saved and saved.content != entry.content):
            return f"“{entry.content.title}” was changed meanwhile, so it is left as it is."
        Review(workspace).save_draft(entry, content)
    return ""
