"""Whether a session's last events leave its work unfinished, and why."""

import re
from collections.abc import Sequence

from beacon_index.model import CALL_TYPES, Event, Failure, one_line
from beacon_index.model.actions import Action
from beacon_tui.analysis.failures.outputs import is_harness_error
from beacon_tui.analysis.failures.text_rules import TextRule, any_of
from beacon_tui.analysis.shell.commands import steps

FAILING_CHECK, QUESTION, INTERRUPTED = "failing_check", "question", "interrupted"
QUESTION_TOOLS = frozenset(
    "askuserquestion exitplanmode request_user_input question ask_user ask_followup_question "
    "ask_question askquestion clarify".split()
)
PLEASANTRIES = (
    TextRule(
        "more help",
        r"\b(?:anything|something|what) else\b",
        "Is there anything else you need?",
        "Should anything be reverted?",
    ),
    TextRule(
        "greeting",
        r"\b(?:how|what) (?:can|may) I (?:help|assist|do for)|^what (?:would you like|do you want"
        r"|should we|shall we|are we)(?: me)?(?: to)? (?:do|work\w* on|tackle)(?: \w+)?\?",
        "What would you like to work on today?",
        "What would you like to do with the old table?",
    ),
)
_PLEASANTRY = any_of(PLEASANTRIES, re.IGNORECASE)
_QUESTION_END = re.compile(r"\?[*_\"”)]*(?=\s|$)")
_SENTENCE_END = re.compile(r"[.!?][*_]* +(?=[A-Z*`])")
_CODE = re.compile(r"(?s)```.*?```")
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)]) ")
_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")
_INTERRUPTION = "[Request interrupted"
_CHECKS = ("test", "check")
_LAST_EVENTS = 100
"""Fewer than an append reads again, so that the answer is the same however the session arrived."""
_REPLY_END = 3000
_QUESTION_KEPT = 180


def find_ending(events: Sequence[Event], failures: Sequence[Failure]) -> Action | None:
    """What a sub-agent left is its parent's to finish, so only the main agent's events count."""
    acts = [event for event in events[-_LAST_EVENTS:] if not event.agent and _is_act(event)]
    if not acts:
        return None
    return _failing_check(acts, failures) or _left_waiting(acts)


def closing_question(reply: str) -> str:
    """The question in a reply's last paragraph, or just before the choices that it ends with."""
    lines = [line for line in _CODE.sub("", reply)[-_REPLY_END:].splitlines() if line.strip()]
    choices = False
    while lines and _LIST_ITEM.match(lines[-1]) and not _QUESTION_END.search(lines[-1]):
        choices = bool(lines.pop())
    line = lines[-1] if lines else ""
    ends = [found.end() for found in _QUESTION_END.finditer(line) if _is_prose(line, found.start())]
    if not ends or line.startswith(("#", "|", ">")) or (choices and line[ends[-1] :].strip()):
        return ""
    asked = line[: ends[0]].replace("**", "").strip()
    question = _SENTENCE_END.split(asked)[-1]
    if _PLEASANTRY.search(question):
        return ""
    # "Go ahead?" means little without what came before it.
    return question if len(question.split()) > 3 else asked[-_QUESTION_KEPT:]


def _is_prose(line: str, at: int) -> bool:
    return not (line.count("`", 0, at) % 2 or line.count('"', 0, at) % 2)


def _is_act(event: Event) -> bool:
    if event.type == "user_message":
        # Commands such as /copy and /exit are the harness's, and get no reply.
        return not _SLASH_COMMAND.match(event.text)
    if event.type == "session":
        return event.action == "session.interrupted" or event.text.startswith(_INTERRUPTION)
    return event.type in CALL_TYPES or event.type == "agent_message"


def _failing_check(acts: Sequence[Event], failures: Sequence[Failure]) -> Action | None:
    """The last test, build or lint failed, and no commit or other request came after it."""
    failed = {one.event_id: one for one in failures if one.kind in ("command", "hidden")}
    for event in reversed(acts):
        if event.type == "user_message":
            break
        if not event.command or event.outcome not in ("ok", "failed"):
            continue
        parts, failure = steps(event.command), failed.get(event.id)
        checks = [step for step in parts if step.family in _CHECKS]
        if failure and any(step.goal == failure.goal for step in checks):
            if (
                failure.fix_event_id
                or failure.verdict == "harmless"
                or is_harness_error(failure.error)
            ):
                break
            told = ": ".join(filter(None, [one_line(failure.part, 80), failure.error]))
            return Action(event.id, "ending", FAILING_CHECK, one_line(told))
        if checks or (not failure and any(step.goal == "git commit" for step in parts)):
            break
    return None


def _left_waiting(acts: Sequence[Event]) -> Action | None:
    last = acts[-1]
    if last.type == "session" and acts[-2:-1] and acts[-2].outcome in ("denied", "cancelled"):
        last = acts[-2]  # The call that was stopped says more than the notice of it.

    def ending(reason: str, subject: str) -> Action:
        return Action(last.id, "ending", reason, one_line(subject))

    if last.type == "agent_message":
        return ending(QUESTION, asked) if (asked := closing_question(last.text)) else None
    if last.type == "session":
        return ending(INTERRUPTED, "You interrupted the agent.")
    title = last.line().title
    if last.tool.lower() in QUESTION_TOOLS and last.outcome == "running":
        return ending(QUESTION, _asked(last) or title)
    if last.tool.lower() == "exitplanmode":
        return None  # Accepting a plan in a fresh session is recorded as refusing it.
    if last.outcome in ("denied", "cancelled") and not last.stopping_lesson:
        return ending(INTERRUPTED, f"You stopped: {title}")
    # Hooks and telemetry may record neither replies nor results, so their absence says nothing.
    if last.sighting:
        return None
    what = "No result" if last.outcome == "running" else "No reply after"
    return ending(INTERRUPTED, f"{what}: {title}")


def _asked(call: Event) -> str:
    match call.arguments:
        case {"questions": [{"question": str(question)}, *_]} | {"question": str(question)}:
            return question
    return ""
