"""Keeps the projects of the history and of `lessons.db` in step with the evidence and the user."""

from contextlib import suppress

from beacon_index.checkout import folders
from beacon_index.checkout.joining import Joined, Site, join
from beacon_index.lessons.projects import ProjectRecords
from beacon_index.lessons.stamps import Stamp, Stamps
from beacon_index.model import digest
from beacon_index.recall.quick import projects_with_lessons
from beacon_index.sqlite.errors import StorageError
from beacon_tui.workspace import Workspace

_STAMP = "projects"
_OLD_TRACES_AT_ONCE = 100


class Grouping:
    """The projects as they should be. It reads no event."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._table = workspace, workspace.history.sites
        self._records = ProjectRecords(workspace.lessons.db)
        with workspace.history.db.snapshot():
            self._by_row, shared = self._table.load()
            self._assigned = self._table.projects()
        self._sites = {(site.folder, site.remote): site for site in self._by_row.values()}
        remembered = self._add_sites_without_sessions()
        choices = self._records.choices()
        self.projects: list[Joined] = join(self._sites.values(), shared, choices, remembered)
        self._id_of = {site: project.id for project in self.projects for site in project.sites}

    @property
    def is_applied(self) -> bool:
        return self._assigned == {row: self._id_of[site] for row, site in self._by_row.items()}

    def apply(self, revision: int, stale: set[int]) -> list[str]:
        """Returns the traces whose project has changed. `stale` sites are relabelled anyway."""
        changed = []
        for row, before in self._assigned.items():
            if row not in self._by_row:
                self._table.drop(row)
            elif (project_id := self._id_of[self._by_row[row]]) != before or row in stale:
                self._table.assign(row, project_id)
                changed += self._table.relabel(row, revision)
        return changed

    def publish(self) -> None:
        """Copy to `lessons.db`, which is all that a hook reads."""
        directories, rows = self._table.directories(), set()
        for row, site in self._by_row.items():
            seen = {site.folder, *map(folders.spelled, directories.get(row, ()))} - {""}
            rows |= {(folder, self._id_of[site], "") for folder in seen}
            rows |= {(site.folder, site.remote or min(site.ids), mark) for mark in site.marks}
        self._records.add_folders(rows)
        self._records.set_ids({one: p.id for p in self.projects for one in {*p.ids, p.id}})

    def _add_sites_without_sessions(self) -> list[tuple[str, str]]:
        """Returns the joins that no session is left to bear out."""
        in_history = {name for s in self._sites.values() for name in (*s.ids, s.remote, s.folder)}
        for folder, project_id, mark in self._records.checkouts():
            is_own_path = folders.folder_key(project_id) == folder
            site = self._site(folder, "" if is_own_path else project_id, project_id)
            site.marks.add(mark)
        former = self._records.ids()
        filed = {project.id for project in self._workspace.lessons.projects()}
        for name in sorted((former.keys() | filed) - in_history):
            key = (folders.folder_key(name), "") if folders.is_path(name) else ("", name)
            self._site(*key, name)
        return [pair for pair in former.items() if not in_history.issuperset(pair)]

    def _site(self, folder: str, remote: str, project_id: str) -> Site:
        site = self._sites.setdefault((folder, remote), Site(folder, remote))
        site.ids.setdefault(project_id, 0)
        return site


def visit_imported(workspace: Workspace) -> None:
    """Join the sessions that an earlier version imported."""
    while old := workspace.history.sites.unvisited(_OLD_TRACES_AT_ONCE):
        from beacon_tui.ingest.commit import changing

        with changing(workspace) as change:
            change.visit_imported(old)


def update_projects(workspace: Workspace) -> None:
    """Costs little if nothing has changed."""
    if workspace.places.scratch:  # The sessions of `open` are not the user's history.
        return
    if Stamps(workspace.lessons.db).of(_STAMP) != _stamp(workspace):
        with suppress(StorageError):  # The stamp still differs next time.
            regroup(workspace)


def regroup(workspace: Workspace) -> None:
    lessons = workspace.lessons
    with lessons.db.transaction():
        for project in lessons.projects():
            lessons.project_map.remember(project.path)
    if not _publish_if_applied(workspace):
        from beacon_tui.ingest.commit import changing

        with changing(workspace) as change:
            change.needs_joining = True
        _publish_if_applied(workspace)


def _publish_if_applied(workspace: Workspace) -> bool:
    with workspace.lessons.db.transaction(), workspace.history.db.snapshot():
        grouping = Grouping(workspace)
        if grouping.is_applied:
            grouping.publish()
            Stamps(workspace.lessons.db).save(_STAMP, _stamp(workspace))
        return grouping.is_applied


def _stamp(workspace: Workspace) -> Stamp:
    records, history = ProjectRecords(workspace.lessons.db), workspace.history
    kept = (
        records.choices(),
        records.checkouts(),
        projects_with_lessons(workspace.lessons.db.connection),
    )
    return Stamp(digest(repr((history.sites.state, kept))), [])
