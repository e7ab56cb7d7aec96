"""The sessions whose edits produced a file's lines, and what led to each edit."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from beacon_index.grouping import grouped
from beacon_index.history import History
from beacon_index.history.edits import Ref, edits_in, git_commands, leading_up_to, writes_naming
from beacon_index.model import SECOND, Event, Trace, UserError
from beacon_index.model.text import counted
from beacon_tui.analysis.edits.authorship import (
    CONFIDENCES,
    Confidence,
    FileLines,
    FileRelation,
    passages,
)
from beacon_tui.analysis.shell.commits import Commit, commits_made
from beacon_tui.sessions.checkout import Checkout, authored, check_out, parse_target

MOST_EDITS = 10_000
_SHORT_PROMPT = 30
# Hooks, or a wait for approval, lie between a command's start and its commit.
_COMMIT_DELAY = 600 * SECOND
_SHA = re.compile(r"[0-9a-f]{7,64}")
_ROOTED = re.compile(r"/|[A-Za-z]:/")


class Claim(NamedTuple):
    """An edit that accounts for a line."""

    trace: Trace
    event: Event
    confidence: Confidence
    reason: str
    is_whole: bool
    path: str
    """Of the file that the edit wrote the line to."""

    @property
    def ref(self) -> Ref:
        return Ref(self.trace.id, self.event.id)

    @property
    def rank(self) -> tuple[int, bool, int]:
        """A sort key: confidence, then time. For whole-file writes the earliest one wins."""
        when = -self.event.timestamp if self.is_whole else self.event.timestamp
        return CONFIDENCES.index(self.confidence), not self.is_whole, when


class Story(NamedTuple):
    """What led to an edit, and the commit that followed it."""

    prompt: str
    earlier_prompt: str
    """Given where the prompt itself says little, as "go on" does."""
    reasoning: str
    said: str
    commit: Commit | None
    commit_is_confirmed: bool
    """Whether git says that the commit changed the file. If not, it is just the session's next."""


@dataclass
class Blame:
    checkout: Checkout
    asked: range | None
    claims: dict[int, list[Claim]] = field(default_factory=dict)
    """By line number, the best first."""
    edits: list[tuple[Trace, Event]] = field(default_factory=list)
    """Every edit of this very file, whether or not any of it is left."""
    is_partial: bool = False

    @property
    def numbers(self) -> range:
        return self.asked or range(1, len(self.checkout.lines or ()) + 1)

    def best(self, number: int) -> Claim | None:
        return next(iter(self.claims.get(number, ())), None)

    def authors(self) -> list[tuple[Claim, list[int]]]:
        """Each edit and the asked lines that it wrote, in the order of the file."""
        found: dict[tuple[Ref, str], tuple[Claim, list[int]]] = {}
        for number in self.numbers:
            if claim := self.best(number):
                found.setdefault((claim.ref, claim.confidence), (claim, []))[1].append(number)
        return list(found.values())

    def rivals(self, claim: Claim, numbers: Iterable[int]) -> list[Trace]:
        """Other sessions that wrote some of the same lines."""
        claims = (other for number in numbers for other in self.claims[number])
        return list({c.trace.id: c.trace for c in claims if c.trace.id != claim.trace.id}.values())

    @property
    def summary(self) -> str:
        if self.checkout.lines is None:
            return "the file is not there, so no lines were compared"
        authors = self.authors()
        if not authors:
            which = "this line" if len(self.numbers) == 1 else "these lines"
            return f"no recorded edit wrote {which}"
        sessions = counted(len({claim.trace.id for claim, _ in authors}), "session")
        matched = sum(len(numbers) for _, numbers in authors)
        return f"{matched:,} of {counted(len(self.numbers), 'line')} from {sessions}"

    def others(self) -> list[tuple[Trace, Event]]:
        """The last edit of each session that edited the file, but wrote none of the asked lines."""
        credited = {claim.trace.id for claim, _ in self.authors()}
        in_order = sorted(self.edits, key=lambda edit: edit[1].timestamp)
        last = {trace.id: (trace, event) for trace, event in in_order if trace.id not in credited}
        return sorted(last.values(), key=lambda edit: -edit[1].timestamp)


