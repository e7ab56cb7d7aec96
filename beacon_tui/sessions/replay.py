"""A place in a session that can be stepped, scrubbed and played. It knows no screen."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from beacon_index.model import SECOND, Clock, Failure, Line, Usage

SPEEDS = (0.5, 1, 2, 4, 8, 16, 64)
LONGEST_PAUSE = 3 * SECOND
# Events of one instant, or with no time at all, still come one by one.
_SHORTEST_PAUSE = SECOND // 4


class SoFar(NamedTuple):
    """The session up to and including an event. None is "not recorded"."""

    elapsed: int | None
    turns: int
    failures: int
    tokens: int | None
    context: int | None
    cost_usd: float | None


class Replay:
    """Everything is added up once, so that a step costs the same in any trace."""

    def __init__(
        self,
        lines: Sequence[Line],
        shown: Sequence[Line],
        failed: Collection[str],
        usages: Mapping[str, Usage],
        clock: Clock,
    ) -> None:
        """`shown` are those of the `lines` that it stops at. `failed` and `usages` go by id."""
        self.lines = shown
        self.position = 0
        self.speed: float = 2
        self._clock = clock
        self._due: int | None = None
        self._places = {line.id: place for place, line in enumerate(lines)}
        self.turns = [n for n, line in enumerate(shown) if line.type == "user_message"]
        self.failures = [n for n, line in enumerate(shown) if line.id in failed]
        self._began = next((line.timestamp for line in shown if line.timestamp), 0)
        self._times = list(accumulate((line.timestamp for line in shown), max))
        spent = [(n, line, usages[line.id]) for n, line in enumerate(lines) if line.id in usages]
        self._spent_at = [place for place, _, _ in spent]
        self._tokens = _running([usage.total or None for _, _, usage in spent])
        self._costs = _running([usage.cost_usd for _, _, usage in spent])
        # A sub-agent has a context of its own.
        sent = (0 if x.agent else u.total - (u.output_tokens or 0) for _, x, u in spent)
        self._contexts = list(accumulate(sent, lambda last, new: new or last, initial=0))
        self._length = len(lines)

    @property
    def is_playing(self) -> bool:
        return self._due is not None

    @property
    def is_at_end(self) -> bool:
        return self.position >= len(self.lines) - 1

    @property
    def reached(self) -> int:
        """How many of all the lines have happened, with the bookkeeping after the current one."""
        return self._length if self.is_at_end else self._places[self.lines[self.position + 1].id]

    def has_reached(self, event_id: str) -> bool:
        return self._places.get(event_id, self._length) < self.reached

    def known(self, failure: Failure) -> Failure:
        """The failure without what has not happened yet."""
        known = replace(failure, steps=list(filter(self.has_reached, failure.steps)))
        if failure.fix_event_id and not self.has_reached(failure.fix_event_id):
            known.fix_event_id, known.fix_command, known.verdict = None, None, "unresolved"
        if not self.has_reached(failure.reverted_by):
            known.reverted_by = ""
        if failure.cause_event_id and not self.has_reached(failure.cause_event_id):
            known.cause = ""
        return known

    def so_far(self) -> SoFar:
        spent = bisect_left(self._spent_at, self.reached)
        return SoFar(
            max(self._times[self.position] - self._began, 0) if self._began else None,
            bisect_right(self.turns, self.position),
            bisect_right(self.failures, self.position),
            int(self._tokens[spent]) if self._tokens else None,
            self._contexts[spent] if self._contexts[-1] else None,
            self._costs[spent] if self._costs else None,
        )

    def seek(self, position: int) -> None:
        self.position = max(min(position, len(self.lines) - 1), 0)
        if self.is_playing:
            self._schedule(self._clock())

    def seek_event(self, event_id: str) -> None:
        """An event that it does not stop at leads to the one before."""
        place = self._places.get(event_id, 0)
        self.seek(bisect_right(self.lines, place, key=lambda line: self._places[line.id]) - 1)

    def seek_share(self, share: float) -> None:
        self.seek(round(share * (len(self.lines) - 1)))

    def jump(self, stops: Sequence[int], direction: int) -> bool:
        """To the next or the previous of `turns` or `failures`. False if there is none."""
        here = self.position
        index = bisect_right(stops, here) if direction > 0 else bisect_left(stops, here) - 1
        if found := 0 <= index < len(stops):
            self.seek(stops[index])
        return found

    def play(self) -> None:
        """At the end, it starts again."""
        self.position = 0 if self.is_at_end else self.position
        self._schedule(self._clock())

    def pause(self) -> None:
        self._due = None

    def change_speed(self, steps: int) -> None:
        self.speed = SPEEDS[max(min(SPEEDS.index(self.speed) + steps, len(SPEEDS) - 1), 0)]
        self.seek(self.position)

    def advance(self) -> float | None:
        """Pass the events that are due. Returns the seconds until the next, if it plays on."""
        now = self._clock()
        # A computer that slept goes on from where it was.
        if self._due is not None and now - self._due > LONGEST_PAUSE:
            self._due = now
        while self._due is not None and self._due <= now:
            self.position += 1
            self._schedule(self._due)
        return None if self._due is None else (self._due - now) / SECOND

    def _schedule(self, since: int) -> None:
        if self.is_at_end:
            self._due = None
            return
        pause = self._times[self.position + 1] - self._times[self.position]
        self._due = since + round(max(min(pause, LONGEST_PAUSE), _SHORTEST_PAUSE) / self.speed)


def _running(amounts: Sequence[float | None]) -> list[float]:
    """The sums of the first 0, 1, 2… amounts; empty if none was recorded."""
    if all(amount is None for amount in amounts):
        return []
    return [0, *accumulate(amount or 0 for amount in amounts)]
