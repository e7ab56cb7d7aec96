"""What the hook would have done with a draft, had it been approved before all of the history."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from beacon_index.model import Content, Failure, Trace
from beacon_index.model.text import counted
from beacon_index.text.symptoms import symptom
from beacon_tui.analysis.causes.clues import clues_of
from beacon_tui.analysis.causes.items import cost_of
from beacon_tui.analysis.failures.errors import is_telling
from beacon_tui.lessons.impact import advice
from beacon_tui.lessons.impact.matching import Match, matching_failures
from beacon_tui.lessons.impact.outcomes import SessionCommands
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.workspace import Workspace

Result = Literal["other_error", "other_fix", "missed", "unquotable", "matched", "unseen"]
RESULTS: tuple[Result, ...] = get_args(Result)
"""Those that need a change of wording come first. `unseen` failures never reach a hook."""


class Case(NamedTuple):
    failure: Failure
    trace: Trace
    result: Result


class Cost(NamedTuple):
    """Of the matched failures, from each until its fix. One that was never fixed adds nothing."""

    attempts: int
    seconds: int
    tokens: int


class Backtest(NamedTuple):
    cases: list[Case]
    """In the order of `RESULTS`, then newest first."""
    cost: Cost

    def having(self, *results: Result) -> list[Case]:
        return [case for case in self.cases if case.result in results]

    @property
    def doubt(self) -> str:
        """What to know before approving, if anything."""
        unrelated = len(self.having("other_error", "other_fix"))
        if self.having("missed", "unquotable") and not self.having("matched"):
            return (
                "Fires only on unrelated failures" if unrelated else "Misses all its own failures"
            )
        return f"Fires on {counted(unrelated, 'unrelated failure')}" if unrelated else ""


class Backtester:
    """Tries one wording after another for an entry. It reads the history: use a worker thread."""

    def __init__(self, workspace: Workspace, entry: Entry) -> None:
        self.workspace, self.entry = workspace, entry
        self._review, self._commands = Review(workspace), SessionCommands(workspace.history)

    def run(self, content: Content) -> Backtest:
        """Raises `UserError` for a draft that is too long to approve."""
        content, project = self._review.cleaned(content), self.entry.project
        errors, covers, _ = self._grounds
        ids = self.workspace.lessons.project_map.ids_of(project.id, project.path)
        matches = matching_failures(self.workspace.history, content, errors, covers, ids)
        cases = sorted(
            self._judged(content, matches),
            key=lambda case: (RESULTS.index(case.result), -case.failure.timestamp),
        )
        return Backtest(cases, self._cost([case for case in cases if case.result == "matched"]))

    @cached_property
    def _grounds(self) -> tuple[list[str], set[str], set[str]]:
        """The error lines that approval stores, its failures' keys, and its evidence's events."""
        history = self.workspace.history
        lesson = self.entry.lesson or self._review.preview(self.entry)
        cited = {event.id for one in lesson.evidence for event in one.events}
        covers = set(lesson.covers) or {
            next(iter(clues_of(failure))).key
            for one in lesson.evidence
            if (trace := history.find_trace(one.trace_id))
            for failure in history.failures(trace.id, kinds=None)
            if failure.event_id in cited
        }
        return lesson.errors, covers, cited

    def _judged(self, content: Content, matches: Sequence[Match]) -> list[Case]:
        _, _, cited = self._grounds
        own = [match.failure for match in matches if match.covered]
        remedies = advice.remedies(content, [failure.command for failure in own])
        advised = {id(x.failure) for x in matches if _took_the_advice(x.failure, remedies)}
        # The same error under another goal, or in another project, is still this lesson's.
        known = [x.failure for x in matches if x.covered or (not own and id(x.failure) in advised)]
        errors = {symptom(line) for failure in known for line in failure.error_lines[:1]}
        # We can say that a fix differs from the advice only if we recognised the advice once.
        can_tell = any(id(failure) in advised for failure in known)
        # A command that the advice has fixed, failing with the lesson's error, is its own failure.
        goals = {failure.goal for failure in own if id(failure) in advised}

        def result(match: Match) -> Result:
            failure = match.failure
            if not match.fires:
                if failure.is_the_users:
                    return "unseen"
                return "missed" if is_telling(failure.error) else "unquotable"
            if (failure.event_id in cited and not can_tell) or id(failure) in advised:
                return "matched"
            if match.covered and failure.goal in goals:
                return "matched"
            shown = map(symptom, failure.lines)
            if errors and not match.covered and errors.isdisjoint(shown):
                return "other_error"
            was_remedied = failure.verdict in ("corrected", "prepared", "edited")
            return "other_fix" if can_tell and was_remedied else "matched"

        return [Case(match.failure, match.trace, result(match)) for match in matches]

    def _cost(self, matched: Sequence[Case]) -> Cost:
        fixed = [case.failure for case in reversed(matched) if case.failure.fix_event_id]
        tries = sum(filter(None, self._commands.attempts(fixed)))
        return Cost(tries, *cost_of(fixed))


def _took_the_advice(failure: Failure, remedies: list[advice.Remedy]) -> bool:
    ran = filter(None, [failure.fix_command, *failure.preparation])
    return bool(remedies) and any(advice.follows(command, remedies) for command in ran)
