"""Composes successive diffs of one file into one, without ever seeing the whole file.

Many harnesses number a hunk from the start of the snippet, so hunks are placed by their
content, and line numbers only back that up.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from beacon_index.text import diffs

_FILE_HEADER = re.compile(r"^--- ([^\t\n]*).*\n\+\+\+ ([^\t\n]*).*\n(?=@@)", re.MULTILINE)
_HUNK_HEADER = re.compile(r"^@@ -(\d{1,9})\S* \+(\d{1,9}).*\n", re.MULTILINE)
# Lines such as `}` are everywhere. An overlap needs this many characters to mean anything.
_TELLING = 24
_TELLING_AGAINST_NUMBERS = 80
_CONTEXT = 3


class Hunk(NamedTuple):
    lines: list[str]
    """Each starts with its mark: a space, + or -."""
    old_start: int = 1
    new_start: int = 1

    def marked(self, marks: str) -> list[str]:
        return [line[1:] for line in self.lines if line[0] in marks]


class FilePatch(NamedTuple):
    old_path: str
    new_path: str
    hunks: list[Hunk]


def patches(diff: str) -> list[FilePatch]:
    """Counts in the headers are ignored: redaction and clipping leave them wrong."""
    parts = _FILE_HEADER.split(diff)[1:]
    return [
        FilePatch(old, new, list(_hunks(body)))
        for old, new, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]


def _hunks(body: str) -> Iterator[Hunk]:
    parts = _HUNK_HEADER.split(body)[1:]
    for old, new, block in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        lines = (line or " " for line in block.removesuffix("\n").split("\n"))
        hunk = Hunk([line for line in lines if line[0] in " +-"], int(old), int(new))
        if hunk.marked("+-"):
            yield hunk


def _keys(lines: Sequence[str]) -> list[str]:
    """Formatters and some harnesses change the spacing between two edits."""
    return ["".join(line.split()) for line in lines]


@dataclass(eq=False)
class _Region:
    """A stretch of the file, as it first was and as it now is."""

    old: list[str]
    new: list[str]
    start: int
    """Its line in the file now; 1 or less may only mean that the hunk had no number."""
    recorded: Hunk | None = None
    """The hunk itself, while no other has touched it."""
    keys: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.keys = _keys(self.new)

    def offset_in(self, keys: list[str], start: int) -> int | None:
        """Where this region begins, counted from the first of `keys`, if the two overlap."""
        expected = self.start - start
        numbered = self.start > 1 and start > 1
        if (self.start > 1 or start > 1) and self._shared(keys, expected) is not None:
            return expected
        offsets = [-at for at, key in enumerate(self.keys) if keys and key == keys[0]]
        offsets += [at for at, key in enumerate(keys) if self.keys and key == self.keys[0]]
        found = []
        for offset in offsets:
            if shared := self._shared(keys, offset):
                weight = sum(map(len, shared))
                enough = _TELLING_AGAINST_NUMBERS if numbered else _TELLING
                if weight >= enough or (not numbered and weight and len(shared) == len(keys)):
                    found.append((-weight, abs(offset - expected), offset))
        return min(found)[2] if found else None

    def _shared(self, keys: list[str], offset: int) -> list[str] | None:
        first, last = max(offset, 0), min(offset + len(self.keys), len(keys))
        shared = keys[first:last]
        return (
            shared if first < last and shared == self.keys[first - offset : last - offset] else None
        )

    def clashes(self, hunk: Hunk) -> bool:
        """Whether a hunk that does not fit here still takes out lines that were put in here."""
        if self.start > 1 and hunk.new_start > 1:
            reach = max(len(self.new), len(hunk.lines))
            if abs(self.start - hunk.new_start) > reach:
                return False
        common = set(_keys(hunk.marked("-"))).intersection(self.keys).difference(_keys(self.old))
        return sum(map(len, common)) >= _TELLING_AGAINST_NUMBERS

    def hunks(self, shift: int) -> Iterator[Hunk]:
        start = max(self.start, 1)
        old_start = max(start - shift, 1) if start > 1 else 1
        if self.recorded:
            yield Hunk(self.recorded.lines, old_start, start)
            return
        matcher = SequenceMatcher(None, self.old, self.new, autojunk=len(self.new) > 1000)
        for group in matcher.get_grouped_opcodes(_CONTEXT):
            lines = []
            for tag, i, j, k, m in group:
                lines += [(" " if tag == "equal" else "-") + line for line in self.old[i:j]]
                lines += [] if tag == "equal" else [f"+{line}" for line in self.new[k:m]]
            yield Hunk(lines, old_start + group[0][1], start + group[0][3])


class NetDiff:
    def __init__(self) -> None:
        self._regions: list[_Region] = []
        self._whole = False

    def rewrite(self, lines: list[str]) -> bool:
        """The file now holds just these lines. False if that cannot join what came before."""
        if self._regions and not self._whole:
            return False
        self._regions, self._whole = [_Region([], lines, 1)], True
        return True

    def apply(self, hunks: Sequence[Hunk]) -> list[Hunk]:
        """Returns the hunks from the first that does not fit what is known of the file."""
        fresh: set[_Region] = set()
        for index, hunk in enumerate(hunks):
            if not self._apply(hunk, fresh):
                return list(hunks[index:])
        return []

    def hunks(self) -> list[Hunk]:
        found: list[Hunk] = []
        shift = 0
        for region in sorted(self._regions, key=lambda region: region.start):
            found += region.hunks(shift)
            shift += len(region.new) - len(region.old)
        return found

    def _apply(self, hunk: Hunk, fresh: set[_Region]) -> bool:
        before, after = hunk.marked(" -"), hunk.marked(" +")
        keys = _keys(before)
        # Neighbouring hunks of one edit can look alike, but they are different places.
        earlier = [region for region in self._regions if region not in fresh or not region.recorded]
        touched = self._touched(earlier, keys, hunk.new_start)
        if not touched and (widened := self._widened(earlier, before, after)):
            touched, before, after = widened
        elif self._whole and not (touched and _covers(*touched[0], len(before))):
            return False
        joined = [region for _, region in touched]
        if any(region.clashes(hunk) for region in earlier if region not in joined):
            return False
        merged = _merge(touched, before, after) if touched else None
        merged = merged or _Region(before, after, hunk.new_start, hunk)
        if merged.start <= 1 < hunk.new_start and not self._whole:
            merged.start = hunk.new_start + min(touched[0][0], 0)
        self._regions = [region for region in self._regions if region not in joined]
        for region in self._regions:
            if region.start > merged.start:
                region.start = max(region.start + len(after) - len(before), 2)
        self._regions.append(merged)
        fresh.add(merged)
        return True

    @staticmethod
    def _touched(regions: list[_Region], keys: list[str], start: int) -> list[tuple[int, _Region]]:
        found = [(at, r) for r in regions if (at := r.offset_in(keys, start)) is not None]
        touched: list[tuple[int, _Region]] = []
        # If two regions match the same lines, take the one nearer to the hunk's line number.
        for at, region in sorted(found, key=lambda one: abs(one[1].start - start - one[0])):
            if all(at >= to + len(r.new) or to >= at + len(region.new) for to, r in touched):
                touched.append((at, region))
        return sorted(touched, key=lambda one: one[0])

    @staticmethod
    def _widened(
        regions: list[_Region], before: list[str], after: list[str]
    ) -> tuple[list[tuple[int, _Region]], list[str], list[str]] | None:
        """A replaced snippet may begin and end in the middle of a line."""
        snippet = "\n".join(before)
        for region in regions if len(snippet.strip()) > 3 else ():
            text = "\n".join(region.new)
            if text.count(snippet) == 1 and snippet not in "\n".join(region.old):
                return (
                    [(0, region)],
                    region.new,
                    text.replace(snippet, "\n".join(after)).split("\n"),
                )
        return None


def _covers(offset: int, region: _Region, length: int) -> bool:
    return offset <= 0 and offset + len(region.new) >= length


def _merge(touched: list[tuple[int, _Region]], before: list[str], after: list[str]) -> _Region:
    old: list[str] = []
    reached = 0
    for offset, region in touched:
        old += before[reached : max(offset, 0)] + region.old
        reached = offset + len(region.new)
    old += before[reached:]
    (first_at, first), (last_at, last) = touched[0], touched[-1]
    new = first.new[: max(-first_at, 0)] + after + last.new[len(before) - last_at :]
    return _Region(old, new, first.start - max(first_at, 0) if first.start > 1 else 1)


def unified(path: str, hunks: Sequence[Hunk]) -> str:
    return diffs.file_diff(path, (diffs.hunk(*hunk) for hunk in hunks))
