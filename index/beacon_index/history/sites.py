"""Where each session ran, and the clues that tell which of those places are one repository."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from beacon_index.checkout.joining import Shared, Site
from beacon_index.history.schema import UNDERIVED
from beacon_index.model import digest
from beacon_index.sqlite.database import Database


class Clue(NamedTuple):
    kind: Literal["commit", "file", "mention"]
    """A mention is a remote or a folder that git gave as the repository's own."""
    text: str

    @property
    def number(self) -> int:
        return int(digest(*self, length=15), 16)


class Visit(NamedTuple):
    site: int
    own_id: str
    in_repository: bool
    started_at: int
    cwd: str
    origin: str
    """The remote that git's output gave."""


class SiteTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    @property
    def newest_visit(self) -> int:
        return int(self._db.value("SELECT max(trace) FROM visits") or 0)

    @property
    def state(self) -> object:
        """Differs after a new session, and after any change to a site's project."""
        return self.newest_visit, self._db.run("SELECT * FROM sites").fetchall()

    def row_of(self, folder: str, remote: str) -> int:
        sql = "SELECT row FROM sites WHERE folder = ? AND remote = ?"
        add = "INSERT INTO sites (folder, remote) VALUES (?, ?) RETURNING row"
        return int(self._db.value(sql, folder, remote) or self._db.value(add, folder, remote))

    def marks(self, site: int) -> set[str]:
        return set(self._db.value("SELECT marks FROM sites WHERE row = ?", site).split())

    def set_marks(self, site: int, marks: Iterable[str]) -> None:
        self._db.run("UPDATE sites SET marks = ? WHERE row = ?", " ".join(sorted(marks)), site)

    def visit_of(self, trace: int) -> Visit | None:
        sql = f"SELECT {', '.join(Visit._fields)} FROM visits WHERE trace = ?"
        found = self._db.run(sql, trace).fetchone()
        return Visit(*found) if found else None

    def site_of(self, trace: int) -> int:
        return int(self._db.value("SELECT site FROM visits WHERE trace = ?", trace))

    def set_visit(self, trace: int, visit: Visit) -> None:
        self._db.run("REPLACE INTO visits VALUES (?, ?, ?, ?, ?, ?, ?)", trace, *visit)

    def drop_visit(self, trace: int) -> None:
        for table in ("clues", "visits"):
            self._db.run(f"DELETE FROM {table} WHERE trace = ?", trace)

    def unvisited(self, limit: int) -> list[tuple[int, str]]:
        """The row and id of traces that an earlier version imported."""
        return self._db.run(
            """SELECT row, id FROM traces WHERE row IN (
                SELECT row FROM traces INDEXED BY traces_by_time EXCEPT SELECT trace FROM visits
            ) AND summary NOT NULL LIMIT ?""",
            limit,
        ).fetchall()

    def add_clues(self, trace: int, site: int, clues: Collection[Clue]) -> bool:
        """Returns whether any of them could join this site to another."""
        connection, is_telling = self._db.connection, False
        for clue in clues:
            before = connection.total_changes
            sql = "INSERT OR IGNORE INTO clues VALUES (?, ?, ?, ?)"
            self._db.run(sql, clue.number, site, trace, clue.kind)
            # A second change is the trigger's, which has found the clue at another site.
            is_telling |= connection.total_changes - before > (clue.kind != "mention")
        return is_telling

    def started_at(self, trace: int) -> int:
        sql = "SELECT min(place) FROM events WHERE trace = ? AND place > 0"
        return int(self._db.value(sql, trace) or 0)

    def load(self) -> tuple[dict[int, Site], dict[tuple[Site, Site], Shared]]:
        """The sites by row, and what each pair has in common."""
        sites: dict[int, Site] = {}
        visited = self._db.run(
            """SELECT site, folder, remote, marks, own_id, max(in_repository), min(started_at)
            FROM visits JOIN sites ON site = row GROUP BY site, own_id"""
        )
        for row, folder, remote, marks, own_id, in_repository, since in visited:
            site = sites.setdefault(row, Site(folder, remote, {}, set(marks.split()), True))
            site.ids[own_id] = since
            site.in_repository |= bool(in_repository)
        for site in sites.values():
            names = (Clue("mention", name).number for name in (site.folder, site.remote))
            rows = self._db.run("SELECT DISTINCT site FROM clues WHERE clue IN (?, ?)", *names)
            site.mentioned_by = [sites[row] for (row,) in rows if row in sites]
            site.mentioned_by.sort(key=lambda one: (one.folder, one.remote))
        counts = self._db.run(
            """SELECT site, other, sum(count * (kind = 'commit')), sum(count * (kind = 'file'))
            FROM shared_clues WHERE count AND kind != 'mention' GROUP BY site, other"""
        )
        return sites, {
            (sites[one], sites[other]): Shared(*shared)
            for one, other, *shared in counts
            if one in sites and other in sites
        }

    def directories(self) -> dict[int, set[str]]:
        """By site, where exactly its sessions ran."""
        found = defaultdict(set)
        for site, cwd in self._db.run("SELECT DISTINCT site, cwd FROM visits WHERE cwd != ''"):
            found[site].add(cwd)
        return found

    def projects(self) -> dict[int, str]:
        return dict(self._db.run("SELECT row, project FROM sites"))

    def project_of(self, trace: int) -> str:
        """Its own, until its site has been joined."""
        sql = """SELECT coalesce(nullif(project, ''), own_id)
            FROM visits JOIN sites ON site = row WHERE trace = ?"""
        return str(self._db.value(sql, trace) or "")

    def names_of(self, trace: int, folder: str, remote: str) -> set[str]:
        """The id and the remotes of the trace's project, or else of that site's."""
        rows = self._db.run(
            """SELECT project, remote FROM sites WHERE project != '' AND project = coalesce(
                (SELECT project FROM visits JOIN sites ON site = row WHERE trace = ?),
                (SELECT project FROM sites WHERE folder = ? AND remote = ?))""",
            trace,
            folder,
            remote,
        )
        return {name for row in rows for name in row if name}

    def assign(self, site: int, project_id: str) -> None:
        self._db.run("UPDATE sites SET project = ? WHERE row = ?", project_id, site)

    def drop(self, site: int) -> None:
        self._db.run("DELETE FROM sites WHERE row = ?", site)
        self._db.run("DELETE FROM shared_clues WHERE ? IN (site, other)", site)

    def relabel(self, site: int, revision: int) -> list[str]:
        """Give the site's project to its traces' summaries. Returns those that had another."""
        rows = self._db.run(
            f"""UPDATE traces SET revision = iif(revision = {UNDERIVED}, revision, ?),
            summary = json_set(summary, '$.project.id', project)
            FROM visits JOIN sites ON site = sites.row WHERE site = ? AND trace = traces.row
            AND json_extract(summary, '$.project.id') != project RETURNING id""",
            revision,
            site,
        )
        return [trace_id for (trace_id,) in rows]
