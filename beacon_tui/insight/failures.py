"""Pairs each failed command with its fix.

The rule: the fix is the next command of the same agent that succeeded at the same goal, with
mostly the same arguments. If its text differs it corrected the failure; if not, the verdict
follows from what happened in between.
"""

import re
from collections.abc import Sequence

from beacon_index.model import Event, Failure, Verdict, clip
from beacon_tui.insight.commands import Step, steps
from beacon_tui.insight.errors import error_line, signature

EVENT_TYPES_READ = ("command", "file")
_LOOK_AHEAD = 80
# Exit code 1 from these is an answer: no match, a difference, not there.
_ANSWERING = frozenset({"grep", "rg", "diff", "cmp", "test", "[", "which", "pgrep", "git grep"})
_LOOKING = _ANSWERING | frozenset(
    ["cat", "sed", "head", "tail", "nl", "ls", "find", "pwd", "wc", "echo", "Get-Content"]
    + [f"git {name}" for name in ("status", "diff", "log", "show")]
)
_SCORES: dict[Verdict, float] = {"corrected": 0.7, "prepared": 0.7, "retried": 0.3, "edited": 0.1}


def find_failures(trace_id: str, events: Sequence[Event]) -> list[Failure]:
    """`events` are the trace's commands and file events, in order."""
    acts = [event for event in events if event.type == "command" or event.is_edit]
    return [
        _judge(trace_id, event, acts[index + 1 : index + 1 + _LOOK_AHEAD])
        for index, event in enumerate(acts)
        if event.type == "command" and event.outcome == "failed"
    ]


def _judge(trace_id: str, failed: Event, later: Sequence[Event]) -> Failure:
    attempt = steps(failed.command)
    main = next((s for s in reversed(attempt) if s.goal not in _LOOKING), None)
    main = main or (attempt[-1] if attempt else Step("", ()))
    error = error_line(failed.output)
    failure = Failure(
        trace_id=trace_id,
        event_id=failed.id,
        call_id=failed.call_id,
        timestamp=failed.timestamp,
        command=clip(failed.command, 4000),
        goal=main.goal,
        error=error,
        signature=signature(error, main.goal),
        verdict="unresolved",
    )
    if attempt and attempt[-1].goal in _ANSWERING and failed.exit_code in (1, None):
        return failure.model_copy(update={"verdict": "harmless"})
    between: list[Event] = []
    for event in later:
        if event.outcome != "ok":
            continue
        if event.agent == failed.agent and any(_same_goal(main, s) for s in steps(event.command)):
            verdict, mattered = _verdict(failed, event, between)
            update = {
                "verdict": verdict,
                "fix_event_id": event.id,
                "fix_call_id": event.call_id,
                "fix_command": clip(event.command, 4000),
                "steps": [step.id for step in mattered],
                "lesson_score": _SCORES[verdict] / (3 if main.goal in _LOOKING else 1),
            }
            return failure.model_copy(update=update)
        between.append(event)
    return failure


def _same_goal(failed: Step, other: Step) -> bool:
    if failed.goal != other.goal:
        return False
    one, two = ({a for a in step.arguments if not a.startswith("-")} for step in (failed, other))
    return not (one and two) or len(one & two) * 2 >= min(len(one), len(two))


def _verdict(failed: Event, fix: Event, between: Sequence[Event]) -> tuple[Verdict, list[Event]]:
    edits = [event for event in between if event.is_edit]
    same_words = _essence(failed.command) == _essence(fix.command)
    # After an edit, other arguments are usually just another selection of the same tests.
    if not same_words and not (edits and _setting(fix.command) <= _setting(failed.command)):
        return "corrected", []
    if edits:
        return "edited", edits
    set_up = [e for e in between if any(step.goal not in _LOOKING for step in steps(e.command))]
    return ("prepared", set_up[-3:]) if set_up else ("retried", [])


def _essence(command: str) -> list[str]:
    return re.sub(r"2>&1|\|\s*(?:head|tail|grep)\b[^;&|]*", "", command).split()


def _setting(command: str) -> set[str]:
    """The variables and long options that a command was run with."""
    return set(re.findall(r"(?<!\S)(?:[A-Z_][A-Z0-9_]*=\S*|--[a-z][\w-]+)", command))
