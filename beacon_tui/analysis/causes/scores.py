"""How likely one occurrence is to be a lesson: something a future agent here should be told."""

from difflib import SequenceMatcher

from beacon_index.model import Event, Failure
from beacon_index.model.failures import Trouble
from beacon_tui.analysis.failures.remedies import compare
from beacon_tui.analysis.shell.commands import Step

WORTH_REVIEW = 0.5
WORTH_COUNTING = 0.2
"""Enough to be a lesson if it keeps happening."""

# The tools and the machine will be the same tomorrow. A guessed path and a bug will not.
_LASTING: dict[Trouble, float] = {
    "setup": 0.85,
    "access": 0.85,
    "tool": 0.8,
    "usage": 0.75,
    "network": 0.7,
    "shell": 0.6,
    "other": 0.55,
    "transient": 0.4,
    "code": 0.4,
    "path": 0.15,
}


def command_score(failure: Failure, part: Step | None, fix: Step | None) -> float:
    score = _LASTING[failure.trouble]
    if failure.verdict == "harmless" or part is None:
        return 0
    if failure.verdict == "edited":
        return 0.05
    if fix is None:
        return max(round(score / 2, 2), WORTH_COUNTING)
    change = compare(part, fix)
    if failure.verdict == "prepared":
        score = max(score, 0.65)
    elif failure.verdict == "retried":
        score = 0.8 if failure.escalated else 0.35
    elif _is_typo(part, fix):
        score = 0.1
    elif change.set_variables or change.unset_variables:
        score = max(score, 0.85)
    elif (
        part.goal == fix.goal
        and part.role == "work"
        and (change.added_flags or change.other_launcher or (part.operands and not fix.operands))
    ):
        score = max(score, 0.65)
    elif part.goal != fix.goal or part.role != "work":
        score *= 0.85
    # The more the command changed, the less sure it is which change mattered.
    score *= 0.97 ** max(change.size - 1, 0)
    doubts = (0.3 if failure.reverted_by else 1) * (0.7 if failure.kind == "hidden" else 1)
    return round(max(score * doubts, WORTH_REVIEW * failure.by_hand), 2)


def call_score(failed: Event, again: Event | None) -> float:
    """How a tool's arguments are named is worth knowing. Which file or text was meant is not."""
    if failed.type != "mcp" or again is None:
        return 0.1
    names = [set(e.arguments) if isinstance(e.arguments, dict) else set() for e in (failed, again)]
    return 0.55 if names[0] != names[1] else 0.3


def _is_typo(part: Step, fix: Step) -> bool:
    """One word, with a letter or two wrong."""
    before, after = part.text.split(), fix.text.split()
    if len(before) != len(after):
        return False
    changed = [(a, b) for a, b in zip(before, after, strict=True) if a != b]
    if len(changed) != 1:
        return False
    wrong, right = (word[:200] for word in changed[0])
    # `python3` for `python`, `./tool` for `tool` and added quotes are about the machine.
    if right.strip("./0123456789'\"") == wrong.strip("./0123456789'\""):
        return False
    return sorted(wrong) == sorted(right) or SequenceMatcher(None, wrong, right).ratio() > 0.85
