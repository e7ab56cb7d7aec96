"""Lessons that agents propose. They wait in the inbox like any other candidate."""

from beacon_index.model import Content, Lesson, Project, UserError
from beacon_tui.analysis.shell.guards import read_guards
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.workspace import Workspace

BODY_LIMIT = 2000
MOST_IN_A_PROJECT = 20
MOST_IN_ALL = 100


def checked(workspace: Workspace, content: Content) -> Content:
    """An agent's text, trimmed and redacted. Raises if it is too long or incomplete."""
    if len(content.body) > BODY_LIMIT:
        raise UserError(f"A proposal's body holds {BODY_LIMIT:,} characters; shorten it.")
    content = Review(workspace).cleaned(content)
    if not (content.title and content.body):
        raise UserError("A proposal needs a title and a body; give both.")
    try:
        read_guards(content.guard)
    except ValueError as error:
        raise UserError(str(error)) from None
    return content


def propose(workspace: Workspace, content: Content, project: Project) -> Lesson:
    """The same text again gives the same candidate, with whatever verdict it has had."""
    review, store, content = Review(workspace), workspace.lessons, checked(workspace, content)
    with store.db.transaction():
        waiting = [x for x in store.select(["candidate"]) if x.origin == "agent"]
        ids = store.project_map.ids_of(project.id)
        here = sum(lesson.project.id in ids for lesson in waiting)
        is_full = here >= MOST_IN_A_PROJECT or len(waiting) >= MOST_IN_ALL
        if is_full and not review.sketch(content, project, []).revision:
            raise UserError(
                "Too many proposals are waiting already; ask the user to review them in beacon-tui."
            )
        return review.create(content, project, [], origin="agent")
