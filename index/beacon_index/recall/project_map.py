"""From a directory, or any id that a project has had, to all the ids of its lessons.

A hook imports this, and may find a `lessons.db` that does not have these tables yet.
"""

import sqlite3
from collections.abc import Iterable
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

from beacon_index.checkout import folders, projects
from beacon_index.checkout.projects import Location
from beacon_index.recall.quick import as_json, has_table, projects_with_lessons

if TYPE_CHECKING:
    from beacon_index.model import Project

_LISTED = "IN (SELECT value FROM json_each(?))"
_Known = Iterable[tuple[str, str]]


class ProjectMap:
    def __init__(self, connection: sqlite3.Connection | None) -> None:
        """With no store, a project has only the ids that its checkout gives."""
        self._connection = connection

    def current(self, project_id: str) -> str:
        """The id that the project's sessions carry now."""
        now = self._column("SELECT project FROM project_ids WHERE id = ?", project_id)
        return min(now, default=project_id)

    def ids_of(self, *project_ids: str) -> set[str]:
        """Every id that these projects have or have had, given any one of each."""
        return set(project_ids) | self._column(
            f"""SELECT id FROM project_ids
            WHERE project IN (SELECT project FROM project_ids WHERE id {_LISTED})""",
            as_json(project_ids),
        )

    def as_now(self, project: "Project") -> "Project":
        return project.model_copy(update={"id": self.current(project.id)})

    def knows(self, project_id: str) -> bool:
        sql = """SELECT id FROM project_ids WHERE id = ?1
            UNION SELECT id FROM project_folders WHERE id = ?1"""
        return bool(self._column(sql, project_id))

    def locate(self, directory: str) -> Location:
        """A folder that the user has split off does not go by its remote."""
        here = projects.locate(directory)
        folder = folders.folder_key(here.path)
        own = self._seen_at(folder) if folder in self._splits else set()
        return here._replace(id=min(own, default=here.id))

    def project_at(self, directory: str) -> "Project":
        from beacon_index.model import Project

        return Project(**self.locate(directory)._asdict())

    def scope(self, named: str | None, known: Iterable["Project"] | None = None) -> set[str]:
        """The ids under which lessons and sessions of the named project may be filed.

        `named` is a directory (by default the current one), or a project's id, remote or name.
        `known` are the projects to choose from, by default those with lessons.
        """
        pairs = self._with_lessons if known is None else [(one.id, one.path) for one in known]
        directory = projects.absolute(named)
        if not named or projects.is_directory_name(named, directory):
            return self.scope_at(directory, pairs)
        ids = self.ids_of(*(project_id for project_id, _ in pairs))
        namesakes = {self.current(one) for one in ids if projects.name_of(one) == named}
        only = namesakes if len(namesakes) == 1 else ()
        return self.ids_of(named, projects.normalise_remote(named), *only)

    def scope_at(
        self, directory: str, known: _Known | None = None, *, inherit: bool = True
    ) -> set[str]:
        """With `inherit`, a folder that is no checkout belongs to the nearest project around it."""
        here = self.locate(directory)
        pairs = self._with_lessons if known is None else list(known)
        if folders.folder_key(here.path) in self._splits:
            return self.ids_of(here.id)
        if projects.is_checked_out(directory):
            return self._of_checkout(here, pairs)
        filed: dict[str, set[str]] = {}
        for project_id, path in pairs:
            filed.setdefault(folders.folder_key(path), set()).add(project_id)
        known_ids = {project_id for project_id, _ in pairs}
        own, key = self.ids_of(here.id, here.path), folders.folder_key(here.path)
        for folder in _nearest_first(directory, key) if inherit else [key]:
            ids = self._filed_or_seen(folder, filed)
            if ids & known_ids or folder in self._splits:
                return own | ids
        return own

    def remember(self, directory: str, *project_ids: str, may_run_git: bool = True) -> None:
        """Note whose checkout this is, so as to know it after a move or with another remote."""
        if not (self._has_tables and (marks := projects.marks_of(directory))):
            return
        here = projects.locate(directory)
        folder = folders.folder_key(here.path)
        noted = self._marks_at(folder).get(here.id, set())
        if marks <= noted and not project_ids:
            return
        # Its remote may have changed before the checkout was first noted.
        filed = self._with_lessons
        earlier = self._earlier_at(here, filed, self._by_marks(here)) & {one for one, _ in filed}
        marks |= projects.root_marks(here.path) if may_run_git else set()
        for row in product([folder], {here.id, *project_ids, *earlier}, marks):
            self._rows("INSERT OR IGNORE INTO project_folders VALUES (?, ?, ?)", *row)

    def _of_checkout(self, here: Location, known: _Known) -> set[str]:
        if here.id in self._splits:
            return self.ids_of(here.id)
        ids = self._by_marks(here)
        return ids | self._earlier_at(here, known, ids) | {here.path}

    def _by_marks(self, here: Location) -> set[str]:
        sql = f"SELECT id FROM project_folders WHERE mark {_LISTED}"
        marked = self._column(sql, as_json(projects.marks_of(here.path)))
        return self.ids_of(here.id, *marked - self._splits)

    def _earlier_at(self, here: Location, known: _Known, found: set[str]) -> set[str]:
        """The other ids that a checkout's path has had, unless another repository stood there."""
        folder, ids = folders.folder_key(here.path), set[str]()
        noted = self._marks_at(folder)
        candidates = {here.path, *noted}
        if not (here.remote_url and folders.is_anybodys(folder)):
            candidates |= {one for one, path in known if path == here.path} | self._seen_at(folder)
        for family in map(self.ids_of, candidates - found - self._splits):
            theirs = {mark for one in family for mark in noted.get(one, ())}
            if not theirs or theirs & projects.root_marks(here.path, seconds=0.25):
                ids |= family
        return ids

    def _filed_or_seen(self, folder: str, filed: dict[str, set[str]]) -> set[str]:
        """A path that several projects have had gives only what was filed under that path."""
        seen = self._seen_at(folder) or set(self._marks_at(folder))
        ids = filed.get(folder, set())
        if folders.is_pool(folder):
            ids, seen = set(), seen | ids or self._namesakes(folder, filed)
        return self.ids_of(*ids, *(seen if len(set(map(self.current, seen))) == 1 else ()))

    def _namesakes(self, pool: str, filed: dict[str, set[str]]) -> set[str]:
        """The same user's projects that have the name which the pool gives its repository."""
        start, end = f"{folders.pool_owner(pool)}/", f"/{folders.last_name(pool)}"
        seen = self._rows("SELECT folder, id FROM project_folders WHERE instr(folder, ?)", end)
        seen += [(folder, one) for folder, ids in filed.items() for one in ids]
        return {one for folder, one in seen if folder.startswith(start) and folder.endswith(end)}

    def _seen_at(self, folder: str) -> set[str]:
        return self._column("SELECT id FROM project_folders WHERE folder = ? AND mark = ''", folder)

    def _marks_at(self, folder: str) -> dict[str, set[str]]:
        marks: dict[str, set[str]] = {}
        sql = "SELECT id, mark FROM project_folders WHERE folder = ? AND mark != ''"
        for project_id, mark in self._rows(sql, folder):
            marks.setdefault(project_id, set()).add(mark)
        return marks

    @property
    def _with_lessons(self) -> list[tuple[str, str]]:
        return projects_with_lessons(self._connection) if self._connection else []

    @cached_property
    def _splits(self) -> set[str]:
        return self._column("SELECT name FROM project_choices WHERE target = ''")

    @cached_property
    def _has_tables(self) -> bool:
        return self._connection is not None and has_table(self._connection, "project_ids")

    def _rows(self, sql: str, *values: object) -> list[tuple[str, ...]]:
        if not (self._connection and self._has_tables):
            return []
        return self._connection.execute(sql, values).fetchall()

    def _column(self, sql: str, *values: object) -> set[str]:
        return {row[0] for row in self._rows(sql, *values)}


def _nearest_first(directory: str, key: str) -> list[str]:
    """A worktree's own path, then the repository's or the pool's, then the folders around."""
    exact = folders.with_parents(folders.spelled(directory))
    inside = [folder for folder in exact if folders.folder_key(folder) == key]
    return list(dict.fromkeys([*inside, key, *exact]))
