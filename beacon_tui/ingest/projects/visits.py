"""Records a session's site and clues, reading only the events that have changed."""

from beacon_index.checkout.folders import folder_key, is_anybodys
from beacon_index.checkout.projects import (
    is_checked_out,
    locate,
    marks_of,
    normalise_remote,
    project_at,
    root_marks,
)
from beacon_index.history import History
from beacon_index.history.sites import Visit
from beacon_index.model import Project
from beacon_tui.ingest.projects.clues import Found, files_and_git_calls, find_clues


def own_project(history: History, row: int, trace_id: str, cwd: str, remote: str) -> Project:
    """A session's project, before it is joined with any other. `remote` is the recorded one."""
    visit = history.sites.visit_of(row)
    marks = history.sites.marks(visit.site) if visit and visit.cwd == cwd else set()
    # Its checkout has gone, and whatever stands there now has nothing to do with it.
    if (
        visit
        and marks
        and marks.isdisjoint(marks_of(cwd))
        and (trace := history.find_trace(trace_id))
    ):
        return trace.project.model_copy(update={"id": visit.own_id})
    project = project_at(cwd, remote)
    if remote and project.id != normalise_remote(remote) and is_anybodys(folder_key(project.path)):
        return project_at("", remote).model_copy(update={"path": project.path})
    if project.remote_url or is_checked_out(cwd):
        return project
    return history.project_in(cwd) or history.project_in(project.path) or project


def site_key(own: Project) -> tuple[str, str]:
    return folder_key(own.path), normalise_remote(own.remote_url)


def record_visit(
    history: History,
    row: int,
    trace_id: str,
    own: Project,
    cwd: str,
    branch: str,
    since: int,
    known: Found | None = None,
) -> bool:
    """`own` is the project that the session gives by itself. True if projects may have changed.

    `known` has the clues of the whole session, if they have been found already.
    """
    sites, (folder, remote) = history.sites, site_key(own)

    def read(start: int) -> Found:
        if known:
            return known
        paths, calls = files_and_git_calls(history.lines(trace_id, start))
        return find_clues(cwd, own.path, paths, history.events(trace_id, calls) if calls else ())

    before = sites.visit_of(row)
    kept = before if since and before and (before.own_id, before.cwd) == (own.id, cwd) else None
    found = read(since if kept else 0)
    origin = min(found.origins | {kept.origin if kept else ""} - {""}, default="")
    # The checkout that is there now may not be the one of a session imported long ago.
    marks = marks_of(cwd) if locate(cwd).id == own.id else set()
    site = sites.row_of(folder, remote or ("" if marks else origin))
    in_repository = bool(remote or origin or marks or branch not in ("", "HEAD"))
    visit = Visit(site, own.id, in_repository, sites.started_at(row), cwd, origin)
    if kept is None or kept.site != site:
        found = read(0) if kept else found
        sites.drop_visit(row)
    has_changed = kept != visit
    if has_changed:
        sites.set_visit(row, visit)
    if not marks <= sites.marks(site):
        sites.set_marks(site, marks | root_marks(own.path))
        has_changed = True
    return sites.add_clues(row, site, found.clues) or has_changed
