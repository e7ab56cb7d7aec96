from rich.console import Group, RenderableType

from beacon_index.model import Event
from beacon_index.model.text import duration
from beacon_tui.ingest.inspect import raw_records
from beacon_tui.ui.draw import events
from beacon_tui.ui.widgets.pane import Detail
from beacon_tui.ui.widgets.timeline import Timeline
from beacon_tui.workspace import Workspace

_LINES = 120


class Inspector(Detail):
    """The event under the timeline's cursor."""

    def __init__(self) -> None:
        super().__init__(id="inspector")
        self.shows_raw = False

    def follow(self, workspace: Workspace, timeline: Timeline) -> None:
        title, body = self.describe(workspace, timeline, _LINES) or ("", "")
        line = timeline.current
        self.show(body, (line and line.id, self.shows_raw))
        is_long = self.virtual_size.height > self.size.height > 0
        self.label(f"Inspector · {title}" if title else "Inspector", "enter: all of it" * is_long)

    def describe(
        self, workspace: Workspace, timeline: Timeline, lines: int | None
    ) -> tuple[str, RenderableType] | None:
        """A title and a body, with each long part cut to `lines` unless that is None."""
        if not (timeline.loaded and timeline.current):
            return None
        history, trace, numbers = workspace.history, timeline.loaded.trace, timeline.numbers
        event = history.event(trace.id, timeline.current.id)
        if event is None:
            return None
        number = numbers[timeline.current.id]
        if self.shows_raw:
            return f"#{number} raw record", events.raw(list(raw_records(workspace, event)), lines)
        title = f"#{number} {_facts(event)}"
        body = events.event_in_full(event, lines, trace.cwd)
        failure = timeline.failure_of(event.id)
        if failure is None:
            return title, body
        if failure.is_the_users:
            after = history.events(trace.id, filter(None, [failure.fix_event_id, *failure.steps]))
            next_steps = [events.event_in_full(one, 12, trace.cwd) for one in after]
            heading = (
                Group(events.BLANK, events.section("what the agent did next")) if after else ""
            )
            return f"{title} · {failure.kind}", Group(body, heading, *next_steps)
        verdict = events.VERDICTS[failure.verdict]
        how = "likely failed" if failure.kind == "hidden" else "failed"
        both = history.events(trace.id, filter(None, [failure.event_id, failure.fix_event_id]))
        if len(both) < 2:
            doubt = f" · {how}" * (failure.kind == "hidden")
            return f"{title}{doubt} · {verdict}", body
        failed, fix = (numbers.get(one.id, "?") for one in both)
        rest = Group(events.BLANK, events.section(title), body)
        if lines is not None:
            rest = Group(
                events.BLANK, events.section(f"output of {title}"), events.output(event, lines)
            )
        return f"#{failed} {how}, {verdict} #{fix}", Group(events.pair(failure, *both), rest)


def _facts(event: Event) -> str:
    is_call = event.type in ("command", "file", "mcp", "tool_call", "tool_result", "approval")
    outcome = {"running": "no result yet", "unknown": "outcome not recorded"}
    facts = [
        {"user_message": "prompt", "agent_message": "reply", "mcp": "MCP call"}.get(event.type)
        or (event.action if event.type in ("session", "other") else event.type.replace("_", " ")),
        outcome.get(event.outcome, event.outcome) if is_call else "",
        f"exit {event.exit_code}" if event.exit_code else "",
        duration(event.duration_ms) if event.duration_ms else "",
        event.model,
    ]
    return " · ".join(filter(None, facts))
