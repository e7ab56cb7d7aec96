"""The line of a command's output that is the error, and a signature to know it again by."""

import re

from beacon_index.model import digest, one_line, strip_escapes

_LINES_READ = 400
# From the most telling kind of line to the least. Python puts its error last, most tools first.
_EXCEPTION = re.compile(r"^\W{0,4}(?:E\s+)?[\w.]*(?:Error|Exception): \S")
_CAUSES = (
    re.compile(
        r"(?i)command not found|no such file|permission denied|not permitted|not recognized"
        r"|(?:^|[\s:\]])(?:error|fatal|panic)(?:\[\w+\]| \w+\d+)?: \S"
    ),
    re.compile(r"(?i)^\S+:\d+(?::\d+)?:? \S|\b(?:cannot|could not|unable to|unknown|invalid)\b"),
    re.compile(r"(?i)\b(?:error|fail(?:ed|ure)?|not found|denied|refused|timed out)\b"),
)
_INCIDENTAL = re.compile(r"(?:[A-Za-z]:)?[\w.~@-]*[/\\][^\s:'\"]*|\b[0-9a-f]{7,}\b|\d+")


def error_line(output: str) -> str:
    lines = [line.strip()[:400] for line in strip_escapes(output).splitlines() if line.strip()]
    if len(lines) > _LINES_READ:
        lines = lines[: _LINES_READ // 2] + lines[-_LINES_READ // 2 :]
    candidates = [
        filter(_EXCEPTION.search, reversed(lines)),
        *(filter(cause.search, lines) for cause in _CAUSES),
        reversed(lines),
    ]
    return one_line(next((line for found in candidates for line in found), ""))


def signature(error: str, goal: str) -> str:
    """Equal when the same error comes with other paths and numbers."""
    return digest(_INCIDENTAL.sub("_", error).lower() if error else goal)
