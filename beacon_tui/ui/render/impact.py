"""What later sessions did with a lesson: its counts, its chart and its story."""

from collections.abc import Iterator, Sequence

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.text import Text

from beacon_index.lessons.records import Check
from beacon_index.model.text import counted
from beacon_tui.lessons.impact import worth_report as report
from beacon_tui.lessons.impact.story import StoryLine, Told
from beacon_tui.lessons.impact.worth import Worth
from beacon_tui.ui.render import text as draw

_OUTCOMES = {
    "avoided": ("✓", "ok"),
    "fix_used": ("✓", "ok"),
    "despite_delivery": ("✗", "failed"),
    "never_arrived": ("!", "warning"),
}
_MOMENTS = {
    "failed": ("✗", "failed"),
    "recurred": ("✗", "failed"),
    "delivered": ("→", "user"),
    "followed": ("✓", "ok"),
    "withheld": ("!", "warning"),
    "served again": ("+", "ok"),
}
_MOST_NAMED = 10
_ROOM_FOR_DETAIL = 50


def summary(told: Told, now: int) -> RenderableType:
    if not told.lesson.approved_at:
        return Text("It was never approved.", "muted")
    unseen = [draw.flat(report.unseen(told.exports), "muted")] if told.exports else []
    return Group(*_counts(told.worth, now, told.lesson.approved_at), *unseen)


def project(name: str, lessons: Sequence[report.Measured], now: int) -> RenderableType:
    heading = Text.assemble(
        draw.flat(name, "heading"), (f"  {counted(len(lessons), 'lesson')}", "muted")
    )
    seen = [(lesson, worth) for lesson, worth in lessons if worth.visits or worth.unplaced]
    named = [
        Group(draw.flat(lesson.content.title), draw.hanging(Text(" "), _tallies(worth)))
        for lesson, worth in seen[:_MOST_NAMED]
    ]
    more = f"{len(seen) - _MOST_NAMED:,} more are listed by `beacon-tui memory stats`."
    rest = [Text(more, "muted")] if seen[_MOST_NAMED:] else []
    total = Worth.total(worth for _, worth in lessons)
    return Group(
        heading, *_counts(total, now), draw.BLANK, *named, *rest, *[draw.BLANK] * bool(named)
    )


def staleness(checks: Sequence[Check]) -> Iterator[RenderableType]:
    for check in checks:
        said = f"Withheld in {check.checkout}: {check.loss}"
        yield draw.hanging(Text("!", "warning"), draw.flat(said, "warning"))


def moment(one: StoryLine, now: int, width: int) -> Text:
    mark, style = _MOMENTS.get(one.what, ("•", "accent"))
    then = draw.local(one.at)
    day = f"{then.day:2} {then:%b}"
    when = f"{day} {then:%H:%M}" if then.year == draw.local(now).year else f"{day}  {then.year}"
    left = Text.assemble(
        (f"{when if one.at else 'undated':12} ", "muted"),
        (f"{mark} {one.what:12} ", style),
        draw.flat(one.detail if width >= _ROOM_FOR_DETAIL else ""),
    )
    harness = draw.harness(one.trace_id.split(":")[1]) if one.trace_id else ""
    return draw.spread(left, draw.flat(harness, "muted"), width)


def _counts(worth: Worth, now: int, approved_at: int = 0) -> Iterator[RenderableType]:
    yield _tallies(worth)
    for label, text in (*report.chart_rows(worth, now, approved_at), *report.recovery_rows(worth)):
        style = _MOMENTS.get(label, ("", ""))[1]
        yield draw.hanging(Text(f"{label:11}", "muted"), Text(text, style))


def _tallies(worth: Worth) -> RenderableType:
    parts = [
        Text(f"{mark} {said}", style)
        for outcome, said in report.tallies(worth).items()
        for mark, style in [_OUTCOMES.get(outcome, ("→", "muted"))]
    ]
    return Columns(parts, padding=(0, 2)) if parts else Text(report.NOTHING_YET, "muted")
