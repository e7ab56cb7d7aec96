"""Handing lessons to whoever asks for them."""

import os
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from typing import Literal, NamedTuple, Self

from beacon_index.model import Lesson, Project
from beacon_index.recall import Occasion, claim
from beacon_tui.memory.documents import Document, brief_document
from beacon_tui.projects import absolute, is_checked_out, project_at, scope
from beacon_tui.workspace import Workspace

CONTEXT_LIMIT = 5
_BUSY_SECONDS = 0.25


class Asker(NamedTuple):
    """Where a question comes from."""

    project: Project
    scope: set[str]
    """The ids under which that project's lessons and sessions may be filed."""
    directory: str
    """Empty if the project was named by its id or its name."""

    @classmethod
    def of(cls, named: str | None, known: Iterable[Project], start: str = ".") -> Self:
        """`named` is a directory, which may be relative to `start`, or a project's id or name."""
        named, projects = (named or "").strip() or ".", list(known)
        path = os.path.join(absolute(start), named)  # noqa: PTH118
        if named.startswith(".") or os.path.exists(path):  # noqa: PTH110
            named = path
        ids = scope(named, projects)
        directory = absolute(named)
        here = project_at(directory)
        filed = next((project for project in projects if project.id in ids), None)
        if here.id not in ids:
            return cls(filed or Project(id=named), ids, "")
        return cls(here if is_checked_out(directory) else filed or here, ids, directory)

    def may_have(self, lesson: Lesson) -> bool:
        return lesson.content.personal or lesson.project.id in self.scope


def served(
    lessons: Iterable[Lesson], asker: Asker, shape: Callable[[Lesson], Document] = brief_document
) -> list[Document]:
    """What the asker is given. Every lesson that is asked for leaves through here."""
    return [shape(lesson) for lesson in lessons if lesson.is_live and asker.may_have(lesson)]


def record_uses(
    workspace: Workspace,
    memory_ids: Iterable[str],
    asker: Asker,
    trigger: Literal["failure", "task"],
    harness: str,
) -> None:
    """A busy or full database costs the record, never the answer, and is not waited for."""
    store = workspace.lessons
    occasion = Occasion("mcp", trigger, asker.project.id, harness)
    lessons = [lesson for memory_id in memory_ids if (lesson := store.find(memory_id))]
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(store.db.path, timeout=_BUSY_SECONDS)) as connection,
        connection,
    ):
        for lesson in lessons:
            claim(connection, lesson.id, occasion, workspace.clock())
