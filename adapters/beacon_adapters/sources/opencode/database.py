"""`opencode.db`. An upgrade to 2.x can leave a session in both sets of tables."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from beacon_adapters.sources.kit.database import RECENT, DatabaseSource, Tables, retitle
from beacon_adapters.sources.kit.fields import Json, dig, embedded, text
from beacon_adapters.sources.kit.sink import Sink
from beacon_adapters.sources.kit.source import Home, Store
from beacon_adapters.sources.opencode import messages
from beacon_adapters.sources.opencode.messages import HARNESS, Header, Message
from beacon_index.model import parse_time

_SESSIONS = ("session", "session_v2")
_CONTENTS = ("message", "part", "session_message")


class OpenCodeDatabase(DatabaseSource):
    name = HARNESS
    label = "OpenCode"
    patterns = ("opencode.db", "opencode-*.db")
    version = 2
    recursive = False

    def roots(self, home: Home) -> list[Path]:
        moved = (path.parent for path in _named_database(home))
        return list(dict.fromkeys([messages.data_folder(home), *moved]))

    def stores(self, home: Home) -> list[Store]:
        named = map(self.store_at, filter(os.path.isfile, _named_database(home)))
        return list(dict.fromkeys([*super().stores(home), *named]))

    def claims(self, tables: Tables) -> bool:
        has_sessions = any({"id", "directory"} <= tables.columns(name) for name in _SESSIONS)
        return has_sessions and bool(_contents(tables))

    def sessions(self, tables: Tables) -> Iterator[tuple[str, object]]:
        marks: dict[str, list[object]] = defaultdict(list)
        updated: dict[str, int] = {}
        for table in filter(tables.columns, _SESSIONS):
            for row in tables.rows(f"SELECT * FROM {table}"):
                marks[row["id"]].append(row)
                updated[row["id"]] = parse_time(row.get("time_updated"))
        contents = _contents(tables)
        # A part can be newer than its session's row.
        for table in contents:
            for row in tables.rows(
                f"""SELECT session_id AS id, count(*), total(time_updated),
                max(time_updated) AS latest FROM {table} GROUP BY session_id"""
            ):
                if row["id"] in updated:
                    marks[row["id"]].append(row)
                    updated[row["id"]] = max(updated[row["id"]], parse_time(row["latest"]))
        for rank, key in enumerate(sorted(updated, key=updated.__getitem__, reverse=True)):
            for table in contents if rank < RECENT else ():
                sql = f"SELECT data FROM {table} WHERE session_id = ?"
                marks[key].append(tables.checksum(sql, key))
            yield key, marks[key]

    def read_session(self, tables: Tables, key: str, sink: Sink) -> None:
        old, new = (
            tables.row(f"SELECT * FROM {table} WHERE id = ?", key) if tables.columns(table) else {}
            for table in _SESSIONS
        )
        found = _messages_1(tables, key)
        # Late 1.x builds can mirror their messages into the 2.x table, under other ids.
        if new or not found:
            current = _messages_2(tables, key)
            moved = {m.id for m in current} | {(m.kind, m.created) for m in current}
            found = [m for m in found if not {m.id, (m.kind, m.created)} & moved] + current
        header = _header(new or old)
        messages.read_session(header, found, lambda copy: _author(tables, copy, key), sink)
        retitle(sink, header.name)


def _contents(tables: Tables) -> list[str]:
    return [name for name in _CONTENTS if {"session_id", "data"} <= tables.columns(name)]


def _header(row: Json) -> Header:
    forked_from = text(row, "fork_session_id")
    return Header(
        id=row["id"],
        # Not the project's folder: the `global` project's is `/`.
        directory=text(row, "directory"),
        title=text(row, "title"),
        version=text(row, "version"),
        created=parse_time(row.get("time_created")),
        owner="" if text(row, "parent_id") == forked_from else text(row, "parent_id"),
        reverted_to=text(embedded(row.get("revert")), "messageID"),
        forked_from=forked_from,
    )


def _rows(tables: Tables, table: str, key: str, order: str) -> Iterator[tuple[Json, Any]]:
    if tables.columns(table):
        for row in tables.rows(f"SELECT * FROM {table} WHERE session_id = ? ORDER BY {order}", key):
            yield row, embedded(row["data"])


def _messages_1(tables: Tables, key: str) -> list[Message]:
    parts = defaultdict(list)
    for row, data in _rows(tables, "part", key, "id"):
        parts[row["message_id"]].append((row["id"], data))
    return [
        Message(row["id"], text(data, "role"), _created(row, data), data, parts[row["id"]])
        for row, data in _rows(tables, "message", key, "time_created, id")
    ]


def _messages_2(tables: Tables, key: str) -> list[Message]:
    order = "seq" if "seq" in tables.columns("session_message") else "time_created, id"
    return [
        Message(row["id"], text(row, "type"), _created(row, data), data)
        for row, data in _rows(tables, "session_message", key, order)
    ]


def _created(row: Json, data: Any) -> int:
    return parse_time(dig(data, "time", "created") or row.get("time_created"))


def _author(tables: Tables, copy: Message, fork: str) -> str:
    if not (tables.columns("message") and tables.columns("session")):
        return ""
    sql = """SELECT s.id FROM session s JOIN message m ON m.session_id = s.id
        WHERE m.time_created = ?1 AND s.time_created <= ?1 AND s.id != ?2 ORDER BY s.id"""
    return text(tables.row(sql, copy.created // 1000, fork), "id")


def _named_database(home: Home) -> list[Path]:
    named = home.variable("OPENCODE_DB")
    return [] if named in ("", ":memory:") else [messages.data_folder(home) / named]
