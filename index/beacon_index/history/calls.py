"""Finding calls across sessions without reading their payloads."""

from collections.abc import Sequence

from beacon_index.history.reader import History


def calls_of(history: History, tools: Sequence[str], revision: int) -> dict[str, list[str]]:
    """By trace, the ids of the calls of these tools that have changed since `revision`.

    A harness may put its own prefix before the name of an MCP tool.
    """
    named = " OR ".join("instr(title, ?)" for _ in tools)
    rows = history.db.run(
        f"""SELECT (SELECT id FROM traces WHERE row = trace), id FROM events
        WHERE revision > ? AND type IN ('mcp', 'tool_call') AND ({named})""",
        revision,
        *tools,
    )
    found: dict[str, list[str]] = {}
    for trace_id, event_id in rows:
        found.setdefault(trace_id, []).append(event_id)
    return found
