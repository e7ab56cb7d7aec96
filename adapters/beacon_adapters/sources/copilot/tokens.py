"""Copilot's several overlapping accounts of tokens."""

from beacon_adapters.sources.kit.fields import Json, integer, mapping
from beacon_adapters.sources.kit.jsonl import State
from beacon_adapters.sources.kit.sink import Sink
from beacon_index.model import Usage

_COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
_MOST_PROCESSES = 50


class Tokens(State):
    """Requests report some counts and a shutdown reports totals. Each token is counted once."""

    processes: list[dict[str, list[int]]] = [{}]
    """What has been counted for each model, in each run of the program."""

    def restart(self) -> None:
        if len(self.processes) >= _MOST_PROCESSES:
            self.processes[:2] = [_summed(self.processes[:2])]
        self.processes.append({})

    def count(self, event_id: str, model: str, report: Json, sink: Sink) -> None:
        counts = _counts(report)
        if not any(counts):
            return
        self.processes[-1] = _summed([self.processes[-1], {model: counts}])
        sent, output, read, written = counts
        usage = Usage(output_tokens=output)
        if "inputTokens" in report:
            usage.input_tokens = max(sent - read - written, 0)
            usage.cache_read_input_tokens, usage.cache_creation_input_tokens = read, written
            usage.reasoning_output_tokens = integer(report, "reasoningTokens") or None
        sink.add(event_id, "token_usage", usage=usage, model=model)

    def settle(self, record_id: str, metrics: Json, sink: Sink) -> None:
        """Count what the totals have that no earlier record had."""
        totals = {model: _counts(mapping(metrics, model, "usage")) for model in metrics}
        # A crash can reset the totals. Find the runs that they cover, by output tokens.
        spans = (_summed(self.processes[n:]) for n in range(len(self.processes)))
        counted = min(spans, key=lambda span: abs(_output(span) - _output(totals)))
        unnamed = [sum(c[n] for m, c in counted.items() if m not in totals) for n in range(4)]
        for index, (model, total) in enumerate(totals.items()):
            rest = {}
            for n, name in enumerate(_COUNTS):
                due = max(total[n] - counted.get(model, [0] * 4)[n], 0)
                rest[name], unnamed[n] = max(due - unnamed[n], 0), max(unnamed[n] - due, 0)
            self.count(f"{record_id}.usage.{index}", model, rest, sink)


def _counts(report: Json) -> list[int]:
    return [max(integer(report, name) or 0, 0) for name in _COUNTS]


def _summed(tallies: list[dict[str, list[int]]]) -> dict[str, list[int]]:
    total: dict[str, list[int]] = {}
    for tally in tallies:
        for model, counts in tally.items():
            total[model] = [a + b for a, b in zip(total.get(model, [0] * 4), counts, strict=True)]
    return total


def _output(tally: dict[str, list[int]]) -> int:
    return sum(counts[1] for counts in tally.values())
