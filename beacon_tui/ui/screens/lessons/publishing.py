"""Putting a lesson in its repository or in a skill, and taking it out, after a preview."""

from collections.abc import Callable
from pathlib import Path

from rich.console import Group, RenderableType

from beacon_adapters.destinations.skill_folder import SkillFolder
from beacon_adapters.importers import lesson_file, repository
from beacon_index.checkout.projects import absolute
from beacon_index.model import UserError
from beacon_tui.delivery.skills import Skills
from beacon_tui.lessons.exchange import sharing
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import TextDialog, View


class FilePreviewScreen(TextDialog[bool]):
    PURPOSE = "The file that would be written or deleted. Nothing changes until you agree."
    BINDINGS = [bind("go-ahead", "enter", "go ahead", "dismiss(True)", footer=True)]

    def __init__(self, verb: str, effect: str, text: str) -> None:
        super().__init__()
        self._verb = verb
        self._body: RenderableType = Group(
            draw.plain(effect, "accent"), draw.BLANK, draw.plain(text)
        )

    def on_mount(self) -> None:
        self.label(self._verb.capitalize(), f"{self.key('go-ahead')} {self._verb}", close="cancel")
        self.pane.show(self._body)


def offer_sharing(view: View, lesson_id: str) -> None:
    workspace, here = view.state.workspace, absolute(None)
    lesson = workspace.lessons.find(lesson_id)
    assert lesson is not None
    text = lesson_file.render(lesson.offer, b"").decode()
    place = f"{repository.FOLDER}/ in {lesson.project.id}"

    def share() -> str:
        return f"Wrote {sharing.share(workspace, lesson_id, here=here)}, for you to commit."

    def unshare() -> str:
        path = sharing.unshare(workspace, lesson_id, here=here)
        return f"Deleted {path}." if path else "It is no longer shared; its file was already gone."

    if lesson.is_shared:
        _ask(view, "unshare", f"Deletes its file from {place}. You keep the lesson.", text, unshare)
    elif lesson.content.personal:
        view.tell("It is personal; change its scope to the project to share it.")
    else:
        _ask(view, "share", f"Writes this to {place}, without the evidence.", text, share)


def offer_skill(view: View, lesson_id: str) -> None:
    workspace = view.state.workspace
    skills, lesson = Skills(workspace), workspace.lessons.find(lesson_id)
    assert lesson is not None

    def install() -> str:
        return f"Installed {skills.install(lesson_id).folder.path}."

    def remove() -> str:
        return f"Removed {', '.join(str(one.folder.path) for one in skills.remove(lesson_id))}."

    with view.refusals():
        folders = [x.folder for x in skills.installed() if x.lesson_id == lesson.id]
        if there := [folder for folder in folders if folder.exists]:
            effect = f"Deletes {', '.join(str(x.path) for x in there)}. You keep the lesson."
            _ask(view, "remove the skill", effect, there[0].text, remove)
            return
        root = workspace.places.home.path if lesson.content.personal else Path(lesson.project.path)
        if not (root.is_absolute() and root.is_dir()):
            command = f"beacon-tui memory skills install {lesson.memory_id} --project DIR"
            raise UserError(f"{lesson.scope} has no folder on this machine; run `{command}`.")
        slug, text = skills.preview(lesson_id)
        effect = f"Writes this to {SkillFolder(root, slug).path}, with a link in .claude/skills."
        _ask(view, "install the skill", effect, text, install)


def _ask(view: View, verb: str, effect: str, text: str, act: Callable[[], str]) -> None:
    def answered(agreed: bool | None) -> None:
        if agreed:
            with view.refusals():
                view.tell(act())
                view.reload()

    view.app.push_screen(FilePreviewScreen(verb, effect, text), answered)
