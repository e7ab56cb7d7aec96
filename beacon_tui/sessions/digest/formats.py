"""A digest as plain text, Markdown and JSON."""

import shlex
from collections.abc import Iterator, Sequence
from textwrap import wrap
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from beacon_index.history.periods import DatedAction
from beacon_index.model import Trace, Usage, one_line, rfc3339
from beacon_index.text.visible import visible
from beacon_tui.analysis.lenses.risks import ROUTINE
from beacon_tui.sessions.digest.mistakes import Cause, Effect, Mistakes
from beacon_tui.sessions.digest.paid_for import PaidFor
from beacon_tui.sessions.digest.report import Row, Section
from beacon_tui.sessions.digest.scope import Period
from beacon_tui.sessions.digest.work import (
    Spend,
    Totals,
    Work,
    dollars_of,
    tokens_of,
    unpriced_tokens,
)
from beacon_tui.sessions.markdown import as_code

Document = dict[str, Any]
_LEAST_TEXT = 20


def as_text(title: str, notes: Sequence[str], sections: Sequence[Section], width: int) -> str:
    rows = [row for section in sections for row in section.rows]
    figures = max((cell_len(row.figure) for row in rows), default=0)
    asides = max((cell_len(row.aside) for row in rows), default=0)
    room = max(width - figures - asides - 8, _LEAST_TEXT)
    lines = [title, *notes]
    for section in sections:
        lines += ["", section.title, *wrap(section.note, width)]
        for row in section.rows:
            text = _fitted("  " * row.is_part + row.text, room)
            lines.append(f"  {row.mark[0]} {text}  {row.figure:>{figures}}  {row.aside}".rstrip())
            lines += (f"      {_fitted(x, width - 6).rstrip()}" for x in _details(row)[:1])
            lines += (f"      {command}" for command in _details(row)[1:])
    return visible("\n".join(lines))


def as_markdown(title: str, notes: Sequence[str], sections: Sequence[Section]) -> str:
    """Text from a transcript stays in code spans, where it can add no link, image or HTML."""
    lines = [f"# {title}"]
    for note in notes:
        lines += ["", note]
    for section in sections:
        lines += ["", f"## {section.title}", "", *[section.note, ""] * bool(section.note)]
        for row in section.rows:
            text = as_code(row.text) if row.is_quoted else row.text
            indent = "  " * row.is_part
            figure, aside = (
                f": {row.figure}" * bool(row.figure),
                f" ({row.aside})" * bool(row.aside),
            )
            lines.append(f"{indent}- {text}{figure}{aside}")
            lines += (f"  - {as_code(detail)}" for detail in _details(row))
    return "\n".join(lines)


def as_document(work: Work, mistakes: Mistakes, paid: PaidFor | None) -> Document:
    period, traces = work.scope.period, work.traces
    return {
        **_totals(period, work.now),
        "previous": _totals(period.shifted(-1), work.before),
        "unreviewed": work.unreviewed,
        "unfinished": [
            _action(one, traces[one.trace_id])
            | {"reason": one.name, "detail": one.subject, "reviewed": one.trace_id in work.reviewed}
            for one in work.unfinished
        ],
        "risks": [
            _action(one, traces[one.trace_id])
            | {"risk": one.name, "detail": one.subject, "routine": one.name in ROUTINE}
            for one in work.now.risks
        ],
        "seconds_lost": mistakes.seconds,
        "causes": list(map(_cause, mistakes.causes)),
        "stops": [_effect(one) | {"overridden": one.overridden} for one in mistakes.stops],
        "deliveries": list(map(_effect, mistakes.deliveries)),
        "got_through": list(map(_effect, mistakes.got_through)),
        "weeks": [
            {"monday": str(week.monday), "repeats": len(week.repeats), "stops": week.stops}
            for week in mistakes.weeks
        ],
        "already_paid": paid
        and {
            "items": [{"id": entry.id, "title": entry.content.title} for entry in paid.entries],
            "sessions": paid.sessions,
            "seconds": paid.seconds,
            "sessions_stopped": paid.stopped,
        },
    }


def _fitted(text: str, cells: int) -> str:
    fitted = Text(visible(" ".join(text.splitlines())).expandtabs(1))
    fitted.truncate(cells, overflow="ellipsis", pad=True)
    return fitted.plain


def _details(row: Row) -> list[str]:
    """What an unfinished session ended on, and the command that resumes it."""
    command = shlex.join(["beacon-tui", "resume", one_line(row.key)])
    return [row.about, command] if row.is_unfinished else []


def _totals(period: Period, totals: Totals) -> Document:
    return {
        "since": str(period.first),
        "until": str(period.last),
        "sessions": len(totals.sessions),
        "commits": len(totals.commits),
        "files": len(totals.files),
        **_spent(totals.spends),
        "models": [
            {"model": model or None, **_spent(spends), **dict(_counts(spends))}
            for model, spends in totals.by_model().items()
        ],
    }


def _spent(spends: Sequence[Spend]) -> Document:
    return {
        "tokens": tokens_of(spends),
        "cost_usd": dollars_of(spends),
        "tokens_without_cost": unpriced_tokens(spends),
    }


def _counts(spends: Sequence[Spend]) -> Iterator[tuple[str, int]]:
    for name in Usage.model_fields:
        known = [n for spend in spends if (n := getattr(spend.usage, name)) is not None]
        if known and name != "cost_usd":
            yield name, sum(known)


def _action(action: DatedAction, trace: Trace) -> Document:
    return {
        "trace_id": trace.id,
        "event_id": action.event_id,
        "at": rfc3339(action.at),
        "title": trace.title,
        "harness": trace.harness,
        "project": trace.project.id,
    }


def _cause(cause: Cause) -> Document:
    return {
        "id": cause.item.id,
        "title": cause.title,
        "lesson": cause.state,
        "memory_id": cause.lesson.memory_id if cause.lesson else None,
        "sessions": cause.sessions,
        "seconds": cause.seconds,
        "tokens": cause.tokens,
        "failures": [{"trace_id": x.trace_id, "event_id": x.event_id} for x in cause.failures],
    }


def _effect(effect: Effect) -> Document:
    return {
        "at": rfc3339(effect.at),
        "memory_id": effect.lesson.memory_id,
        "title": effect.lesson.content.title,
        "trace_id": effect.trace.id if effect.trace else None,
        "event_id": effect.event_id or None,
    }
