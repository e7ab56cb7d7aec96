"""A working tree, read within a time limit. Nothing outside it is opened."""

import os
import time
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from beacon_index.checkout.git import checkout_around, run_git

GENERATED = frozenset(
    "node_modules venv __pycache__ dist build out target coverage htmlcov vendor tmp site-packages "
    ".git .venv .tox .nox .next .nuxt .cache .gradle .turbo .terraform .worktrees .mypy_cache "
    ".pytest_cache .ruff_cache".split()
)
LESSONS = ".beacon/"
"""A lesson's own file quotes all that it cites, and so proves nothing."""
_LARGEST = 2**21
_NEARBY = 300


class UnsureError(Exception):
    """The citation could not be checked. That never makes a lesson stale."""


def root_of(directory: str, project_path: str = "") -> Path | None:
    """The worktree or clone around `directory`, or else the project's folder if it is in that."""
    path = Path(directory)
    if not (path.is_absolute() and os.path.isdir(path)):  # noqa: PTH112
        return None
    path = path.resolve()
    root = checkout_around(path)
    folder = Path(project_path)
    if root is None and folder.is_absolute() and path.is_relative_to(folder.resolve()):
        return folder.resolve()
    return root


class Tree:
    """Keeps what it has read, so make one for each question. Paths are from the root."""

    def __init__(self, root: Path, seconds: float) -> None:
        self.root = root
        self._deadline = time.monotonic() + seconds
        self._texts: dict[str, str] = {}
        self._answers: dict[tuple[str, ...], str | None] = {}

    def has(self, path: str) -> bool:
        try:
            self._inside(path).stat()
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def text(self, path: str) -> str:
        """Empty for what is not a file."""
        if path not in self._texts:
            self.check_time()
            file = self._inside(path)
            if not file.is_file():
                return ""
            if file.stat().st_size > _LARGEST:
                raise UnsureError(f"{path} is too large")
            self._texts[path] = file.read_text("utf-8-sig", errors="replace")
        return self._texts[path]

    @cached_property
    def nearby(self) -> list[str]:
        """The files of the topmost folders, which can be had without git."""
        return [path for files in islice(self._walk(2), _NEARBY) for path in files]

    @cached_property
    def files(self) -> dict[str, str]:
        """All that are not ignored, with git's tag: H tracked, S left out as sparse, ? new."""
        listed = self.git("ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
        if listed is None:
            return {path: "?" for files in self._walk(64) for path in files}
        tags = {entry[2:]: entry[0] for entry in listed.split("\0") if entry}
        return {path: tag for path, tag in tags.items() if not path.startswith(LESSONS)}

    def git(self, *arguments: str) -> str | None:
        """None if git has no answer, as in a plain folder."""
        if arguments not in self._answers:
            is_repository = os.path.lexists(self.root / ".git")
            self._answers[arguments] = self._run(arguments) if is_repository else None
        return self._answers[arguments]

    def _run(self, arguments: tuple[str, ...]) -> str | None:
        answer = run_git(self.root, *arguments, seconds=self.check_time())
        if answer.timed_out:
            raise UnsureError("git took too long")
        return answer.output if answer.succeeded else None

    def _walk(self, depth: int) -> Iterator[list[str]]:
        """The files of each folder, shallowest first, without links or nested checkouts."""
        folders = [""]
        for folder in folders:
            self.check_time()
            try:
                with os.scandir(self.root / folder) as found:
                    entries = {one.name: one.is_dir(follow_symlinks=False) for one in found}
            except OSError:
                continue
            if folder == LESSONS or (folder and ".git" in entries):
                continue
            yield [folder + name for name, is_folder in entries.items() if not is_folder]
            if folder.count("/") < depth:
                inner = (name for name, is_folder in entries.items() if is_folder)
                folders += [f"{folder}{name}/" for name in inner if name not in GENERATED]

    def _inside(self, path: str) -> Path:
        real = Path(os.path.realpath(self.root / path))
        if not real.is_relative_to(self.root):
            raise UnsureError(f"{path} leads out of the checkout")
        return real

    def check_time(self) -> float:
        """The seconds that are left."""
        if (left := self._deadline - time.monotonic()) <= 0:
            raise UnsureError("the check took too long")
        return left
