"""What a session is doing now, as far as its last events tell."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from beacon_index.model import CALL_TYPES, SECOND, Failure, Line
from beacon_tui.analysis.endings import QUESTION_TOOLS

REPEATS = 3
# Most harnesses do not record the end of a turn, and a reply is often followed by a call.
_REPLY_GRACE = 4 * SECOND
# Harnesses do not record being killed either, so each state turns idle after this long.
_LASTS = {"working": 300 * SECOND, "waiting": 900 * SECOND, "running": 1800 * SECOND}
_ENDINGS = ("session.ended", "session.end", "session.shutdown")
_TURN_ENDINGS = ("session.interrupted", "session.task_complete", "agent.response.completed")
_ACTS = CALL_TYPES | {"user_message", "agent_message", "agent_reasoning", "approval", "error"}


class Activity(NamedTuple):
    """`subject` is the command that is running, or what is waited for if that is not a prompt."""

    state: Literal["working", "running", "waiting", "idle"]
    since: int
    subject: str = ""


def activity(lines: Sequence[Line], now: int) -> Activity:
    """`lines` are the session's last events, in order."""
    acts = [x for x in lines if x.type in _ACTS or x.action in (*_ENDINGS, *_TURN_ENDINGS)]
    latest = max((x.timestamp + (x.duration_ms or 0) * 1000 for x in lines), default=0)
    found = _last_known(acts, now) if acts else Activity("waiting", latest)
    if found.state == "idle" or now - latest > _LASTS[found.state]:
        return Activity("idle", latest)
    return found


def repeating(failures: Sequence[Failure]) -> list[Failure]:
    """The latest run of one error that has come several times with no fix; else nothing."""
    runs: dict[str, list[Failure]] = {}
    for failure in failures:
        if failure.kind in ("command", "hidden") and failure.verdict != "harmless":
            run = runs.pop(failure.signature, [])
            if not failure.fix_event_id:
                runs[failure.signature] = [*run, failure]
    return next((run for run in reversed(runs.values()) if len(run) >= REPEATS), [])


def _last_known(acts: Sequence[Line], now: int) -> Activity:
    last = acts[-1]
    if last.action in _ENDINGS:
        return Activity("idle", last.timestamp)
    if last.type == "approval" and last.label == "requested":
        return Activity("waiting", last.timestamp, "approval")
    for call in _open_calls(acts):
        if call.label == "requested":
            return Activity("waiting", call.timestamp, "approval")
        if call.type == "command":
            return Activity("running", call.timestamp, call.title)
        if call.title.partition(" ")[0].lower() in QUESTION_TOOLS:
            return Activity("waiting", call.timestamp, "an answer")
    has_replied = last.type == "agent_message" and now - last.timestamp >= _REPLY_GRACE
    user_stopped = last.outcome in ("denied", "cancelled") and not last.was_stopped_by_lesson
    has_stopped = last.action in _TURN_ENDINGS or user_stopped
    if not last.agent and (has_replied or has_stopped):
        return Activity("waiting", last.timestamp)
    prompts = (line for line in reversed(acts) if line.type == "user_message")
    return Activity("working", next(prompts, acts[0]).timestamp)


def _open_calls(acts: Sequence[Line]) -> list[Line]:
    """Running calls, newest first. One that its agent spoke after runs in the background."""
    calls, moved_on = [], set()
    for line in reversed(acts):
        if line.type == "user_message" or line.action in _TURN_ENDINGS:
            break
        if line.type in ("agent_message", "agent_reasoning"):
            moved_on.add(line.agent)
        elif line.outcome == "running" and line.agent not in moved_on:
            calls.append(line)
    return calls
