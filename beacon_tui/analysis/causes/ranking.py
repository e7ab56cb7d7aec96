"""From every project's failures to one ranked list of causes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import is_
from typing import NamedTuple

from beacon_index.model import Failure, Trace
from beacon_tui.analysis.causes.clues import Clue, find_clues
from beacon_tui.analysis.causes.grouping import Regrouping, group, noise_in
from beacon_tui.analysis.causes.items import Item


class ProjectCauses(NamedTuple):
    """One project's items, and what they were grouped from."""

    failures: Sequence[Failure]
    noise: set[str]
    regrouping: Regrouping
    items: list[Item]

    def holds_for(self, failures: Sequence[Failure], noise: set[str], now: Regrouping) -> bool:
        """A session that changes is read again, so its failures are then other objects."""
        if len(failures) != len(self.failures) or not all(map(is_, failures, self.failures)):
            return False
        if noise == self.noise or now != self.regrouping:
            return now == self.regrouping
        templates = (clue.template for f in failures for clue in f.clues or find_clues(f))
        return (noise ^ self.noise).isdisjoint(templates)


def causes(
    failures: Iterable[Failure],
    traces: Mapping[str, Trace],
    in_successes: Mapping[str, int] | None = None,
    regrouping: Regrouping | None = None,
    known: dict[str, ProjectCauses] | None = None,
) -> list[Item]:
    """`in_successes` says in how many sessions a call that worked printed each template.

    `known` is kept from call to call, so that only the projects that changed are grouped again.
    """
    known = {} if known is None else known
    kept = [f for f in failures if f.trace_id in traces and (f.lesson_score or f.misplaced)]
    noise, regrouping = noise_in(kept, in_successes or {}), regrouping or Regrouping()
    latest = max((failure.timestamp for failure in kept), default=0)
    by_project: defaultdict[str, list[Failure]] = defaultdict(list)
    for failure in kept:
        by_project[traces[failure.trace_id].project.id].append(failure)
    items: list[Item] = []
    shared: defaultdict[Clue | str, list[Item]] = defaultdict(list)
    for project in known.keys() - by_project.keys():
        known.pop(project, None)
    for project, some in by_project.items():
        if (before := known.get(project)) and before.holds_for(some, noise, regrouping):
            own = [item.as_of(traces, latest) for item in before.items]
        else:
            own = [Item(found, traces, latest) for found in group(some, noise, regrouping)]
        known[project] = ProjectCauses(some, noise, regrouping, own)
        for item in own:
            if merged := regrouping.merged.get(item.clue.key):
                shared[merged].append(item)
            elif len(by_project) > 1 and item.may_be_of_the_machine:
                shared[item.clue].append(item)
            else:
                items.append(item)
    for alike in shared.values():
        found = [one for item in alike for one in item.found]
        items.append(Item(found, traces, latest) if alike[1:] else alike[0])
    return items


def ranked(items: Iterable[Item]) -> list[Item]:
    return sorted(items, key=lambda item: (-item.score, -item.best.timestamp, item.id))
