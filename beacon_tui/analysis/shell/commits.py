"""The git commits that a session made, as its commands and their output tell."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from beacon_index.model import Event, strip_escapes
from beacon_tui.analysis.shell.parsing import simple_commands, unquoted

_MAKES_COMMITS = frozenset({"commit", "cherry-pick", "revert", "merge", "rebase"})
_ANNOUNCED = re.compile(
    r"^\[(detached HEAD|\S+)(?: \([^)\n]+\))? ([0-9a-f]{7,64})\] (.*?)\r?$", re.MULTILINE
)
_MESSAGE_FLAG = re.compile(r"-[a-z]*m|--message")
_HERE_OPENING = re.compile(r"\A\$\(cat <<.*\n")


class Commit(NamedTuple):
    """`sha` and `branch` are empty where git was quiet, or its output was not recorded."""

    sha: str
    branch: str
    subject: str
    event_id: str
    timestamp: int

    def is_sha(self, sha: str) -> bool:
        return bool(self.sha) and (sha.startswith(self.sha) or self.sha.startswith(sha))


def commits_made(events: Iterable[Event]) -> list[Commit]:
    return [commit for event in events if "git" in event.command for commit in _commits(event)]


def _commits(event: Event) -> Iterator[Commit]:
    announced = _ANNOUNCED.findall(strip_escapes(event.output))
    if not (announced or "commit" in event.command):
        return
    calls = [
        simple.words
        for simple in simple_commands(event.command)
        if "git" in simple.words and _MAKES_COMMITS.intersection(simple.words)
    ]
    if calls and announced:
        for branch, sha, subject in announced:
            yield Commit(sha, branch, subject, event.id, event.timestamp)
    elif event.outcome == "ok" and "nothing to commit" not in event.output:
        for words in calls:
            if "commit" in words and "--dry-run" not in words and (subject := _subject(words)):
                sha = re.search(rf"(?m)^([0-9a-f]{{7,64}}) {re.escape(subject)}$", event.output)
                yield Commit(sha[1] if sha else "", "", subject, event.id, event.timestamp)


def _subject(words: tuple[str, ...]) -> str:
    pairs = pairwise(words)
    message = next((value for flag, value in pairs if _MESSAGE_FLAG.fullmatch(flag)), "")
    return _HERE_OPENING.sub("", unquoted(message)).strip().partition("\n")[0]
