"""The harnesses and projects of the history as it is now: a trace's project can change."""

from typing import NamedTuple

from beacon_index.history import History
from beacon_index.model import Project


class Listed(NamedTuple):
    row: int
    id: str
    harness: str
    project: Project


def listed(history: History) -> list[Listed]:
    """Every trace, the most recently active first."""
    rows = history.db.run(
        """SELECT row, id, json_extract(summary, '$.harness'), json_extract(summary, '$.project')
        FROM traces WHERE summary NOT NULL ORDER BY updated_at DESC, id"""
    ).fetchall()
    projects = {text: Project.model_validate_json(text) for text in {row[3] for row in rows}}
    return [Listed(row, id_, harness, projects[project]) for row, id_, harness, project in rows]
