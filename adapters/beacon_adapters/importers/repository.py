"""`.beacon/lessons/` in the checkouts of one project. Links are never followed."""

import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path

from beacon_adapters.importers.fields import SIZE_LIMIT

FOLDER = Path(".beacon", "lessons")
MOST_FILES = 5000
_SLUG = 48


def folder_in(root: Path) -> Path:
    folder = root / FOLDER
    if link := next((path for path in (folder.parent, folder) if path.is_symlink()), None):
        raise ValueError(f"{link} is a link, which is not followed; make it a real folder")
    return folder


def lesson_files(roots: Iterable[Path]) -> dict[str, Path]:
    """By name, without `.md`. Where several checkouts have a file, the one written last counts."""
    found = []
    for folder in filter(Path.is_dir, map(folder_in, roots)):
        names = [name for name in os.listdir(folder) if _is_lesson(name.lower())]  # noqa: PTH208
        if len(names) > MOST_FILES:
            raise ValueError(f"{folder} has over {MOST_FILES:,} lessons; remove some")
        found += [folder / name for name in names]
    found.sort(key=lambda path: (path.lstat().st_mtime_ns, path))
    return {_key(path): path for path in found}


def _key(path: Path) -> str:
    """A name need not be UTF-8, and a key must be."""
    return os.fsencode(path.stem).decode(errors="backslashreplace").lower()


def read(path: Path) -> bytes:
    """Stops just past the size limit."""
    if not stat.S_ISREG(path.lstat().st_mode):
        raise ValueError(
            "it is a link or a folder, which is not followed; put the file itself there"
        )
    with path.open("rb") as file:
        return file.read(SIZE_LIMIT + 1)


def name_for(title: str, unique: str) -> str:
    """`unique` prevents a merge conflict when two people give their lessons the same title."""
    slug = "-".join(re.findall(r"[a-z0-9]+", title.lower()))
    slug = slug if len(slug) <= _SLUG else slug[: _SLUG + 1].rpartition("-")[0]
    return f"{slug or 'lesson'}-{unique}"


def _is_lesson(name: str) -> bool:
    return name.endswith(".md") and not name.startswith(".") and name != "readme.md"
