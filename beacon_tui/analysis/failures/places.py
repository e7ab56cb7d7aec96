"""Paths that were right, but were looked for from the wrong place."""

import re
from collections.abc import Sequence

from beacon_index.model import Event
from beacon_index.model.failures import Misplaced
from beacon_index.text.symptoms import NO_PATH, named_in, symptom
from beacon_tui.analysis.shell.commands import steps

_NEXT_CALLS = 4


def misplaced(failed: Event, error: str, later: Sequence[Event]) -> tuple[Misplaced, Event | None]:
    """How the missing path was off, with the later call that reached it."""
    if symptom(error).template != NO_PATH or not (path := _slashed(named_in(error))):
        return "", None
    worked = [e for e in later if e.command or e.path][:_NEXT_CALLS]
    worked = [e for e in worked if e.outcome == "ok" and named_in(error) not in e.output[:2000]]
    if re.match(r"/|~|\w:", path):
        moved = next((e for e in worked if other_root(path, _slashed(e.path))), None)
        return ("root", moved) if moved else ("", None)
    if not failed.command:
        return "", None
    if any(
        step.goal == "cd" and path in map(_slashed, step.operands) for step in steps(failed.command)
    ):
        return "directory", None
    # The same path under another `cd`, or with more or fewer folders in front.
    name = re.escape(path.rpartition("/")[2])
    for event in worked:
        for found in re.findall(rf"[^\s'\"=]*(?<![\w.-]){name}(?![\w.-])", _slashed(event.title)):
            is_moved = _directory(event) != _directory(failed) or found != path
            if is_moved and (f"/{found}".endswith(f"/{path}") or f"/{path}".endswith(f"/{found}")):
                return "directory", event
    return "", None


def other_root(wrong: str, right: str) -> tuple[str, str] | None:
    """The two beginnings, if the paths differ only well before their ends."""
    one, other = wrong.split("/"), right.split("/")
    shared = next(
        (n for n, (a, b) in enumerate(zip(one[::-1], other[::-1], strict=False)) if a != b), 0
    )
    return ("/".join(one[:-shared]), "/".join(other[:-shared])) if shared >= 3 else None


def _slashed(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./").rstrip("/")


def _directory(event: Event) -> list[str]:
    return [step.directory for step in steps(event.command)][-1:]
