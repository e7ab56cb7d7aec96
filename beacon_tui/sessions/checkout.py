"""The file that blame is asked about: its lines, its place in its project, and what git knows."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from beacon_index.checkout.git import checkout_around, run_git
from beacon_index.checkout.projects import absolute, project_at
from beacon_index.model import SECOND, Project, UserError

_LOCATION = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:-L?(\d{1,9})|:\d+)?:?")
_ON_A_DRIVE = re.compile(r"[A-Za-z]:[/\\]")
_LARGEST_MB = 8
_GIT_SECONDS = 3


class Target(NamedTuple):
    path: Path
    lines: range | None
    """The numbers asked for, from 1."""


@dataclass
class Checkout:
    path: Path
    root: Path
    project: Project
    lines: list[str] | None
    """None if the file is not there."""
    names: list[str]
    """Its path in the project, and then those that it had before."""
    commits: dict[str, str] = field(default_factory=dict)
    """The subject of each commit that changed it."""


def parse_target(target: str) -> Target:
    """FILE, FILE:LINE or FILE:FIRST-LAST. A column, as compilers print it, is ignored."""
    target = target.strip()
    if not target:
        raise UserError("No file is named; give FILE or FILE:LINE.")
    located = None if os.path.exists(absolute(target)) else _LOCATION.fullmatch(target)  # noqa: PTH110
    name = located[1] if located else target
    is_foreign = _ON_A_DRIVE.match(name) and not Path(name).is_absolute()
    path = Path(name.replace("\\", "/") if is_foreign else os.path.realpath(absolute(name)))
    if not located:
        return Target(path, None)
    first, last = int(located[2]), int(located[3] or located[2])
    if not 1 <= first <= last:
        raise UserError(f"{target} names no line; count from 1, and put the lower number first.")
    return Target(path, range(first, last + 1))


def name_and_lines(target: str) -> tuple[str, str]:
    """`a.py:3` as `a.py` and `:3`."""
    target = target.strip()
    name = located[1] if (located := _LOCATION.fullmatch(target)) else target
    return name, target[len(name) :]


def completed(typed: str) -> str | None:
    """The first file or folder whose path starts with what has been typed."""
    folder, start = os.path.split(typed)
    try:
        entries = sorted(Path(absolute(folder)).iterdir()) if typed else []
    except (OSError, ValueError):
        return None
    for entry in entries:
        if entry.name.startswith(start) and (start or entry.name[0] not in "._"):
            return typed + entry.name[len(start) :] + os.sep * os.path.isdir(entry)  # noqa: PTH112
    return None


def check_out(path: Path) -> Checkout:
    if not path.is_absolute():  # On a Windows drive, so only sessions know of it.
        return Checkout(path, path.parent, Project(id=str(path.parent)), None, [path.name])
    lines = _read(path)
    repository = checkout_around(path.parent)
    root = repository or (Path.cwd() if path.is_relative_to(Path.cwd()) else path.parent)
    name = path.relative_to(root).as_posix()
    checkout = Checkout(path, root, project_at(str(root)), lines, [name])
    log = ("--follow", "--name-only", "-z", "--format=%x01%H%x00%s", "--", name)
    for entry in _git_log(root, *log).split("\x01")[1:] if repository else ():
        sha, subject, *names = entry.split("\0")
        checkout.commits[sha] = subject
        checkout.names += {n.strip("\n") for n in names} - {"", *checkout.names}
    return checkout


def authored(sha: str) -> tuple[int, str] | None:
    """The time and subject of a commit of the repository here. A rebase keeps both."""
    log = _git_log(Path.cwd(), "-1", "--format=%at %s", f"{sha}^{{commit}}", "--")
    seconds, _, subject = log.strip().partition(" ")
    return (int(seconds) * SECOND, subject) if seconds.isdecimal() else None


def _read(path: Path) -> list[str] | None:
    try:
        if not path.exists():
            return None
        if not path.is_file():
            raise UserError(f"{path} is not a file; give FILE or FILE:LINE.")
        if path.stat().st_size > _LARGEST_MB << 20:
            raise UserError(f"{path} is over {_LARGEST_MB} MiB; blame a smaller file.")
        text = path.read_bytes().decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}; check the name.") from error
    if "\0" in text:
        raise UserError(f"{path} is binary or UTF-16; blame reads UTF-8 text.")
    return [line.rstrip("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def _git_log(root: Path, *arguments: str) -> str:
    """Blame works without git; it then knows no earlier names, and no commit for certain."""
    answer = run_git(root, "log", "--no-show-signature", *arguments, seconds=_GIT_SECONDS)
    return answer.output.rpartition("\x01")[0] if answer.timed_out else answer.output
