"""What the Markdown and HTML exports both say, as plain text that each then makes safe."""

import json
from collections.abc import Iterator
from typing import Literal, NamedTuple

from beacon_index.model import Event, Failure, one_line, rfc3339, strip_escapes
from beacon_index.model.text import counted, duration
from beacon_tui.analysis.edits.changes import FileChange
from beacon_tui.analysis.shell.writes import relative
from beacon_tui.sessions.session import SharedSession

LEFT_OUT = (
    "Times are UTC. Secrets that a pattern recognised are masked. Token reports and the harness's "
    "own bookkeeping are in the JSON Lines export only."
)
_SPEAKERS = {"user_message": "User", "agent_message": "Agent", "agent_reasoning": "Reasoning"}
_KINDS = {"command": "run", "mcp": "mcp", "approval": "approval", "error": "error"}
_OPERATIONS = {"modify": "edit", "": "edit"}
_TOLD_SESSION_ACTIONS = ("subagent", "rewound", "compact", "interrupt")
_MARKS = {"ok": "✓", "failed": "✗", "denied": "⊘", "cancelled": "⊘"}


class Block(NamedTuple):
    kind: Literal["sh", "diff", "json", "text"]
    text: str


class Step(NamedTuple):
    """An event worth reading. Somebody speaks, or else it has a headline and blocks."""

    number: int
    event: Event
    label: str
    headline: str = ""
    result: str = ""
    blocks: tuple[Block, ...] = ()

    @property
    def is_spoken(self) -> bool:
        return self.event.type in _SPEAKERS

    @property
    def clock(self) -> str:
        return rfc3339(self.event.timestamp)[11:19] if self.event.timestamp else ""


def facts(session: SharedSession) -> list[tuple[str, str]]:
    trace, usage = session.trace, session.trace.usage
    lasted = duration((trace.updated_at - trace.started_at) / 1000)
    began = rfc3339(trace.started_at)[:16].replace("T", " ")
    known = {
        "Harness": f"{trace.harness} {trace.version}".strip(),
        "Models": ", ".join(trace.models),
        "Project": trace.project.id + (f" on {trace.branch}" if trace.branch else ""),
        "Started": f"{began} UTC, for {lasted}" if trace.started_at else "not recorded",
        "Size": f"{counted(len(session.prompts), 'prompt')}, {counted(trace.events, 'event')}",
        "Tokens": f"{usage.total:,}" if usage.total else "not recorded",
        "Cost": f"${usage.cost_usd:.2f}" if usage.cost_usd else "",
        "Trace": trace.id,
        "Forked from": trace.parent_id,
    }
    return [(name, value) for name, value in known.items() if value]


def size_of(change: FileChange) -> str:
    lines = "" if change.added is None else f", +{change.added} -{change.removed}"
    return f"{change.status}{lines}"


def fate(failure: Failure) -> str:
    return {
        "corrected": "fixed by another command",
        "prepared": "worked after a set-up step",
        "edited": "worked after an edit",
        "retried": "worked when run again",
    }.get(failure.verdict, failure.verdict)


def steps(session: SharedSession) -> Iterator[Step]:
    for number, event in enumerate(session.events, 1):
        if event.type in _SPEAKERS:
            if event.text.strip() or event.withheld:
                yield Step(number, event, _SPEAKERS[event.type])
        elif _is_told(event):
            title = relative(event.path, session.trace.cwd) if event.type == "file" else ""
            headline = one_line(title or event.line().title, 160)
            blocks = tuple(_blocks(event, headline))
            yield Step(number, event, _label(event), headline, _result(event), blocks)


def words(event: Event) -> str:
    return event.text.strip() or "(text not recorded)"


def _is_told(event: Event) -> bool:
    if event.type == "session":
        return any(word in event.action for word in _TOLD_SESSION_ACTIONS)
    return event.type not in ("token_usage", "other")


def _label(event: Event) -> str:
    if event.type == "file":
        return _OPERATIONS.get(event.operation, event.operation)
    return "session" if event.type == "session" else _KINDS.get(event.type, "tool")


def _result(event: Event) -> str:
    if event.type == "session":
        return ""
    line = event.line()
    parts = [
        f"+{line.added} -{line.removed}" if event.diff else "",
        event.decision,
        _MARKS.get(event.outcome, ""),
        f"exit {event.exit_code}" if event.exit_code else event.outcome * (event.outcome != "ok"),
    ]
    return " ".join(dict.fromkeys(filter(None, parts)))


def _blocks(event: Event, headline: str) -> Iterator[Block]:
    arguments = json.dumps(event.arguments, indent=2, ensure_ascii=False) if event.arguments else ""
    blocks = (
        Block("sh", event.command),
        Block("text", "" if event.command else event.text),
        Block("json", "" if event.command or event.diff else arguments),
        Block("diff", event.diff),
        Block("text", "" if event.diff and event.outcome == "ok" else event.output),
        Block("text", event.note),
    )
    for kind, text in blocks:
        if text.strip() not in ("", headline):
            yield Block(kind, strip_escapes(text).strip("\n").rstrip())
