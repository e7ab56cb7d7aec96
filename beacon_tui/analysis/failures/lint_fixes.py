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


class _Finding(NamedTuple):
    rule: str
    file_name: str | None
    line: int

    def distance(self, change: _Change) -> int:
        return max(change.lines.start - self.line, self.line - change.lines.stop + 1, 0)

    def is_in_file_of(self, change: _Change) -> bool:
        return self.file_name in (None, change.file_name)


def lint_fixes(error_lines: Sequence[str], events: Sequence[Event]) -> list[LintFix]:
    """At most one for each rule that was broken."""
    findings = [
        _Finding(seen.subject, place[1], int(place[2]))
        for line in error_lines
        if (seen := symptom(line)).template == RULE and (place := _PLACE.search(plain(line)))
    ]
    if not findings:
        return []
    changes = [change for event in events for change in _changes(event)]
    found: dict[str, LintFix] = {}
    for finding in findings:
        change = _answer(finding, findings, changes)
        if change and len(change.before) + len(change.after) <= _LONGEST_CHANGE:
            found.setdefault(finding.rule, LintFix(finding.rule, change.before, change.after))
    return list(found.values())


def _answer(finding: _Finding, findings: list[_Finding], changes: list[_Change]) -> _Change | None:
    own = sorted(filter(finding.is_in_file_of, changes), key=finding.distance)
    for change in own:
        if LintFix(finding.rule, change.before, change.after).exception:
            return change
    # Many harnesses record no line numbers, and then only a lone change is surely the answer.
    if not own or (own[1:] and finding.distance(own[0]) > _DRIFT):
        return None
    nearest = min(one.distance(own[0]) for one in findings if one.is_in_file_of(own[0]))
    return own[0] if finding.distance(own[0]) == nearest else None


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
