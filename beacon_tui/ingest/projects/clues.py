"""What a session's files and git's output tell of the repository that it ran in."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from beacon_index.checkout import folders
from beacon_index.checkout.citations.tree import GENERATED
from beacon_index.checkout.joining import is_common
from beacon_index.checkout.projects import normalise_remote
from beacon_index.history.sites import Clue
from beacon_index.model import Event, Line

_READ_CHARACTERS = 6000
_HASH = r"((?=\d*[a-f])(?:[0-9a-f]{40}|[0-9a-f]{7,12}))"
_URL = r"((?:\w+://|[\w.-]{1,40}@)?[\w-]{1,60}(?:\.[\w-]{1,60}){1,6}[:/][\w.~:/@-]{1,200})"
_PATH = r"([\w.@-]{1,80}(?:/[\w.@\[\]()-]{1,80}){1,12})"
_GIT = r"\bgit(?:\.exe)?(?: --no-pager| -C \S{1,300})* "
_NAMES_GIT = re.compile(r"git(?:\.exe)? ")
_CHANGES_FOLDER = re.compile(
    r"""(?:\b(?:cd(?: /d)?|pushd|Set-Location|git -C)\s+|(?:--git-dir|GIT_DIR)[= ])"""
    r"""("[^"]*"|'[^']*'|[^\s;&|)]+)"""
)
_RUNS_ELSEWHERE = re.compile(r"\b(?:ssh|docker|kubectl|submodule|git clone)\b")


class Sign(NamedTuple):
    name: str
    kind: Literal["commit", "file", "origin", "worktree"]
    command: str
    """Follows `git`."""
    output: str
    """Empty if the command's own group is the clue."""
    example: tuple[str, str, str]
    """A command, its output, and what is found."""
    counterexample: tuple[str, str]


SIGNS = (
    Sign(
        "a commit in a log",
        "commit",
        r"(?:log|show|rev-parse|rev-list|reflog|merge-base)\b",
        rf"^(?:commit |[*|\\/ ]{{0,20}}){_HASH}(?: |\r?$)",
        ("git log --oneline", "3fa9c1e Add the basket", "3fa9c1e"),
        ("git show", "index 3fa9c1e..77b20aa 100644"),
    ),
    Sign(
        "a commit that was made or reached",
        "commit",
        r"(?:commit|cherry-pick|revert|reset|checkout|worktree|pull|push|fetch|merge)\b",
        rf"^(?:\[\S{{1,200}} |HEAD is now at |Updating |   ){_HASH}[]. ]",
        ("git commit -m Fix", "[main 3fa9c1e] Fix", "3fa9c1e"),
        ("git commit -m Fix", "[main 1234567] Fix"),
    ),
    Sign(
        "a changed file",
        "file",
        r"(?:status|diff|show|log|commit|ls-files)\b",
        rf"^(?:\tmodified: +|[ MA][ M] |diff --git a/| )?{_PATH}(?: +\| | b/|\r?$)",
        ("git status", "\tmodified:   till/basket.py", "till/basket.py"),
        ("git status", "On branch kim/basket"),
    ),
    Sign(
        "origin in the list of remotes",
        "origin",
        r"remote\b",
        rf"^origin\s{{1,8}}{_URL} \(fetch\)",
        ("git remote -v", "origin\tgit@example.com:a/b.git (fetch)", "git@example.com:a/b.git"),
        ("git remote -v", "vendor\tgit@example.com:c/d.git (fetch)"),
    ),
    Sign(
        "origin's address",
        "origin",
        r"(?:remote get-url origin|config (?:--get )?remote\.origin\.url)",
        rf"\A{_URL}\r?$",
        ("git remote get-url origin", "https://example.com/a/b", "https://example.com/a/b"),
        ("git remote get-url vendor", "https://example.com/c/d"),
    ),
    Sign(
        "an exchange with origin",
        "origin",
        r"(?:push|pull|fetch)(?: -(?!-all|-multiple)[\w-]{1,30}){0,5}(?: origin\b| 2>| ?[;&|\n]|$)",
        rf"^(?:To|From) {_URL}\r?$",
        ("git push -u origin fix", "To example.com:a/b.git", "example.com:a/b.git"),
        ("git push vendor fix", "To example.com:c/d.git"),
    ),
    Sign(
        "a listed worktree",
        "worktree",
        r"worktree list",
        r"^((?:[A-Z]:)?/\S{1,300}) +[0-9a-f]{7,12} [\[(]",
        ("git worktree list", "/srv/fix  3fa9c1e [fix]", "/srv/fix"),
        ("git worktree list", "/srv/fix: not found"),
    ),
    Sign(
        "a new worktree",
        "worktree",
        r"worktree add(?: -[bB] \S{1,200}| -[\w-]{1,20}){0,4} \"?([\w./:\\][\w./:\\-]{0,300})",
        "",
        ("git worktree add -b fix ../fix main", "", "../fix"),
        ("git worktree remove ../fix", ""),
    ),
)


