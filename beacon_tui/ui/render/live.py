"""What a running session is doing, and what in it deserves a look."""

from collections import Counter
from collections.abc import Sequence

from rich.text import Text

from beacon_index.history.periods import DatedAction
from beacon_index.model import SECOND, Trace
from beacon_index.model.text import duration
from beacon_tui.analysis.lenses.risks import LABELS
from beacon_tui.sessions.activity import Activity
from beacon_tui.sessions.watch import LiveSession
from beacon_tui.ui.render import text as draw

_RISKS_TOLD = 2
_LOOKS = {
    "working": ("●", "ok"),
    "running": ("▶", "ok"),
    "waiting": ("◆", "warning"),
    "idle": ("○", "muted"),
}


def stopwatch(microseconds: int) -> str:
    minutes, seconds = divmod(max(microseconds, 0) // SECOND, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def state(doing: Activity, now: int) -> Text:
    """Only a running command counts seconds, so that a quiet screen is seldom painted."""
    glyph, style = _LOOKS[doing.state]
    age = now - doing.since
    minutes = f" {duration(age / 1000)}" if age >= 60 * SECOND and doing.since else ""
    if doing.state == "running":
        return Text.assemble(
            (f"{glyph} running {stopwatch(age)} ", style), draw.flat(doing.subject)
        )
    words = f"waiting for {doing.subject or 'you'}" if doing.state == "waiting" else doing.state
    return Text.assemble((f"{glyph} {words}", style), (minutes, "muted"))


def source(trace: Trace) -> Text:
    where = trace.project.name + f"@{trace.machine}" * bool(trace.machine)
    harness = draw.flat(draw.harness(trace.harness), "agent")
    return Text.assemble(harness, " ", draw.flat(where, "muted"))


def sources(traces: Sequence[Trace]) -> dict[str, Text]:
    """By trace id. Sessions of one harness and project are told apart by their ids' ends."""
    named = {trace.id: source(trace) for trace in traces}
    counts = Counter(name.plain for name in named.values())
    return {
        key: Text.assemble(name, " ", draw.flat(key[-4:])) if counts[name.plain] > 1 else name
        for key, name in named.items()
    }


def risk_remark(risk: DatedAction) -> Text:
    return Text(f"! {LABELS[risk.name]}", "warning")


def flags(session: LiveSession) -> Text:
    return Text.assemble(
        (f"!{len(session.risks)} " if session.risks else "", "warning"),
        (f"↻{len(session.repeats)} " if session.repeats else "", "failed"),
        ("★ " if session.answered else "", "accent"),
    )


def alerts(session: LiveSession) -> list[Text]:
    found = []
    for risk in session.risks[-_RISKS_TOLD:]:
        heading = f"! Risky at {draw.clock(risk.at)}, {LABELS[risk.name]}: "
        found.append(Text.assemble((heading, "warning"), draw.flat(risk.subject)))
    if session.repeats:
        last = session.repeats[-1]
        heading = f"↻ Same failure {len(session.repeats)} times: "
        found.append(Text.assemble((heading, "failed"), draw.flat(last.error or last.command)))
    if session.answered:
        failure, lesson = session.answered
        heading = f"★ A lesson answers the failure at {draw.clock(failure.timestamp)}: "
        found.append(Text.assemble((heading, "accent"), draw.flat(lesson.content.title)))
    return found