def blame(history: History, target: str) -> Blame:
    path, asked = parse_target(target)
    checkout = check_out(path)
    lines = checkout.lines or []
    if asked and checkout.lines is not None and asked[0] > len(lines):
        raise UserError(f"{path} ends at line {len(lines)}; give a line up to that.")
    result = Blame(checkout, asked and range(asked[0], min(asked[-1], len(lines)) + 1))
    traces = {trace.id: trace for trace in history.traces()}
    same_project = {name for name, trace in traces.items() if _is_same_project(trace, checkout)}
    names = list({posixpath.basename(name) for name in checkout.names})
    named = writes_naming(history, names, MOST_EDITS)
    nearby = edits_in(history, list(same_project), MOST_EDITS)
    result.is_partial = MOST_EDITS in (len(named), len(nearby))
    text = FileLines(lines)
    for trace_id, event in _loaded(history, {*named, *nearby}):
        mentions = any(name in event.diff or name in event.title for name in names)
        if trace_id in traces and (mentions or text.may_share_lines(event.diff)):
            _weigh(result, text, traces[trace_id], event, in_project=trace_id in same_project)
    if checkout.lines is None and not result.edits:
        raise UserError(f"{path} does not exist, and no session edited it; check the name.")
    for claims in result.claims.values():
        claims.sort(key=lambda claim: (claim.rank, claim.ref), reverse=True)
    _fill_blank_lines(result.claims, lines)
    return result


def own_part(checkout: Checkout, trace: Trace, edit: Event, claim: Claim | None) -> Event:
    """A patch of several files, cut down to the one that wrote the line, or else the blamed one."""
    try:
        files = PatchSet(edit.diff)
    except UnidiffParseError:
        return edit
    own = [
        file
        for file in files
        if (
            file.path == claim.path
            if claim
            else _relation(file.path, trace, edit, checkout, True) == "same"
        )
    ]
    if not 0 < len(own) < len(files):
        return edit
    rest = f"The same edit changed {counted(len(files) - len(own), 'other file')}."
    note = "\n".join(filter(None, [edit.note, rest]))
    return edit.model_copy(update={"diff": "".join(map(str, own)), "note": note})


def names_a_commit(target: str) -> bool:
    return bool(_SHA.fullmatch(target.strip().lower())) and not os.path.exists(target)  # noqa: PTH110


def sessions_that_committed(history: History, sha: str) -> list[tuple[Trace, Commit]]:
    """By hash; or by subject and time, where git was quiet or the commit has been rebased."""
    sha = sha.strip().lower()
    traces = {trace.id: trace for trace in history.traces()}
    when, subject = authored(sha) or (0, None)

    def is_near(event: Event) -> bool:
        return bool(when) and abs(event.timestamp - when) <= _COMMIT_DELAY

    made = [
        (traces[trace_id], commit, is_near(event))
        for trace_id, event in _loaded(history, git_commands(history, list(traces)))
        if sha[:7] in event.output or is_near(event)
        for commit in commits_made([event])
    ]
    found = [(trace, commit) for trace, commit, _ in made if commit.is_sha(sha)] or [
        (trace, commit) for trace, commit, near in made if near and commit.subject == subject
    ]
    if not found:
        raise UserError(f"{sha} is no file, nor a commit that a session made; check the name.")
    return found


class Stories:
    """Looks up what surrounds an edit, only when asked, since a file can have hundreds."""

    def __init__(self, history: History, checkout: Checkout | None = None) -> None:
        self._history = history
        self._changed_it = checkout.commits if checkout else {}
        self._commits: dict[str, list[Commit]] = {}

    def of(self, trace: Trace, edit: Event) -> Story:
        before = leading_up_to(self._history, Ref(trace.id, edit.id))
        prompts = [index for index, (kind, _) in enumerate(before) if kind == "user_message"]
        this_turn = dict(reversed(before[: prompts[0]] if prompts else before))

        def text(event_id: str | None) -> str:
            event = self._history.event(trace.id, event_id) if event_id else None
            return event.text.strip() if event else ""

        prompt, earlier = [*(text(before[index][1]) for index in prompts[:2]), "", ""][:2]
        later = [commit for commit in self.commits(trace) if commit.timestamp >= edit.timestamp]
        confirmed = next(filter(self._changed_the_file, later), None)
        return Story(
            prompt,
            earlier if len(prompt) < _SHORT_PROMPT else "",
            text(this_turn.get("agent_reasoning")),
            text(this_turn.get("agent_message")),
            confirmed or next(iter(later), None),
            confirmed is not None,
        )

    def commits(self, trace: Trace) -> list[Commit]:
        if trace.id not in self._commits:
            commands = _loaded(self._history, git_commands(self._history, [trace.id]))
            self._commits[trace.id] = commits_made(event for _, event in commands)
        return self._commits[trace.id]

    def _changed_the_file(self, commit: Commit) -> bool:
        """A rebase changes a commit's hash, but not its subject."""
        known = self._changed_it.items()
        return any(commit.is_sha(sha) or commit.subject == subject for sha, subject in known)


