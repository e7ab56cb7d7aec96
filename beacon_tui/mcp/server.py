"""No tool here approves anything, and only live lessons are served."""

from importlib.metadata import version
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BeforeValidator

from beacon_tui.memory import recall
from beacon_tui.memory.documents import brief_document, memory_document
from beacon_tui.projects import scope
from beacon_tui.workspace import Workspace

_DEFAULT_LIMIT = 5
_READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)
# Models often send null for an argument that they mean to leave out.
Text = Annotated[str, BeforeValidator(lambda given: "" if given is None else given)]
Limit = Annotated[int, BeforeValidator(lambda given: 0 if given is None else given)]


def build_server(workspace: Workspace) -> MCPServer:
    store = workspace.lessons
    server = MCPServer(
        "beacon-tui",
        version=version("beacon-tui"),
        instructions="Lessons from earlier coding sessions, each approved by a person.",
        log_level="WARNING",
    )

    def find(
        key: str, text: str, kind: str, project: str, limit: int, most: int, *, strict: bool
    ) -> dict[str, Any]:
        limit = min(limit if limit > 0 else _DEFAULT_LIMIT, most)
        kind = kind.strip().lower()
        lessons = recall.search(store, text, scope(project, store.projects()), strict=strict)
        hits = [brief_document(x) for x in lessons if kind in ("", x.content.kind)][:limit]
        return {key: hits, "returned": len(hits), "limit": limit}

    # The tools are coroutines so that they share one thread, and so one database connection.
    @server.tool(annotations=_READ_ONLY)
    async def search_memory(
        q: Text = "",
        task: Text = "",
        kind: Text = "",
        project: Text = "",
        project_id: Text = "",
        limit: Limit = _DEFAULT_LIMIT,
    ) -> dict[str, Any]:
        """Search approved lessons by keywords. project is a directory (default: this one)."""
        return find("memories", q or task, kind, project_id or project, limit, 20, strict=False)

    @server.tool(annotations=_READ_ONLY)
    async def get_memory_context(
        q: Text = "",
        task: Text = "",
        kind: Text = "",
        project: Text = "",
        project_id: Text = "",
        limit: Limit = _DEFAULT_LIMIT,
    ) -> dict[str, Any]:
        """Get the lessons that apply. Call before a task, or after a failure with the error."""
        return find("context", q or task, kind, project_id or project, limit, 5, strict=True)

    @server.tool(annotations=_READ_ONLY)
    async def get_memory(id: str) -> dict[str, Any]:
        """Get one lesson whole, with its evidence."""
        lesson = store.find(id.strip())
        if lesson is None or not lesson.is_live:
            raise ToolError(f"memory not found: {id}")
        return memory_document(lesson)

    return server
