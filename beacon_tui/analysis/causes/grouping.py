"""Learns from a project's failures which clues go together. Each such group is one cause."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

from beacon_index.model import Failure
from beacon_index.model.failures import count_sessions
from beacon_tui.analysis.causes.clues import Clue, clues_of

_TELLING = ("words", "setting", "family", "error", "rule")
_COMES_WITH = 0.6
"""An error that comes with a commoner one in this share of its failures has the same cause."""
_FIXED_BY = 0.5


class Occurrence(NamedTuple):
    failure: Failure
    clues: dict[Clue, str]
    """Only those of this cause: a failure with two errors can be in two."""


class Regrouping(NamedTuple):
    """The user's own merges and splits, by the clues' keys."""

    merged: Mapping[str, str] = {}
    """Keys with the same value are one cause."""
    split: Collection[str] = ()


def noise_in(failures: Sequence[Failure], in_successes: Mapping[str, int]) -> set[str]:
    """The templates that say nothing, given in how many sessions a successful call printed each."""
    met = {(clue.template, failure.trace_id) for failure in failures for clue in failure.clues}
    in_failures = Counter(template for template, _ in met)
    return {t for t, count in in_successes.items() if count >= max(2, in_failures[t] / 2)}


def group(
    failures: Sequence[Failure], noise: Collection[str], regrouping: Regrouping
) -> list[list[Occurrence]]:
    found = [Occurrence(f, _apart(f, clues_of(f, noise), regrouping)) for f in failures]
    having: defaultdict[Clue, list[Occurrence]] = defaultdict(list)
    for one in found:
        for clue in one.clues:
            having[clue].append(one)
    sessions = {clue: count_sessions(x.failure for x in some) for clue, some in having.items()}
    causes = _Sets()
    for clue, some in having.items():
        if clue.key not in regrouping.split:
            for other in _ties(clue, some, sessions, regrouping.split):
                causes.join(clue, other)
        if name := regrouping.merged.get(clue.key):
            causes.join(clue, name)

    leads = [_leads(one, sessions) for one in found]
    _join_attempts(found, leads, sessions, causes, regrouping.split)
    _join_overlapping(found, leads, causes, regrouping.split)
    groups: defaultdict[object, list[Occurrence]] = defaultdict(list)
    for one, own in zip(found, leads, strict=True):
        for cause in dict.fromkeys(map(causes.root, own)):
            clues = {c: line for c, line in one.clues.items() if causes.root(c) == cause}
            groups[cause].append(Occurrence(one.failure, clues))
    return list(groups.values())


def _apart(failure: Failure, clues: dict[Clue, str], regrouping: Regrouping) -> dict[Clue, str]:
    """A clue that the user has split is one clue for each command."""
    if not regrouping.split:
        return clues
    return {
        by_goal if (by_goal := for_goal(clue, failure)).key in regrouping.split else clue: line
        for clue, line in clues.items()
    }


def for_goal(clue: Clue, failure: Failure) -> Clue:
    return Clue(clue.kind, f"{clue.name} in {failure.goal}")


def _ties(
    clue: Clue, some: list[Occurrence], sessions: Mapping[Clue, int], split: Collection[str]
) -> list[Clue]:
    if clue.kind in ("words", "setting", "remedy"):
        return []
    beside = Counter(other for one in some for other in one.clues if other != clue)
    beside = Counter({c: n for c, n in beside.items() if not (split and c.key in split)})
    fixed = sum(one.failure.fix_event_id is not None for one in some)
    remedies = [c for c, n in beside.items() if c.kind == "remedy" and n >= _FIXED_BY * fixed]
    commoner = [
        other
        for other, count in beside.items()
        if other.kind in _TELLING
        and "rule" not in (clue.kind, other.kind)
        and count >= _COMES_WITH * len(some)
        and (clue.kind == "summary" or (sessions[other], other) > (sessions[clue], clue))
    ]
    # Only the commonest of each, or one output with two errors would join their causes.
    if sessions[clue] == 1 and any(sessions[other] > 1 for other in commoner):
        remedies = []
    return [max(tied, key=lambda c: (sessions[c], c)) for tied in (commoner, remedies) if tied]


def _leads(one: Occurrence, sessions: Mapping[Clue, int]) -> list[Clue]:
    """The clues that say which causes a failure has."""
    telling = [clue for clue in one.clues if clue.kind in _TELLING]
    if recurring := [clue for clue in telling if sessions[clue] > 1]:
        return recurring
    remedies = [clue for clue in one.clues if clue.kind == "remedy" and sessions[clue] > 1]
    return (remedies or telling or list(one.clues))[:1]


def _join_attempts(
    found: Sequence[Occurrence],
    leads: Sequence[list[Clue]],
    sessions: Mapping[Clue, int],
    causes: "_Sets",
    split: Collection[str],
) -> None:
    """An error seen in one session only belongs with the other attempts that its fix ended."""
    stories: defaultdict[object, list[Clue]] = defaultdict(list)
    for (failure, _), own in zip(found, leads, strict=True):
        is_apart = failure.is_the_users or (split and own[0].key in split)
        if failure.fix_event_id and not is_apart:
            story = (failure.trace_id, failure.fix_event_id, failure.verdict == "edited")
            stories[story].append(own[0])
    for clues in stories.values():
        commonest = max(clues, key=lambda clue: (sessions[clue], clue))
        for clue in clues:
            if sessions[clue] == 1 and "rule" not in (clue.kind, commonest.kind):
                causes.join(clue, commonest)


def _join_overlapping(
    found: Sequence[Occurrence],
    leads: Sequence[list[Clue]],
    causes: "_Sets",
    split: Collection[str],
) -> None:
    """A cause most of whose failures are also in a larger one is part of that."""
    sizes, shared = Counter[object](), Counter[tuple[object, object]]()
    for (failure, _), own in zip(found, leads, strict=True):
        sizes.update({causes.root(clue) for clue in own})
        # New code can break several lint rules at once, and each is a lesson of its own.
        joinable = (c for c in own if c.kind != "rule" or failure.verdict != "edited")
        roots = {causes.root(clue) for clue in joinable if not (split and clue.key in split)}
        shared.update(permutations(roots, 2))
    for (one, other), count in shared.items():
        if sizes[one] <= sizes[other] and count > max(1, _FIXED_BY * sizes[one]):
            causes.join(one, other)


class _Sets:
    """Union-find."""

    def __init__(self) -> None:
        self._parents: dict[object, object] = {}

    def root(self, member: object) -> object:
        while (parent := self._parents.setdefault(member, member)) != member:
            self._parents[member] = self._parents[parent]
            member = parent
        return member

    def join(self, one: object, other: object) -> None:
        self._parents[self.root(one)] = self.root(other)
