"""What each source looked for, found, understood and skipped, and what is connected."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import filterfalse
from pathlib import Path

from pydantic import BaseModel

from beacon_adapters import plugins
from beacon_adapters.destinations.base import Destination
from beacon_adapters.sources.kit.source import Source
from beacon_index.history import StoreRecord
from beacon_index.lessons.backups import backups_of
from beacon_index.model import SECOND, Note
from beacon_index.model.text import counted
from beacon_index.sqlite.errors import ASIDE
from beacon_index.text.characters import readable
from beacon_tui.delivery.connect.checks import Connection, connections
from beacon_tui.ingest.discovery import DATA_SUFFIXES, Discovery
from beacon_tui.ingest.inspect import Problem, problems_of
from beacon_tui.lessons.citations.staleness import stale_warnings
from beacon_tui.workspace import Workspace

_LEFT_BEHIND = 86_400 * SECOND


class Place(BaseModel):
    path: Path
    machine: str
    found: bool

    def __str__(self) -> str:
        whose = f" ({self.machine})" if self.machine else ""
        return f"{'reads' if self.found else 'looked for'} {self.path}{whose}"


class SourceReport(BaseModel):
    """One harness, over all its kinds of store and all machines."""

    name: str
    label: str
    places: list[Place]
    stores: int
    sessions: int
    newest: int
    problems: list[Problem]
    warnings: list[str]

    @property
    def summary(self) -> str:
        if not (self.stores or self.sessions):
            return "nothing found"
        counts = f"{counted(self.sessions, 'session')} from {counted(self.stores, 'store')}"
        newest = datetime.fromtimestamp(self.newest / SECOND)
        return f"{counts}, newest record {newest:%Y-%m-%d %H:%M}" if self.newest else counts

    def count(self, *, skipped: bool) -> int:
        notes = [(problem.note, problem.records) for problem in self.problems if problem.note]
        return sum(n for note, n in notes if (note.is_skip if skipped else note is Note.UNKNOWN))


class DoctorReport(BaseModel):
    sources: list[SourceReport]
    connections: list[Connection]
    warnings: list[str]


def examine(workspace: Workspace) -> DoctorReport:
    discovery = Discovery(workspace)
    by_label: dict[str, list[Source]] = {}
    for source in discovery.sources:
        by_label.setdefault(source.label, []).append(source)
    present = workspace.history.stores.present()
    reports = [_source(workspace, discovery, kinds, present) for kinds in by_label.values()]
    reports.sort(key=lambda report: (not report.stores, report.label.lower()))
    warnings = [*_storage_warnings(workspace), *_general_warnings(discovery, present)]
    warnings += [
        f"Failures could not be looked for in {trace.id} ({trace.unanalysed}); please report it."
        for trace in workspace.history.traces()
        if trace.unanalysed
    ]
    if hidden := workspace.history.hidden():
        shown = ", ".join(hidden[:5]) + ", …" * bool(hidden[5:])
        warnings.append(f"The settings exclude {counted(len(hidden), 'session')}: {shown}")
    warnings += stale_warnings(workspace)
    agents = connections(workspace.places)
    warnings += dict.fromkeys(problem for agent in agents for problem in agent.problems)
    return DoctorReport(sources=reports, connections=agents, warnings=warnings)


def _source(
    workspace: Workspace, discovery: Discovery, kinds: Sequence[Source], present: list[StoreRecord]
) -> SourceReport:
    names = [kind.name for kind in kinds]
    stores = [store for store in present if store.source in names]
    roots = {
        root: (machine, kind.recursive)
        for home, machine in discovery.homes
        if not machine or os.path.exists(home.path)  # noqa: PTH110
        for kind in kinds
        for root in kind.roots(home)
    }
    places = [
        Place(path=_shown(root), machine=machine, found=os.path.exists(root))  # noqa: PTH110
        for root, (machine, _) in roots.items()
    ]
    places += [
        Place(path=_shown(path), machine=machine, found=True)
        for path, machine in discovery.named
        if any(store.path.is_relative_to(path) for store in stores)
    ]
    sessions, newest = workspace.history.stores.trace_counts(names)
    read = {file for store in stores for kind in kinds for file in kind.files(store.path)}
    found = [problem for store in stores for problem in _problems(workspace, store, kinds[0])]
    strays = (_newest_stray(root, deep, read, newest) for root, (_, deep) in roots.items())
    return SourceReport(
        name=kinds[0].name,
        label=kinds[0].label,
        places=places,
        stores=len(stores),
        sessions=sessions,
        newest=newest,
        problems=found,
        warnings=[
            *(
                f"{_shown(store.path)} has grown by {store.cursor.bytes_without_events:,} bytes "
                "that gave no events; "
                "its format may have changed."
                for store in stores
                if store.cursor.gives_no_events
            ),
            *(
                f"{_shown(stray)} is newer than anything read here and is not a known store; "
                "the harness may have moved its sessions."
                for stray in (strays if newest else ())
                if stray
            ),
        ],
    )


def _problems(workspace: Workspace, store: StoreRecord, source: Source) -> Iterator[Problem]:
    for problem in problems_of([store]):
        is_unknown = problem.note is Note.UNKNOWN
        types = workspace.history.stores.other_actions(store.row) if is_unknown else []
        yield problem._replace(
            path=_shown(problem.path), types=tuple(filterfalse(source.expects, types))
        )


def _shown(path: Path) -> Path:
    return Path(readable(str(path)))


def _newest_stray(root: Path, deep: bool, read: set[Path], newest: int) -> Path | None:
    """A data file that is still being written, long after the known stores last changed."""
    modified = {}
    with suppress(OSError):
        for file in root.glob("**/*" if deep else "*"):
            if file.suffix in DATA_SUFFIXES or file in read:
                modified[file] = file.stat().st_mtime_ns // 1000
    silent_since = max(newest, *(modified.get(file, 0) for file in read), 0)
    latest = max(modified, key=lambda file: modified[file], default=None)
    return latest if latest and modified[latest] > silent_since + _LEFT_BEHIND else None


def newest_backup(workspace: Workspace) -> str:
    kept = backups_of(workspace.lessons.db.path)
    return (
        f"{len(kept)}, the newest of {kept[0].at.astimezone():%Y-%m-%d %H:%M}"
        if kept
        else "none yet"
    )


def _storage_warnings(workspace: Workspace) -> Iterator[str]:
    yield from workspace.notices
    for kept in sorted((workspace.places.data / ASIDE).glob("*")):
        if not any(f"{kept};" in notice for notice in workspace.notices):
            yield f"{kept} holds a store that was damaged; delete it if you miss nothing."


def _general_warnings(discovery: Discovery, present: list[StoreRecord]) -> Iterator[str]:
    homes = [(home.path, machine) for home, machine in discovery.homes if machine]
    logs = [(log, "") for home, _ in discovery.homes for log in home.logs]
    for path, machine in (*homes, *logs, *discovery.named):
        whose = f" ({machine})" if machine else ""
        if not os.path.exists(path):  # noqa: PTH110
            yield f"{_shown(path)}{whose} does not exist; it will be read if it appears."
        elif not any(store.path.is_relative_to(path) for store in present):
            yield f"{_shown(path)}{whose} holds nothing that any source recognises."
    for group, base in ((plugins.SOURCES, Source), (plugins.DESTINATIONS, Destination)):
        for name, error in plugins.load(group, base).broken.items():
            yield f"The plug-in {name} did not load ({error}); upgrade or remove its package."
