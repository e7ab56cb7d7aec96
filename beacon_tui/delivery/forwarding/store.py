"""`forwarding.db`: the forwarders that the user has agreed to, and how each is getting on."""

import json
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from beacon_adapters.forwarders import KINDS, forwarder_class
from beacon_adapters.forwarders.base import Forwarder
from beacon_index.model import UserError
from beacon_index.sqlite.database import Database

MIGRATIONS = [
    """
    CREATE TABLE forwarders (
        row INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL,
        options TEXT NOT NULL,
        consumer TEXT NOT NULL,
        added_at INTEGER NOT NULL,
        sent INTEGER NOT NULL DEFAULT 0,
        sent_at INTEGER NOT NULL DEFAULT 0,
        failures INTEGER NOT NULL DEFAULT 0,
        retry_at INTEGER NOT NULL DEFAULT 0,
        asked_to_wait INTEGER NOT NULL DEFAULT 0,
        error TEXT NOT NULL DEFAULT ''
    );

    -- Without --history: how far each session had got when the forwarder was added. The feed's
    -- cursor is not enough, since a repair or an upgrade brings old events round again.
    CREATE TABLE past (
        forwarder INTEGER, id TEXT, until INTEGER NOT NULL, PRIMARY KEY (forwarder, id)
    ) WITHOUT ROWID;

    -- The verdicts and stops that are dealt with. A cursor would not survive `restore`.
    CREATE TABLE done (forwarder INTEGER, id TEXT, PRIMARY KEY (forwarder, id)) WITHOUT ROWID;

    -- The sessions that a mirror has been sent. They are filed under `mirror_id` and outlast it,
    -- so that the next forwarder there deletes those that were forgotten meanwhile.
    CREATE TABLE held (forwarder TEXT, id TEXT, PRIMARY KEY (forwarder, id)) WITHOUT ROWID;

    -- What the receiver refused for good. `id` is null if it did not say which.
    CREATE TABLE refused (forwarder INTEGER, id TEXT, reason TEXT NOT NULL, UNIQUE (forwarder, id))
    """
]


class Route(NamedTuple):
    """A forwarder as it is stored."""

    row: int
    name: str
    kind: str
    options: str
    consumer: str
    """Its name in the feed, which no earlier forwarder has had."""
    added_at: int
    sent: int = 0
    sent_at: int = 0
    failures: int = 0
    retry_at: int = 0
    asked_to_wait: bool = False
    """Whether `retry_at` is the receiver's wish, and not our own back-off."""
    error: str = ""

    @property
    def summaries_consumer(self) -> str:
        """A mirror's second cursor, since a summary can change while no event does."""
        return f"{self.consumer} summaries"

    @property
    def forwarder(self) -> Forwarder:
        if self.kind not in KINDS:
            raise UserError(f"This version cannot forward to {self.kind}; upgrade beacon-tui.")
        return forwarder_class(self.kind).model_validate_json(self.options)


class ForwardingStore:
    def __init__(self, path: Path) -> None:
        self.db = Database(path, MIGRATIONS, precious=True)

    def routes(self) -> list[Route]:
        return list(map(Route._make, self.db.run("SELECT * FROM forwarders ORDER BY row")))

    def current(self, route: Route) -> Route | None:
        """None once it has been removed, in whichever process."""
        sql = "SELECT * FROM forwarders WHERE consumer = ?"
        return next(map(Route._make, self.db.run(sql, route.consumer).fetchall()), None)

    def add(self, name: str, kind: str, forwarder: Forwarder, now: int) -> Route:
        added = self.db.run(
            """INSERT OR IGNORE INTO forwarders (name, kind, options, consumer, added_at)
            VALUES (?, ?, ?, ?, ?) RETURNING *""",
            name,
            kind,
            forwarder.model_dump_json(exclude_defaults=True),
            f"forward {secrets.token_hex(8)}",
            now,
        ).fetchall()
        if not added:
            raise UserError(f"A forwarder is called {name} already; give --name another name.")
        return Route._make(added[0])

    def remove(self, route: Route) -> None:
        with self.db.transaction():
            self.db.run("DELETE FROM forwarders WHERE row = ?", route.row)
            for table in ("past", "done", "refused"):
                self.db.run(f"DELETE FROM {table} WHERE forwarder = ?", route.row)

    def leave_out(self, route: Route, sessions: dict[str, int]) -> None:
        sql = "INSERT INTO past SELECT ?, key, value FROM json_each(?)"
        self.db.run(sql, route.row, json.dumps(sessions))

    def past_until(self, route: Route, session: str) -> int | None:
        sql = "SELECT until FROM past WHERE forwarder = ? AND id = ?"
        until: int | None = self.db.value(sql, route.row, session)
        return until

    def ids(self, table: str, route: Route) -> set[str]:
        sql = f"SELECT id FROM {table} WHERE forwarder = ? AND id NOT NULL"
        return set(self.db.column(sql, _owner(table, route)))

    def mark(self, table: str, route: Route, ids: Iterable[str]) -> None:
        sql = f"INSERT OR IGNORE INTO {table} SELECT ?, value FROM json_each(?)"
        self.db.run(sql, _owner(table, route), json.dumps(list(ids)))

    def unmark(self, table: str, route: Route, ids: Iterable[str]) -> None:
        sql = f"DELETE FROM {table} WHERE forwarder = ? AND id IN (SELECT value FROM json_each(?))"
        self.db.run(sql, _owner(table, route), json.dumps(list(ids)))

    def set_aside(self, route: Route, id_: str | None, reason: str) -> None:
        self.db.run("REPLACE INTO refused VALUES (?, ?, ?)", route.row, id_, reason)

    def keep_refusals(self, route: Route, ids: Iterable[str]) -> None:
        sql = """DELETE FROM refused WHERE forwarder = ?
            AND coalesce(id, '') NOT IN (SELECT value FROM json_each(?))"""
        self.db.run(sql, route.row, json.dumps(list(ids)))

    def refusals(self, route: Route) -> tuple[int, str]:
        """How many are set aside, and why the last was."""
        sql = "SELECT count(*), reason, max(rowid) FROM refused WHERE forwarder = ?"
        count, reason, _ = self.db.run(sql, route.row).fetchone()
        return count, reason or ""

    def note_success(self, route: Route, count: int, now: int) -> None:
        self.db.run(
            """UPDATE forwarders SET sent = sent + ?1, sent_at = iif(?1, ?2, sent_at),
            failures = 0, retry_at = 0, asked_to_wait = 0, error = '' WHERE row = ?3""",
            count,
            now,
            route.row,
        )

    def count_failure(self, route: Route, error: str) -> int:
        """Returns how many there have been in a row."""
        sql = """UPDATE forwarders SET failures = failures + 1, error = ? WHERE row = ?
            RETURNING failures"""
        return next(iter(self.db.column(sql, error, route.row)), 1)

    def put_off(self, route: Route, until: int, *, asked: bool) -> None:
        sql = "UPDATE forwarders SET retry_at = ?, asked_to_wait = ? WHERE row = ?"
        self.db.run(sql, until, asked, route.row)


def _owner(table: str, route: Route) -> int | str:
    return route.forwarder.mirror_id if table == "held" else route.row
