import json

from rich.console import Group, RenderableType
from textual import on
from textual.events import Focus, MouseScrollDown
from textual.geometry import Size

from beacon_index.model import Event
from beacon_index.model.text import duration
from beacon_tui.ingest.inspect import raw_records
from beacon_tui.ui.event_text import whole_text
from beacon_tui.ui.render import events
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import AppWidget
from beacon_tui.ui.widgets.pane import Detail
from beacon_tui.ui.widgets.timeline import Timeline

_LINES = 120


class Inspector(Detail, AppWidget):
    """The event under the timeline's cursor."""

    def __init__(self, timeline: Timeline) -> None:
        super().__init__(id="inspector")
        self.shows_raw = False
        self._timeline = timeline
        self._draws_all = False

    def follow(self) -> None:
        """Until this pane is focused or scrolled, only what fits is drawn, for speed."""
        timeline, workspace = self._timeline, self.state.workspace
        line = timeline.current
        subject = (line and line.id, self.shows_raw)
        self._draws_all = self.has_focus or (self._draws_all and subject == self._subject)
        self.found = timeline.search.pattern if timeline.search else None
        # A long part keeps its head and tail, so twice the height fills the pane with the head.
        lines = _LINES if self._draws_all else min(max(self.size.height, 2) * 2, _LINES)
        title, body = self.describe(lines) or ("", "")
        if self.found and timeline.loaded and line:
            event = workspace.history.event(timeline.loaded.trace.id, line.id)
            body = Group(*events.matches(whole_text(event) if event else "", self.found), body)
        self.show(body, subject)
        is_long = len(self._lines) > self.size.height > 0
        hint = f"{self.key('open')} shows all of it" if is_long else ""
        self.label(f"Inspector · {title}" if title else "Inspector", hint)

    def redraw(self) -> None:
        if self._draws_all or not self.size.width:
            super().redraw()
            return
        height = self.size.height
        self._lines = self.strips(self._renderable, most=height + 1)
        # A new size would lay the whole screen out again; the border says if there is more.
        self.virtual_size = Size(0, 0)
        self.refresh()

    def on_resize(self) -> None:  # type: ignore[override]
        self.follow()

    @on(Focus)
    @on(MouseScrollDown)
    def _draw_the_rest(self) -> None:
        if not self._draws_all:
            self._draws_all = True
            self.follow()

    def as_text(self, event: Event) -> str:
        if not self.shows_raw:
            return whole_text(event)
        records = (record for _, record in raw_records(self.state.workspace, event))
        return "\n".join(json.dumps(record, indent=2, ensure_ascii=False) for record in records)

    def describe(self, lines: int | None) -> tuple[str, RenderableType] | None:
        """A title and a body, with each long part cut to `lines` unless that is None."""
        timeline, workspace = self._timeline, self.state.workspace
        if not (timeline.loaded and timeline.current):
            return None
        history, trace = workspace.history, timeline.loaded.trace
        event = history.event(trace.id, timeline.current.id)
        if event is None:
            return None
        number = timeline.number_of(timeline.current.id)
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
            heading = Group(draw.BLANK, draw.section("what the agent did next")) if after else ""
            return f"{title} · {failure.kind}", Group(body, heading, *next_steps)
        verdict = events.VERDICTS[failure.verdict]
        how = "likely failed" if failure.kind == "hidden" else "failed"
        both = history.events(trace.id, filter(None, [failure.event_id, failure.fix_event_id]))
        if len(both) < 2:
            doubt = f" · {how}" * (failure.kind == "hidden")
            return f"{title}{doubt} · {verdict}", body
        failed, fix = (timeline.number_of(one.id) or "?" for one in both)
        title, whole = f"#{failed} {how}, {verdict} #{fix}", Group(draw.section(title), body)
        is_the_failure = event.id == both[0].id
        if lines is None:
            pair = events.pair(failure, *both, with_error=not is_the_failure)
            return title, Group(pair, draw.BLANK, whole)
        rest = events.beside_the_error(failure, event) if is_the_failure else event
        heading = "the rest of its output" if is_the_failure else f"output of #{number}"
        output = Group(draw.BLANK, draw.section(heading), events.output(rest, lines))
        return title, Group(events.pair(failure, *both), *[output] * bool(rest.output.strip()))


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
