"""The projects and paths that the user wants left out."""

from fnmatch import fnmatchcase
from pathlib import Path

from beacon_index.checkout.projects import normalise_remote
from beacon_index.model import Project, digest
from beacon_tui.settings import Exclude, Retention, Settings
from beacon_tui.workspace import Workspace


class Exclusions:
    def __init__(self, settings: Settings, home: Path) -> None:
        exclude = settings.exclude
        self._projects = [normalise_remote(name).lower() for name in exclude.projects]
        self._paths = [
            _plain(f"{home}{path[1:]}" if path.startswith("~") else path) for path in exclude.paths
        ]
        rules = (exclude, settings.history)
        self.digest = "" if rules == (Exclude(), Retention()) else digest(repr(rules))
        """Changes with any setting that keeps sessions out, including the retention limits."""

    def __bool__(self) -> bool:
        return bool(self._projects or self._paths)

    def covers_path(self, path: str) -> bool:
        """Whether it is, or lies below, an excluded path. `*` stands for anything."""
        path = _plain(path)
        return any(
            f"{path}/".startswith(f"{pattern}/") or fnmatchcase(f"{path}/", f"{pattern}/*")
            for pattern in self._paths
        )

    def covers(self, project: Project, cwd: str) -> bool:
        names = (project.id, project.name, _plain(project.path).rpartition("/")[2])
        named = any(fnmatchcase(name.lower(), one) for name in names for one in self._projects)
        return named or any(self.covers_path(path) for path in (cwd, project.path) if path)


def _plain(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").lower()


def exclusions_of(workspace: Workspace) -> Exclusions:
    return Exclusions(workspace.settings, workspace.places.home.path)
