"""One session's usage reaches the log several ways. These rules count each token once."""

from collections.abc import Iterable, Mapping, Sequence

from beacon_index.model import Sighting, Usage

_TURN_SPAN = "codex_turn_span"
_TURN_METRIC = "codex.turn.token_usage"

Report = tuple[int, str, Sighting, Usage]
"""A usage report's time, model, how it was collected, and counts."""


def counted(reports: Sequence[Report], first_seen: Mapping[str, int], own: Usage) -> list[Usage]:
    """The part of each report, given in order, that counts towards the session's totals.

    `first_seen` is when each channel first logged anything of the session, and `own` is what
    the harness's own store reports, which outranks the log.
    """
    live = [(seen, usage) for _, _, seen, usage in reports if seen.channel != "poll"]
    live_from = min((first_seen[seen.channel] for seen, _ in live), default=None)
    live_fields = _fields(usage for _, usage in live)
    event_fields = _fields(usage for seen, usage in live if seen.report in ("", _TURN_SPAN))
    spanned: set[str] = set()
    levels: dict[tuple[str, str, str], float] = {}
    result = []
    for at, model, seen, usage in reports:
        counts = usage.reported()
        dropped = set(own.reported())
        if seen.report == _TURN_SPAN:
            spanned.add(model)
        elif seen.report == _TURN_METRIC:
            dropped |= counts.keys() if model in spanned else set()
        elif seen.report:
            dropped |= event_fields
        if seen.channel == "poll" and live_from is not None and at >= live_from:
            dropped |= live_fields
        if seen.cumulative:
            for name, level in counts.items():
                before = levels.get((model, seen.report, name), 0)
                levels[model, seen.report, name] = level
                counts[name] = level - before if level >= before else level
        result.append(Usage(**{name: n for name, n in counts.items() if name not in dropped}))
    return result


def _fields(usages: Iterable[Usage]) -> set[str]:
    return {name for usage in usages for name in usage.reported()}
