"""What a session says about a fix: its cause, the sign that it worked, and whether it lasted."""

import re
from collections.abc import Sequence

from beacon_index.model import Event, Failure, strip_escapes
from beacon_index.text.words import sentences
from beacon_tui.analysis.failures.pairing import Act
from beacon_tui.analysis.words import vocabulary

_SPEECH = ("agent_message", "agent_reasoning", "user_message")
_EXPLAINS = re.compile(
    r"(?i)\b(?:because|due to|caused by|needs?|requires?|expects?|must be"
    r"|interpret\w*|rejects|has to be|blocked|blocks"
    r"|(?:is|are|does|do|can|was)(?:n't|n’t| ?not)|can[’']t|no longer"
    r"|only (?:works|accepts)|missing"
    r"|the (?:issue|problem|cause) is|stale|treats|has no)\b"
)
# A plan is not a cause, so a sentence is cut where it turns to one.
_PLAN = re.compile(
    r"(?i)(?:,? (?:so|and|but) |[;:—-] |^)(?:now )?(?:I[’']m|I[’']ll|I \w+|let me|let's)\b.*"
)
# A guess, a question, data, or a sentence that makes no sense apart from the one before it.
_NO_CAUSE = re.compile(
    r"(?i)\b(?:maybe|might|perhaps|probably|seems|appears|could be|likely|the user)\b|[?{]"
    r"|^(?:I|we|they|it|that|this|those|these)\b"
)
_SUCCESS = re.compile(
    r"(?i)^(?:OK|PASS|BUILD SUCCESS\w*|All checks passed!?|0 issues\.?|Success\b.{0,40})$"
    r"|\b(?:no (?:issues|errors) found|up to date)\b"
)
_COMMON = vocabulary("the and for not with that this from run error failed file found are was")
_MAY_UNDO = re.compile(r"commit|checkout|restore|reset|revert|uninstall|remove")
_UNINSTALLS = re.compile(r"uninstall|remove")


def stated_cause(failure: Failure, events: Sequence[Event]) -> tuple[str, str]:
    """The sentence in which the agent or the user said why, and its event's id. Never a guess."""
    remedy = set(re.findall(r"[A-Z_]{4,}(?==)|--[\w-]+", failure.fix_part)) - set(
        re.findall(r"[\w-]+", failure.part)
    )
    remedy |= {" ".join(command.split()[:2]) for command in failure.preparation}
    error = vocabulary(" ".join(failure.error_lines)) - _COMMON - vocabulary(failure.goal)
    best = (1, "", "")
    for event in (event for event in events if event.type in _SPEECH):
        for whole in sentences(event.text[:3000].replace("**", "")):
            sentence = _PLAN.sub("", whole).strip(" -*")
            if (
                20 <= len(sentence) <= 240
                and _EXPLAINS.search(sentence)
                and not _NO_CAUSE.search(sentence)
            ):
                words = vocabulary(sentence)
                bearing = 2 * sum(word in sentence for word in remedy) + len(words & error)
                bearing += 2 * ("sandbox" in words and failure.trouble in ("access", "network"))
                if bearing > best[0]:
                    best = (bearing, sentence, event.id)
    return best[1:]


def proof(output: str) -> str:
    """A last line that says it worked, and that would read the same on another day."""
    ending = [line.strip() for line in strip_escapes(output[-1000:]).splitlines() if line.strip()]
    found = (_SUCCESS.search(line) for line in reversed(ending[-3:]))
    return next((match[0] for match in found if match), "")


def reversal(mattered: Sequence[Act], afterwards: Sequence[Act]) -> str:
    """The id of the event that took back the edits or the set-up that a fix rested on."""
    edits = [act.event for act in mattered if act.event.is_edit]
    installed = {
        w for act in mattered for s in act.steps if s.family == "install" for w in s.operands
    }
    names = {re.split(r"[/\\]", edit.path)[-1] for edit in edits}
    if not (edits or installed):
        return ""
    paths, committed = {edit.path for edit in edits}, False
    for act in (act for act in afterwards if act.worked):
        if act.event.path in paths and any(_undoes(act.event, edit) for edit in edits):
            return act.event.id
        for step in act.steps if _MAY_UNDO.search(act.event.command) else ():
            committed |= step.goal == "git commit"
            given = {re.split(r"[/\\]", operand)[-1] for operand in step.operands}
            discards = step.goal in ("git checkout", "git restore") and bool(given & {".", *names})
            discards = discards or (step.goal == "git reset" and "--hard" in step.flags)
            reverts = (
                step.goal == "git revert"
                if committed
                else discards and "--staged" not in step.flags
            )
            if (edits and reverts) or (_UNINSTALLS.search(step.goal) and given & installed):
                return act.event.id
    return ""


def _undoes(later: Event, edit: Event) -> bool:
    if later.path != edit.path or not (later.diff and edit.diff):
        return False
    added, removed = (_changed(edit.diff, sign) for sign in "+-")
    return bool(added or removed) and (added, removed) == (
        _changed(later.diff, "-"),
        _changed(later.diff, "+"),
    )


def _changed(diff: str, sign: str) -> set[str]:
    lines = (line for line in diff.splitlines() if not line.startswith(("+++ ", "--- ")))
    return {line[1:].strip() for line in lines if line.startswith(sign)} - {""}
