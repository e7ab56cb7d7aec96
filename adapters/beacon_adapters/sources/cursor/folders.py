"""Which folder a chat was about."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

_ABSOLUTE = re.compile(r"/|[A-Za-z]:[/\\]")


def folder_of(address: str) -> str:
    """The path in a `file:` or remote address, or a path as Cursor spells it."""
    if found := re.match(r"[a-z+-]{2,}://[^/]*(/.*)", address):
        address = unquote(found[1])
    if drive := re.match(r"/?([A-Za-z]):([/\\].*)", address):
        return f"{drive[1].upper()}:" + drive[2].replace("/", "\\")
    return address


def proven_folder(name: str, paths: Iterable[str]) -> str:
    """The folder that has this dashed name: one above a path in the chat, or one on this disk."""
    wanted = _dashed(name)
    for path in filter(_ABSOLUTE.match, paths):
        for end in re.finditer(r"[/\\]|$", path[:1000]):
            if _dashed(path[: end.start()]) == wanted:
                return folder_of(path[: end.start()])
    drive = re.match(r"([a-z])-(.+)", wanted) if os.name == "nt" else None
    return _on_disk(Path(f"{drive[1]}:/"), drive[2]) if drive else _on_disk(Path("/"), wanted)


def guessed_folder(name: str) -> str:
    """Every dash is taken for a separator, which is wrong for a folder with one in its name."""
    first, *rest = filter(None, name.split("-")) if name.strip("-") else [""]
    if not rest:
        return ""
    if len(first) == 1 and first.isalpha():
        return "\\".join([f"{first.upper()}:", *rest])
    return "/".join(["", first, *rest])


def _dashed(path: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", path.lower()).strip("-")


def _on_disk(folder: Path, rest: str) -> str:
    try:
        children = sorted(folder.iterdir())
    except OSError:
        return ""
    for child in children:
        name = _dashed(child.name)
        if name == rest and os.path.isdir(child):  # noqa: PTH112
            return str(child)
        below = name and rest.startswith(f"{name}-")
        if below and (found := _on_disk(child, rest[len(name) + 1 :])):
            return found
    return ""
