"""Lessons installed as Agent Skills, which then follow their lessons."""

import os
from contextlib import suppress
from pathlib import Path

from beacon_adapters.destinations.skill_folder import SkillFolder
from beacon_adapters.destinations.skill_text import is_of, is_ours, is_untouched, skill_text, slug
from beacon_index.checkout import projects
from beacon_index.model import Lesson, UserError
from beacon_index.text.hidden import without_hidden
from beacon_tui.lessons.retrieval.installed_skills import (
    InstalledSkill,
    editing_skills,
    installed_skills,
)
from beacon_tui.workspace import Workspace


class Skills:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._data = workspace.places.data

    def preview(self, any_id: str, project: str | None = None) -> tuple[str, str]:
        """The slug and the text that `install` would write."""
        lesson = self._live(any_id)
        root = self._root(lesson, project)
        name = self._slug(lesson, root) if root else slug(lesson)
        return name, skill_text(lesson, name)

    def install(
        self, any_id: str, project: str | None = None, *, force: bool = False
    ) -> InstalledSkill:
        lesson = self._live(any_id)
        root = self._root(lesson, project)
        if root is None or not root.is_dir():
            raise UserError(f"{root or lesson.scope} is not a folder here; give --project one.")
        with editing_skills(self._data) as installed:
            skill = InstalledSkill(lesson_id=lesson.id, root=root, slug=self._slug(lesson, root))
            skill.personal = lesson.content.personal and not project
            skill.folder.write(lesson, force=force)
            skill.revision, skill.present = lesson.revision, True
            installed[:] = [*(one for one in installed if one.folder != skill.folder), skill]
        return skill

    def remove(self, any_id: str, *, force: bool = False) -> list[InstalledSkill]:
        """Remove it from every folder in which it was installed."""
        lesson = self._workspace.lessons.find(any_id)
        with editing_skills(self._data) as installed:
            leaving = [one for one in installed if lesson and one.lesson_id == lesson.id]
            if lesson is None or not leaving:
                raise UserError(f"{any_id} has no skill; `beacon-tui memory skills list` has them.")
            for skill in leaving:
                skill.folder.remove(lesson, force=force)
                installed.remove(skill)
        return leaving

    def follow(self) -> list[InstalledSkill]:
        """Bring each skill up to date. Returns those that failed, each with its `error`."""
        if not any(map(self._changed, self.installed())):
            return []
        with editing_skills(self._data) as installed:
            for skill in list(installed):
                if not (lesson := self._changed(skill)):
                    continue
                is_wanted = lesson.is_live and (lesson.content.personal or not skill.personal)
                try:
                    was_taken = is_wanted and skill.present and not skill.folder.holds(lesson)
                    if was_taken or not skill.root.is_dir():
                        installed.remove(skill)
                    elif is_wanted:
                        skill.folder.write(lesson)
                    else:
                        skill.folder.remove(lesson)
                except UserError as error:
                    verb = "install" if is_wanted else "remove"
                    command = f"`memory skills {verb} {lesson.id} --force`"
                    skill.error = str(error).replace("use --force", f"use {command}")
                else:
                    skill.revision, skill.present, skill.error = lesson.revision, is_wanted, ""
            return [skill for skill in installed if skill.error]

    def installed(self) -> list[InstalledSkill]:
        return installed_skills(self._data)

    def _changed(self, skill: InstalledSkill) -> Lesson | None:
        lesson = self._workspace.lessons.find(skill.lesson_id)
        is_outdated = lesson and (lesson.revision != skill.revision or _hides_text(skill))
        return lesson if is_outdated else None

    def _live(self, any_id: str) -> Lesson:
        lesson = self._workspace.lessons.find(any_id)
        if lesson is None:
            raise UserError(f"candidate not found: {any_id}; `beacon-tui memory list` has the ids.")
        if not lesson.is_live:
            state = "only a candidate" if lesson.state == "candidate" else lesson.state
            raise UserError(f"“{lesson.content.title}” is {state}; choose an approved lesson.")
        return lesson

    def _root(self, lesson: Lesson, project: str | None) -> Path | None:
        if project:
            return Path(os.path.realpath(projects.absolute(project)))
        if lesson.content.personal:
            return self._workspace.places.home.path
        path = Path(lesson.project.path)
        return Path(os.path.realpath(path)) if path.is_absolute() else None

    def _slug(self, lesson: Lesson, root: Path) -> str:
        """A skill keeps its slug if the title changes, and gets a suffix if the slug is taken."""
        known = {one.slug: one.lesson_id for one in self.installed() if one.root == root}
        if kept := next((name for name, owner in known.items() if owner == lesson.id), None):
            return kept
        there = SkillFolder(root, slug(lesson)).text
        is_taken = is_ours(there) and not is_of(there, lesson)
        return slug(lesson, unique=is_taken or slug(lesson) in known)


def _hides_text(skill: InstalledSkill) -> bool:
    """The first release let some hidden characters into a skill."""
    with suppress(UserError):
        text = skill.folder.text if skill.present else ""
        return without_hidden(text) != text and is_untouched(text)
    return False