def spans(numbers: Iterable[int]) -> str:
    """Rising numbers, as "1-3, 7"."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ", ".join(f"{first}-{last}" if last > first else str(first) for first, last in runs)


def _weigh(result: Blame, text: FileLines, trace: Trace, event: Event, *, in_project: bool) -> None:
    checkout, claims = result.checkout, dict[int, Claim]()
    written = list(passages(event))
    # A patch can name a file first, and then change only others.
    goes_by_name = event.is_edit and not (written and event.operation == "modify")
    is_this_file = (
        goes_by_name and _relation(event.path, trace, event, checkout, in_project) == "same"
    )
    for passage in written:
        relation = _relation(passage.path, trace, event, checkout, in_project)
        is_this_file |= relation == "same"
        for index, confidence, reason in text.written_by(passage, relation):
            claim = Claim(trace, event, confidence, reason, passage.is_whole, passage.path)
            claims[index + 1] = max(claims.get(index + 1, claim), claim, key=lambda c: c.rank)
    for number, claim in claims.items():
        result.claims.setdefault(number, []).append(claim)
    if is_this_file:
        result.edits.append((trace, event))


def _loaded(history: History, refs: Iterable[Ref]) -> Iterator[tuple[str, Event]]:
    for trace_id, ids in grouped(refs).items():
        yield from ((trace_id, event) for event in history.events(trace_id, ids))


def _is_same_project(trace: Trace, checkout: Checkout) -> bool:
    """Most harnesses record no remote, so a clone that is elsewhere is known by its name."""
    theirs, ours = trace.project, checkout.project
    if theirs.id == ours.id or (
        theirs.path and checkout.path.is_relative_to(_slashed(theirs.path) or "/")
    ):
        return True
    both_have_remotes = theirs.remote_url and ours.remote_url
    return theirs.name == ours.name or (not both_have_remotes and theirs.name == checkout.root.name)


def _relation(
    path: str, trace: Trace, event: Event, checkout: Checkout, in_project: bool
) -> FileRelation:
    cwd, root = _slashed(trace.cwd), _slashed(trace.project.path)
    path = _slashed(path)
    if not _ROOTED.match(path):
        path = posixpath.normpath(posixpath.join(_slashed(event.cwd) or cwd or "/", path))
    if path == checkout.path.as_posix():
        return "same"
    for name in checkout.names:
        if path.endswith(f"/{name}"):
            # `docs/README.md` ends as `README.md` does, but what is left is no checkout's top.
            top = path.removesuffix(f"/{name}")
            is_worktree = posixpath.dirname(top).endswith("worktrees")
            if is_worktree or not any(
                top.startswith(f"{inside}/") for inside in (cwd, root) if inside
            ):
                return "same" if in_project else "counterpart"
    if not in_project:
        return "stranger"
    within = {path.removeprefix(f"{inside}/") for inside in (cwd, root)}
    return "sibling" if any(os.path.exists(checkout.root / name) for name in within) else "gone"  # noqa: PTH110


def _slashed(path: str) -> str:
    return path.replace("\\", "/").rstrip("/")


def _fill_blank_lines(claims: dict[int, list[Claim]], lines: list[str]) -> None:
    """Blank lines are an edit's if it wrote the lines on both sides."""
    written = [number for number, line in enumerate(lines, 1) if line.strip()]
    for above, below in pairwise(written):
        if above in claims and below in claims and claims[above][0].ref == claims[below][0].ref:
            claims.update(dict.fromkeys(range(above + 1, below), claims[above][:1]))
