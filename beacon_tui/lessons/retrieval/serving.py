"""Handing lessons to whoever asks for them."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Literal, NamedTuple, Self

from beacon_index.checkout.citations import Checker, Finding, record
from beacon_index.checkout.projects import absolute, is_checked_out
from beacon_index.lessons import LessonStore
from beacon_index.model import Lesson, Project
from beacon_index.recall.cards import RecallQuery
from beacon_index.recall.lesson_index import Strictness
from beacon_index.recall.project_map import ProjectMap
from beacon_index.recall.uses import Occasion, claim
from beacon_tui.lessons.retrieval.documents import Document, brief_document, present
from beacon_tui.workspace import Workspace

CONTEXT_LIMIT = 5
_BUSY_SECONDS = 0.25
_CHECK_SECONDS = 2


class Asker(NamedTuple):
    """Where a question comes from."""

    project: Project
    scope: set[str]
    """The ids under which that project's lessons and sessions may be filed."""
    directory: str
    """Empty if the project was named by its id or its name."""
    worktree: str = ""
    """A directory of the checkout that the agent works in, if it is one of that project."""
    harness: str = ""
    """Empty if it is unknown. A lesson for one harness is then given, and says which."""

    @classmethod
    def of(
        cls,
        named: str | None,
        store: LessonStore | None,
        start: str = ".",
        known: Iterable[Project] | None = None,
    ) -> Self:
        """`named` is a directory, which may be relative to `start`, or a project's id or name.

        `known` are the projects to choose from, by default those with lessons.
        """
        project_map = store.project_map if store else ProjectMap(None)
        projects = list((store.projects() if store else ()) if known is None else known)
        named = (named or "").strip() or "."
        path = os.path.join(absolute(start), named)  # noqa: PTH118
        if named.startswith(".") or os.path.exists(path):  # noqa: PTH110
            named = path
        ids = project_map.scope(named, projects)
        directory = absolute(named)
        here = project_map.project_at(directory)
        filed = next((project for project in projects if project.id in ids), None)
        at_work = absolute(start) if project_map.locate(absolute(start)).id in ids else ""
        if here.id not in ids:
            return cls(filed or Project(id=named), ids, "", at_work)
        worktree = directory if os.path.isdir(directory) else at_work  # noqa: PTH112
        return cls(here if is_checked_out(directory) else filed or here, ids, directory, worktree)

    def may_have(self, lesson: Lesson) -> bool:
        content = lesson.content
        is_for_it = not self.harness or content.harness in ("", self.harness)
        return is_for_it and (content.personal or lesson.project.id in self.scope)


class Serving:
    """Answers one question. `give` applies the scope and withholds stale lessons."""

    def __init__(self, workspace: Workspace, asker: Asker) -> None:
        self._workspace, self._store, self.asker = workspace, workspace.lessons, asker
        self._checker = Checker(asker.worktree, _CHECK_SECONDS)
        self._findings: dict[str, Finding] = {}
        self.withheld: list[Document] = []
        """The stale lessons that `give` passed over, each with its reason."""

    def applying(self, text: str) -> list[Lesson]:
        """Best first, with stale lessons still among them. With no text, newest first."""
        if not text.strip():
            return self._store.select(["approved"], self.asker.scope)
        return self._answering(RecallQuery(text))

    def about_error(self, text: str) -> list[Lesson]:
        """For text that is known to be an error, though it may be only a few words of one."""
        question, found = RecallQuery(text), dict[str, Lesson]()
        for reading in [question] if question.is_failure else [RecallQuery(text, ""), question]:
            found |= {lesson.id: lesson for lesson in self._answering(reading)}
            if any(map(self._can_give, found)):
                break
        return list(found.values())

    def give(
        self,
        lessons: Iterable[Lesson],
        limit: int,
        shape: Callable[[Lesson], Document] = brief_document,
    ) -> list[Document]:
        given: list[Document] = []
        for lesson in lessons:
            if len(given) == limit:
                break
            if not (lesson.is_live and self.asker.may_have(lesson)):
                continue
            finding = self._finding(lesson)
            if finding.gone:
                named = {"id": lesson.memory_id, "title": lesson.content.title}
                self.withheld.append(named | {"gone": list(finding.gone), "reason": finding.why})
            else:
                given.append(shape(lesson) | present(moved=list(finding.moved)))
        return given

    def _answering(self, question: RecallQuery) -> list[Lesson]:
        hits = self._store.lesson_index.find(
            question, self.asker.scope, Strictness.ASKED, self._can_give
        )
        return self._store.find_all(hit.lesson_id for hit in hits)

    def _can_give(self, lesson_id: str) -> bool:
        lesson = self._store.find(lesson_id)
        return lesson is not None and self.asker.may_have(lesson) and not self._finding(lesson).gone

    def _finding(self, lesson: Lesson) -> Finding:
        if lesson.id not in self._findings:
            self._findings[lesson.id] = checked(self._workspace, lesson, self._checker)
        return self._findings[lesson.id]


def checked(workspace: Workspace, lesson: Lesson, checker: Checker) -> Finding:
    """Also flags a lesson that has turned stale there, or whole again."""
    if lesson.content.personal or lesson.content.citations is None:
        return Finding()
    finding = checker.check(lesson.content.citations, lesson.project.path)
    store = workspace.lessons
    if store.db.connection.in_transaction:
        record(store.db.connection, lesson.id, finding, workspace.clock())
    else:
        with _briefly(workspace) as connection:
            record(connection, lesson.id, finding, workspace.clock())
    return finding


def record_uses(
    workspace: Workspace,
    memory_ids: Iterable[str],
    asker: Asker,
    trigger: Literal["failure", "task"],
    harness: str,
) -> None:
    occasion = Occasion("mcp", trigger, asker.project.id, harness)
    lessons = workspace.lessons.find_all(memory_ids)
    with _briefly(workspace) as connection:
        for lesson in lessons:
            claim(connection, lesson.id, occasion, workspace.clock())
        if lessons:
            ProjectMap(connection).remember(asker.worktree, may_run_git=False)


@contextmanager
def _briefly(workspace: Workspace) -> Iterator[sqlite3.Connection]:
    """A connection that gives up quickly: a busy or full database must not delay the answer."""
    connection = sqlite3.connect(workspace.lessons.db.path, timeout=_BUSY_SECONDS)
    with suppress(sqlite3.Error), closing(connection), connection:
        yield connection
