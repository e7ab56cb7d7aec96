"""The checks that sessions run before they commit, offered as a workflow."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import mean

from beacon_index.model import Event, Failure, Trace, one_line
from beacon_tui.analysis.causes.clues import Clue
from beacon_tui.analysis.causes.grouping import Occurrence
from beacon_tui.analysis.causes.items import Item
from beacon_tui.analysis.shell.commands import steps

_LOOK_AHEAD = 100
_LEAST_SESSIONS = 4
_ROUTINE = Clue("words", "checks before a commit")


def checks_before_commits(
    trace_id: str, events: Sequence[Event], failures: Sequence[Failure]
) -> Iterator[Failure]:
    """Each check's last good run before a commit. The commit is kept as its fix."""
    failed = {failure.event_id for failure in failures}
    commit, due, seen = None, 0, set[str]()
    for place, event in reversed(list(enumerate(events))):
        if not event.command or event.outcome != "ok" or event.id in failed:
            continue
        for step in reversed(steps(event.command)):
            if step.goal == "git commit":
                commit, due, seen = event, place - _LOOK_AHEAD, set()
            elif commit and place >= due and step.family in ("format", "check", "test"):
                if step.goal not in seen and not step.filters:
                    yield Failure(
                        kind="workflow",
                        trace_id=trace_id,
                        event_id=event.id,
                        call_id=event.call_id,
                        timestamp=event.timestamp,
                        command=one_line(event.command),
                        part=one_line(step.text),
                        goal=step.goal,
                        signature="",
                        verdict="harmless",
                        fix_event_id=commit.id,
                    )
                seen.add(step.goal)


def workflows(checks: Iterable[Failure], traces: Mapping[str, Trace]) -> Iterator[Item]:
    """For each project in which most sessions that commit run the same two or more checks."""
    projects: defaultdict[str, dict[str, dict[str, Failure]]] = defaultdict(dict)
    for check in checks:
        if trace := traces.get(check.trace_id):
            projects[trace.project.id].setdefault(trace.id, {}).setdefault(check.goal, check)
    for sessions in projects.values():
        counts = Counter(goal for ran in sessions.values() for goal in ran)
        usual = [goal for goal, count in counts.items() if 2 * count >= len(sessions)]
        alike = [ran for ran in sessions.values() if all(goal in ran for goal in usual)]
        if len(usual) < 2 or len(alike) < _LEAST_SESSIONS:
            continue
        usual.sort(key=lambda goal: (mean(_place(ran, goal) for ran in alike), goal))
        forms = (Counter(ran[goal].part for ran in alike) for goal in usual)
        routine = [min(form, key=lambda text: (-form[text], len(text), text)) for form in forms]
        found = [
            replace(
                ran[usual[0]],
                preparation=routine,
                steps=[ran[goal].event_id for goal in usual[1:]],
                lesson_score=0.3,
            )
            for ran in alike
        ]
        yield Item([Occurrence(one, {_ROUTINE: ""}) for one in found], traces)


def _place(ran: Mapping[str, Failure], goal: str) -> int:
    def when(check: Failure) -> tuple[int, int]:
        return check.timestamp, check.command.find(check.goal.rpartition(" ")[2])

    return sum(when(check) < when(ran[goal]) for check in ran.values())
