"""Reads and writes rows of Beacon's `memory.db`, and works out Beacon's id for a project."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from beacon_index.model import Project, UserError, digest, now, rfc3339

Document = dict[str, Any]
Table = Literal["candidates", "memories"]

_BUSY_SECONDS = 5
_OPTIONAL = ("source_evaluation_id", "memory_id", "superseded_by")
_COLUMNS = {
    "candidates": "id project_id state kind title source_evaluation_id memory_id created_at "
    "updated_at candidate_json".split(),
    "memories": "id candidate_id project_id kind title created_at updated_at superseded_by "
    "memory_json".split(),
}


class Rows:
    """Columns are derived from the document, so the two cannot differ."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def find(self, table: Table, **by: str) -> Document | None:
        [(column, value)] = by.items()
        sql = f"SELECT {_COLUMNS[table][-1]} FROM {table} WHERE {column} = ?"
        row = self._db.execute(sql, [value]).fetchone()
        return dict(json.loads(row[0])) if row else None

    def save(self, table: Table, document: Document) -> None:
        """Empty keys are left out. An unchanged document keeps its `updated_at`."""
        document = _filled(document)
        if document == _filled(self.find(table, id=document["id"]) or {}):
            return
        document = {"evidence": [], **document, "updated_at": rfc3339(now())}
        fields = document | {"project_id": document["project"]["id"]}
        columns = _COLUMNS[table]
        values = [*(fields.get(column, "") for column in columns[:-1]), json.dumps(document)]
        marks = ", ".join("?" * len(columns))
        self._db.execute(f"REPLACE INTO {table} ({', '.join(columns)}) VALUES ({marks})", values)

    def delete(self, table: Table, document: Document | None) -> None:
        if document:
            self._db.execute(f"DELETE FROM {table} WHERE id = ?", [document["id"]])


def _filled(document: Document) -> Document:
    return {key: value for key, value in document.items() if value}


@contextmanager
def reviewing(path: Path) -> Iterator[Rows]:
    """One short transaction. Beacon adds its other table, its indexes and the version itself."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None)) as db:
            [version] = db.execute("PRAGMA user_version").fetchone()
            if version > 1:
                raise UserError(f"{path} is of a newer Beacon ({version}); update beacon-tui.")
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("BEGIN IMMEDIATE")
            for table, (key, *columns) in _COLUMNS.items():
                typed = ", ".join(f"{c} TEXT{' NOT NULL' * (c not in _OPTIONAL)}" for c in columns)
                db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({key} TEXT PRIMARY KEY, {typed})")
            yield Rows(db)
            db.execute("COMMIT")
    except (sqlite3.Error, OSError, ValueError) as error:
        raise UserError(f"Cannot write to {path}: {error}; check that file.") from error


def project_document(project: Project) -> Document:
    """Beacon hashes the remote as written, password and all, so it is read again from git."""
    root, remote = project.path, project.remote_url
    key = remote or root
    folder = Path(root)
    with suppress(OSError):
        around = (folder, *folder.parents) if folder.is_absolute() and folder.is_dir() else ()
        if top := next((one for one in around if (one / ".git").exists()), None):
            key, root = _origin(top / ".git") or str(top), str(top)
    key = (key.replace("\\", "/") if re.match(r"[A-Za-z]:\\", key) else key) or "unknown"
    named = {"id": f"sha256:{digest(key.lower(), length=64)}", "path": root, "remote_url": remote}
    return _filled(named)


def _origin(git: Path) -> str:
    if git.is_file():
        git = git.parent / _read(git).removeprefix("gitdir:").strip()
    if (git / "commondir").is_file():
        git /= _read(git / "commondir")
    in_origin = False
    for line in map(str.strip, _read(git / "config").splitlines()):
        name, _, value = line.partition("=")
        if line.startswith("["):
            in_origin = line == '[remote "origin"]'
        elif in_origin and name.strip() == "url":
            return value.strip()
    return ""


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace").strip()
