"""Groups like failures into one item for each lesson, and ranks the items."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from beacon_index.model import Failure, Project, Trace, digest
from beacon_index.model.text import amount, counted, duration
from beacon_tui.analysis.causes.scores import WORTH_REVIEW
from beacon_tui.analysis.failures.remedies import compare
from beacon_tui.analysis.shell.commands import steps

_HOW = {
    "setup": "needed setting up",
    "access": "was not permitted",
    "tool": "could not be run",
    "usage": "was called wrongly",
    "network": "had no connection",
    "shell": "tripped the shell",
    "transient": "was flaky",
}
_THE_USER = {
    "correction": "you corrected the agent",
    "instruction": "you gave a standing instruction",
    "denial": "you refused a call",
}


@dataclass(frozen=True)
class Item:
    """One possible lesson, with the best occurrence first.

    Each kind of occurrence has a key. A verdict on any key holds for the item, so it lasts when
    the item grows; `id` is the key of the earliest.
    """

    id: str
    keys: frozenset[str]
    project: Project
    occurrences: list[Failure]
    traces: list[Trace]

    @property
    def best(self) -> Failure:
        return self.occurrences[0]

    @property
    def is_unsolved(self) -> bool:
        return not self.best.fix_event_id and not self.best.is_the_users

    @property
    def is_promising(self) -> bool:
        """Likely to be a lesson, or happening too often to be ignored."""
        lasting = self.best.trouble not in ("code", "path", "other")
        persistent = len(self.occurrences) >= 3 and lasting and self.best.verdict != "edited"
        recurs = len(self.traces) > 1 and (
            self.is_unsolved or (lasting and self.best.lesson_score > 0.3)
        )
        return self.best.lesson_score >= WORTH_REVIEW or recurs or persistent

    @cached_property
    def cost(self) -> tuple[int, int]:
        """Seconds and tokens. Attempts at one fix overlap, so the earliest counts for all."""
        stories: dict[object, tuple[int, int]] = {}
        for one in self.occurrences:
            story = (one.trace_id, one.fix_event_id)
            stories[story] = max(stories.get(story, (0, 0)), (one.seconds, one.tokens))
        return sum(cost[0] for cost in stories.values()), sum(cost[1] for cost in stories.values())

    @cached_property
    def score(self) -> float:
        """Being a lesson matters most; recurrence and cost then tell lessons apart."""
        seconds, tokens = self.cost
        recurrence = math.log(len(self.traces)) / 2 + math.log(len(self.occurrences)) / 5
        expense = (math.log1p(seconds / 60) + math.log1p(tokens / 10_000)) / 25
        return round(self.best.lesson_score * (1 + recurrence + expense), 3)

    @property
    def seen(self) -> str:
        count, harnesses = len(self.occurrences), {trace.harness for trace in self.traces}
        seen = "seen once" if count == 1 else f"seen {count} times"
        if len(harnesses) > 1:
            return f"{seen} in {len(harnesses)} harnesses"
        return f"{seen} in {counted(len(self.traces), 'session')}" if self.traces[1:] else seen

    @property
    def reason(self) -> str:
        seconds, tokens = (0, 0) if self.best.is_the_users else self.cost
        costs = [
            duration(seconds * 1000) * (seconds >= 10),
            f"{amount(tokens)} tokens" * (tokens >= 1000),
        ]
        cost = " and ".join(filter(None, costs))
        return "; ".join(filter(None, [self._what(), self.seen, cost and f"cost {cost}"]))

    def _what(self) -> str:
        best = self.best
        if best.is_the_users:
            return _THE_USER[best.kind]
        if self.is_unsolved:
            return "keeps failing, unsolved" if self.occurrences[1:] else "unsolved"
        if best.reverted_by:
            return "its fix was reverted"
        if best.verdict == "edited":
            return "red, then green"
        if best.verdict == "corrected" and best.lesson_score < 0.2:
            return "a slip"
        plain = {"prepared": "needed setting up", "retried": "passed on a retry"}
        return _HOW.get(best.trouble) or plain.get(best.verdict, "a changed command worked")


def key_of(failure: Failure, project: Project) -> str:
    # Errors of the shell are about the shell, whichever program the line was for.
    goal = "" if failure.trouble == "shell" else failure.goal
    return f"item_{digest(project.id, goal, failure.signature)}"


def rank(failures: Iterable[Failure], traces: Mapping[str, Trace]) -> list[Item]:
    groups: dict[object, list[Failure]] = {}
    parents: dict[object, object] = {}

    def root(tie: object) -> object:
        while (parent := parents.setdefault(tie, tie)) != tie:
            parents[tie] = parents[parent]
            tie = parent
        return tie

    keyed = [(key_of(f, traces[f.trace_id].project), f) for f in failures if f.trace_id in traces]
    for key, failure in keyed:
        for tie in _ties(failure):
            parents[root((traces[failure.trace_id].project.id, tie))] = root(key)
    for key, failure in keyed:
        groups.setdefault(root(key), []).append(failure)
    items = [_item(group, traces) for group in groups.values()]
    return sorted(items, key=lambda item: (-item.score, -item.best.timestamp, item.id))


def _ties(failure: Failure) -> Iterator[object]:
    """Besides the same error, these make failures one lesson: one fix, or the same remedy."""
    if not failure.fix_event_id or failure.is_the_users:
        return
    yield failure.trace_id, failure.fix_event_id, failure.verdict == "edited"
    before, after = steps(failure.part), steps(failure.fix_part)
    if failure.verdict == "corrected" and before and after:
        change = compare(before[-1], after[-1])
        if change.set_variables:
            yield frozenset(one.partition("=")[0] for one in change.set_variables)
        elif change.added_flags:
            yield failure.goal, frozenset(change.added_flags)
    elif failure.preparation:
        yield failure.goal, *failure.preparation


def _item(group: list[Failure], traces: Mapping[str, Trace]) -> Item:
    project = traces[group[0].trace_id].project
    earliest = min(group, key=lambda failure: (failure.timestamp, failure.event_id))
    # The clearest telling: a likely lesson, with its cause, by the smallest change.
    group.sort(
        key=lambda f: (
            -f.lesson_score,
            not f.cause,
            abs(len(f.fix_part) - len(f.part)),
            -f.timestamp,
            f.event_id,
        )
    )
    sessions = [traces[trace_id] for trace_id in dict.fromkeys(f.trace_id for f in group)]
    keys = frozenset(key_of(failure, project) for failure in group)
    return Item(key_of(earliest, project), keys, project, group, sessions)
