"""Decides which copies, from the harness's store and from Beacon's writers, are one event.

It is a function of the set of copies alone, so the order in which they arrived cannot matter.
Copies that no chain of call ids, subjects or textless messages links never affect each other, which
`Witnesses.linked_to` relies on.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from beacon_index.history import Copy
from beacon_index.history.rows import MESSAGE_TYPES
from beacon_index.history.witnesses import LoggedLine
from beacon_index.model import SECOND

Group = list[Copy]


def merge(copies: Iterable[Copy]) -> list[Group]:
    """Each event's copies, the leading one first."""
    channels: dict[str, list[Copy]] = defaultdict(list)
    for copy in sorted(copies, key=order):
        channels[copy.channel].append(copy)
    groups = [[copy] for copy in channels.pop("", [])]
    for _, seen in sorted(channels.items()):
        groups = _join(groups, _calls(seen))
    for group in groups:
        group.sort(key=lambda copy: (bool(copy.channel), order(copy)))
    return groups


def places(lines: Iterable[LoggedLine]) -> Iterator[tuple[LoggedLine, int]]:
    """A line with a whole-second time goes after the events of the lines before it."""
    latest = 0
    for line in lines:
        if line.is_leader:
            is_vague = line.timestamp % SECOND == 0 and latest - line.timestamp < SECOND
            yield line, max(line.timestamp, latest) if is_vague else line.timestamp
        latest = max(latest, line.leader_timestamp)


def order(copy: Copy) -> tuple[int, int, int, str]:
    return copy.timestamp, copy.sequence, copy.position, copy.id


def _calls(copies: Sequence[Copy]) -> list[Group]:
    """Within one channel: join each call's approval, start and end, and fold repeated lines."""
    groups: list[Group] = []
    by_id: dict[str, Group] = {}
    waiting: dict[str, list[Group]] = defaultdict(list)
    repeats: dict[tuple[object, ...], Group] = {}
    for copy in copies:
        signature = (copy.timestamp, copy.subject, copy.phase, copy.outcome, copy.call_id)
        group = by_id.get(copy.call_id)
        if group is None or _is_new_call(group, copy):
            group = _waiting_for(waiting[copy.subject], copy)
        # A start is never taken for a repeat once its call has ended: it may be a quick rerun.
        repeated = repeats.get(signature)
        if repeated and copy.phase != "start" and (group is None or copy.phase == "whole"):
            group = repeated
        if group is None:
            groups.append(group := [])
            if copy.phase in ("approval", "start"):
                waiting[copy.subject].append(group)
        group.append(copy)
        repeats[signature] = group
        if copy.call_id:
            by_id[copy.call_id] = group
    return groups


def _is_new_call(group: Group, copy: Copy) -> bool:
    """Some models use one call id again and again."""
    ends = [other for other in group if other.phase == "end"]
    if not ends:
        return False
    if copy.phase == "start":
        return copy.timestamp > ends[0].timestamp or copy.subject != _subject(group)
    return (
        copy.phase == "end"
        and copy.subject.startswith("command")
        and copy.subject != ends[0].subject
    )


def _waiting_for(waiting: list[Group], copy: Copy) -> Group | None:
    while waiting and any(other.phase == "end" for other in waiting[-1]):
        waiting.pop()
    if not waiting or copy.phase == "whole":
        return None
    group = waiting[-1]
    if copy.call_id and _call_id(group):
        return None
    second_start = copy.phase == "start" and any(
        other.phase == "start" and other.timestamp != copy.timestamp for other in group
    )
    return None if second_start else group


def _join(known: list[Group], seen: list[Group]) -> list[Group]:
    """Across channels: match by call id, what is left by subject and order, and then by time."""
    taken: set[int] = set()
    for key, agree in _MATCHES:
        candidates: dict[str, list[Group]] = defaultdict(list)
        for group in known:
            if id(group) not in taken:
                candidates[key(group)].append(group)
        arrivals: dict[str, list[Group]] = defaultdict(list)
        for group in seen:
            if id(group) not in taken and key(group):
                arrivals[key(group)].append(group)
        for name, arrived in arrivals.items():
            for group, match in _aligned(candidates[name], arrived):
                if agree(group, match) and _may_join_usage(key, group):
                    group += match
                    taken |= {id(group), id(match)}
    return sorted(known + [g for g in seen if id(g) not in taken], key=lambda g: order(g[0]))


def _may_join_usage(key: Callable[[Group], str], group: Group) -> bool:
    """Channels report different parts of a request's usage, so the token rules merge those."""
    return not _subject(group).startswith("usage") or (key is _call_id and not group[0].channel)


def _may_be_one_call(one: Group, other: Group) -> bool:
    """Two ids may name one call, as in Codex's scripts, but then the times agree."""
    return not (_call_id(one) and _call_id(other)) or _coincide(one, other)


def _may_be_one_message(one: Group, other: Group) -> bool:
    """If a channel leaves out a message's text, only the times can be compared."""
    return any(_subject(group).endswith(":") for group in (one, other)) and _coincide(one, other)


def _coincide(one: Group, other: Group) -> bool:
    return any(abs(a.timestamp - b.timestamp) <= 2 * SECOND for a in one for b in other)


def _aligned(left: list[Group], right: list[Group]) -> Iterable[tuple[Group, Group]]:
    """Pair in order. Where one channel missed some, each takes the nearest in time."""
    if len(left) < len(right):
        return [(one, other) for other, one in _aligned(right, left)]
    times = [group[0].timestamp for group in left]
    pairs, start = [], 0
    for index, group in enumerate(right):
        last, at = len(left) - (len(right) - index), group[0].timestamp
        after = bisect_left(times, at, start, last)
        nearest = min(max(after - 1, start), after, key=lambda i: abs(times[i] - at))
        pairs.append((left[nearest], group))
        start = nearest + 1
    return pairs


def _call_id(group: Group) -> str:
    return next((copy.call_id for copy in group if copy.call_id), "")


def _subject(group: Group) -> str:
    return group[0].subject


def _message_type(group: Group) -> str:
    kind = _subject(group).partition(":")[0]
    return kind if kind in MESSAGE_TYPES else ""


_MATCHES: tuple[tuple[Callable[[Group], str], Callable[[Group, Group], bool]], ...] = (
    (_call_id, lambda one, other: True),
    (_subject, _may_be_one_call),
    (_message_type, _may_be_one_message),
)
