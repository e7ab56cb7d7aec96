"""Lessons installed as Agent Skills, which then follow their lessons."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, TypeAdapter, ValidationError

from beacon_adapters.atomic import write_atomically
from beacon_adapters.destinations.skill_folder import SkillFolder
from beacon_adapters.destinations.skill_text import is_of, is_ours, skill_text, slug
from beacon_index.checkout import projects
from beacon_index.model import Lesson, UserError
from beacon_tui.workspace import Workspace


class Installed(BaseModel):
    lesson_id: str
    root: Path
    slug: str
    revision: int = 0
    """The revision of the lesson that the disk is known to agree with."""
    present: bool = False
    """A withdrawn skill is remembered, so that an undo brings it back."""
    personal: bool = False
    """It is in the home directory only because its lesson is personal."""
    error: str = ""

    @property
    def folder(self) -> SkillFolder:
        return SkillFolder(self.root, self.slug)


_LIST = TypeAdapter(list[Installed])


class Skills:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._file = workspace.places.data / "skills.json"

    def preview(self, any_id: str, project: str | None = None) -> tuple[str, str]:
        """The slug and the text that `install` would write."""
        lesson = self._live(any_id)
        root = self._root(lesson, project)
        name = self._slug(lesson, root) if root else slug(lesson)
        return name, skill_text(lesson, name)

    def install(self, any_id: str, project: str | None = None, *, force: bool = False) -> Installed:
        lesson = self._live(any_id)
        root = self._root(lesson, project)
        if root is None or not root.is_dir():
            raise UserError(f"{root or lesson.scope} is not a folder here; give --project one.")
        with self._edited() as installed:
            skill = Installed(lesson_id=lesson.id, root=root, slug=self._slug(lesson, root))
            skill.personal = lesson.content.personal and not project
            skill.folder.write(lesson, force=force)
            skill.revision, skill.present = lesson.revision, True
            installed[:] = [*(one for one in installed if one.folder != skill.folder), skill]
        return skill

    def remove(self, any_id: str, *, force: bool = False) -> list[Installed]:
        """From everywhere that it was installed."""
        lesson = self._workspace.lessons.find(any_id)
        with self._edited() as installed:
            leaving = [one for one in installed if lesson and one.lesson_id == lesson.id]
            if lesson is None or not leaving:
                raise UserError(f"{any_id} has no skill; `beacon-tui memory skills list` has them.")
            for skill in leaving:
                skill.folder.remove(lesson, force=force)
                installed.remove(skill)
        return leaving

    def follow(self) -> list[Installed]:
        """Bring each skill up to date. Gives those left behind, each with its `error`."""
        if not any(map(self._changed, self.installed())):
            return []
        with self._edited() as installed:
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

    def installed(self) -> list[Installed]:
        try:
            return _LIST.validate_json(self._file.read_bytes())
        except FileNotFoundError:
            return []
        except (OSError, ValidationError) as error:
            said = f"Cannot read {self._file}; delete it and install the skills again."
            raise UserError(said) from error

    def _changed(self, skill: Installed) -> Lesson | None:
        lesson = self._workspace.lessons.find(skill.lesson_id)
        return lesson if lesson and lesson.revision != skill.revision else None

    @contextmanager
    def _edited(self) -> Iterator[list[Installed]]:
        with FileLock(self._file.with_suffix(".lock")):
            installed = self.installed()
            before = _LIST.dump_json(installed)
            try:
                yield installed
            finally:
                if (after := _LIST.dump_json(installed)) != before:
                    write_atomically(self._file, after, mode=0o600)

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
        """It outlasts a change of title, and steps aside for another lesson of the same title."""
        known = {one.slug: one.lesson_id for one in self.installed() if one.root == root}
        if kept := next((name for name, owner in known.items() if owner == lesson.id), None):
            return kept
        there = SkillFolder(root, slug(lesson)).text
        is_taken = is_ours(there) and not is_of(there, lesson)
        return slug(lesson, unique=is_taken or slug(lesson) in known)
