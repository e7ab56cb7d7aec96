"""What `lessons.db` keeps about projects. `ProjectMap` answers questions from it."""

from collections.abc import Collection, Mapping

from beacon_index.checkout.joining import Choices
from beacon_index.sqlite.database import Database


class ProjectRecords:
    def __init__(self, db: Database) -> None:
        self._db = db

    def choices(self) -> Choices:
        rows = self._db.run("SELECT name, target FROM project_choices").fetchall()
        return Choices([row for row in rows if row[1]], [name for name, to in rows if not to])

    def choose(self, name: str, target: str = "") -> None:
        """With no target, `name` is split off."""
        self._db.run("INSERT OR IGNORE INTO project_choices VALUES (?, ?)", name, target)

    def take_back(self, name: str, target: str = "") -> None:
        self._db.run("DELETE FROM project_choices WHERE name = ? AND target = ?", name, target)

    def ids(self) -> dict[str, str]:
        """Each id, with the one that its project has now."""
        return dict(self._db.run("SELECT id, project FROM project_ids"))

    def checkouts(self) -> list[tuple[str, str, str]]:
        """The folder, the project id and a mark, for each mark of each checkout."""
        return self._db.run("SELECT * FROM project_folders WHERE mark != ''").fetchall()

    def set_ids(self, ids: Mapping[str, str]) -> None:
        before = self.ids()
        for gone in before.keys() - ids.keys():
            self._db.run("DELETE FROM project_ids WHERE id = ?", gone)
        for row in ids.items() - before.items():
            self._db.run("REPLACE INTO project_ids VALUES (?, ?)", *row)

    def add_folders(self, rows: Collection[tuple[str, str, str]]) -> None:
        """They replace what was known of the same folders, except the checkouts that were there."""
        named = {folder for folder, _, _ in rows}
        before = set(self._db.run("SELECT folder, id, mark FROM project_folders"))
        for folder, project_id, mark in before.difference(rows):
            if folder in named and not mark:
                sql = "DELETE FROM project_folders WHERE folder = ? AND id = ? AND mark = ''"
                self._db.run(sql, folder, project_id)
        for row in set(rows) - before:
            self._db.run("INSERT INTO project_folders VALUES (?, ?, ?)", *row)
