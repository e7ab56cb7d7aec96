"""The files that a shell command plainly changes."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from beacon_tui.analysis.shell.commands import unwrapped
from beacon_tui.analysis.shell.parsing import simple_commands, unquoted

Status = Literal["created", "modified", "deleted"]

_WORTH_PARSING = re.compile(
    r">\s*(?!/dev/null)[^&\s]|\b(?:sed|perl|rm|mv|cp|tee|touch|unlink)\b|(?i:remove-item)"
)
_NOT_LITERAL = re.compile(r"[$`*?{}<>()\n]|^-|^\.{0,2}/?$")
_PATH_FLAG = re.compile(r"(?:-(?:literal)?path|-force|-recurse)?$", re.IGNORECASE)
_SCRIPT_FLAG = re.compile(r"-\w*[ef]|--expression|--file")


class Write(NamedTuple):
    path: str
    """From the folder that the command started in."""
    status: Status
    first: bool
    """Nothing ran before it, so it happened even if the command failed."""


def is_absolute(path: str) -> bool:
    return bool(re.match(r"[/\\~]|[A-Za-z]:[/\\]", path))


def is_scratch(path: str) -> bool:
    return bool(re.match(r"(?:/private)?/(?:tmp|var/folders|dev)/", path))


def joined(folder: str, path: str) -> str:
    """One spelling for each path, whichever system it is from."""
    whole = path if is_absolute(path) or not folder else f"{folder}/{path}"
    whole = posixpath.normpath(whole.replace("\\", "/"))
    return whole[0].upper() + whole[1:] if whole[1:2] == ":" else whole


def relative(path: str, root: str) -> str:
    """`path` is spelled as `root` is, or as `joined` would. Outside the root, it stays whole."""
    for folder in (root.rstrip("/\\"), joined("", root).rstrip("/")) if root else ():
        if path.startswith((f"{folder}/", f"{folder}\\")):
            return path[len(folder) + 1 :]
    return path


@lru_cache(maxsize=4096)
def shell_writes(command: str) -> tuple[Write, ...]:
    """Paths made of variables or wildcards are left out: the record does not say what they were."""
    if not _WORTH_PARSING.search(command):
        return ()
    found = []
    folder, first = "", True
    for simple in simple_commands(command):
        words = [unquoted(word) for word in unwrapped(list(simple.words), {})]
        words = words[1:] if words[:1] == ["git"] else words
        if words[:1] in (["cd"], ["pushd"]):
            folder = joined(folder, words[-1] if words[1:] else "~")
            continue
        changed = list(_changed(words[0], words[1:])) if words else []
        changed += [(simple.writes, "modified")] if simple.writes else []
        for name, status in changed:
            path = joined(folder, name)
            if not (_NOT_LITERAL.search(name) or _NOT_LITERAL.search(path)):
                found.append(Write(path, status, first and name == simple.writes))
        first = first and words[:1] in ([], ["mkdir"])
    return tuple(found)


def _changed(program: str, arguments: list[str]) -> Iterator[tuple[str, Status]]:
    operands = [word for word in arguments if word and not word.startswith("-")]
    if program in ("rm", "unlink") and "--cached" not in arguments:
        yield from ((path, "deleted") for path in operands)
    elif program.lower() == "remove-item":
        # Other operands are the values of options.
        named = (word for before, word in pairwise(["", *arguments]) if _PATH_FLAG.match(before))
        paths = next((word for word in named if word in operands), "")
        yield from ((path, "deleted") for path in paths.split(",") if path)
    elif program in ("tee", "touch"):
        yield from ((path, "modified") for path in operands)
    elif program in ("mv", "cp") and len(operands) > 1:
        *sources, target = operands
        into = len(sources) > 1 or target.endswith(("/", "."))
        for source in sources:
            if program == "mv":
                yield source, "deleted"
            path = posixpath.join(target, posixpath.basename(source)) if into else target
            yield path, "created" if program == "mv" else "modified"
    elif program in ("sed", "perl") and any(re.match(r"-\w{0,3}i|--in-p", w) for w in arguments):
        scripts = sum(bool(_SCRIPT_FLAG.fullmatch(word)) for word in arguments)
        yield from ((path, "modified") for path in operands[max(scripts, 1) :])
