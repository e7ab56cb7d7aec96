"""What a reviewer should know before approving: cautions, and the record of a guard."""

from beacon_index.model import Content
from beacon_index.model.text import MASK
from beacon_tui.analysis.causes.cautions import cautions_for
from beacon_tui.analysis.shell.guards import read_guards
from beacon_tui.lessons.impact.advice import advised_code
from beacon_tui.lessons.retrieval.documents import present
from beacon_tui.lessons.review.causes import causes_in
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.lessons.similarity import Profile
from beacon_tui.workspace import Workspace


def cautions(workspace: Workspace, entry: Entry, content: Content | None = None) -> list[str]:
    """A sentence for each harm that the advice can do, and for each lesson that it contradicts."""
    content = content or entry.content
    if entry.lesson and entry.lesson.withdraws:
        return []
    found = (
        []
        if content.is_rule and entry.item and entry.item.best.is_the_users
        else cautions_for(advised_code(content))
    )
    written = "\n".join((content.title, content.applicability, content.body, content.guard))
    if MASK in workspace.redactor.text(written):
        found.append(
            f"A secret in it is masked as {MASK}, which an agent may copy as it stands; "
            "write a variable in its place."
        )
    store, draft = workspace.lessons, Profile.of_draft(content)
    ids = store.project_map.ids_of(entry.project.id)
    own = {entry.lesson.id, entry.lesson.replaces} if entry.lesson else set()
    own |= entry.upkeep.basis.keys() if entry.upkeep else set()
    for other in store.find_all(store.lesson_index.sharing(draft.text)):
        is_shared = content.personal or other.content.personal or other.project.id in ids
        if is_shared and other.id not in own and draft.contradicts(Profile(other)):
            found.append(f"It contradicts the lesson “{other.content.title}”.")
    return found


def guard_record(workspace: Workspace, entry: Entry, content: Content | None = None) -> str:
    """What the guard would have done in the history, or what is wrong with it."""
    content = content or entry.content
    try:
        guards = read_guards(content.guard)
    except ValueError as error:
        return str(error)
    if not guards:
        return ""
    scope = None if content.personal else workspace.lessons.project_map.current(entry.project.id)
    return str(causes_in(workspace).record(guards, (scope, content.harness)))


def warnings_document(workspace: Workspace, entry: Entry) -> dict[str, object]:
    record = guard_record(workspace, entry)
    return present(cautions=cautions(workspace, entry), guard_record=record)
