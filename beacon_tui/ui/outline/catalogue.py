"""The kind of each event in a trace, as one byte each, so that `bytes.find` can search them."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from beacon_index.model import SECOND, Failure, Line

LONG_PAUSE = 120 * SECOND
# QUIET is bookkeeping, such as token counts, which has no row unless the user asks.
PROMPT, EDIT, QUIET = b"p", b"e", b"q"
KINDS = {
    "prompts": PROMPT,
    "replies": b"a",
    "reasoning": b"t",
    "commands": b"cC",
    "edits": EDIT,
    "reads": b"fF",
    "tools": b"oO",
    "MCP calls": b"m",
    "approvals": b"k",
    "errors": b"x",
    "session": b"s",
}
"""The codes of each kind. A capital marks a successful call that only read something."""

_CODES = {
    "user_message": "p",
    "agent_message": "a",
    "agent_reasoning": "t",
    "command": "c",
    "tool_call": "o",
    "tool_result": "o",
    "mcp": "m",
    "approval": "k",
    "error": "x",
}
_WORTH_A_ROW = ("session.compacted", "session.interrupted", "session.rewound", "subagent.task")
_READERS = r"(?:cat|head|tail|nl|ls|rg|grep|wc|pwd|tree|sed -n|git (?:status|diff|log|show))"
_ARGUMENTS = r"""(?: (?:[^;&|<>`$'"]|'[^']*'|"[^"`$]*")*+)?"""
_READ_ONLY = {
    "c": re.compile(rf"(?:(?:cd|{_READERS}){_ARGUMENTS}(?:&&|[|;]) *)*{_READERS}{_ARGUMENTS}"),
    "o": re.compile(r"(?i)(?:grep|glob|ls|find|read|search_files|list_dir(?:ectory)?)(?: .*)?"),
    "f": re.compile(".*"),
}
_STRIDE = 2048


class Catalogue(NamedTuple):
    """Positions count from 0, in `lines`, and each list of them is in order."""

    lines: Sequence[Line] = ()
    codes: bytes = b""
    numbers: dict[str, int] = {}
    """Each event's position, plus one."""
    pauses: list[int] = []
    failures: Sequence[Failure] = ()
    failure_of: dict[str, Failure] = {}
    failure_positions: list[int] = []
    pair_starts: list[int] = []
    pair_ends: list[int] = []

    def position(self, event_id: str | None) -> int | None:
        number = self.numbers.get(event_id or "")
        return number - 1 if number else None

    def turn(self, position: int) -> range:
        """From a prompt up to the next."""
        start, stop = (
            self.codes.rfind(PROMPT, 0, position + 1),
            self.codes.find(PROMPT, position + 1),
        )
        return range(max(start, 0), stop if stop > 0 else len(self.codes))

    def pause_before(self, position: int) -> int:
        """How long nothing but bookkeeping happened before this event."""
        earlier = position - 1
        while earlier >= 0 and self.codes[earlier] in QUIET:
            earlier -= 1
        since = self.lines[earlier].timestamp if earlier >= 0 else 0
        return self.lines[position].timestamp - since if since else 0

    def with_lines(self, lines: Sequence[Line], unchanged: int) -> "Catalogue":
        """The first `unchanged` lines are as they were. Call `with_failures` afterwards."""
        fresh = range(unchanged, len(lines))
        numbers = self.numbers.copy() if unchanged else {}
        for line in self.lines[unchanged:] if unchanged else ():
            del numbers[line.id]
        numbers.update((lines[at].id, at + 1) for at in fresh)
        codes = self.codes[:unchanged] + "".join(_code(lines[at]) for at in fresh).encode()
        new = Catalogue(lines, codes, numbers, self.pauses[: bisect_left(self.pauses, unchanged)])
        new.pauses.extend(
            at for at in fresh if codes[at] not in QUIET and new.pause_before(at) >= LONG_PAUSE
        )
        return new

    def with_failures(self, failures: Sequence[Failure]) -> "Catalogue":
        at = self.numbers
        listed = [failure for failure in failures if failure.event_id in at]
        fixes = [(f.fix_event_id, f) for f in failures if f.fix_event_id and not f.is_the_users]
        pairs = [(at[f.event_id], at[fix]) for fix, f in fixes if f.event_id in at and fix in at]
        return self._replace(
            failures=failures,
            failure_of=dict(reversed(fixes)) | {f.event_id: f for f in listed},
            failure_positions=sorted(at[f.event_id] - 1 for f in listed if f.verdict != "harmless"),
            pair_starts=sorted(start - 1 for start, _ in pairs),
            pair_ends=sorted(end - 1 for _, end in pairs),
        )


def shared_start(old: Sequence[Line], new: Sequence[Line]) -> int:
    """How many lines the two begin with alike. Slices compare far faster than single lines."""
    if old is new:
        return len(new)
    at, most = 0, min(len(old), len(new))
    while at + _STRIDE <= most and old[at : at + _STRIDE] == new[at : at + _STRIDE]:
        at += _STRIDE
    while at < most and old[at] == new[at]:
        at += 1
    return at


def _code(line: Line) -> str:
    went_wrong = line.outcome in ("failed", "denied", "cancelled")
    if line.type == "file":
        code = "f" if line.label == "read" else "e"
    else:
        code = _CODES.get(line.type) or ("s" if went_wrong or line.action in _WORTH_A_ROW else "q")
    only_read = code in _READ_ONLY and not went_wrong and _READ_ONLY[code].fullmatch(line.title)
    return code.upper() if only_read else code
