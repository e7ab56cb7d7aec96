"""Runs the analysis of a session: in a worker on a first read, else on the stored events."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from beacon_index.checkout.projects import locate
from beacon_index.history import Packed
from beacon_index.history.rows import checksum, line_of
from beacon_index.history.summary import Findings, failure_row
from beacon_index.model import Event, Fact
from beacon_tui.analysis.actions import find_actions
from beacon_tui.analysis.causes.workflows import checks_before_commits
from beacon_tui.analysis.endings import find_ending
from beacon_tui.analysis.failures.finding import EVENT_TYPES_READ, find_failures
from beacon_tui.analysis.failures.successes import find_successes
from beacon_tui.ingest.projects.clues import Found, files_and_git_calls, find_clues


class Arrival(NamedTuple):
    store: int
    event: Event
    packed: Packed


class EarlyAnalysis(NamedTuple):
    """Made before the events were stored. It is used only if the history then agrees with it."""

    checksums: list[int]
    """Of all the session's events, in order."""
    cwd: str
    root: str
    findings: Findings
    clues: Found


def analyse(
    trace_id: str,
    cwd: str,
    events: Sequence[Event],
    spending: Sequence[tuple[int, int]],
    *,
    changed: Container[str] | None = None,
    links: Mapping[str, str | None] | None = None,
    last_reply: Sequence[Event] = (),
    begun: bool = False,
) -> Findings:
    """Actions are found only in the `changed` events. A prompt is judged by the reply before it."""
    judged = [*last_reply, *events]
    failures = find_failures(trace_id, judged, links, spending, begun=begun)
    successes = list(find_successes(judged, failures))
    failures += checks_before_commits(trace_id, judged, failures)
    acted = events if changed is None else (event for event in events if event.id in changed)
    actions, ending = list(find_actions(acted, cwd)), find_ending(events, failures)
    return Findings(list(map(failure_row, failures)), successes, actions, ending)


def analyse_early(
    trace_id: str, facts: Mapping[str, Fact], arrivals: Sequence[Arrival]
) -> EarlyAnalysis | None:
    """Assumes that these are all of the session's events. None leaves the work to the writer."""
    if not arrivals or any(one.event.sighting for one in arrivals):
        return None
    ordered = sorted(arrivals, key=_order)
    cwd, remote = (facts[name].value if name in facts else "" for name in ("cwd", "remote"))
    events = [one.event for one in ordered if one.event.type in EVENT_TYPES_READ]
    spending = [
        (one.packed.copy.timestamp, usage.new_tokens if (usage := one.event.usage) else 0)
        for one in ordered
        if one.event.type == "token_usage"
    ]
    paths, calls = files_and_git_calls(line_of(one.packed.columns) for one in ordered)
    try:
        root = locate(cwd, remote).path
        clues = find_clues(cwd, root, paths, (event for event in events if event.id in calls))
        findings = analyse(trace_id, cwd, events, spending)
    except Exception:  # The writer meets the same error, and records it.
        return None
    return EarlyAnalysis([checksum(one.packed.body) for one in ordered], cwd, root, findings, clues)


def _order(arrival: Arrival) -> tuple[int, str, int, int, str]:
    """As the history lists a harness's own events."""
    copy = arrival.packed.copy
    return copy.timestamp, arrival.event.agent, arrival.store, copy.position, copy.id
