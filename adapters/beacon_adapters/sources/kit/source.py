"""What every source implements: finding its stores, and reading on from a cursor."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import ClassVar, NamedTuple

from beacon_index.model import Cursor, Origin, SessionRead


@dataclass(frozen=True)
class Home:
    """A home directory to read. Only the user's real one has an environment."""

    path: Path
    environment: Mapping[str, str] | None = None
    logs: tuple[Path, ...] = ()

    def variable(self, name: str) -> str:
        return (self.environment or {}).get(name, "").strip()

    def expand(self, written: str) -> Path:
        """A path from a variable or a harness's settings, where `~` is this home."""
        if written == "~" or written.startswith(("~/", "~\\")):
            return self.path / written[2:]
        # Path.expanduser raises for a user that this machine does not have.
        return Path(os.path.expanduser(written))  # noqa: PTH111

    def configured(self, written: str) -> list[Path]:
        """The folder that a harness's settings name, if it is one that we may read.

        A relative one depends on where the harness started, and another machine's must be in
        its home.
        """
        path = Path(os.path.normpath(self.expand(written)))
        is_ours = self.environment is not None or path.is_relative_to(self.path)
        return [path] if path.is_absolute() and is_ours and os.path.isdir(path) else []  # noqa: PTH112

    def folder(self, variable: str, default: str) -> Path:
        """The folder that a harness's variable names, else its default under this home."""
        named = self.variable(variable)
        return self.expand(named) if named else self.path / default

    def app_folders(self) -> list[Path]:
        """Where editors keep their data, on each system: a synced home may be from any."""
        return [
            self.folder("XDG_CONFIG_HOME", ".config"),
            self.path / "Library/Application Support",
            self.folder("APPDATA", "AppData/Roaming"),
        ]


class Store(NamedTuple):
    """A file or database of sessions. `key` stays the same for as long as it is the same store."""

    key: str
    path: Path


@dataclass
class Reading:
    """What one step of reading a store found, and the cursor that covers it."""

    cursor: Cursor
    sessions: dict[str, SessionRead] = field(default_factory=dict)
    finished: bool = True
    replaced: bool = False


class Busy(Exception):
    """A store cannot be read just now, and is worth trying again."""


class Source(ABC):
    """Finds and reads one program's stores. It never writes to them."""

    name: ClassVar[str]
    label: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise it to have the stores that still exist read again."""
    patterns: ClassVar[tuple[str, ...]]
    """The names of store files below the roots."""
    recursive: ClassVar[bool] = True
    """False keeps searching and watching to the roots themselves."""
    forks_by_copying: ClassVar[bool] = False
    """Whether a fork repeats its parent's records, ids and all, without saying so."""
    copies_keep_times: ClassVar[bool] = True
    """If not, an event's id alone must tell that two sessions hold the same record."""
    sub_agents_repeat_replies: ClassVar[bool] = False
    """Whether one may repeat a reply's usage. Each usage event's id is then `<reply>.<more>`."""

    @abstractmethod
    def roots(self, home: Home) -> list[Path]:
        """The folders to search and watch. They need not exist yet."""

    def stores(self, home: Home) -> list[Store]:
        """Includes folders that cannot be listed, so that trying to read them reports the error."""
        paths = {path for root in self.roots(home) for path in self._walk(root)}
        return [self.store_at(path) for path in sorted(paths)]

    def store_at(self, path: Path) -> Store:
        return Store(f"{self.name}:{path}", path)

    def parent_hint(self, path: Path) -> str:
        """For a sub-agent's store, the UUID in its parent's file name. It only saves work."""
        return ""

    @abstractmethod
    def recognises(self, path: Path) -> bool:
        """Whether a file with any name, in any place, is one of this source's stores."""

    def files(self, path: Path) -> list[Path]:
        """The store's own file, then any others that reading it depends on."""
        return [path]

    def stamp(self, path: Path) -> str:
        """Changes whenever the store may have something new."""
        stats = [file.stat() for file in self.files(path) if file == path or file.exists()]
        return " ".join(f"{s.st_ino}:{s.st_size}:{s.st_mtime_ns}:{s.st_mode}" for s in stats)

    def expects(self, action: str) -> bool:
        """Whether `other` events with this action are of a type that the source knows."""
        return False

    def still_holds(self, store: Store, cursor: Cursor) -> bool:
        """Whether all that was read is still there. If not, a new version keeps the old events."""
        return True

    @abstractmethod
    def read(self, store: Store, row: int, cursor: Cursor, budget: int) -> Reading:
        """Read on from `cursor`, for about `budget` bytes. `row` goes into each `Origin`."""

    @abstractmethod
    def raw(self, path: Path, origin: Origin) -> object | None:
        """The record at `origin`, if it is still there."""

    def _walk(self, root: Path) -> Iterator[Path]:
        errors: list[OSError] = []
        for folder, below, names in os.walk(root, onerror=errors.append):
            if not self.recursive:
                below.clear()
            for name in names:
                if any(fnmatchcase(name, p) for p in self.patterns):
                    yield Path(folder, name)
        yield from (Path(e.filename) for e in errors if isinstance(e, PermissionError))
