"""Which events have a row, once types are filtered and groups are folded."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

from beacon_index.model import Failure, Line
from beacon_tui.ui.outline.catalogue import KINDS, QUIET, Catalogue, shared_start

_RUN_OF_READS = re.compile(rb"[FCO](?:[tq]*[FCO]){2,}")


class Level(IntEnum):
    """A kind of group. Folding to a level folds that kind and all the smaller ones."""

    NOTHING = 0
    READS = 1
    AGENTS = 2
    TURNS = 3


Group = tuple[Level, str]
"""Known by its kind and the id of its first event."""


class Arrangement(NamedTuple):
    """How the user has folded and filtered the timeline."""

    level: Level = Level.NOTHING
    kinds: frozenset[str] = frozenset()
    """The only ones of `KINDS` to show, if any."""
    everything: bool = False
    toggled: frozenset[Group] = frozenset()
    """Groups that the user has opened or folded one by one, against the level."""
    pinned: frozenset[str] = frozenset()
    """Events to show whatever their kind."""

    def without_exceptions(self) -> "Arrangement":
        return self._replace(toggled=frozenset(), pinned=frozenset())

    def is_folded(self, group: Group) -> bool:
        return (group[0] <= self.level) != (group in self.toggled)


class Fold(NamedTuple):
    """What the row of a group's first event stands for."""

    kind: Level
    events: int
    last: int


class Outline(NamedTuple):
    catalogue: Catalogue = Catalogue()
    arrangement: Arrangement = Arrangement()
    rows: list[int] = []
    """The position of each row's event."""
    folds: list[Fold | None] = []

    def row_at(self, position: int) -> int:
        """The event's own row, or else the nearest above it."""
        return max(bisect_right(self.rows, position) - 1, 0)

    def row_of(self, event_id: str | None) -> int | None:
        position = self.catalogue.position(event_id)
        if position is None or not self.rows:
            return None
        row = self.row_at(position)
        return row if self.rows[row] == position else None

    def groups_around(self, position: int) -> list[Group]:
        """Outermost first."""
        return [
            (kind, self.catalogue.lines[members[0]].id)
            for kind, members in self._groups(self._shown(self.catalogue.turn(position)))
            if position in members
        ]

    def with_events(self, lines: Sequence[Line], failures: Sequence[Failure]) -> "Outline":
        """Only the turns from the first change on are laid out again."""
        old = self.catalogue
        if lines is old.lines and failures is old.failures:
            return self
        unchanged = shared_start(old.lines, lines)
        new = self._replace(catalogue=old.with_lines(lines, unchanged).with_failures(failures))
        start = old.turn(unchanged - 1).start if unchanged else 0
        kept = bisect_left(self.rows, start)
        rows, folds = new._lay_out(range(start, len(lines)))
        return new._replace(rows=self.rows[:kept] + rows, folds=self.folds[:kept] + folds)

    def arranged(self, wanted: Arrangement) -> "Outline":
        """If only `toggled` or `pinned` changes, only the turns concerned are laid out again."""
        was, catalogue = self.arrangement, self.catalogue
        if wanted.without_exceptions() == was.without_exceptions():
            ids = {head for _, head in wanted.toggled ^ was.toggled} | wanted.pinned ^ was.pinned
            positions = map(catalogue.position, ids)
            spans = {catalogue.turn(at) for at in positions if at is not None}
        else:
            spans = {range(len(catalogue.lines))}
        new = self._replace(arrangement=wanted)
        for span in spans:
            rows, folds = new._lay_out(span)
            start, stop = bisect_left(new.rows, span.start), bisect_left(new.rows, span.stop)
            new = new._replace(
                rows=new.rows[:start] + rows + new.rows[stop:],
                folds=new.folds[:start] + folds + new.folds[stop:],
            )
        return new

    def revealing(self, event_id: str) -> "Outline":
        position = self.catalogue.position(event_id)
        if position is None or self.row_of(event_id) is not None:
            return self
        new = self.arranged(self.arrangement._replace(pinned=self.arrangement.pinned | {event_id}))
        now = new.arrangement
        if new.row_of(event_id) is not None:
            return new
        shut = {group for group in new.groups_around(position) if now.is_folded(group)}
        return new.arranged(now._replace(toggled=now.toggled ^ shut))

    def _lay_out(self, turns: range) -> tuple[list[int], list[Fold | None]]:
        if not (self.arrangement.level or self.arrangement.toggled):
            rows = self._shown(turns)
            return rows, [None] * len(rows)
        rows, start = [], turns.start
        folds: dict[int, Fold] = {}
        while start < turns.stop:
            turn = self.catalogue.turn(start)
            shown, hidden, start = self._shown(turn), set[int](), turn.stop
            for kind, (head, *rest) in self._groups(shown):
                is_covered = head in hidden or head in folds
                group = (kind, self.catalogue.lines[head].id)
                if not is_covered and self.arrangement.is_folded(group):
                    folds[head] = Fold(kind, len(rest) + 1, rest[-1])
                    hidden.update(rest)
            rows += [at for at in shown if at not in hidden]
        return rows, list(map(folds.get, rows))

    def _shown(self, span: range) -> list[int]:
        kinds, everything = self.arrangement.kinds, self.arrangement.everything
        wanted = self.catalogue.codes[span.start : span.stop].translate(
            _filter_table(kinds, everything)
        )
        shown = list(compress(span, wanted))
        positions = map(self.catalogue.position, self.arrangement.pinned)
        pinned = [at for at in positions if at is not None and at in span]
        return sorted({*shown, *pinned}) if pinned else shown

    def _groups(self, turn: list[int]) -> Iterator[tuple[Level, list[int]]]:
        """A group comes before those inside it. Sub-agents that run at once are kept apart."""
        lines, codes = self.catalogue.lines, self.catalogue.codes
        if len(turn) > 1:
            yield Level.TURNS, turn
        by_agent: dict[str, list[int]] = {}
        for at in turn:
            by_agent.setdefault(lines[at].agent, []).append(at)
        for agent, members in by_agent.items():
            if agent and len(members) > 1:
                yield Level.AGENTS, members
            for run in _RUN_OF_READS.finditer(bytes(map(codes.__getitem__, members))):
                yield Level.READS, members[run.start() : run.end()]


@lru_cache(maxsize=16)
def _filter_table(kinds: frozenset[str], everything: bool) -> bytes:
    """A table that translates the codes of wanted events to 1, and the rest to 0."""
    wanted = b"".join(KINDS[kind] for kind in kinds or KINDS) + QUIET * (everything and not kinds)
    return bytes(code in wanted for code in range(256))
