"""A lesson's or a project's counts in words and as JSON, for the screens and commands."""

from collections.abc import Iterable, Mapping, Sequence

from beacon_index.grouping import grouped
from beacon_index.lessons.records import Check
from beacon_index.model import Lesson, rfc3339
from beacon_index.model.text import counted
from beacon_tui.lessons.impact.outcomes import WORDS, Recovery
from beacon_tui.lessons.impact.worth import Worth
from beacon_tui.lessons.retrieval.documents import Document

Row = tuple[str, str]
Measured = tuple[Lesson, Worth]
NOTHING_YET = "No delivery or recurrence seen yet."


def by_project(measured: Iterable[Measured]) -> dict[str, list[Measured]]:
    """Personal lessons stand together. Those with the most sessions come first."""
    ranked = sorted(measured, key=lambda one: -len(one[1].visits))
    return grouped(("personal" if x.content.personal else x.project.id, (x, w)) for x, w in ranked)


def tallies(worth: Worth) -> dict[str, str]:
    """The words for each outcome that was seen."""
    told: dict[str, str] = {
        outcome: WORDS[outcome].format(sessions=counted(count, "session"))
        for outcome, count in worth.counts.items()
        if count
    }
    if worth.stops:
        told["stops"] = f"Its guard stopped {counted(worth.stops, 'call')}"
    if worth.unplaced:
        told["unplaced"] = f"Given {counted(len(worth.unplaced), 'time')}; session unknown"
    return told


def in_brief(worth: Worth) -> str:
    return " · ".join(tallies(worth).values()) or NOTHING_YET


def unseen(exports: Sequence[str]) -> str:
    return f"Now kept in {', '.join(exports)}, where its use is not seen." if exports else ""


def chart_rows(worth: Worth, now: int, approved_at: int = 0) -> list[Row]:
    if not (worth.failures or worth.deliveries):
        return []
    chart = worth.chart(now)
    totals = {name: f"{sum(counts):,}" for name, counts in chart.series.items()}
    if approved_at and worth.failures:
        before = sum(failure.timestamp < approved_at for failure in worth.failures)
        totals["failed"] = f"{before:,} before approval, {len(worth.failures) - before:,} since"
    elif worth.failures:
        totals["failed"] += ", before approval or since"
    rows = [(name, f"{chart.bars(name)} {total}") for name, total in totals.items()]
    period = "by day" if chart.days == 1 else f"by {counted(chart.days, 'day')}"
    return [*rows, (period, chart.axis(approved_at))]


def recovery_rows(worth: Worth) -> list[Row]:
    if not (worth.attempts_before or worth.attempts_after):
        return []
    before, after = Recovery.of(worth.attempts_before), Recovery.of(worth.attempts_after)
    return [("attempts", f"to recover, before: {before} · after: {after}")]


def document(worth: Worth, now: int) -> Document:
    chart = worth.chart(now)
    return {
        "outcomes": worth.counts,
        "stops": worth.stops,
        "deliveries": len(worth.deliveries),
        "deliveries_without_session": len(worth.unplaced),
        "last_used": rfc3339(worth.last_used) if worth.last_used else None,
        "recovery": {
            "before": Recovery.of(worth.attempts_before)._asdict(),
            "after": Recovery.of(worth.attempts_after)._asdict(),
        },
        "chart": {"first_day": str(chart.first_day), "days_each": chart.days, **chart.series},
    }


def lesson_document(
    lesson: Lesson,
    worth: Worth,
    stale: Mapping[str, list[Check]],
    exports: Mapping[str, list[str]],
    now: int,
) -> Document:
    return {
        "id": lesson.memory_id or lesson.id,
        "title": lesson.content.title,
        "approved_at": rfc3339(lesson.approved_at) if lesson.approved_at else None,
        "stale_in": [check.checkout for check in stale.get(lesson.id, [])],
        "exported_to": exports.get(lesson.id, []),
        **document(worth, now),
        "sessions": [
            {"trace_id": visit.trace_id, "at": rfc3339(visit.at), "outcome": visit.outcome}
            for visit in sorted(worth.visits, key=lambda visit: visit.at)
        ],
    }
