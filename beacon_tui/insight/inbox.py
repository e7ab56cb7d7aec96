"""Groups like failures into items, and ranks them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from beacon_index.model import Failure, Project, Trace, digest

WORTH_REVIEW = 0.5


@dataclass(frozen=True)
class Item:
    """One possible lesson. The best occurrence comes first."""

    id: str
    project: Project
    occurrences: list[Failure]
    score: float
    reason: str


def rank(failures: Iterable[Failure], traces: Mapping[str, Trace]) -> list[Item]:
    groups: dict[str, list[Failure]] = defaultdict(list)
    for failure in failures:
        if trace := traces.get(failure.trace_id):
            # Made from what the occurrences share, so that a verdict on it lasts.
            groups[f"item_{digest(trace.project.id, failure.goal, failure.signature)}"].append(
                failure
            )
    items = [_item(item_id, group, traces) for item_id, group in groups.items()]
    return sorted(items, key=lambda item: (-item.score, -item.occurrences[0].timestamp, item.id))


def _item(item_id: str, group: list[Failure], traces: Mapping[str, Trace]) -> Item:
    group.sort(key=lambda failure: (-failure.lesson_score, -failure.timestamp))
    best = group[0]
    sessions = {failure.trace_id for failure in group}
    harnesses = {traces[trace_id].harness for trace_id in sessions}
    seen = "seen once" if len(group) == 1 else f"seen {len(group)} times"
    if len(harnesses) > 1:
        seen += f" in {len(harnesses)} harnesses"
    elif len(sessions) > 1:
        seen += f" in {len(sessions)} sessions"
    how = "another command set it up" if best.verdict == "prepared" else "a changed command worked"
    score = best.lesson_score * (1 + math.log(len(sessions)) + math.log(len(group)) / 4)
    return Item(item_id, traces[best.trace_id].project, group, round(score, 3), f"{seen}; {how}")
