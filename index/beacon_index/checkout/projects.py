"""Which project a directory belongs to. Reads git's files; never runs git.

A hook uses `locate` and `scope_at`, so the model is imported only where it is needed.
"""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from beacon_index.checkout.git import checkout_around

if TYPE_CHECKING:
    from beacon_index.model import Project

_REMOTE = re.compile(r"(?:[a-z+]+://)?(?:[^@/]+@)?([^:/]+)(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/*")
_WORKTREE_FOLDER = re.compile(r"[/\\](?:\.claude[/\\]worktrees|\.worktrees)[/\\].*")

_DRIVE = re.compile(r"[A-Za-z]:[/\\]")


class _Repository(NamedTuple):
    root: str
    remote: str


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
    root = root.rstrip("/\\") or root
    return Location(normalise_remote(remote) or root or "unknown", root, remote)


def is_checked_out(directory: str) -> bool:
    return _repository(directory) is not None


def normalise_remote(url: str) -> str:
    """The same for the SSH and HTTPS addresses of one repository."""
    parts = _REMOTE.fullmatch(url.lower())
    return f"{parts[1]}/{parts[2]}" if parts else url


def scope(named: str | None, known: Iterable["Project"]) -> set[str]:
    """The ids under which lessons of the named project may be filed.

    `named` is a directory (by default the current one), or a project's id, remote or name.
    """
    projects = list(known)
    directory = absolute(named)
    if named and not _is_directory_name(named, directory):
        namesakes = {project.id for project in projects if project.name == named}
        return {named, normalise_remote(named)} | (namesakes if len(namesakes) == 1 else set())
    return scope_at(directory, lambda: [(project.id, project.path) for project in projects])


def scope_at(directory: str, known: Callable[[], list[tuple[str, str]]]) -> set[str]:
    """`known` gives the id and path of each project, which matter only outside a repository."""
    here = locate(directory)
    ids = {here.id, here.path}
    if _repository(directory) is None:
        projects = known()
        around = [path for _, path in projects if path and Path(here.path).is_relative_to(path)]
        nearest = max(around, key=len, default=None)
        ids |= {project_id for project_id, path in projects if path == nearest}
    return ids


def absolute(directory: str | None) -> str:
    if directory and _DRIVE.match(directory):
        return directory
    # Path.expanduser raises for a user that this machine does not have.
    path = Path(os.path.expanduser(directory or ".")).absolute()  # noqa: PTH111
    return str(path.resolve() if ".." in path.parts else path)


def _is_directory_name(named: str, directory: str) -> bool:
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
        return _Repository(str(root), _origin(_read(git / "config")))
    except (OSError, ValueError):
        return None


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace").strip()


def _origin(config: str) -> str:
    remotes = dict(
        re.findall(r'\[remote "(.+?)"\][^\[]*?^\s*url\s*=\s*(\S+)', config, re.MULTILINE)
    )
    return str(remotes.get("origin") or next(iter(remotes.values()), "")).strip('"')
