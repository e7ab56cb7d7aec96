"""Which lines of a file an edit wrote, judged by content alone: line numbers are never trusted."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchSet

from beacon_index.model import Event
from beacon_index.text.words import words
from beacon_tui.analysis.shell.parsing import simple_commands, unquoted

Confidence = Literal["low", "medium", "high"]
CONFIDENCES: tuple[Confidence, ...] = ("low", "medium", "high")
FileRelation = Literal["same", "gone", "sibling", "counterpart", "stranger"]
"""The edited file is this one; another of its project, since gone or still there; or one in
another project, at the same path or not."""

_MOST_REPEATS = 30
_KEYWORDS = frozenset(
    "return else end pass break continue try finally default done fi do then nil null none true "
    "false undefined err div if".split()
)


class Passage(NamedTuple):
    """Lines as they stood together after an edit, without blank ones or their white space."""

    path: str
    lines: list[str]
    added: list[bool]
    is_whole: bool
    """Written with no record of what was there, so some lines may be older than the edit."""


class Match(NamedTuple):
    line_index: int
    confidence: Confidence
    reason: str


class _Run(NamedTuple):
    weight: int
    start: int
    shift: int
    length: int


def passages(event: Event) -> Iterator[Passage]:
    if event.diff:
        with suppress(UnidiffParseError):
            for file in (files := PatchSet(event.diff)):
                path = event.path if event.path and len(files) == 1 else file.path
                yield from (_passage(path, hunk) for hunk in file)
    elif event.command:
        for path, text in _redirected(event.command):
            lines = [line for line in map(_bare, text.split("\n")) if line]
            yield Passage(path, lines, [True] * len(lines), True)


class FileLines:
    """A file's lines, ready to be compared with many passages."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._indexes = [index for index, line in enumerate(lines) if line.strip()]
        self._lines = [_bare(lines[index]) for index in self._indexes]
        self._weights = [_weight(lines[index]) for index in self._indexes]
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, line in enumerate(self._lines):
            if self._weights[place]:
                self._places[line].append(place)

    def may_share_lines(self, text: str) -> bool:
        """A quick test of a diff, which spares parsing most of them."""
        return any(_bare(line[1:]) in self._places for line in text.split("\n"))

    def written_by(self, passage: Passage, relation: FileRelation) -> Iterator[Match]:
        """Each added line goes to the one place where most of its neighbours are with it."""
        runs = sorted(self._runs(passage.lines), reverse=True)
        alike = Counter((run.start, run.length) for run in runs)
        used: set[int] = set()
        taken: set[int] = set()
        for run in runs:
            span = range(run.start, run.start + run.length)
            telling = sum(self._weights[at + run.shift] > 0 for at in span)
            is_ambiguous = alike[run.start, run.length] > 1
            verdict = _judged(relation, run, telling, len(passage.lines), is_ambiguous)
            for at in span:
                if verdict and at not in used and at + run.shift not in taken:
                    used.add(at)
                    taken.add(at + run.shift)
                    if passage.added[at]:
                        yield Match(self._indexes[at + run.shift], *verdict)

    def _runs(self, lines: list[str]) -> Iterator[_Run]:
        """Runs of equal lines. Each needs a distinctive line, so `}` never matches alone."""
        own, reached = self._lines, dict[int, int]()
        for seed, line in enumerate(lines):
            places = self._places.get(line, ())
            for shift in (place - seed for place in places if len(places) <= _MOST_REPEATS):
                if seed < reached.get(shift, 0):
                    continue
                start, end = seed, seed + 1
                while min(start, start + shift) > 0 and lines[start - 1] == own[start + shift - 1]:
                    start -= 1
                while end < min(len(lines), len(own) - shift) and lines[end] == own[end + shift]:
                    end += 1
                reached[shift] = end
                weight = sum(self._weights[start + shift : end + shift])
                yield _Run(weight, start, shift, end - start)


def _judged(
    relation: FileRelation, run: _Run, telling: int, size: int, is_ambiguous: bool
) -> tuple[Confidence, str] | None:
    together = f"{run.length} lines match together" if run.length > 1 else "one line matches"
    if is_ambiguous:
        is_worth_telling = relation == "same" and run.weight >= 30
        return ("low", f"{together}, in more than one place") if is_worth_telling else None
    if relation == "same":
        if telling >= 3 or run.weight >= (20 if telling > 1 or run.length == size else 40):
            return "high", f"{together} in this file"
        if run.length == size or run.weight >= 16:
            return "medium", f"{together} in this file"
        return "low", f"{together}, but is short and has other neighbours now"
    is_block = telling >= 3 and run.weight >= 50
    where, is_likely, is_possible = {
        "gone": ("a file since renamed or removed", is_block, run.weight >= 25),
        "sibling": ("another file of the project", telling >= 8, is_block and run.weight >= 100),
        "counterpart": ("this path in what may be another clone", is_block, run.weight >= 25),
        "stranger": ("a file of this name in another project", False, telling >= 8),
    }[relation]
    if is_likely or is_possible:
        return "medium" if is_likely else "low", f"{together}, written in {where}"
    return None


def _passage(path: str, hunk: Hunk) -> Passage:
    # A line that is taken out and put back, perhaps indented anew, was not written here.
    removed = Counter(_bare(line.value) for line in hunk if line.is_removed)
    lines, added = [], []
    for line in hunk.target_lines():
        if text := _bare(line.value):
            lines.append(text)
            added.append(line.is_added and removed[text] <= 0)
            removed[text] -= line.is_added
    return Passage(path, lines, added, hunk.source_length == 0)


def _redirected(command: str) -> Iterator[tuple[str, str]]:
    """Each file that a command fills from a here-document or `echo`, with the text."""
    if not any(sign in command for sign in ("<<", "echo", "printf")):
        return
    piped = ""
    for simple in simple_commands(command, limit=len(command)):
        program, *arguments = map(unquoted, simple.words or ("",))
        text = simple.heredoc or (piped if simple.filters and "tee" in simple.words else "")
        if program in ("echo", "printf"):
            text = "\n".join(arguments).replace("\\n", "\n")
        target = arguments[-1] if "tee" in simple.words and arguments else simple.writes
        if text and target:
            yield target, text
        piped = text


def _bare(line: str) -> str:
    """The line without the spacing, quote style and punctuation that a formatter may change."""
    return "".join(line.split()).replace("'", '"').lstrip("\ufeff").rstrip(",;")


def _weight(line: str) -> int:
    """How distinctive a line is: the length of its words, or 0 for a line such as `else`."""
    found = words(line)
    weight = sum(len(word.encode()) for word in found)
    return weight if weight > 1 and not _KEYWORDS.issuperset(found) else 0
