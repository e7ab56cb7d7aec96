"""Everything in a session that went wrong, and what became of it."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from beacon_index.model import SECOND, Event, Failure, clip, one_line
from beacon_index.model.failures import FailureKind
from beacon_index.text.symptoms import with_path
from beacon_tui.analysis.causes.clues import find_clues
from beacon_tui.analysis.causes.remedy import find_changes
from beacon_tui.analysis.causes.scores import call_score, command_score
from beacon_tui.analysis.failures import confirmation, pairing
from beacon_tui.analysis.failures.corrections import judge_prompt, own_words
from beacon_tui.analysis.failures.errors import read_tool_error, signature
from beacon_tui.analysis.failures.lint_fixes import lint_fixes
from beacon_tui.analysis.failures.outputs import shows_failure
from beacon_tui.analysis.failures.pairing import Act
from beacon_tui.analysis.failures.places import misplaced
from beacon_tui.analysis.failures.successes import arguments_of
from beacon_tui.analysis.shell.commands import Step, purposeful

EVENT_TYPES_READ = (
    "command",
    "file",
    "mcp",
    "tool_call",
    "user_message",
    "agent_message",
    "agent_reasoning",
    "session",
)
REACH = pairing.LOOK_AHEAD + 20
"""How far ahead a failure, or its fix, is looked from. Attempts that share a fix add a little."""
_TOOL_TYPES = ("mcp", "tool_call", "file")
_TEXT_KEPT = 4000
_NEXT_ACTS = 3
_NEXT_CALLS = 8
# Longer than this, and the time went on something else.
_LONGEST_RECOVERY = 1200 * SECOND


def find_failures(
    trace_id: str,
    events: Sequence[Event],
    links: Mapping[str, str | None] | None = None,
    spending: Sequence[tuple[int, int]] = (),
    *,
    begun: bool = False,
) -> list[Failure]:
    """In the order of `events`, which are a trace's events of the types that are read.

    `links` are the user's own pairings, by event id. `spending` is each request's time and tokens.
    `begun` says that these are not the first events of the session.
    """
    session = _Session(trace_id, events, links or {})
    found = [*session.commands(), *session.calls(), *session.corrections(begun)]
    times, spent = [at for at, _ in spending], [0, *accumulate(tokens for _, tokens in spending)]
    for failure in found:
        failure.clues, failure.changes = list(find_clues(failure)), find_changes(failure)
        if failure.fix_event_id and failure.timestamp:
            fixed_at = events[session.places[failure.fix_event_id]].timestamp
            if 0 <= fixed_at - failure.timestamp <= _LONGEST_RECOVERY:
                failure.seconds = (fixed_at - failure.timestamp) // SECOND
                first, last = (bisect_left(times, at) for at in (failure.timestamp, fixed_at))
                failure.tokens = spent[last] - spent[first]
        elif not failure.is_the_users:
            # A call that hung cost its own time, whether or not anyone found a fix.
            waited = (events[session.places[failure.event_id]].duration_ms or 0) // 1000
            failure.seconds = min(waited, _LONGEST_RECOVERY // SECOND)
    return sorted(found, key=lambda failure: session.places[failure.event_id])


class _Session:
    def __init__(self, trace_id: str, events: Sequence[Event], links: Mapping[str, str | None]):
        self.trace_id, self.events, self.links = trace_id, events, links
        self.places = {event.id: place for place, event in enumerate(events)}
        self.acts = [
            Act(e, shows_failure(e.command, e.output) if e.command and e.outcome == "ok" else "")
            for e in events
            if e.type == "command" or e.is_edit
        ]

    def commands(self) -> Iterator[Failure]:
        """Last first, so that a failure can share the fix of the attempt that followed it."""
        acts = self.acts
        indexes = {act.event.id: index for index, act in enumerate(acts)}
        fixes: dict[int, tuple[int, Step]] = {}
        for index, act in reversed(list(enumerate(acts))):
            if not act.failed:
                continue
            failure, later = self._begin(act), acts[index + 1 : index + 1 + pairing.LOOK_AHEAD]
            if failure.event_id in self.links:
                failure.by_hand = True
                linked = indexes.get(self.links[failure.event_id] or "")
                if linked is not None and (parts := purposeful(acts[linked].event.command)):
                    fixes[index] = (linked, parts[-1])
            elif pairing.is_harmless(act, later):
                failure.verdict = "harmless"
            elif found := pairing.find_fix(act, later):
                fixes[index] = (index + 1 + found[0], found[1])
            else:
                nearby = (n for n in range(index + 1, index + 4) if n in fixes)
                if sibling := next((n for n in nearby if pairing.is_another_go(act, acts[n])), 0):
                    fixes[index] = fixes[sibling]
            if index in fixes:
                self._fixed(failure, index, *fixes[index])
            fix_step = fixes[index][1] if index in fixes else None
            failure.lesson_score = command_score(failure, act.part, fix_step)
            yield failure

    def calls(self) -> Iterator[Failure]:
        """Calls of other tools that failed, each with the next go that worked."""
        calls = [event for event in self.events if event.type in _TOOL_TYPES]
        for failed in (event for event in calls if event.outcome == "failed"):
            name = f"{failed.mcp_server} {failed.mcp_tool}".strip() or failed.tool
            error = read_tool_error(with_path(failed.output, failed.path))
            failure = self._record(failed, "call", _as_call(failed), name, error.lines)
            failure.trouble, failure.tool = error.trouble, failed.tool
            failure.arguments = arguments_of(failed)
            place = self.places[failed.id]
            later = self.events[place + 1 : place + 1 + pairing.LOOK_AHEAD]
            failure.misplaced, again = misplaced(failed, failure.error, later[:20])
            tries = [e for e in later if e.type in _TOOL_TYPES][:_NEXT_CALLS]
            again = again or next((e for e in tries if _is_another_go(failed, e)), None)
            if again:
                is_same = _as_call(again) == _as_call(failed) and _asked(again) == _asked(failed)
                failure.verdict = "retried" if is_same else "corrected"
                _set_fix(failure, again, _as_call(again))
                failure.fix_arguments = arguments_of(again)
                self._note_cause(failure, failed, again)
            failure.lesson_score = call_score(failed, again)
            yield failure

    def corrections(self, has_begun: bool) -> Iterator[Failure]:
        """What the user objected to or refused, with what the agent did next."""
        reply, stopped = "", False
        for place, event in enumerate(self.events):
            if event.outcome == "denied":
                note = own_words(event.note)
                reaction = judge_prompt(note, reply, stopped=True) if note else None
                denial = self._record(event, "denial", event.title, event.title, [])
                denial.cause = reaction.rule or note if reaction else ""
                denial.lesson_score = reaction.lesson_score if reaction else 0.1
                yield self._followed_up(denial, place)
            elif event.type == "user_message" and has_begun:
                reaction = judge_prompt(event.text, reply, stopped=stopped)
                if reaction.is_correction or reaction.lesson_score >= 0.5:
                    kind: FailureKind = "correction" if reaction.is_correction else "instruction"
                    said = self._record(event, kind, event.text, reaction.rule or event.text, [])
                    said.cause, said.lesson_score = reaction.rule, reaction.lesson_score
                    yield self._followed_up(said, place)
            if event.stopping_lesson:
                continue  # The user did not step in, so their next prompt is no reaction to it.
            if event.agent or event.type == "session":
                stopped |= event.outcome == "cancelled" or "interrupted by user" in event.text[:40]
                continue
            has_begun |= event.type != "user_message"
            stopped = event.outcome in ("denied", "cancelled")
            reply = event.text if event.type == "agent_message" else reply

    def _begin(self, act: Act) -> Failure:
        goal = act.part.goal if act.part else ""
        kind: FailureKind = "hidden" if act.hidden else "command"
        failure = self._record(act.event, kind, act.event.command, goal, act.error.lines)
        failure.trouble, failure.other_errors = act.error.trouble, act.error.other_kinds()
        place = self.places[act.event.id]
        failure.misplaced, _ = misplaced(act.event, failure.error, self.events[place + 1 :][:20])
        failure.part = clip(act.part.text, _TEXT_KEPT) if act.part else ""
        return failure

    def _record(
        self, event: Event, kind: FailureKind, text: str, goal: str, lines: list[str]
    ) -> Failure:
        error, goal = lines[0] if lines else "", one_line(goal)
        return Failure(
            kind=kind,
            trace_id=self.trace_id,
            event_id=event.id,
            call_id=event.call_id,
            timestamp=event.timestamp,
            command=clip(text, _TEXT_KEPT),
            goal=goal,
            error_lines=lines,
            signature=signature(error, goal),
            verdict="unresolved",
        )

    def _fixed(self, failure: Failure, index: int, fix_index: int, step: Step) -> None:
        failed, fix = self.acts[index], self.acts[fix_index]
        between = self.acts[index + 1 : fix_index]
        failure.verdict, mattered = pairing.explain(failed, fix, step, between)
        _set_fix(failure, fix.event, fix.event.command)
        failure.fix_part = clip(step.text, _TEXT_KEPT)
        failure.steps = [act.event.id for act in mattered]
        failure.escalated = fix.event.decision == "escalated" != failed.event.decision
        if failure.verdict == "prepared":
            failure.preparation = pairing.preparation(failed, fix, step, between)
        self._note_cause(failure, failed.event, fix.event)
        failure.lint_fixes = lint_fixes(failure.lines, [act.event for act in mattered])
        failure.proof = confirmation.proof(fix.event.output)
        afterwards = self.acts[fix_index + 1 : fix_index + 1 + pairing.LOOK_AHEAD]
        failure.reverted_by = confirmation.reversal(mattered, afterwards)

    def _note_cause(self, failure: Failure, failed: Event, fix: Event) -> None:
        start, end = self.places[failed.id], self.places[fix.id]
        # The cause is given just after the failure, just before the fix, or in the summing-up.
        around = sorted({*range(start, min(start + 8, end)), *range(max(end - 5, start), end + 4)})
        nearby = [self.events[place] for place in around if place < len(self.events)]
        failure.cause, failure.cause_event_id = confirmation.stated_cause(failure, nearby)

    def _followed_up(self, failure: Failure, place: int) -> Failure:
        """Add the agent's next acts, up to the user's next words."""
        acts: list[Event] = []
        for event in self.events[place + 1 : place + 60]:
            if len(acts) == _NEXT_ACTS or (event.type == "user_message" and acts):
                break
            works = any(step.role != "look" for step in purposeful(event.command))
            if event.outcome == "ok" and (event.is_edit or works or event.type == "mcp"):
                acts.append(event)
        if acts:
            failure.verdict, failure.steps = "corrected", [event.id for event in acts[1:]]
            _set_fix(failure, acts[0], acts[0].title)
        return failure


def _set_fix(failure: Failure, fix: Event, text: str) -> None:
    failure.fix_event_id, failure.fix_call_id = fix.id, fix.call_id
    failure.fix_command = clip(text, _TEXT_KEPT)


def _as_call(event: Event) -> str:
    arguments = json.dumps(event.arguments, ensure_ascii=False) if event.arguments else ""
    return f"{event.title} {arguments}".strip()


def _asked(event: Event) -> list[str]:
    """The lines that an edit replaces. Its line numbers are known only once it has worked."""
    return [line for line in event.diff.splitlines()[2:] if line.startswith("-")]


def _is_another_go(failed: Event, again: Event) -> bool:
    if (again.tool, again.agent, again.outcome) != (failed.tool, failed.agent, "ok"):
        return False
    if failed.path:
        # The same file, perhaps in another folder or with another suffix.
        names = (re.split(r"[/\\]", e.path)[-1].rsplit(".", 1)[0] for e in (failed, again))
        return len(set(names)) == 1
    # A tool with several operations takes the one that is wanted as an argument.
    wanted, given = arguments_of(failed), arguments_of(again)
    same = all(given.get(name) == wanted.get(name) for name in ("action", "method", "operation"))
    return same and again.mcp_tool == failed.mcp_tool