class Found(NamedTuple):
    clues: set[Clue]
    origins: set[str]


def files_and_git_calls(lines: Iterable[Line]) -> tuple[list[str], set[str]]:
    """The files' paths, and the ids of the only calls whose payloads are needed."""
    paths, calls = [], set()
    for line in lines:
        if line.type == "file" and line.outcome not in ("failed", "running"):
            paths.append(line.title)
        elif line.type == "command" and line.outcome != "running" and _NAMES_GIT.search(line.title):
            calls.add(line.id)
    return paths, calls


def find_clues(cwd: str, root: str, paths: Iterable[str], git_calls: Iterable[Event]) -> Found:
    """`root` is the project's folder. What the session did anywhere else is no evidence."""
    found = Found(set(), set())
    own = [folders.spelled(cwd), folders.spelled(root)]
    if not cwd or own[0] == folders.home_of(own[0]):
        return found
    files = [_relative(folders.spelled(path), own) for path in set(paths)]
    for call in (call for call in git_calls if _ran_in(call, own)):
        for sign in SIGNS:
            for text in read_sign(sign, call.command, call.output):
                if sign.kind == "commit":
                    found.clues.add(Clue("commit", text[:7]))
                elif sign.kind == "file":
                    files.append(text)
                elif sign.kind == "origin":
                    found.origins.add(normalise_remote(text))
                elif call.outcome != "failed":
                    found.clues.add(Clue("mention", folders.folder_key(_from(own[0], text))))
    found.clues.update(Clue("mention", origin) for origin in found.origins)
    found.clues.update(Clue("file", path.lower()) for path in files if is_telling(path))
    return found


def read_sign(sign: Sign, command: str, output: str) -> Iterator[str]:
    if ran := re.search(_GIT + sign.command, command[:_READ_CHARACTERS]):
        if not sign.output:
            yield ran[1]
            return
        texts = re.findall(sign.output, output[:_READ_CHARACTERS], re.MULTILINE)
        # Further addresses are those of submodules, or of other remotes.
        yield from texts[:1] if sign.kind == "origin" else texts


def is_telling(path: str) -> bool:
    """Whether an unrelated repository is unlikely to have a file at this relative path."""
    *parents, name = path.split("/")
    if not parents or parents[0].startswith(".") or not GENERATED.isdisjoint(parents):
        return False
    words = re.findall(r"[A-Z]?[a-z]+", " ".join([*parents, name.rpartition(".")[0]]))
    return not all(is_common(word.lower()) for word in words)


def _relative(path: str, own: list[str]) -> str:
    """Empty for a file outside the project."""
    if not folders.is_path(path):
        return "" if path.startswith("~") else path.removeprefix("./")
    return next((path[len(one) + 1 :] for one in own if path.startswith(f"{one}/")), "")


def _ran_in(call: Event, own: list[str]) -> bool:
    """A subfolder does not count, since it may be a clone or a submodule."""
    command, start = call.command[:_READ_CHARACTERS], folders.spelled(call.cwd) or own[0]
    entered = [_from(start, one.strip("\"'")) for one in _CHANGES_FOLDER.findall(command)]
    keys = set(map(folders.folder_key, own))
    is_here = all(
        folder in own or folders.folder_key(folder) in keys for folder in entered or [start]
    )
    return is_here and not _RUNS_ELSEWHERE.search(command)


def _from(start: str, path: str) -> str:
    path = folders.spelled(path)
    return folders.spelled(posixpath.normpath(path if folders.is_path(path) else f"{start}/{path}"))
