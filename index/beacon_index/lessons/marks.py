import json
from collections.abc import Collection

from beacon_index.sqlite.database import Database


class Marks:
    """The user's bookmarks, reviewed marks and regroupings. They outlast the history."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def bookmarks(self, trace_id: str) -> set[str]:
        return set(self._db.column("SELECT event_id FROM bookmarks WHERE trace_id = ?", trace_id))

    def bookmark(self, trace_id: str, event_id: str) -> None:
        self._db.run("INSERT OR IGNORE INTO bookmarks VALUES (?, ?)", trace_id, event_id)

    def drop_bookmark(self, trace_id: str, event_id: str) -> None:
        sql = "DELETE FROM bookmarks WHERE trace_id = ? AND event_id = ?"
        self._db.run(sql, trace_id, event_id)

    def bookmarked(self) -> set[str]:
        """The traces that have a bookmark."""
        return set(self._db.column("SELECT trace_id FROM bookmarks"))

    def reviewed(self) -> dict[str, int]:
        """Each reviewed trace, with how many events it had at the time."""
        return dict(self._db.run("SELECT trace_id, events FROM reviewed"))

    def review(self, trace_id: str, events: int) -> None:
        self._db.run("REPLACE INTO reviewed VALUES (?, ?)", trace_id, events)

    def drop_review(self, trace_id: str) -> None:
        self._db.run("DELETE FROM reviewed WHERE trace_id = ?", trace_id)

    def regroupings(self) -> dict[str, str]:
        """By key, the cause that the user merged it into; empty for one that they split off."""
        return dict(self._db.run("SELECT key, cause FROM regroupings"))

    def regroup(self, keys: Collection[str], cause: str) -> None:
        sql = "REPLACE INTO regroupings SELECT value, ? FROM json_each(?)"
        self._db.run(sql, cause, json.dumps(list(keys)))

    def forget_regrouping(self, keys: Collection[str]) -> None:
        sql = "DELETE FROM regroupings WHERE key IN (SELECT value FROM json_each(?))"
        self._db.run(sql, json.dumps(list(keys)))

    def shown(self, key: str) -> dict[str, str]:
        """A digest of each field of a candidate, as it was last shown."""
        return dict(
            json.loads(self._db.value("SELECT fields FROM shown WHERE key = ?", key) or "{}")
        )

    def show(self, key: str, fields: dict[str, str]) -> None:
        self._db.run("REPLACE INTO shown VALUES (?, ?)", key, json.dumps(fields))

    def forget_shown(self, key: str) -> None:
        self._db.run("DELETE FROM shown WHERE key = ?", key)
