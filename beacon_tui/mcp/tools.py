"""The tools. None approves anything, and only live lessons are served as lessons.

A tool's docstring is its description, which every agent pays for in tokens.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context
from pydantic import BeforeValidator

from beacon_adapters.harnesses.names import harness_of_client
from beacon_index.model import Content, Lesson, Project, UserError, one_line
from beacon_index.model.lessons import Kind
from beacon_index.recall.cards import RecallQuery
from beacon_tui.lessons.retrieval import recall
from beacon_tui.lessons.retrieval.documents import (
    Document,
    brief_document,
    memory_document,
    present,
)
from beacon_tui.lessons.retrieval.serving import CONTEXT_LIMIT, Asker, Serving, record_uses
from beacon_tui.lessons.review import proposals
from beacon_tui.lessons.review.rewording import Rewordings
from beacon_tui.lessons.wording import mask_notice
from beacon_tui.limits import bounded
from beacon_tui.mcp.background import Background, Model
from beacon_tui.mcp.callers import Caller, Callers
from beacon_tui.mcp.inbox import Inbox
from beacon_tui.mcp.transcripts import UNREVIEWED, Transcripts
from beacon_tui.workspace import Workspace

# Models often send null for an argument that they mean to leave out.
Text = Annotated[str, BeforeValidator(lambda given: "" if given is None else given)]
Number = Annotated[int, BeforeValidator(lambda given: 0 if given is None else given)]
Tags = Annotated[
    Sequence[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given or [])
]
AnyKind = Annotated[Kind, BeforeValidator(lambda given: str(given or "gotcha").strip().lower())]

_INBOX_PAGE = 20
_OTHER_PROJECT = (
    "Only the sessions of a project that the client has open may be read; "
    "the user can widen that with mcp.all_projects in beacon-tui's settings."
)


class Tools:
    """They are coroutines so that they share one thread, and so one database connection."""

    def __init__(
        self, workspace: Workspace, background: Background | None, model: Model | None
    ) -> None:
        self._workspace, self._store = workspace, workspace.lessons
        self._background, self._model = background, model
        self._callers = Callers(workspace.places.home.path)
        self._askers: dict[tuple[str, str], Asker] = {}
        """For whom a client last got a lesson, as Beacon's `get_memory` takes only an id."""

    async def search_memory(
        self,
        context: Context,
        q: Text = "",
        task: Text = "",
        kind: Text = "",
        project: Text = "",
        project_id: Text = "",
        limit: Number = 5,
    ) -> dict[str, Any]:
        """Search approved lessons loosely. project is a directory (default: this one)."""
        caller = await self._callers.of(context)
        named, text = project_id or project, q or task
        asker = self._asker(caller, named)
        meanings = self._model.meanings() if self._model and text.strip() else None
        found = recall.search(self._store, text, asker.scope, meanings=meanings)
        limit = bounded(limit, 5, 20)
        serving = Serving(self._workspace, asker)
        hits = self._give(caller, serving, _of_kind(found, kind), limit, _trigger(text))
        notice = _notice(caller, named, self._model.notice if self._model and text.strip() else "")
        return {"memories": hits, "returned": len(hits), "limit": limit, **notice}

    async def get_memory_context(
        self,
        context: Context,
        q: Text = "",
        task: Text = "",
        kind: Text = "",
        project: Text = "",
        project_id: Text = "",
        limit: Number = CONTEXT_LIMIT,
    ) -> dict[str, Any]:
        """Get the approved lessons that apply, if any. Call with the task before you start it."""
        caller = await self._callers.of(context)
        named, text = project_id or project, q or task
        serving = Serving(self._workspace, self._asker(caller, named))
        found = serving.applying(text)
        limit = bounded(limit, CONTEXT_LIMIT, CONTEXT_LIMIT)
        hits = self._give(caller, serving, _of_kind(found, kind), limit, _trigger(text))
        return {"context": hits, "returned": len(hits), "limit": limit, **_notice(caller, named)}

    async def get_memory(self, context: Context, id: str, project: Text = "") -> dict[str, Any]:
        """Get one approved lesson whole, with its evidence."""
        caller = await self._callers.of(context)
        if lesson := self._store.find(id.strip()):
            earlier = None if project else self._askers.get((caller.client, lesson.memory_id))
            serving = Serving(self._workspace, earlier or self._asker(caller, project))
            if whole := self._give(caller, serving, [lesson], 1, "task", memory_document):
                return whole[0]
            for held in serving.withheld:
                raise UserError(f"{held['id']} is withheld: {held['reason']}; work without it.")
        doubt = "" if project else caller.doubt
        raise UserError(
            f"memory not found: {one_line(id)}; search_memory has the ids. {doubt}".strip()
        )

    async def find_fix(
        self, context: Context, error: str, project: Text = "", limit: Number = 3
    ) -> dict[str, Any]:
        """Pass a failed command's output. Gives approved lessons, then unreviewed past fixes."""
        if not error.strip():
            raise UserError("error is empty; pass the failed command's output.")
        caller = await self._callers.of(context)
        serving = Serving(self._workspace, self._asker(caller, project))
        limit = bounded(limit, 3, CONTEXT_LIMIT)
        lessons = self._give(caller, serving, serving.about_error(error), limit, "failure")
        notice, sessions = self._sessions(caller, project)
        return {
            "lessons": lessons,
            "fixes": (fixes := sessions.fixes(error, limit)),
            **present(warning=fixes and f"fixes: {UNREVIEWED['warning']}"),
            **_notice(caller, project, _OTHER_PROJECT if sessions.is_barred else notice),
        }

    async def search_traces(
        self, context: Context, q: Text = "", project: Text = "", limit: Number = 5
    ) -> dict[str, Any]:
        """Search this project's past agent sessions (unreviewed transcript).
        q takes words, "phrases", file:, type:, is:failed and since:7d; empty lists the latest."""
        caller = await self._callers.of(context)
        notice, sessions = self._sessions(caller, project)
        if sessions.is_barred:
            raise UserError(_OTHER_PROJECT)
        found = sessions.search(q, bounded(limit, 5, 20))
        return {
            **UNREVIEWED,
            "traces": found,
            "returned": len(found),
            **_notice(caller, project, notice),
        }

    async def get_trace(
        self,
        context: Context,
        trace_id: str,
        event_id: Text = "",
        offset: Number = 0,
        limit: Number = 20,
        project: Text = "",
    ) -> dict[str, Any]:
        """Read a page of a past session (unreviewed transcript), near event_id or from offset.
        Continue at next_offset. A smaller limit shows more of each event."""
        caller = await self._callers.of(context)
        notice, sessions = self._sessions(caller, project)
        if sessions.is_barred:
            raise UserError(_OTHER_PROJECT)
        page = sessions.page(trace_id.strip(), event_id.strip(), offset, bounded(limit, 20, 100))
        return {**UNREVIEWED, **page, **_notice(caller, project, notice)}

    async def propose_lesson(
        self,
        context: Context,
        title: str,
        body: str,
        applicability: Text = "",
        kind: AnyKind = "gotcha",
        tags: Tags = (),
        project: Text = "",
        guard: Text = "",
    ) -> dict[str, Any]:
        """Propose a lasting lesson for the user to review; it is not served until they approve.
        title: an instruction. applicability: when. body: what to do and why, quoting the error.
        guard: a call to stop once approved, such as `pip install`."""
        content = Content(
            title=title,
            body=body,
            applicability=applicability,
            kind=kind,
            tags=list(tags),
            guard=guard,
        )
        caller = await self._callers.of(context)
        lesson = proposals.propose(self._workspace, content, self._project(caller, project))
        proposed = {"id": lesson.id, "state": lesson.state, "project": lesson.project.id}
        return proposed | self._masks_in(content)

    async def get_inbox(
        self, context: Context, id: Text = "", offset: Number = 0, project: Text = ""
    ) -> dict[str, Any]:
        """Only if the user asks: list unreviewed drafts, or by id read one with its evidence."""
        caller = await self._callers.of(context)
        notice, inbox = self._inbox(caller, project)
        if id.strip():
            found = inbox.whole(inbox.find(id.strip()))
        else:
            found = inbox.listing(max(offset, 0), _INBOX_PAGE)
        return {**UNREVIEWED, **found, **_notice(caller, project, notice)}

    async def propose_wording(
        self,
        context: Context,
        id: str,
        title: str,
        body: str,
        applicability: Text = "",
        project: Text = "",
    ) -> dict[str, Any]:
        """Propose better words for a get_inbox draft. The user takes or drops them."""
        _, inbox = self._inbox(await self._callers.of(context), project)
        entry = inbox.find(id.strip())
        words = Content(title=title, body=body, applicability=applicability)
        Rewordings(self._workspace).propose(entry, words)
        return {"id": entry.id, "state": "proposed"} | self._masks_in(words)

    def _masks_in(self, content: Content) -> dict[str, str]:
        notice = mask_notice(self._workspace.redactor, content.model_dump())
        return {"notice": notice} if notice else {}

    def _inbox(self, caller: Caller, named: str) -> tuple[str, Inbox]:
        notice, sessions = self._sessions(caller, named)
        if sessions.is_barred:
            raise UserError(_OTHER_PROJECT)
        return notice, Inbox(self._workspace, sessions)

    def _asker(self, caller: Caller, named: str) -> Asker:
        asker = Asker.of(named, self._store, caller.directory)
        return asker._replace(harness=harness_of_client(caller.client))

    def _project(self, caller: Caller, named: str) -> Project:
        """Where a proposal is filed: never by a guess, and never under the home directory."""
        if caller.doubt and not named.strip():
            raise UserError(f"Nothing was proposed. {caller.doubt}")
        asker = self._asker(caller, named)
        if not (asker.directory or asker.project.path):
            raise UserError(f"project not found: {one_line(named)}; give its directory.")
        # A folder that is no checkout would inherit any project that the home directory has.
        own = [self._store.project_map.project_at(asker.directory)] if asker.directory else []
        for project in (asker.project, *own):
            if not (project.path and self._callers.is_no_project(project.path)):
                return project
        raise UserError("The home directory is no project; pass project, the project's directory.")

    def _sessions(self, caller: Caller, named: str) -> tuple[str, Transcripts]:
        notice = self._background.notice() if self._background else ""
        return notice, Transcripts(self._workspace, caller.folders, named)

    def _give(
        self,
        caller: Caller,
        serving: Serving,
        lessons: list[Lesson],
        limit: int,
        trigger: Literal["failure", "task"],
        shape: Callable[[Lesson], Document] = brief_document,
    ) -> list[Document]:
        documents, asker = serving.give(lessons, limit, shape), serving.asker
        ids = [document["id"] for document in documents]
        self._askers |= {(caller.client, one): asker for one in ids}
        record_uses(self._workspace, ids, asker, trigger, caller.client)
        return documents


def _notice(caller: Caller, named: str, other: str = "") -> Document:
    return present(notice=f"{'' if named.strip() else caller.doubt} {other}".strip())


def _of_kind(lessons: list[Lesson], kind: str) -> list[Lesson]:
    return [lesson for lesson in lessons if kind.strip().lower() in ("", lesson.content.kind)]


def _trigger(text: str) -> Literal["failure", "task"]:
    return "failure" if RecallQuery(text).is_failure else "task"
