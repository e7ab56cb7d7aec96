"""What could not be read from the stores, and the raw records behind an event."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from beacon_adapters.sources import all_sources
from beacon_index.history import History, StoreRecord
from beacon_index.model import Event, Note
from beacon_index.model.text import counted, one_line
from beacon_index.text.characters import readable
from beacon_tui.workspace import Workspace


class Problem(NamedTuple):
    """An unreadable store, or a count of its records with one `note`."""

    path: Path
    note: Note | None
    records: int
    error: str = ""
    types: tuple[str, ...] = ()
    """The unknown types, where they were looked up."""

    def __str__(self) -> str:
        path = readable(str(self.path))
        if self.note is None:
            return f"{path}: cannot be read: {self.error}"
        what = counted(self.records, "record")
        told = f"{path}: {what} {'skipped: ' if self.note.is_skip else ''}{self.note}"
        return f"{told}: {one_line(', '.join(self.types), 400)}" if self.types else told


class Problems(NamedTuple):
    all: list[Problem]

    @property
    def skipped(self) -> int:
        return sum(p.records for p in self.all if p.note and p.note.is_skip)

    @property
    def unknown(self) -> int:
        return sum(p.records for p in self.all if p.note is Note.UNKNOWN)

    @property
    def unreadable(self) -> list[Problem]:
        return [problem for problem in self.all if problem.note is None]


def problems(history: History) -> Problems:
    return Problems(problems_of(history.stores.troubled()))


def problems_of(stores: Iterable[StoreRecord]) -> list[Problem]:
    found = []
    for store in stores:
        if store.cursor.error:
            found.append(Problem(store.path, None, 0, store.cursor.error))
        found += [Problem(store.path, note, n) for note, n in store.cursor.notes.items()]
    return [problem for problem in found if problem.note is not Note.NO_SESSION]


def raw_records(workspace: Workspace, event: Event) -> Iterator[tuple[Path, object | None]]:
    """Each record that the event was made from, redacted, or None where it no longer exists."""
    sources = {source.name: source for source in all_sources()}
    for origin in dict.fromkeys(event.origins):
        store = workspace.history.stores.get(origin.store)
        try:
            record = sources[store.source].raw(store.path, origin)
        except Exception:  # The store may have been deleted, rewritten or damaged.
            record = None
        yield Path(readable(str(store.path))), workspace.redactor.value(record)
