"""What fixed an error before, according to the history. Nobody has reviewed any of it."""

from collections.abc import Collection
from functools import cache

from beacon_index.grouping import grouped
from beacon_index.history import History
from beacon_index.model import Failure
from beacon_index.recall import RecallQuery
from beacon_index.recall.cards import steady
from beacon_index.text.words import weigh, worth
from beacon_tui.analysis.failures.errors import read_error, signature

_ALIKE = 0.7
_TELLING_LINE = 2.5


def past_fixes(history: History, text: str, traces: Collection[str]) -> list[list[Failure]]:
    """The fixed failures with this error, grouped by their fix, the likeliest first."""
    question = RecallQuery(text)
    error = read_error(question.text)
    if not error.line:
        return []
    same, (first, *others) = signature(error.line, ""), (set(steady(x)) for x in error.lines)
    # A further line counts if it says more than that there was an error.
    asked = [first, *(line for line in others if sum(map(worth, line)) >= _TELLING_LINE)]
    is_fragment = "\n" not in question.text and (len(first) > 1 or weigh(first) == 1)

    @cache
    def likeness(line: str) -> float:
        theirs = set(steady(line))
        shared = max(weigh(mine & theirs) / (weigh(mine | theirs) or 1) for mine in asked)
        return max(shared, _ALIKE * (is_fragment and first <= theirs))

    def score(failure: Failure) -> float:
        return 1.0 if failure.signature == same else likeness(failure.error)

    def merit(failure: Failure) -> tuple[float, bool, bool, float]:
        is_same_command = failure.command == question.command
        return score(failure), failure.verdict != "retried", is_same_command, failure.lesson_score

    found = [
        failure
        for failure in history.failures(kinds=("command", "hidden"))
        if failure.trace_id in traces and failure.fix_command and not failure.reverted_by
        if score(failure) >= _ALIKE
    ]
    ranked = sorted(found, key=merit, reverse=True)
    return list(grouped(((one.verdict, one.fix_command), one) for one in ranked).values())
