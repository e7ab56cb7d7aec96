"""A fingerprint of each source of lessons, so that an unchanged one is not read again."""

import json
from typing import NamedTuple

from beacon_index.sqlite.database import Database
from beacon_index.sqlite.names import stored_name, system_name


class Stamp(NamedTuple):
    mark: str
    problems: list[str]


class Stamps:
    def __init__(self, db: Database) -> None:
        self._db = db

    def of(self, place: str) -> Stamp:
        row = self._db.run("SELECT mark, problems FROM stamps WHERE place = ?", place).fetchone()
        return Stamp(row[0], json.loads(row[1])) if row else Stamp("", [])

    def save(self, place: str, stamp: Stamp) -> None:
        problems = json.dumps(stamp.problems)
        self._db.run("REPLACE INTO stamps VALUES (?, ?, ?)", place, stamp.mark, problems)

    def checkouts(self) -> set[str]:
        """Those in which shared lessons have been seen."""
        return set(map(system_name, self._db.column("SELECT root FROM checkouts")))

    def add_checkout(self, root: str) -> None:
        self._db.run("INSERT OR IGNORE INTO checkouts VALUES (?)", stored_name(root))
