"""Codex reports usage twice: in a running total, and since 0.151 in a record for each request.

Some versions leave a compaction out of the total. So a request's record counts until the total is
seen to include it.
"""

from itertools import combinations

from beacon_adapters.sources.kit.fields import Json, integer, mapping, text
from beacon_adapters.sources.kit.jsonl import Record, State
from beacon_adapters.sources.kit.sink import Sink, remember
from beacon_index.model import Usage, digest

Counts = tuple[int, ...]
_COUNTS = (
    "input_tokens",
    "cached_input_tokens",
    "cache_write_input_tokens",
    "output_tokens",
    "reasoning_output_tokens",
)
_MOST_WAITING = 6


class Tokens(State):
    totals: Counts = ()
    earlier_totals: list[Counts] = []
    requests: dict[str, bool] = {}
    """The latest requests, so that a record which is written again is known."""
    waiting: dict[str, Counts] = {}
    """By event id, the requests that have been counted since the total last moved."""
    unexplained: Counts = ()
    """The total's last increase, if no request's record came before it."""

    def request(self, record: Record, payload: Json, model: str, sink: Sink) -> None:
        counts, response = _counts(mapping(payload, "usage")), text(payload, "response_id")
        event_id = f"{digest(response) if response else record.digest}.usage"
        if not any(counts) or event_id in self.requests:
            return
        remember(self.requests, event_id, True, most=50)
        is_counted, self.unexplained = _size(counts) == self.unexplained, ()
        if not is_counted:
            remember(self.waiting, event_id, _size(counts), most=_MOST_WAITING)
            _add(event_id, counts, text(payload, "model") or model, sink)

    def total(self, record: Record, info: Json, model: str, sink: Sink, *, is_own: bool) -> None:
        """Codex repeats its running totals, so only an increase is new usage."""
        totals = _counts(mapping(info, "total_token_usage"))
        if not any(totals) or totals in self.earlier_totals:
            return
        before, self.totals = self.totals, totals
        self.earlier_totals = [*self.earlier_totals[-7:], totals]
        if not is_own:
            return
        last = _counts(mapping(info, "last_token_usage") or mapping(info, "total_token_usage"))
        counts = _minus(totals, before) if before and totals[0] >= before[0] else last
        included = self._adding_up_to(counts, _minus(counts, last), last)
        for event_id in included:
            sink.withdraw(event_id)
        self.waiting, self.unexplained = {}, () if included else _size(counts)
        _add(record.digest, counts, model, sink)

    def _adding_up_to(self, *amounts: Counts) -> tuple[str, ...]:
        """The waiting requests that make up one of the amounts, tried in order."""
        for amount in map(_size, amounts):
            for number in range(1, len(self.waiting) + 1):
                for some in combinations(reversed(self.waiting), number):
                    sizes = zip(*(self.waiting[one] for one in some), strict=True)
                    if tuple(map(sum, sizes)) == amount:
                        return some
        return ()


def _counts(usage: Json) -> Counts:
    return tuple(integer(usage, name) or 0 for name in _COUNTS)


def _size(counts: Counts) -> Counts:
    """Input and output, which include the other counts."""
    sent, _, _, output, _ = counts
    return sent, output


def _minus(counts: Counts, part: Counts) -> Counts:
    return tuple(max(whole - some, 0) for whole, some in zip(counts, part, strict=True))


def _add(event_id: str, counts: Counts, model: str, sink: Sink) -> None:
    sent, cached, written, output, reasoning = counts
    usage = Usage(
        input_tokens=max(sent - cached - written, 0),
        output_tokens=output,
        cache_read_input_tokens=cached,
        cache_creation_input_tokens=written or None,
        reasoning_output_tokens=reasoning,
    )
    sink.add(event_id, "token_usage", usage=usage, model=model)
