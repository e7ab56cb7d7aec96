"""Finds the stores to read: in each home directory, and at paths that the user names."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from beacon_adapters.sources import all_sources
from beacon_adapters.sources.kit.files import with_archives
from beacon_adapters.sources.kit.source import Home, Source, Store
from beacon_index.model import UserError
from beacon_tui.workspace import Places, Workspace

DATA_SUFFIXES = frozenset({".jsonl", ".ndjson", ".db", ".sqlite", ".vscdb", ".gz", ".zst"})
_SNIFFED_SUFFIXES = DATA_SUFFIXES | {".json", ".txt", ".log"}
_NEVER_SEARCHED = frozenset({".git", "node_modules", ".venv", "__pycache__"})


class Found(NamedTuple):
    """`machine` is the label from the settings, and empty for this machine."""

    store: Store
    machine: str


class Root(NamedTuple):
    """A folder to watch, and the sources that a change in it concerns."""

    path: Path
    recursive: bool
    sources: tuple[Source, ...]


class Discovery:
    def __init__(self, workspace: Workspace) -> None:
        self.sources = all_sources()
        self.homes: list[tuple[Home, str]] = []
        self.named = [(path, workspace.places.teammate) for path in workspace.places.opened]
        if not self.named:
            machines = workspace.settings.machines
            self.homes = [(workspace.places.home, "")]
            self.homes += [(Home(Path(m.home)), m.label) for m in machines if m.home]
            self.named = [(Path(log), m.label) for m in machines for log in m.logs]
        self._owners: dict[Path, Source] = {}
        self._strangers: dict[Path, int] = {}
        if self.named:
            for source in self.sources:
                known = workspace.history.stores.known(source.name).values()
                self._owners |= {record.path: source for record in known}

    def stores(self, sources: Sequence[Source]) -> dict[Source, list[Found]]:
        found: dict[Source, dict[str, Found]] = {source: {} for source in sources}
        for source in sources:
            for home, machine in self.homes:
                for store in source.stores(home):
                    found[source].setdefault(store.key, Found(store, machine))
        for named, machine in self.named:
            for path in files_at(named):
                if (owner := self.owner(path)) in found and (store := owner.store_at(path)).key:
                    found[owner].setdefault(store.key, Found(store, machine))
        return {source: list(stores.values()) for source, stores in found.items()}

    def roots(self) -> Iterator[Root]:
        for source in self.sources:
            for home, _ in self.homes:
                for path in source.roots(home):
                    yield Root(path, source.recursive, (source,))
        for path, _ in self.named:
            is_folder = os.path.isdir(path)  # noqa: PTH112 - Path.is_dir can raise
            yield Root(path if is_folder else path.parent, is_folder, tuple(self.sources))

    def owner(self, path: Path) -> Source | None:
        """The source that recognises a file by its content."""
        if path not in self._owners:
            with suppress(OSError):
                modified = path.stat().st_mtime_ns
                if self._strangers.get(path) != modified:
                    self._strangers[path] = modified
                    for source in self.sources:
                        # A reader may fail in any way on a file of another format.
                        with suppress(Exception):
                            if source.recognises(path):
                                return self._owners.setdefault(path, source)
        return self._owners.get(path)


def files_at(path: Path) -> Iterator[Path]:
    """A file with its archives and its sub-agents' folder, or the likely files of a folder."""
    if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir can raise
        yield from filter(os.path.isfile, with_archives(path))
        path = path.with_suffix("")
    for folder, below, names in os.walk(path):
        below[:] = sorted(set(below) - _NEVER_SEARCHED)
        # In reverse, so that a log's archives come before it.
        for file in (Path(folder, name) for name in sorted(names, reverse=True)):
            likely = file.suffix.lower() in _SNIFFED_SUFFIXES or file.suffix[1:].isdigit()
            if likely and os.path.isfile(file):  # noqa: PTH113
                yield file


@contextmanager
def opened_workspace(places: Places, paths: Sequence[Path]) -> Iterator[Workspace]:
    """A temporary history of just these paths, with the user's usual lessons."""
    opened = tuple(path.expanduser().resolve() for path in paths)
    with (
        tempfile.TemporaryDirectory(prefix="beacon-tui-") as scratch,
        Workspace(replace(places, opened=opened, scratch=Path(scratch))) as workspace,
    ):
        discovery = Discovery(workspace)
        for path in opened:
            if not path.exists():
                raise UserError(f"{path} does not exist; give a session file, a log or a folder.")
            if not os.access(path, os.R_OK):
                raise UserError(f"{path} cannot be read; check its permissions.")
            if not any(map(discovery.owner, files_at(path))):
                known = ", ".join(sorted({source.label for source in discovery.sources}))
                raise UserError(f"{path} holds no session that is recognised; give one of {known}.")
        yield workspace
