"""Listing projects, and the user's merges and splits."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from beacon_index.checkout import folders, projects
from beacon_index.lessons.projects import ProjectRecords
from beacon_index.model import UserError
from beacon_index.model.lessons import STATES
from beacon_tui.ingest.projects.grouping import Grouping, regroup
from beacon_tui.workspace import Workspace


class ProjectSummary(NamedTuple):
    id: str
    name: str
    sessions: int
    lessons: int
    """The approved ones."""
    paths: list[str]
    other_ids: list[str]


def list_projects(workspace: Workspace) -> list[ProjectSummary]:
    """Those with sessions or lessons, busiest first."""
    project_map, paths = workspace.lessons.project_map, defaultdict[str, set[str]](set)
    sessions = Counter[str]()
    for project_id, path, *_ in workspace.history.activity():
        sessions[project_id] += 1
        paths[project_id].add(path or "")
    lessons = Counter[str]()
    for lesson in workspace.lessons.select(STATES):
        if not lesson.content.personal:
            project_id = project_map.current(lesson.project.id)
            lessons[project_id] += lesson.is_live
            paths[project_id].add(lesson.project.path)
    found = [
        ProjectSummary(
            one,
            projects.name_of(one),
            sessions[one],
            lessons[one],
            sorted(paths[one] - {""}),
            sorted(project_map.ids_of(one) - {one}),
        )
        for one in paths
    ]
    return sorted(found, key=lambda project: (-project.sessions, project.id))


def merge(workspace: Workspace, target: str, others: Sequence[str]) -> ProjectSummary:
    """The result keeps the target's id."""
    regroup(workspace)
    known, records = list_projects(workspace), ProjectRecords(workspace.lessons.db)
    kept, *rest = (_find(workspace, name, known) for name in (target, *others))
    if kept in rest:
        raise UserError(f"{others[rest.index(kept)]} is part of {kept.id} already.")
    with workspace.lessons.db.transaction():
        for other in rest:
            records.choose(other.id, kept.id)
    regroup(workspace)
    return _find(workspace, kept.id, list_projects(workspace))


def split(workspace: Workspace, part: str) -> list[ProjectSummary]:
    """Take back the merges that name `part`, or else set that remote or folder apart.

    Returns the projects that its own has become.
    """
    regroup(workspace)
    known, records = list_projects(workspace), ProjectRecords(workspace.lessons.db)
    whole = _find(workspace, part, known)
    ids, names = {whole.id, *whole.other_ids}, _spellings(part)
    merges = [pair for pair in records.choices().merges if ids.issuperset(pair)]
    undone = [
        pair
        for pair in merges
        if any(names & {one, folders.folder_key(one), projects.name_of(one)} for one in pair)
    ]
    with workspace.lessons.db.transaction():
        # Otherwise the joins of ids that have no session would be remembered.
        records.set_ids({one: now for one, now in records.ids().items() if one not in ids})
        for pair in undone:
            records.take_back(*pair)
        if not undone:
            _set_apart(workspace, whole, part, merges)
    regroup(workspace)
    _refile(workspace, ids)
    return [one for one in list_projects(workspace) if one not in known or one.id == whole.id]


def _set_apart(
    workspace: Workspace, whole: ProjectSummary, part: str, merges: list[tuple[str, str]]
) -> None:
    records, names = ProjectRecords(workspace.lessons.db), _spellings(part)
    ids = {whole.id, *whole.other_ids}
    before = [one for one in Grouping(workspace).projects if one.ids & ids]
    sites = {(site.folder, site.remote) for one in before for site in one.sites}
    if chosen := sorted(names.intersection(chain.from_iterable(sites))):
        records.choose(chosen[0])
    after = [
        one
        for one in Grouping(workspace).projects
        if any((site.folder, site.remote) in sites for site in one.sites)
    ]
    if len(after) <= len(before):
        choices = sorted({*whole.paths, *ids, *(name for pair in merges for name in pair)})
        if len(choices) == 1 or chosen:
            raise UserError(f"{part} is all there is of {whole.id}, so there is nothing to split.")
        raise UserError(f"Name the part of {whole.id} to split off: {', '.join(choices)}.")


def _refile(workspace: Workspace, ids: set[str]) -> None:
    """A lesson goes with the folder that it was learned in."""
    store = workspace.lessons
    owners = defaultdict[str, set[str]](set)
    for project in Grouping(workspace).projects:
        for site in project.sites:
            if site.folder and site.has_sessions:
                owners[site.folder].add(project.id)
    with store.db.transaction():
        for lesson in store.select(STATES, ids, spent=True):
            there = owners[folders.folder_key(lesson.project.path)]
            now = store.project_map.current(lesson.project.id)
            if lesson.project.id in ids and len(there) == 1 and now not in there:
                store.refile(lesson.id, min(there))


def _find(workspace: Workspace, named: str, known: list[ProjectSummary]) -> ProjectSummary:
    """By any of its ids, else by a directory, else by its name."""
    names = _spellings(named)
    found = [one for one in known if names & {one.id, *one.other_ids}]
    if not found and projects.is_directory_name(named, projects.absolute(named)):
        found = [one for one in known if names & set(map(folders.folder_key, one.paths))]
        ids = workspace.lessons.project_map.scope(named)
        found = found or [one for one in known if one.id in ids]
    found = found or [
        one for one in known if named in map(projects.name_of, (one.id, *one.other_ids))
    ]
    if len(found) > 1:
        raise UserError(f"{named} could be {' or '.join(one.id for one in found)}; give the id.")
    if not found:
        raise UserError(f"project not found: {named}; `beacon-tui projects list` has the ids.")
    return found[0]


def _spellings(named: str) -> set[str]:
    directory = projects.absolute(named)
    if projects.is_directory_name(named, directory):
        path = named if folders.is_path(named) else directory
        return {named, folders.folder_key(projects.locate(path).path)}
    return {named, projects.normalise_remote(named)}
