"""Each harness's way of describing an edit, as a unified diff."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

# difflib is quadratic at worst; past this an edit is shown as all out, all in.
_MOST_COMPARED_LINES = 2000
_PATCH_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)$", re.MULTILINE)
_MARKS = ("+", "-", " ", "\\ No newline at end of file")
_FILE_HEADER = re.compile(r"^--- (.*)\n\+\+\+ (.*)$", re.MULTILINE)
_HUNK_HEADER = re.compile(r"^@@(?: -(\d{1,9})\S* \+(\d{1,9}))?.*$", re.MULTILINE)


def file_diff(path: str, hunks: Iterable[str]) -> str:
    body = "".join(hunks)
    return f"--- {path}\n+++ {path}\n{body}" if body else ""


def hunk(lines: Sequence[str], old_start: int = 1, new_start: int = 1) -> str:
    old = sum(not line.startswith(("+", "\\")) for line in lines)
    new = sum(not line.startswith(("-", "\\")) for line in lines)
    header = f"@@ -{old_start if old else 0},{old} +{new_start if new else 0},{new} @@"
    return "\n".join([header, *(line or " " for line in lines), ""]) if lines else ""


def replacement(old: str, new: str) -> str:
    """The hunks that turn one text into another. Line numbers count from the text's start."""
    before, after = _lines(old), _lines(new)
    if not before or not after or len(before) + len(after) > _MOST_COMPARED_LINES:
        return hunk([f"-{line}" for line in before] + [f"+{line}" for line in after])
    return "".join(
        f"{line}\n" for line in list(difflib.unified_diff(before, after, lineterm=""))[2:]
    )


def apply_patch(patch: str) -> dict[str, str]:
    """The event fields for a patch in the `*** Begin Patch` format."""
    parts = _PATCH_FILE.split(patch)[1:]
    files = list(zip(parts[::3], map(str.strip, parts[1::3]), parts[2::3], strict=True))
    diffs = []
    for _, path, body in files:
        diffs.append(file_diff(path, _recounted(re.sub(r"(?m)^\*\*\* .*$", "@@", body))))
    verb, path, _ = files[0] if files else ("Update", "", "")
    operation = {"Add": "create", "Update": "modify", "Delete": "delete"}[verb]
    return {"path": path, "operation": operation, "diff": "".join(diffs)}


def mended(diff: str, path: str) -> str:
    """A diff that parses, from one that lacks its headers or has lost some of its lines."""
    if not diff.strip():
        return ""
    diff = diff.removesuffix("\n") + "\n"
    with suppress(UnidiffParseError):
        if (files := PatchSet(diff)) and all(files):
            return diff
    headless, *named = _FILE_HEADER.split(diff)
    sections = zip(named[1::3], named[2::3], strict=True) if named else [(path, headless)]
    return "".join(file_diff(name or "file", _recounted(body)) for name, body in sections)


def _recounted(body: str) -> Iterator[str]:
    parts = ["", "", *_HUNK_HEADER.split(body)]
    for old, new, block in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        lines = _lines(block.strip("\n"))
        marked = [line if line.startswith(_MARKS) else f" {line}" for line in lines]
        yield hunk(marked, int(old or 1), int(new or 1))


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
