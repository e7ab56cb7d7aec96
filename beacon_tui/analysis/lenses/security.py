from beacon_index.model import Event, one_line
from beacon_index.model.events import CALL_TYPES
from beacon_tui.analysis.lenses.risks import KINDS, Risk, may_have_run, risks
from beacon_tui.analysis.lenses.shape import Lens, LensInput, Row, Section, Value, count, outcome

_TITLES = ("Untrusted input", "Sensitive access", "Consequential actions")


def security(session: LensInput) -> Lens:
    found: dict[str, list[tuple[int, Row]]] = {kind: [] for kind in KINDS}
    happened: dict[str, list[tuple[int, Row]]] = {kind: [] for kind in KINDS}
    for place, event in enumerate(session.events):
        all_risks = risks(event, session.trace.cwd)
        for kind in KINDS:
            if of_kind := [risk for risk in all_risks if risk.kind == kind]:
                found[kind].append((place, _row(event, of_kind)))
                happened[kind] += found[kind][-1:] if may_have_run(event) else []
    calls = [event for event in session.events if event.type in CALL_TYPES]
    recorded = bool(session.native_harness or calls)
    chain, in_order = _chain(list(happened.values()))
    totals: dict[str, Value] = {kind: count(len(found[kind]), recorded) for kind in KINDS}
    totals["all_three"] = bool(chain) if recorded else None
    headline = list(totals)
    totals["in_that_order"] = in_order if recorded else None
    notes = []
    if in_order:
        notes.append("Outside text came in, then a secret was touched, then the agent acted.")
    if hidden := sum(bool(call.withheld) for call in calls):
        notes.append(f"The source kept no text for {hidden:,} of the calls.")
    sections = [Section("together", "All three together", chain, "risk", recorded=recorded)]
    for kind, title in zip(KINDS, _TITLES, strict=True):
        rows = [row for _, row in found[kind]]
        sections.append(Section(kind, title, rows, "risk", ("outcome",), recorded=recorded))
    return Lens(totals, headline, sections, notes)


def _row(event: Event, found: list[Risk]) -> Row:
    label = "; ".join(dict.fromkeys(risk.subject for risk in found))
    reasons = list(dict.fromkeys(risk.reason for risk in found))
    return Row(
        one_line(label), [event.id], {"risk": found[0].name, "outcome": outcome(event)}, reasons
    )


def _chain(kinds: list[list[tuple[int, Row]]]) -> tuple[list[Row], bool]:
    """One row of each kind, and whether they came in the order that an injection needs."""
    if not all(kinds):
        return [], False
    chain, reached = [], 0
    for rows in kinds:
        later = next(((place, row) for place, row in rows if place >= reached), None)
        if later is None:
            return [rows[0][1] for rows in kinds], False
        reached = later[0]
        chain.append(later[1])
    return chain, True
