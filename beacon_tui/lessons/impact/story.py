"""A lesson's life in time order: the verdicts on it, its sessions, and its checks."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from beacon_index.history import History
from beacon_index.lessons import Revision
from beacon_index.lessons.records import Check, Stop
from beacon_index.model import Failure, Lesson, trace_id
from beacon_index.model.text import counted
from beacon_tui.lessons.impact.outcomes import by_session, known_from
from beacon_tui.lessons.impact.stops import call_after
from beacon_tui.lessons.impact.worth import ImpactLedger, SessionOutcome, Worth
from beacon_tui.workspace import Workspace

_STOPS_TOLD = 50
_OCCASIONS = {"failure": "after a failure", "task": "with a prompt", "start": "at the start"}


class StoryLine(NamedTuple):
    at: int
    what: str
    detail: str = ""
    trace_id: str = ""
    event_id: str = ""


class Told(NamedTuple):
    lesson: Lesson
    worth: Worth
    moments: list[StoryLine]
    exports: list[str]


def tell(workspace: Workspace, ledger: ImpactLedger, lesson: Lesson) -> Told:
    worth, records = ledger.worth(lesson), ledger.records
    moments = _story(workspace.lessons.revisions(lesson.id), records.checks(lesson.id), worth)
    stops = records.stops(lesson.id)[-_STOPS_TOLD:]
    moments += [line for stop in stops for line in _stopped(workspace.history, lesson, stop)]
    moments.sort(key=lambda moment: moment.at)
    return Told(lesson, worth, moments, records.exports().get(lesson.id, []))


def event_of(history: History, moment: StoryLine) -> str:
    """The event to open for a moment. A hook's reply has none, so the one before it is used."""
    if moment.event_id:
        return moment.event_id
    lines = (line for line in history.lines(moment.trace_id) if line.type != "token_usage")
    return next(reversed([line.id for line in lines if line.timestamp <= moment.at]), "")


def _story(revisions: Sequence[Revision], checks: Sequence[Check], worth: Worth) -> list[StoryLine]:
    later = {(f.trace_id, f.event_id) for visit in worth.visits for f in visit.failures}
    earlier = by_session(f for f in worth.failures if (f.trace_id, f.event_id) not in later)
    moments = [
        *(_failed("failed", failures) for failures in earlier.values()),
        *_verdicts(revisions),
        *(moment for visit in worth.visits for moment in _told(visit)),
        *(
            StoryLine(use.at, "delivered", _unplaced(use.road, use.harness))
            for use in worth.unplaced
        ),
    ]
    return sorted([*_checked(checks), *moments], key=lambda moment: moment.at)


def _stopped(history: History, lesson: Lesson, stop: Stop) -> Iterator[StoryLine]:
    session = trace_id(stop.harness, stop.session_id)
    session = session if history.find_trace(session) else ""
    if stop.overridden_at:
        yield StoryLine(stop.at, "stopped", "the agent made the same call again", session)
        if lesson.content.is_rule:
            yield StoryLine(stop.overridden_at, "breached", "the call ran anyway", session)
    elif line := call_after(history, stop):
        yield StoryLine(stop.at, "stopped", f"the agent then ran: {line.title}", session, line.id)
    else:
        yield StoryLine(stop.at, "stopped", "no later call seen", session)


def _verdicts(revisions: Sequence[Revision]) -> Iterator[StoryLine]:
    before, was_approved = None, False
    for decision, lesson in revisions:
        undone = "by an undo" if decision.action == "undo" else ""
        if lesson.is_live and not (before and before.is_live):
            what = "restored" if was_approved and undone else "approved"
            yield StoryLine(decision.at, what, "from an agent's shell" * lesson.unconfirmed)
            was_approved = True
        elif (
            before
            and before.unconfirmed
            and before.offer == lesson.offer
            and not lesson.unconfirmed
        ):
            yield StoryLine(decision.at, "confirmed", undone)
        elif before and before.state != lesson.state:
            what = "taken back" if lesson.state == "candidate" else lesson.state
            yield StoryLine(decision.at, what, undone or lesson.reason)
        elif before and lesson.is_live and before.content != lesson.content:
            changed = [
                name for name, value in lesson.content if value != getattr(before.content, name)
            ]
            yield StoryLine(decision.at, "edited", undone or ", ".join(changed))
        before = lesson


def _checked(checks: Sequence[Check]) -> Iterator[StoryLine]:
    stale: set[str] = set()
    for check in checks:
        at, checkout, gone = check
        name = PurePath(checkout).name
        if gone:
            stale.add(checkout)
            yield StoryLine(at, "withheld", f"{check.loss} from {name}")
        elif checkout in stale:
            stale.remove(checkout)
            yield StoryLine(at, "served again", f"all it cites is back in {name}")


def _told(visit: SessionOutcome) -> Iterator[StoryLine]:
    arrival, session = visit.arrival, visit.trace_id
    if arrival is None:
        why = "while withheld" if visit.withheld else "not seen to get the lesson"
        yield _failed("recurred", visit.failures, why)
        return
    known = known_from(arrival, visit.failures)
    if first := [failure for failure in visit.failures if failure.timestamp <= known]:
        yield _failed("recurred", first)
    how = f"by hook {_OCCASIONS[arrival.trigger]}" if arrival.road == "hook" else "by MCP"
    if visit.outcome == "nothing_seen":
        how += "; no effect seen yet" if visit.trace else "; session not in the history"
    yield StoryLine(known, "delivered", how, session, arrival.event_id)
    if again := visit.failures[len(first) :]:
        yield _failed("recurred", again, "although delivered")
    if run := visit.run:
        effect = "avoided" if visit.outcome == "avoided" else "fix used"
        yield StoryLine(run.at, "followed", f"{effect}: {run.command}", session, run.event_id)


def _failed(what: str, failures: Sequence[Failure], note: str = "") -> StoryLine:
    first = failures[0]
    lead = ", ".join(filter(None, [note, counted(len(failures), "time") * (len(failures) > 1)]))
    detail = ": ".join(filter(None, [lead, first.error or first.command]))
    return StoryLine(first.timestamp, what, detail, first.trace_id, first.event_id)


def _unplaced(road: str, client: str) -> str:
    return f"by {'MCP' if road == 'mcp' else road}{f' to {client}' * bool(client)}; session unknown"
