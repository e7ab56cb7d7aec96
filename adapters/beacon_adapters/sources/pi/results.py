"""What a tool's result says of its call."""

import re
from collections.abc import Iterator

from beacon_adapters.sources.kit.fields import Json, text
from beacon_adapters.sources.kit.sink import exit_outcome
from beacon_index.model import Outcome
from beacon_index.text import diffs

_EXITED = re.compile(r"\(?(?:Command|Process) exited with code (-?\d{1,10})[).]?")
_CANCELLED = re.compile(
    r"(?:Command|Operation|Request|This operation|Tool execution) (?:was )?(?:aborted|cancelled)"
    r"|Skipped due to queued|Aborted"
)
_BROKEN = re.compile(
    r"^(?:Command (?:timed out|terminated|failed)|Validation failed|Working directory does not"
    r"|Tool \S+ not found|spawn )",
    re.MULTILINE,
)
_REFUSED = re.compile(
    r"\b(?:blocked|declined|rejected|not allowed|(?<!permission )denied|is protected)\b",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"([-+ ]) *(\d{1,9})(?: (.*))?")


def split_exit_code(output: str) -> tuple[str, int | None]:
    body, _, last = output.rstrip().rpartition("\n")
    exited = _EXITED.fullmatch(last)
    return (body.rstrip(), int(exited[1])) if exited else (output, None)


def error(output: str, kind: str) -> tuple[Outcome, Json]:
    """`isError` also covers calls that were cancelled, or that an extension stopped."""
    body, code = split_exit_code(output)
    if kind == "command" and code is not None:
        return exit_outcome(code), {"output": body, "exit_code": code}
    outcome: Outcome = "failed"
    if _CANCELLED.match(output.rstrip().rpartition("\n")[2]):
        outcome = "cancelled"
    elif kind == "command" and not _BROKEN.search(output):
        # An extension gives its reason in any words that it likes.
        outcome = "denied" if _REFUSED.search(output) else "unknown"
    elif output.startswith(("Blocked", "Tool execution was blocked")):
        outcome = "denied"
    return outcome, {"output": output}


def edit_diff(details: Json, output: str) -> str:
    """The edit with the file's own line numbers. The cursor keeps no path; the result names it."""
    if patch := text(details, "patch"):
        return diffs.mended(patch, "file")
    named = re.fullmatch(r"Successfully replaced .+? in (.+?)\.(?: Changed .*)?", output)
    return diffs.file_diff(named[1], _hunks(text(details, "diff"))) if named else ""


def _hunks(listing: str) -> Iterator[str]:
    """Each line has a mark and a number: the new file's for an added line, else the old one's."""
    shift = 0
    for part in re.split(r"(?m)^ +\.\.\.$", listing):
        rows = [row for row in map(_NUMBERED.fullmatch, part.split("\n")) if row]
        marks = [row[1] for row in rows]
        if "+" in marks or "-" in marks:
            start = max(int(rows[0][2]) - shift * (marks[0] == "+"), 1)
            lines = [row[1] + (row[3] or "") for row in rows]
            yield diffs.hunk(lines, start, max(start + shift, 1))
            shift += marks.count("+") - marks.count("-")
