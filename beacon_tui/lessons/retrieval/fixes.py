"""What fixed an error before, according to the history. Nobody has approved any of it."""

from collections.abc import Collection
from functools import cache

from beacon_index.grouping import grouped
from beacon_index.model import Failure
from beacon_index.recall.cards import RecallQuery
from beacon_index.text.symptoms import symptom
from beacon_index.text.words import weigh, words
from beacon_tui.analysis.failures.errors import read_error
from beacon_tui.lessons.review.causes import causes_in, regrouping_of
from beacon_tui.lessons.review.judged import Judged
from beacon_tui.workspace import Workspace


def past_fixes(workspace: Workspace, text: str, traces: Collection[str]) -> list[list[Failure]]:
    """The fixed failures with this error, grouped by their fix, the likeliest first."""
    question = RecallQuery(text)
    error = read_error(question.text)
    if not error.line:
        return []
    first, *others = map(symptom, error.lines)
    asked = [first, *(seen for seen in others if seen.is_particular)]
    # An agent may send only a few words of the error.
    fragment = set(words(question.text)) if "\n" not in question.text else set()
    is_fragment = len(fragment) > 1 or weigh(fragment) == 1

    @cache
    def closeness(line: str) -> int:
        if any(seen.covers(symptom(line)) for seen in asked):
            return 2
        return is_fragment and fragment <= set(words(line))

    def score(failure: Failure) -> int:
        return max(map(closeness, failure.error_lines), default=0)

    def merit(failure: Failure) -> tuple[int, bool, bool, float]:
        is_same_command = failure.command == question.command
        return score(failure), failure.verdict != "retried", is_same_command, failure.lesson_score

    found = [
        failure
        for failure in workspace.history.failures(kinds=("command", "hidden"))
        if failure.trace_id in traces and failure.fix_command and not failure.reverted_by
        if score(failure)
    ]
    rejected = _rejected(workspace) if found else set()
    kept = [failure for failure in found if (failure.trace_id, failure.event_id) not in rejected]
    ordered = sorted(kept, key=merit, reverse=True)
    return list(grouped(((f.verdict, f.fix_command), f) for f in ordered).values())


def _rejected(workspace: Workspace) -> set[tuple[str, str]]:
    """The failures of each cause whose lesson the user rejected, or later retired."""
    judged = Judged(workspace)
    return {
        (failure.trace_id, failure.event_id)
        for item in causes_in(workspace).items(regrouping_of(workspace))
        if (states := {subject.state for subject in judged.lessons(item)})
        if "approved" not in states and states & {"rejected", "retired"}
        for failure in item.occurrences
    }
