"""Events at full size, for the inspector and for evidence."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.rule import Rule
from rich.text import Text

from beacon_index.model import Event, Evidence, Failure, Usage, one_line
from beacon_tui.analysis.failures.errors import read_error
from beacon_tui.analysis.failures.outputs import shows_failure
from beacon_tui.ui.render import text as draw

GLYPHS = {
    "ok": ("✓", "ok"),
    "failed": ("✗", "failed"),
    "denied": ("⊘", "warning"),
    "cancelled": ("⊘", "muted"),
    "running": ("…", "warning"),
    "unknown": ("?", "muted"),
}
LIKELY_FAILED = ("!", "warning")
VERDICTS = {
    "corrected": "corrected by",
    "prepared": "set up, then passed at",
    "edited": "edited, then passed at",
    "retried": "passed on a retry at",
    "harmless": "harmless: the exit code was an answer",
    "unresolved": "no fix seen",
}
_TOKEN_LABELS = ("Input", "Output", "Cache read", "Cache write", "Reasoning", "Cost (USD)")
_TROUBLE = re.compile(r"(?m)^.{0,200}?\b(?:\w*Error|ERROR|error|FAIL(?:ED)?|fatal|panic)\b[: ].*$")
_PRINTS_FILE = re.compile(r"(?:cat|head|tail|sed -n \S+) +([\w./-]+\.\w+)")
_MOST_EVIDENCE = 30
_MOST_MATCHES = 2
SELECTED = "▶"


def event_in_full(event: Event, lines: int | None, root: str = "") -> RenderableType:
    """`lines` bounds each long part; None shows everything."""
    return Group(*_body(event, lines, root), *_footnotes(event))


def pair(failure: Failure, failed: Event, fix: Event, *, with_error: bool = True) -> RenderableType:
    """Both commands with the changed words marked, and the error."""
    before, after = _compared(failure.command, failure.fix_command or "")
    notes = [
        f"“{failure.cause}”" * bool(failure.cause),
        *(f"Set up by: {command}" for command in failure.preparation),
        "This fix was later reverted." * bool(failure.reverted_by),
        "You linked these two." * failure.by_hand,
    ]
    error = [Padding(_error(failure.error_lines), (0, 0, 0, 2))] * with_error
    said = [Padding(draw.plain(note, "muted"), (0, 0, 0, 2)) for note in notes if note]
    return Group(_marked(failed, before), *error, _marked(fix, after), *said)


def grouped(shown: Sequence[Evidence]) -> list[list[Evidence]]:
    """Group the occurrences that ran the very same commands, so that each is shown once."""
    groups: dict[tuple[str, ...], list[Evidence]] = {}
    for one in shown:
        acts = (event for event in one.events if not event.type.startswith("agent_"))
        groups.setdefault(tuple(event.line().title[-80:] for event in acts), []).append(one)
    return list(groups.values())


def in_review_order(one: Evidence) -> list[Event]:
    """A failure and its fix come first, since they are what a reviewer has to judge."""
    events = one.events[:_MOST_EVIDENCE]
    both = pair_in(events)
    return [*both, *(event for event in events if event not in both)]


def pair_in(events: Sequence[Event]) -> list[Event]:
    run = [event for event in events if event.command]
    fix = next((event for event in reversed(run) if event.outcome == "ok"), None)
    is_pair = fix and run[0] is not fix and events[0] is run[0] and _has_failed(run[0])
    return [run[0], fix] if fix and is_pair else []


def evidence(
    shown: Sequence[Evidence], selected: Event | None = None, *, is_quiet: bool = False
) -> RenderableType:
    """Only the first error is red. `is_quiet` is for a screen that shows that error already."""
    parts: list[RenderableType] = []
    for first, *others in grouped(shown):
        told = _occurrence(first, selected, "muted" if is_quiet or parts else "failed")
        parts += [_session(first), draw.BLANK, *told, draw.BLANK]
        if (rest := len(first.events) - _MOST_EVIDENCE) > 0:
            parts.append(Text(f"… and {rest:,} more events", "muted"))
        if others:
            parts += [draw.section("the same in"), *map(_session, others), draw.BLANK]
        parts.append(Rule(style="line"))
    return Group(*parts[:-1]) if parts else Text("No session is cited.", "muted")


def raw(records: Sequence[tuple[Path, object | None]], lines: int | None) -> RenderableType:
    parts: list[RenderableType] = []
    for path, record in records:
        parts.append(draw.flat(str(path), "muted"))
        if record is None:
            parts += [Text("This record is no longer in its file."), draw.BLANK]
        else:
            parts += [_json(record, lines), draw.BLANK]
    return Group(*parts)


def matches(text: str, found: re.Pattern[str]) -> list[RenderableType]:
    """The first lines that hold a hit, since it may lie in a part that is left out."""
    excerpts: list[RenderableType] = []
    end = 0
    while len(excerpts) < _MOST_MATCHES and (hit := found.search(text, end)):
        start = max(text.rfind("\n", 0, hit.start()) + 1, hit.start() - 30)
        end = text.find("\n", hit.end()) % (len(text) + 1)
        excerpts.append(draw.row(("• ", "accent"), draw.flat(text[start : min(end, start + 300)])))
    return [*excerpts, Rule(style="line")] if excerpts else []


def beside_the_error(failure: Failure, failed: Event) -> Event:
    """The event without the lines of its output that `pair` shows."""
    shown = {line.strip() for line in failure.error_lines}
    rest = (line for line in failed.output.split("\n") if line.strip() not in shown)
    return failed.model_copy(update={"output": "\n".join(rest)})


def _body(event: Event, lines: int | None, root: str) -> Iterator[RenderableType]:
    if event.usage:
        yield _tokens(event.usage)
    elif event.type in ("user_message", "agent_message", "agent_reasoning"):
        yield draw.markdown(draw.abridged(event.text, lines))
    elif event.command:
        if event.text:
            yield draw.flat(f"# {event.text}", "muted")
        yield draw.hanging(
            Text("$", "accent"), draw.code(draw.abridged(event.command, lines), "bash")
        )
    elif event.diff:
        yield draw.diff(event.diff, lines, root)
    elif event.text:
        language = "javascript" if event.action == "script" else "text"
        yield draw.code(draw.abridged(event.text, lines), language)
    else:
        yield draw.flat(draw.relative(event.title, root), "bold")
    if event.arguments:
        yield _json(event.arguments, lines)
    if event.output.strip() and not (event.diff and event.outcome == "ok"):
        yield draw.section("output" if event.command else "result")
        yield output(event, lines)


def _footnotes(event: Event) -> Iterator[RenderableType]:
    notes = []
    if event.stopping_lesson:
        yield Text("\nThis call did not run. It was stopped by the guard of this lesson:", "muted")
        yield draw.flat(event.stopping_lesson, "accent")
    elif event.decision:
        notes.append(f"Approval: {event.decision}")
    if event.note and not event.stopping_lesson:
        notes.append(draw.abridged(event.note, 20))
    if event.withheld:
        size = f" ({event.withheld.bytes:,} bytes)" if event.withheld.bytes else ""
        notes.append(f"The source kept only a hash of this text{size}.")
    if event.truncated:
        notes.append("Part of this text was too long to keep.")
    if event.agent:
        notes.append(f"By sub-agent {event.agent}")
    if notes:
        yield draw.BLANK
        yield draw.plain("\n".join(notes), "muted")


def output(event: Event, lines: int | None) -> Text:
    output = draw.abridged(event.output, lines)
    printed = _PRINTS_FILE.fullmatch(event.command)
    language = event.path or (printed[1] if printed else "text")
    if output.startswith(("diff --git", "--- a/")):
        language = "diff"
    elif output.startswith(("{", "[{")):
        language = "json"
    elif "Traceback (most recent call last):" in output and not event.path:
        language = "pytb"
    text = draw.code(output, language)
    if event.outcome == "failed":
        text.highlight_regex(_TROUBLE, "failed")
    return text


def _json(value: object, lines: int | None) -> Text:
    written = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
    return draw.code(draw.abridged(written, lines), "json")


def _tokens(usage: Usage) -> Text:
    rows = []
    for label, (_, count) in zip(_TOKEN_LABELS, usage, strict=True):
        shown = ("not recorded", "muted") if count is None else (f"{round(count, 4):,}", "")
        rows.append(Text.assemble((f"{label:<13}", "muted"), shown))
    return Text("\n").join(rows)


def _compared(failed: str, fix: str) -> tuple[Text, Text]:
    before, after = (draw.plain(draw.abridged(command, 8)) for command in (failed, fix))
    draw.mark_changes(before, after, "word.removed", "word.added")
    return before, after


def _marked(event: Event, body: RenderableType) -> RenderableType:
    doubtful = event.outcome == "ok" and event.command and _has_failed(event)
    return draw.hanging(Text(*(LIKELY_FAILED if doubtful else GLYPHS[event.outcome])), body)


def _occurrence(one: Evidence, selected: Event | None, ink: str) -> Iterator[RenderableType]:
    events, both = in_review_order(one), pair_in(one.events[:_MOST_EVIDENCE])
    commands = {e.id: draw.plain(draw.abridged(e.command, 8)) for e in events if e.command}
    if both:
        commands[both[0].id], commands[both[1].id] = _compared(both[0].command, both[1].command)
    for index, event in enumerate(events):
        if index:
            yield draw.BLANK
        if both and index == len(both):
            yield draw.section("on the way")
        drawn = (
            _command_summary(event, commands[event.id], "muted" if index else ink)
            if event.command
            else _event_summary(event, "muted" if index else ink)
        )
        if selected:
            drawn = draw.hanging(Text(SELECTED if event is selected else " ", "accent"), drawn)
        yield drawn


def _has_failed(event: Event) -> bool:
    return event.outcome == "failed" or bool(shows_failure(event.command, event.output))


def _command_summary(event: Event, command: Text, ink: str) -> RenderableType:
    if _has_failed(event):
        said = _error(read_error(event.output).lines[:2], ink)
    else:
        ending = [line[:200] for line in event.output.splitlines() if line.strip()][-2:]
        said = draw.plain(event.note or "\n".join(ending), "muted")
        said = said if event.note else draw.row(said)
    return Group(_marked(event, command), *([Padding(said, (0, 0, 0, 2))] if said else []))


def _event_summary(event: Event, ink: str) -> RenderableType:
    if event.type == "user_message":
        return draw.hanging(Text("»", "user"), event_in_full(event, 12))
    if event.type.startswith("agent_"):
        return draw.hanging(Text("“", "agent"), draw.flat(one_line(event.text, 320), "muted"))
    folder = re.sub(r"[/\\][^/\\]*$", "", event.path)
    if event.outcome != "failed":
        return _marked(event, event_in_full(event, 8, folder))
    # What a failed edit would have written matters less than why it failed.
    name = draw.flat(" ".join(filter(None, [event.tool, draw.relative(event.path, folder)])))
    error = _error(read_error(event.output).lines[:1] or event.output.splitlines()[:1], ink)
    return _marked(event, Group(name if event.path else draw.flat(event.line().title), error))


def _error(lines: Sequence[str], ink: str = "failed") -> Text:
    """The first line is the telling one."""
    first, *rest = lines or ["(no output recorded)"]
    return Text("\n").join([draw.plain(first, ink), *(draw.plain(x, "muted") for x in rest)])


def _session(cited: Evidence) -> Text:
    source = draw.flat(draw.harness(cited.trace_id.split(":")[1]), "agent")
    return draw.row(source, " ", draw.flat(cited.summary, "muted"))
