"""The edits that show best how a project answers a lint rule."""

import re
from collections import Counter
from collections.abc import Sequence

from beacon_index.model import Failure
from beacon_index.model.failures import LintFix

_TOKEN = re.compile(r"\w+|[=!<>?&|.]{2,3}")


def usual_fix(failures: Sequence[Failure], rule: str) -> LintFix | None:
    """A change of one line that adds what the fixes of most sessions add, if they agree."""
    fixes = [(name, fix) for name, fix in _fixes(failures, rule) if not fix.exception]
    sessions = len({name for name, _ in fixes})
    voted = {(token, name) for name, fix in fixes for token in _gained(fix)}
    votes = Counter(token for token, _ in voted)
    agreed = {token for token, count in votes.items() if count > max(sessions / 2, 1)}
    plain = (fix for _, fix in fixes if fix.before and "\n" not in fix.before + fix.after)
    return min(
        (fix for fix in plain if agreed and agreed <= _gained(fix)),
        key=lambda fix: (len(fix.after), fix),
        default=None,
    )


def usual_exception(failures: Sequence[Failure], rule: str) -> str:
    """A line that turns the rule off, if that is how most of these failures ended."""
    lines = [fix.exception for _, fix in _fixes(failures, rule) if fix.exception]
    return min(sorted(lines), key=len) if 2 * len(lines) > len(failures) else ""


def _fixes(failures: Sequence[Failure], rule: str) -> list[tuple[str, LintFix]]:
    return [(f.trace_id, fix) for f in failures for fix in f.lint_fixes if fix.rule == rule]


def _gained(fix: LintFix) -> set[str]:
    return set(_TOKEN.findall(fix.after)) - set(_TOKEN.findall(fix.before))
