"""From every project's failures to one ranked list of causes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from beacon_index.model import Failure, Trace
from beacon_tui.analysis.causes.clues import Clue
from beacon_tui.analysis.causes.grouping import Regrouping, group, noise_in
from beacon_tui.analysis.causes.items import Item


def causes(
    failures: Iterable[Failure],
    traces: Mapping[str, Trace],
    in_successes: Mapping[str, int] | None = None,
    regrouping: Regrouping | None = None,
) -> list[Item]:
    """`in_successes` says in how many sessions a call that worked printed each template."""
    kept = [f for f in failures if f.trace_id in traces and (f.lesson_score or f.misplaced)]
    noise, regrouping = noise_in(kept, in_successes or {}), regrouping or Regrouping()
    latest = max((failure.timestamp for failure in kept), default=0)
    by_project: defaultdict[str, list[Failure]] = defaultdict(list)
    for failure in kept:
        by_project[traces[failure.trace_id].project.id].append(failure)
    items: list[Item] = []
    shared: defaultdict[Clue | str, list[Item]] = defaultdict(list)
    for some in by_project.values():
        for item in (Item(found, traces, latest) for found in group(some, noise, regrouping)):
            if merged := regrouping.merged.get(item.clue.key):
                shared[merged].append(item)
            elif by_project.keys() - {item.project.id} and item.may_be_of_the_machine:
                shared[item.clue].append(item)
            else:
                items.append(item)
    for alike in shared.values():
        found = [one for item in alike for one in item.found]
        items.append(Item(found, traces, latest) if alike[1:] else alike[0])
    return items


def ranked(items: Iterable[Item]) -> list[Item]:
    return sorted(items, key=lambda item: (-item.score, -item.best.timestamp, item.id))
