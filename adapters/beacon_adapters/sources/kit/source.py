import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import ClassVar, NamedTuple

from beacon_index.model import Cursor, Origin, Session


@dataclass(frozen=True)
class Home:
    """A home directory to read. Only the user's real one has an environment."""

    path: Path
    environment: Mapping[str, str] | None = None
    logs: tuple[Path, ...] = ()

    def folder(self, variable: str, default: str) -> Path:
        """The folder that a harness's variable names, else its default under this home."""
        named = (self.environment or {}).get(variable)
        return Path(named).expanduser() if named else self.path / default


class Store(NamedTuple):
    """A file or database of sessions. `key` stays the same for as long as it is the same store."""

    key: str
    path: Path


@dataclass
class Reading:
    """What one step of reading a store found, and the cursor that covers it."""

    cursor: Cursor
    sessions: dict[str, Session] = field(default_factory=dict)
    finished: bool = True
    replaced: bool = False


class Source(ABC):
    """Finds and reads one program's stores. It never writes to them."""

    name: ClassVar[str]
    label: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise it to have the stores that still exist read again."""
    patterns: ClassVar[tuple[str, ...]]
    """The names of store files, at any depth below the roots."""

    @abstractmethod
    def roots(self, home: Home) -> list[Path]:
        """The folders to search and watch. They need not exist yet."""

    def stores(self, home: Home) -> list[Store]:
        """A folder that cannot be listed is a store too: reading it says what is wrong."""
        paths = {path for root in self.roots(home) for path in self._walk(root)}
        return [Store(f"{self.name}:{path}", path) for path in sorted(paths)]

    def stamp(self, path: Path) -> str:
        """Changes whenever the store may have something new."""
        stat = path.stat()
        return f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_mode}"

    @abstractmethod
    def read(self, store: Store, row: int, cursor: Cursor, budget: int) -> Reading:
        """Read on from `cursor`, for about `budget` bytes. `row` goes into each `Origin`."""

    @abstractmethod
    def raw(self, path: Path, origin: Origin) -> object | None:
        """The record at `origin`, if it is still there."""

    def _walk(self, root: Path) -> Iterator[Path]:
        errors: list[OSError] = []
        for folder, _, names in os.walk(root, onerror=errors.append):
            for name in names:
                # No harness writes a name that is not UTF-8, and SQLite could not hold it.
                if name.isprintable() and any(fnmatchcase(name, p) for p in self.patterns):
                    yield Path(folder, name)
        yield from (Path(e.filename) for e in errors if isinstance(e, PermissionError))
