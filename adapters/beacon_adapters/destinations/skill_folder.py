"""A skill on disk: its folder in `.agents/skills`, and the link by which Claude Code sees it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from beacon_adapters.atomic import write_atomically
from beacon_adapters.destinations.skill_text import is_of, is_untouched, skill_text
from beacon_index.model import Lesson, UserError


@dataclass(frozen=True)
class SkillFolder:
    root: Path
    slug: str

    @property
    def path(self) -> Path:
        return self.root / ".agents/skills" / self.slug / "SKILL.md"

    @property
    def link(self) -> Path:
        return self.root / ".claude/skills" / self.slug

    @property
    def text(self) -> str:
        with self._explained():
            return self.path.read_text("utf-8-sig", "replace") if self.path.is_file() else ""

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.path)

    def holds(self, lesson: Lesson) -> bool:
        return not self._is_symlink and is_of(self.text, lesson)

    def write(self, lesson: Lesson, *, force: bool = False) -> None:
        folder = self.path.parent
        with self._explained():
            self._check(lesson, force)
            is_taken = os.path.lexists(self.link) and not self._is_linked
            if is_taken and not self.link.is_symlink():
                raise UserError(f"{self.link} holds another skill; move it aside.")
            if is_taken and not force:
                raise UserError(f"{self.link} links to another skill; use --force to replace it.")
            # What a link points to is someone else's, and may be anywhere.
            for place in (folder, self.path):
                if place.is_symlink():
                    place.unlink()
            self.link.parent.mkdir(parents=True, exist_ok=True)
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self.path, skill_text(lesson, self.slug), mode=0o644)
            if not self._is_linked:
                self.link.unlink(missing_ok=True)
                self.link.symlink_to(os.path.relpath(folder.resolve(), self.link.parent.resolve()))

    def remove(self, lesson: Lesson, *, force: bool = False) -> None:
        """Leaves a skill that is not ours, and any folder that holds other files."""
        if self.exists and not self.holds(lesson):
            return
        with self._explained():
            self._check(lesson, force)
            if self.link.is_symlink() and self._is_linked:
                self.link.unlink()
            self.path.unlink(missing_ok=True)
        # Where one skills folder is a link to the other, removing either would break it.
        shared = self.path.parents[1], self.link.parent
        around = () if any(map(Path.is_symlink, shared)) else (*shared, *(s.parent for s in shared))
        for emptied in (self.path.parent, *around):
            with suppress(OSError):
                emptied.rmdir()

    @property
    def _is_linked(self) -> bool:
        """Also true where one skills folder is a link to the other."""
        return os.path.realpath(self.link) == os.path.realpath(self.path.parent)

    @property
    def _is_symlink(self) -> bool:
        return self.path.is_symlink() or self.path.parent.is_symlink()

    def _check(self, lesson: Lesson, force: bool) -> None:
        if force or not (self.exists or self._is_symlink):
            return
        if not self.holds(lesson):
            raise UserError(f"{self.path} is not this lesson's skill; use --force to lose it.")
        if not is_untouched(self.text):
            raise UserError(f"{self.path} has been edited; use --force to lose the edits.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(
                f"Cannot use {error.filename or self.path}: {error.strerror}; "
                "check its folder and permissions."
            ) from error
