"""Which of the edits between a failed lint and its passing answered each finding."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from beacon_index.model import Event
from beacon_index.model.failures import LintFix
from beacon_index.text.symptoms import RULE, plain, symptom
from beacon_tui.analysis.edits.changes import edits

# ESLint names the file on a line of its own, so a finding may have only a line number.
_PLACE = re.compile(r"(?:([^\s/\\]+\.\w+):|^)(\d{1,9})\b")
_DRIFT = 3
"""How far an earlier edit may have moved the line."""
_LONGEST_CHANGE = 240


class _Change(NamedTuple):
    """Lines that one edit replaced in one place."""

    file_name: str
    lines: range
    before: str
    after: str


def lint_fixes(error_lines: Sequence[str], events: Sequence[Event]) -> list[LintFix]:
    """At most one for each rule that was broken."""
    findings = [(seen.subject, x) for x in error_lines if (seen := symptom(x)).template == RULE]
    changes = [change for event in events if findings for change in _changes(event)]
    found: dict[str, LintFix] = {}
    for rule, line in findings:
        place = _PLACE.search(plain(line))
        change = place and _answer(rule, place[1], int(place[2]), changes)
        if change and len(change.before) + len(change.after) <= _LONGEST_CHANGE:
            found.setdefault(rule, LintFix(rule, change.before, change.after))
    return list(found.values())


def _answer(rule: str, name: str | None, number: int, changes: list[_Change]) -> _Change | None:
    def distance(change: _Change) -> int:
        return max(change.lines.start - number, number - change.lines.stop + 1, 0)

    own = [change for change in changes if name in (None, change.file_name)]
    exempting = (one for one in own if LintFix(rule, one.before, one.after).exception)
    near = sorted((change for change in own if distance(change) <= _DRIFT), key=distance)
    # Many harnesses record no line numbers, so only a lone change is surely the answer.
    return next(exempting, None) or next(iter(near), own[0] if len(own) == 1 else None)


def _changes(event: Event) -> Iterator[_Change]:
    for edit in edits(event):
        for hunk in edit.hunks:
            number = hunk.old_start
            for is_context, group in groupby(hunk.lines, lambda line: line[0] == " "):
                run = hunk._replace(lines=list(group))
                start, number = number, number + len(run.marked(" -"))
                if not is_context:
                    before, after = ("\n".join(map(str.strip, run.marked(m))) for m in "-+")
                    lines = range(start, max(number, start + 1))
                    yield _Change(edit.path.rpartition("/")[2], lines, before, after)
