import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from beacon_index.grouping import grouped
from beacon_index.history.blocks import BlockReader
from beacon_index.history.feed import Feed
from beacon_index.history.removal import Removal
from beacon_index.history.rows import LINE_COLUMNS, ORDER, USAGE_COLUMNS, usage_from
from beacon_index.history.schema import MIGRATIONS
from beacon_index.history.sites import SiteTable
from beacon_index.history.stores import Stores
from beacon_index.model import Event, Failure, Line, Project, Trace, UserError
from beacon_index.sqlite.database import Database

_TRACE = "(SELECT coalesce(owner, row) FROM traces WHERE id = ?)"
_IN_LIST = "IN (SELECT value FROM json_each(?))"
_PAYLOAD = """row, (SELECT block FROM copies WHERE copies.row = events.row),
    (SELECT slot FROM copies WHERE copies.row = events.row),
    EXISTS (SELECT 1 FROM copies WHERE event = events.row)"""


class History:
    """Reads from any process. Writing is for the holder of the ingest lock."""

    def __init__(self, path: Path) -> None:
        self.db = Database(path, MIGRATIONS, precious=False)
        self.stores = Stores(self.db)
        self.sites = SiteTable(self.db)
        self.removal = Removal(self.db)
        self.feed = Feed(self.db)

    @property
    def identity(self) -> str:
        return str(self.db.value("SELECT identity FROM meta"))

    @property
    def revision(self) -> int:
        """Rises with every commit, so that other processes and the index can catch up."""
        return int(self.db.value("SELECT revision FROM meta"))

    @property
    def exclusions(self) -> str:
        """A digest of the exclusions that the history now obeys."""
        return str(self.db.value("SELECT exclusions FROM meta"))

    @exclusions.setter
    def exclusions(self, digest: str) -> None:
        self.db.run("UPDATE meta SET exclusions = ?", digest)

    def invalidate_index(self) -> None:
        """Change the history's identity, so that the search index is rebuilt from scratch."""
        self.db.run("UPDATE meta SET identity = hex(randomblob(8)), revision = revision + 1")

    def sessions(self) -> list[str]:
        """The id of every trace, those hidden by the settings included."""
        return self.db.column("SELECT id FROM traces WHERE owner IS NULL")

    def hidden(self) -> list[str]:
        return self.db.column("SELECT id FROM traces WHERE hidden ORDER BY updated_at DESC")

    def note_project(self, directory: str, project: Project) -> list[str]:
        """Record a directory's project. If that is new, returns the traces that ran there."""
        sql = "INSERT OR IGNORE INTO directories VALUES (?, ?, ?)"
        if not self.db.run(sql, directory, project.id, project.model_dump_json()).rowcount:
            return []
        return self.db.column(
            """SELECT id FROM traces
            WHERE ? IN (json_extract(summary, '$.cwd'), json_extract(summary, '$.project.path'))""",
            directory,
        )

    def project_in(self, directory: str) -> Project | None:
        """With no remote if several were known there: `/app` can be anybody's."""
        sql = "SELECT project FROM directories WHERE directory = ?"
        known = [Project.model_validate_json(one) for (one,) in self.db.run(sql, directory)]
        if len({project.path for project in known}) != 1:
            return None
        return known[0] if len(known) == 1 else Project(id=known[0].path, path=known[0].path)

    def project_paths(self) -> set[str]:
        sql = "SELECT DISTINCT json_extract(summary, '$.project.path') FROM traces"
        return {path for (path,) in self.db.run(sql) if path}

    def working_directories(self) -> list[tuple[str, Project]]:
        """Where sessions ran, and for which project. Empty where that was not recorded."""
        rows = self.db.run(
            """SELECT DISTINCT json_extract(summary, '$.cwd'), json_extract(summary, '$.project')
            FROM traces WHERE summary NOT NULL"""
        )
        return [(cwd or "", Project.model_validate_json(project)) for cwd, project in rows]

    def activity(self) -> list[tuple[str, str | None, int | None, int]]:
        """Each session's project id and path, and the times of its first and last events."""
        rows = self.db.run(
            """SELECT json_extract(summary, '$.project.id'),
            json_extract(summary, '$.project.path'), json_extract(summary, '$.started_at'),
            updated_at FROM traces WHERE summary NOT NULL AND NOT hidden"""
        )
        return rows.fetchall()

    def next_revision(self) -> int:
        return int(self.db.value("UPDATE meta SET revision = revision + 1 RETURNING revision"))

    def totals(self) -> tuple[int, int]:
        """How many traces and events there are."""
        sql = "SELECT count(summary), total(json_extract(summary, '$.events')) FROM traces"
        traces, events = self.db.run(sql).fetchone()
        return traces, int(events)

    def traces(self, *, since: int = 0) -> list[Trace]:
        rows = self.db.run(
            """SELECT summary FROM traces WHERE summary NOT NULL AND updated_at >= ?
            ORDER BY updated_at DESC, id""",
            since,
        )
        return [Trace.model_validate_json(summary) for (summary,) in rows]

    def find_trace(self, trace_id: str) -> Trace | None:
        summary = self.db.value(f"SELECT summary FROM traces WHERE row = {_TRACE}", trace_id)
        return Trace.model_validate_json(summary) if summary else None

    def trace(self, trace_id: str) -> Trace:
        trace = self.find_trace(trace_id)
        if trace is None:
            raise UserError(f"trace not found: {trace_id}; `beacon-tui traces list` has the ids.")
        return trace

    def trace_revision(self, trace_id: str) -> int:
        return int(
            self.db.value(f"SELECT revision FROM traces WHERE row = {_TRACE}", trace_id) or 0
        )

    def lines(self, trace_id: str, since: int = -(1 << 63)) -> list[Line]:
        sql = f"""SELECT {LINE_COLUMNS} FROM events WHERE trace = {_TRACE} AND place >= ?
            ORDER BY {ORDER}"""
        return list(map(Line._make, self.db.run(sql, trace_id, since)))

    def revisions(self) -> dict[str, int]:
        """By id, the revision at which each trace last changed. The latest to be active first."""
        sql = "SELECT id, revision FROM traces WHERE summary NOT NULL ORDER BY updated_at DESC, id"
        return dict(self.db.run(sql).fetchall())

    def commands(self, trace_id: str) -> list[Line]:
        sql = f"""SELECT {LINE_COLUMNS} FROM events WHERE trace = {_TRACE} AND type = 'command'
            ORDER BY {ORDER}"""
        return list(map(Line._make, self.db.run(sql, trace_id).fetchall()))

    def latest_change(self) -> tuple[str, Line] | None:
        """The newest event of the last commit, with its trace's id."""
        found = self.db.run(
            f"""SELECT (SELECT id FROM traces WHERE row = trace), {LINE_COLUMNS} FROM events
            WHERE revision = (SELECT max(revision) FROM events) AND type != 'token_usage'
            ORDER BY place DESC, position DESC LIMIT 1"""
        ).fetchone()
        return (found[0], Line._make(found[1:])) if found else None

    def events(self, trace_id: str, ids: Iterable[str] | None = None) -> list[Event]:
        """A trace's events in order. The id from any source's copy finds the event."""
        if ids is None:
            return self._events(f"trace = {_TRACE}", trace_id)
        return self._events(
            f"""row IN (SELECT coalesce(event, row) FROM copies
            WHERE id {_IN_LIST} AND +trace = {_TRACE})""",
            json.dumps(list(ids)),
            trace_id,
        )

    def events_of_type(self, trace_id: str, types: Sequence[str], since: int = 0) -> list[Event]:
        where = f"trace = {_TRACE} AND place >= ? AND type {_IN_LIST}"
        return self._events(where, trace_id, since, json.dumps(types))

    def last_reply(self, trace_id: str, before: int) -> list[Event]:
        """The main agent's last message before a place, if it has one."""
        return self._events(
            f"""row = (SELECT row FROM events WHERE trace = {_TRACE} AND place < ?
            AND type = 'agent_message' AND agent = '' ORDER BY place DESC, position DESC)""",
            trace_id,
            before,
        )

    def event(self, trace_id: str, event_id: str) -> Event | None:
        return next(iter(self.events(trace_id, [event_id])), None)

    def spending(self, trace_id: str, since: int = 0) -> list[tuple[int, int]]:
        """Each request's time and new tokens: rereading the cache costs little, and is left out."""
        rows = self.db.run(
            f"""SELECT place, coalesce(input_tokens, 0) + coalesce(output_tokens, 0)
            + coalesce(cache_creation_input_tokens, 0) FROM events
            WHERE trace = {_TRACE} AND place >= ? AND type = 'token_usage' ORDER BY place""",
            trace_id,
            since,
        )
        return rows.fetchall()

    def failures(
        self,
        trace_id: str | None = None,
        *,
        min_score: float = 0,
        kinds: Sequence[str] | None = ("command",),
    ) -> list[Failure]:
        """Failed commands, unless `kinds` asks for others; None is all of them."""
        where, values = ("1", ()) if trace_id is None else (f"trace = {_TRACE}", (trace_id,))
        rows = self.db.run(
            f"""SELECT failure FROM failures JOIN traces ON trace = row
            WHERE lesson_score >= ? AND {where}
            ORDER BY updated_at DESC, id, place, failures.rowid""",
            min_score,
            *values,
        )
        found = (Failure.from_json(failure) for (failure,) in rows)
        return [f for f in found if (f.kind in kinds if kinds else f.kind != "workflow")]

    def call(self, trace_id: str, call_id: str) -> Event | None:
        """By the id that the harness gave it."""
        sql = f"SELECT id FROM copies WHERE call_id = nullif(?, '') AND trace = {_TRACE}"
        event_id = self.db.value(sql, call_id, trace_id)
        return self.event(trace_id, event_id) if event_id else None

    def calls_of(self, tools: Sequence[str], revision: int) -> dict[str, list[str]]:
        """By trace, the ids of the calls of these tools, prefixed or not, since `revision`."""
        named = " OR ".join("instr(title, ?)" for _ in tools)
        sql = f"""SELECT (SELECT id FROM traces WHERE row = trace), id FROM events
            WHERE revision > ? AND type IN ('mcp', 'tool_call') AND ({named})"""
        return grouped(self.db.run(sql, revision, *tools))

    def changed_traces(self, revision: int) -> list[str]:
        sql = "SELECT id FROM traces WHERE revision > ? AND summary NOT NULL"
        return self.db.column(sql, revision)

    def traces_from(self, store: int) -> list[str]:
        sql = "SELECT id FROM traces WHERE row IN (SELECT trace FROM heard WHERE store = ?)"
        return self.db.column(sql, store)

    def trace_ids(self, rows: Iterable[int]) -> dict[int, str]:
        sql = f"SELECT row, id FROM traces WHERE summary NOT NULL AND row {_IN_LIST}"
        return dict(self.db.run(sql, json.dumps(list(rows))))

    def event_at(self, row: int) -> tuple[str, Event] | None:
        """The event that the search index knows as `row`, with its trace's id."""
        sql = "SELECT traces.id FROM events JOIN traces ON trace = traces.row WHERE events.row = ?"
        trace_id = self.db.value(sql, row)
        events = self._events("row = ?", row)
        return (trace_id, events[0]) if events else None

    def _events(self, where: str, *values: object) -> list[Event]:
        with self.db.snapshot():
            blocks, usages = BlockReader(self.db), ", ".join(USAGE_COLUMNS)
            sql = f"SELECT {_PAYLOAD}, {usages} FROM events WHERE {where} ORDER BY {ORDER}"
            rows = self.db.run(sql, *values).fetchall()
            # In the order of storage, so that each block is unpacked once.
            stored = sorted(rows, key=lambda found: found[1])
            events = {found[0]: blocks.merged(*found[:4]) for found in stored}
        for found in rows:
            if (event := events[found[0]]).usage:
                event.usage = usage_from(found[4:])
        return [events[found[0]] for found in rows]
