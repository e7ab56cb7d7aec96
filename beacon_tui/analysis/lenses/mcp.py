import json
import re
from collections.abc import Iterator, Sequence

from beacon_index.grouping import grouped
from beacon_index.model import Event, one_line
from beacon_index.model.text import first_text
from beacon_tui.analysis.lenses.shape import Lens, LensInput, Row, Section, count, outcome
from beacon_tui.analysis.shell.commands import steps

# In the others, MCP comes through an extension and looks like any tool.
_MARK_MCP = frozenset("claude_code codex_cli copilot_cli gemini_cli opencode cline cursor".split())
_SKILL_TOOLS = frozenset("skill skills use_skill activate_skill skill_view load_skill".split())
_SKILL_FILE = re.compile(r"([^/\\]+)[/\\]SKILL\.md$", re.IGNORECASE)
_SKILL_TEXT = re.compile(
    r"Base directory for this skill: (?:.*[/\\])?([^/\\\n]+)"
    r"|<skill>\s*<name>([^<]+)|<skill(?:-context)? name=\"([^\"]+)"
)
_PRINTERS = ("cat", "sed", "head", "nl", "get-content")


def mcp(session: LensInput) -> Lens:
    calls = [event for event in session.events if event.type == "mcp"]
    skills = list(_skills(session.events))
    recorded = bool(calls) or session.native_harness in _MARK_MCP
    has_skills = bool(skills or session.native_harness)
    tools = grouped(((call.mcp_server, call.mcp_tool or call.tool), call) for call in calls)
    totals = {
        "mcp_calls": count(len(calls), recorded),
        "failed": _failed(calls) if calls else count(0, recorded),
        "skills_loaded": count(len(skills), has_skills),
    }
    by_tool = [
        Row(
            _name(group[0]),
            [call.id for call in group],
            {"server": server or None, "tool": tool, "calls": len(group), "failed": _failed(group)},
        )
        for (server, tool), group in sorted(tools.items())
    ]
    sections = [
        Section("tools", "MCP tools", by_tool, columns=("calls", "failed"), recorded=recorded),
        Section("calls", "MCP calls", list(map(_call, calls)), "outcome", recorded=recorded),
        Section("skills", "Skills", skills, columns=("how",), recorded=has_skills),
    ]
    return Lens(totals, list(totals), sections)


def _failed(calls: Sequence[Event]) -> int | None:
    failed = sum(call.outcome == "failed" for call in calls)
    return count(failed, any(call.outcome not in ("unknown", "running") for call in calls))


def _name(call: Event) -> str:
    return f"{call.mcp_server} {call.mcp_tool or call.tool}".strip()


def _call(call: Event) -> Row:
    given = json.dumps(call.arguments, ensure_ascii=False) if call.arguments else ""
    values = {
        "server": call.mcp_server or None,
        "tool": call.mcp_tool or call.tool,
        "outcome": outcome(call),
        "duration_ms": call.duration_ms,
    }
    return Row(one_line(f"{_name(call)} {given}"), [call.id], values)


def _skills(events: Sequence[Event]) -> Iterator[Row]:
    called: dict[str, list[str]] = {}
    for event in events:
        for name, how in _loads(event):
            # The text that follows a call of the skill tool is that call's result.
            if how == "injected" and name in called:
                called.pop(name).append(event.id)
                continue
            event_ids = [event.id]
            if how == "called":
                called[name.rpartition(":")[2]] = event_ids
            yield Row(name, event_ids, {"skill": name, "how": how})


def _loads(event: Event) -> Iterator[tuple[str, str]]:
    if event.outcome in ("failed", "denied", "cancelled"):
        return
    paths = [event.path] if event.type == "file" and not event.is_edit else []
    if event.tool.lower() in _SKILL_TOOLS:
        name = first_text(event.arguments, ("skill", "name", "skill_name", "command", "path"))
        yield name or "(name not recorded)", "called"
    elif event.type == "session" and (named := _SKILL_TEXT.match(event.text)):
        yield next(filter(None, named.groups())).strip(), "injected"
    elif "skill.md" in event.command.lower():
        printing = (s for s in steps(event.command) if s.goal in _PRINTERS and s.role == "look")
        paths = [path for step in printing for path in step.operands]
    yield from ((found[1], "read") for found in map(_SKILL_FILE.search, paths) if found)
