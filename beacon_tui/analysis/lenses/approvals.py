from collections import Counter
from collections.abc import Iterator

from beacon_index.model import Event
from beacon_tui.analysis.lenses.shape import Lens, LensInput, Row, Section, count, outcome
from beacon_tui.analysis.shell.writes import relative

# Other harnesses leave no record of a call that the user allowed.
_RECORD_GRANTS = frozenset({"copilot_cli"})
_RECORD_DENIALS = _RECORD_GRANTS | frozenset(
    "claude_code codex_cli gemini_cli opencode cline cursor hermes".split()
)
_DECISIONS = {"requested": "asked", "deny": "denied", "denied": "denied"}


def approvals(session: LensInput) -> Lens:
    rows = list(_rows(session))
    seen = Counter(row.values["decision"] for row in rows)
    grants = session.native_harness in _RECORD_GRANTS or bool(seen["allowed"])
    denials = session.native_harness in _RECORD_DENIALS or bool(seen["denied"])
    totals = {
        "allowed": count(seen["allowed"], grants),
        "denied": count(seen["denied"], denials),
        "unanswered": count(seen["asked"], session.native_harness in _RECORD_GRANTS),
        "unasked": count(seen["unasked"], False),
    }
    notes = []
    if any(event.decision == "escalated" for event in session.events):
        notes.append("Only requests to leave the sandbox are recorded; one that ran was allowed.")
    elif not grants:
        notes.append(
            "This source records refusals, but not what the user allowed."
            if denials
            else "This source does not record what the user allowed or refused."
        )
    shown = ["allowed", "denied", *(key for key in ("unanswered", "unasked") if totals[key])]
    section = Section("decisions", "Decisions", rows, "decision", recorded=grants)
    return Lens(totals, shown, [section], notes)


def _rows(session: LensInput) -> Iterator[Row]:
    """A request, its answer and the refused call can be three events, and are one row."""
    groups: list[list[Event]] = []
    waiting: dict[str, list[list[Event]]] = {}
    refused: dict[str, Event] = {}
    for event in session.events:
        asked = waiting.setdefault(event.agent, [])
        if event.type != "approval":
            if (event.decision and not event.stopping_lesson) or event.outcome == "denied":
                groups.append([event])
            if event.outcome == "denied" and not event.decision:
                refused[event.agent] = event
        elif event.decision == "requested" or not asked:
            groups.append([event])
            asked += groups[-1:] if event.decision == "requested" else []
        else:
            asked.pop().append(event)
            if event.outcome == "denied" and (call := refused.pop(event.agent, None)):
                groups.remove([call])
    for group in groups:
        first, last = group[0], group[-1]
        values = {
            "decision": _decision(last),
            "reason": last.note or None,
            "outcome": outcome(first) if first.type != "approval" else None,
        }
        label = relative(first.line().title.replace("\\", "/"), session.trace.cwd)
        yield Row(label if first.path else first.line().title, [e.id for e in group], values)


def _decision(event: Event) -> str:
    if event.outcome == "denied":
        return "denied"
    # Beacon also logs "allowed" for a call that its hook merely saw.
    if "nobody was asked" in event.decision or event.note == "Pre-tool observed":
        return "unasked"
    ran = event.type != "approval" and event.outcome in ("ok", "failed")
    if event.decision in ("escalated", "requested", ""):
        return "allowed" if ran else "asked"
    return _DECISIONS.get(event.decision, "allowed")
