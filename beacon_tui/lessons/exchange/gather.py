"""Looks in each place that lessons arrive from, and reads those that have changed."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from beacon_adapters.importers import beacon, repository
from beacon_adapters.importers.fields import explained
from beacon_adapters.sources.kit.source import Busy
from beacon_index.checkout.projects import absolute, normalise_remote, project_at
from beacon_index.grouping import grouped
from beacon_index.lessons.stamps import Stamp, Stamps
from beacon_index.model import Lesson, Project, digest
from beacon_index.model.lessons import STATES, Link, Offer, candidate_id
from beacon_index.sqlite.errors import Damaged, Unwritable
from beacon_tui.lessons.exchange.arrivals import Incoming, receive
from beacon_tui.lessons.exchange.sharing import checkout_of, is_unpublished, publish
from beacon_tui.workspace import Workspace


class _Place(NamedTuple):
    name: str
    mark: Callable[[], str]
    """A quick fingerprint, which changes whenever the place needs to be read again."""
    read: Callable[[], list[str]]


def gather(workspace: Workspace, directory: str | None = None) -> list[str]:
    """Take in what is new, and return everything that cannot be taken, old or new.

    `directory`, by default the current one, counts beside the projects of sessions and lessons.
    """
    stamps, problems = Stamps(workspace.lessons.db), []
    for place in (*_beacon_stores(workspace), *_repositories(workspace, stamps, directory)):
        try:
            stamp, mark = stamps.of(place.name), place.mark()
            if stamp.mark != mark:
                stamp = Stamp(mark, place.read())
                stamps.save(place.name, stamp)
            problems += stamp.problems
        except (Busy, Unwritable):
            continue
        except (OSError, ValueError) as error:
            problems.append(f"Cannot read the lessons of {place.name}: {explained(error)}.")
    return problems


def is_trusted(workspace: Workspace, project: Project) -> bool:
    """By remote or by full path. A bare name would let any repository of that name in."""
    home = workspace.places.home.path
    for entry in workspace.settings.team.trust:
        path = home / entry[2:] if entry.startswith("~/") else Path(entry)
        if normalise_remote(entry) == project.id:
            return True
        if path.is_absolute() and path.resolve() == Path(project.path).resolve():
            return True
    return False


def _beacon_stores(workspace: Workspace) -> Iterator[_Place]:
    for store in filter(os.path.isfile, beacon.stores(workspace.places.home)):
        mark = partial(_mark, beacon.files(store))
        yield _Place(str(store), mark, partial(_read_beacon, workspace, store))


def _read_beacon(workspace: Workspace, path: Path) -> list[str]:
    (found, problems), store, located = beacon.read(path), workspace.lessons, cache(project_at)
    with store.db.transaction():
        offers, held = {}, {}
        for key, offer in found.items():
            assert offer.project is not None
            lesson = store.find(key) or store.find(offer.memory_id)
            if lesson and (lesson.origin != "beacon" or lesson.id != key or lesson.is_shared):
                continue  # Ours, which an export put there.
            if lesson and offer.standing == "approved" and offer.memory_id == lesson.memory_id:
                continue  # Beacon never edits a memory, so any difference is an export on its way.
            offer.project = located(offer.project.path, offer.project.remote_url)
            offers[key] = offer
            if lesson:
                held[key] = lesson
        ids = {key: key for key in offers}
        refused = receive(workspace, Incoming("beacon", offers, held, ids, trusted=True))
    return problems + [f"{path}, {key}: {why}." for key, why in refused.items()]


def _repositories(workspace: Workspace, stamps: Stamps, directory: str | None) -> Iterator[_Place]:
    seen = stamps.checkouts()
    known = {project.path for project in workspace.lessons.projects()}
    with suppress(Damaged):  # Lessons do not wait for the history's repair.
        known |= workspace.history.project_paths()
    with suppress(OSError):  # The current directory may have been deleted.
        known.add(str(checkout_of(absolute(directory))))
    for root in filter(None, known - seen):
        if Path(root).is_absolute() and os.path.lexists(Path(root, repository.FOLDER)):
            stamps.add_checkout(root)
            seen.add(root)
    # Trust in one checkout does not extend to the files of another.
    found = [(project_at(root), Path(root)) for root in sorted(filter(os.path.isdir, seen))]
    current = workspace.lessons.project_map.current
    for name, checkouts in grouped((current(one[0].id), one) for one in found).items():
        trusted = [one for one in checkouts if is_trusted(workspace, one[0])]
        roots = [root for _, root in trusted or checkouts]
        shared = _Repository(workspace, (trusted or checkouts)[0][0], roots, bool(trusted))
        yield _Place(name, shared.mark, shared.read)


class _Repository(NamedTuple):
    workspace: Workspace
    project: Project
    roots: list[Path]
    trusted: bool

    def mark(self) -> str:
        files = repository.lesson_files(self.roots).values()
        return _mark(files, self.trusted, self.workspace.lessons.revision)

    def read(self) -> list[str]:
        from beacon_adapters.importers import lesson_file

        store, refused = self.workspace.lessons, {}
        # `share` holds this lock too, so a file that we are writing is not seen as a new change.
        with store.db.transaction():
            files, offers = repository.lesson_files(self.roots), {}
            for key, path in files.items():
                try:
                    offers[key] = lesson_file.parse(repository.read(path))
                    offers[key].project = self.project
                except (OSError, ValueError) as error:
                    refused[key] = explained(error)
            held = self._held(offers, set(files))
            ids = {key: self._new_id(key) for key in offers if key not in held}
            gone = held.keys() - files.keys()
            incoming = Incoming("repository", offers, held, ids, self.trusted, gone)
            refused |= receive(self.workspace, incoming)
            owed = [x.id for key, x in held.items() if key not in refused and is_unpublished(x)]
            unwritten = publish(self.workspace, owed)
        return [f"{files[key]} is skipped: {why}." for key, why in refused.items()] + unwritten

    def _held(self, offers: dict[str, Offer], present: set[str]) -> dict[str, Lesson]:
        """Our lesson for each file. A new file is matched by its text, which detects a rename."""
        store = self.workspace.lessons
        ids = store.project_map.scope_at(str(self.roots[0]), inherit=False)
        lessons = [x for x in store.select(STATES, ids) if x.project.id in ids and not x.replaces]
        held = {x.link.key: x for x in lessons if x.link and x.link.in_repository}
        fileless = {x.version: x for x in lessons if x.is_live and not x.content.personal}
        for key, lesson in held.items():
            if key in present:
                fileless.pop(lesson.version, None)
            elif lesson.link:
                fileless[lesson.link.theirs] = lesson
        for key in sorted(offers.keys() - held.keys()):
            version = offers[key].version
            if same := fileless.pop(version, None):
                link = Link(key=key, theirs=version, ours=version, in_repository=True)
                if same.link and same.link.in_repository:
                    link.ours = same.link.ours if same.link.theirs == version else version
                    if held.pop(same.link.key, None) is None:
                        continue
                held[key] = store.amend(same.id, link=link)
        return held

    def _new_id(self, key: str) -> str:
        """A lesson keeps its id through a rename, and the old name may be used again."""
        lesson_id = candidate_id("repository", self.project.id, key)
        while self.workspace.lessons.find(lesson_id):
            lesson_id = candidate_id(lesson_id)
        return lesson_id


def _mark(files: Iterable[Path], *more: object) -> str:
    stats = [(str(path), path.lstat()) for path in files if os.path.lexists(path)]
    marks = [(path, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for path, s in stats]
    return digest(repr((marks, more)))
