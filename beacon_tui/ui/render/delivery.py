"""A destination, and one lesson's state there."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import Group, RenderableType
from rich.text import Text

from beacon_index.lessons.outbox import Delivery
from beacon_tui.delivery.export_plans import ExportPlan
from beacon_tui.delivery.export_reports import ExportReport, LessonStatus
from beacon_tui.ui.render import lessons
from beacon_tui.ui.render import text as draw

_MARKS = {
    "delivered": ("✓", "ok"),
    "elsewhere": ("=", "muted"),
    "left out": ("!", "warning"),
    "failed": ("✗", "failed"),
}


def row(report: ExportReport, one: LessonStatus | None, width: int) -> Text:
    if one is None:
        is_edited = report.plan and report.plan.edited
        trouble = Text("edited" if is_edited else "failing", "failed")
        about = trouble if report.trouble else Text(report.summary, "muted")
        return draw.spread(draw.flat(report.destination.name, "bold"), about, width)
    mark, style = _MARKS.get(one.state, ("·", "muted"))
    state = Text.assemble(("stale · " * bool(one.stale), "warning"), (one.state, style))
    title = Text.assemble(" ", (mark, style), " ", draw.flat(one.delivery.lesson.content.title))
    return draw.spread(title, state, width)


def destination(report: ExportReport, home: Path) -> RenderableType:
    plan = report.plan
    parts: list[RenderableType] = [
        draw.with_tilde(c.path, home, "heading") for c in (plan.changes if plan else [])
    ]
    parts.append(draw.with_tilde(f"{report.scope} · {report.summary}", home, "muted"))
    if plan and plan.edited:
        edited = (
            "Someone has edited our part, or it was written from another data directory. "
            "Move the edit out, or overwrite it so:"
        )
        parts += [draw.BLANK, Text(edited, "warning")]
    elif report.trouble:
        parts += [draw.BLANK, draw.with_tilde(report.trouble, home, "failed")]
    if plan and plan.warning:
        parts.append(draw.with_tilde(plan.warning, home, "warning"))
    for one in report.lessons:
        if one.state in ("left out", "elsewhere"):
            mark, title = Text(*_MARKS[one.state]), one.delivery.lesson.content.title
            parts.append(draw.hanging(mark, draw.flat(f"{title}: {one.reason}")))
        if one.stale:
            said = draw.with_tilde(
                f"“{one.delivery.lesson.content.title}” is stale: {one.stale}", home, "warning"
            )
            parts.append(draw.hanging(Text("!", "warning"), said))
    return Group(*parts, draw.BLANK, *diff(plan))


def next_attempt(delivery: Delivery, earliest: int = 0) -> Text:
    if not delivery.is_retried:
        return Text("it is tried again when the lesson changes, or when you ask", "muted")
    due = draw.clock(max(delivery.retry_at, earliest), seconds=True)
    return Text(f"attempt {delivery.attempts} failed; the next is at {due}", "muted")


def standing(one: LessonStatus) -> RenderableType:
    delivery, style = one.delivery, _MARKS.get(one.state, ("", "muted"))[1]
    parts = [draw.flat(": ".join(filter(None, [one.state.capitalize(), one.reason])), style)]
    if one.state == "failed" and delivery.attempts:
        parts.append(next_attempt(delivery))
    if one.stale:
        parts.append(draw.flat(f"Stale: {one.stale}", "warning"))
    return Group(
        *parts, draw.BLANK, lessons.lesson(delivery.lesson.content, delivery.lesson.project.id)
    )


def diff(plan: ExportPlan | None) -> Iterator[RenderableType]:
    """Only the lines that change, which in a small pane would otherwise be out of sight."""
    for path, text in plan.diffs.items() if plan else ():
        if plan and len(plan.changes) > 1:
            yield draw.plain(path.name, "bold")
        for line in draw.diff_lines(text):
            if line.plain.startswith(("+", "-")):
                yield draw.hanging(line[:1], line[1:])
