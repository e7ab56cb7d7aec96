"""Which project a directory belongs to. Only `root_marks` runs git.

A hook uses this, so the model is imported only where it is needed.
"""

import os
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from beacon_index.checkout.git import checkout_around, run_git
from beacon_index.text.characters import readable

if TYPE_CHECKING:
    from beacon_index.model import Project

_REMOTE = re.compile(r"(?:[a-z+]+://)?(?:[^@/]+@)?([^:/]+)(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/*")
_WORKTREE_FOLDER = re.compile(r"[/\\](?:\.claude[/\\]worktrees|\.worktrees)[/\\].*")

_DRIVE = re.compile(r"[A-Za-z]:[/\\]")
_NEVER_REWRITTEN = ("description", "info/exclude", "hooks", "refs/tags")
"""Made with a repository. The later ones are for a repository that was made with no template."""
ROOT_MARK = "root:"


class _Repository(NamedTuple):
    root: str
    remote: str
    git: Path


class Location(NamedTuple):
    """The fields of a `Project`."""

    id: str
    path: str
    remote_url: str


def project_at(directory: str, recorded_remote: str = "") -> "Project":
    from beacon_index.model import Project

    return Project(**locate(directory, recorded_remote)._asdict())


def locate(directory: str, recorded_remote: str = "") -> Location:
    """`directory` may be on another machine, or gone; then only the record can tell."""
    repository = _repository(directory)
    root = repository.root if repository else _WORKTREE_FOLDER.sub("", directory)
    remote = (repository.remote if repository else "") or recorded_remote
    remote = re.sub(r"(?<=://)[^/]*@", "", remote.strip())
    root = readable(root.rstrip("/\\") or root)
    return Location(normalise_remote(remote) or root or "unknown", root, remote)


def is_checked_out(directory: str) -> bool:
    return _repository(directory) is not None


def normalise_remote(url: str) -> str:
    """The same for the SSH and HTTPS addresses of one repository."""
    parts = _REMOTE.fullmatch(url.lower())
    return f"{parts[1]}/{parts[2]}" if parts else url


def name_of(project_id: str) -> str:
    return re.split(r"[/\\]", project_id.rstrip("/\\"))[-1] or project_id


def marks_of(directory: str) -> set[str]:
    """What tells this checkout from any other, after a move too. Empty if it is no checkout."""
    repository = _repository(directory)
    if repository is None:
        return set()
    for name in _NEVER_REWRITTEN:
        with suppress(OSError):
            made = (repository.git / name).stat()
            marks = {f"inode:{made.st_ino}:{made.st_mtime_ns}"}
            # A move to another disk keeps the time, which alone is too coarse, and not the inode.
            with suppress(OSError), (repository.git / "logs/HEAD").open("rb") as log:
                marks.add(f"log:{zlib.crc32(log.readline(1000))}:{made.st_mtime_ns}")
            return marks
    return set()


def root_marks(directory: str, seconds: float = 2) -> set[str]:
    """The first commit, which all clones share. A shallow clone does not have it."""
    repository = _repository(directory)
    if repository is None or (repository.git / "shallow").exists():
        return set()
    first = ("rev-list", "--max-parents=0", "--first-parent", "HEAD")
    answer = run_git(Path(repository.root), *first, seconds=seconds)
    return {ROOT_MARK + commit for commit in answer.output.split() if answer.succeeded}


def absolute(directory: str | None) -> str:
    if directory and _DRIVE.match(directory):
        return directory
    # Path.expanduser raises for a user that this machine does not have.
    path = Path(os.path.expanduser(directory or ".")).absolute()  # noqa: PTH111
    return str(path.resolve() if ".." in path.parts else path)


def is_directory_name(named: str, directory: str) -> bool:
    """An id reads like a relative path, and must not be taken for a subfolder of this project."""
    spelled_as_path = named.startswith(("/", "\\", ".", "~/")) or _DRIVE.match(named)
    return bool(spelled_as_path) or os.path.exists(directory)  # noqa: PTH110


def _repository(directory: str) -> _Repository | None:
    path = Path(directory)
    try:
        if not path.is_absolute():
            return None
        root = checkout_around(path.resolve())
        if root is None:
            return None
        git = root / ".git"
        if git.is_file():
            git = root / _read(git).removeprefix("gitdir:").strip()
        if (git / "commondir").is_file():
            git = (git / _read(git / "commondir")).resolve()
            root = git.parent if git.name == ".git" else git
        return _Repository(str(root), _origin(_read(git / "config")), git)
    except (OSError, ValueError):
        return None


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace").strip()


def _origin(config: str) -> str:
    remotes = dict(
        re.findall(r'\[remote "(.+?)"\][^\[]*?^\s*url\s*=\s*(\S+)', config, re.MULTILINE)
    )
    return str(remotes.get("origin") or next(iter(remotes.values()), "")).strip('"')
