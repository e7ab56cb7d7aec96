"""Gemini's records hold no working directory, only its hash."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from beacon_adapters.sources.gemini.log import Chat, parts
from beacon_adapters.sources.kit.document import load_side, load_text
from beacon_adapters.sources.kit.fields import mapping, objects, text
from beacon_adapters.sources.kit.sink import Sink

_ABSOLUTE = re.compile(r"(?:/|[A-Za-z]:[\\/])[^\n]{0,500}")
_WORKSPACE = re.compile(r"(?:Workspace Directories:\**\s+-|working in the directory:) (.+)")
_MOST_PATHS = 200


def folder_of(path: Path) -> Path | None:
    """The project's folder, for a file in its `chats` or in a session's folder there."""
    return next((p.parent for p in path.parents[:2] if p.name == "chats"), None)


def side_files(path: Path) -> list[Path]:
    folder = folder_of(path)
    if folder is None:
        return []
    marker = folder / ".project_root"
    # The registry changes with each new project, so only a chat that needs it depends on it.
    return [marker] if marker.exists() else [marker, folder.parent.parent / "projects.json"]


def directory(chat: Chat, path: Path) -> tuple[str, bool]:
    """Where the session ran, and whether that is more than a guess."""
    wanted = text(chat.header, "projectHash")
    if folder := folder_of(path):
        with suppress(OSError):
            if named := (load_text(folder / ".project_root", Sink({})) or "").strip():
                return named, True
        registry = mapping(load_side(folder.parent.parent / "projects.json"), "projects")
        for root, short_name in registry.items():
            if short_name == folder.name or _hash(root) == wanted:
                return root, True
    guesses = list(islice(_guesses(chat), _MOST_PATHS))
    for mentioned in {*guesses, *islice(_paths(chat), _MOST_PATHS)}:
        for separator in re.finditer(r"[\\/]|$", mentioned):
            if _hash(root := mentioned[: separator.start()]) == wanted:
                return root, True
    return next(iter(guesses), ""), False


def _hash(root: str) -> str:
    return hashlib.sha256(root.encode()).hexdigest()


def _guesses(chat: Chat) -> Iterator[str]:
    for message in chat.messages.values():
        for part in parts(message.get("content")):
            said = text(part, "text")
            if said.startswith("<session_context>") and (found := _WORKSPACE.search(said)):
                yield found[1].strip()
        for call in objects(message, "toolCalls"):
            relative = text(call, "args", "file_path").replace("\\", "/")
            full = text(call, "resultDisplay", "filePath")
            if relative and full.replace("\\", "/").endswith(f"/{relative}"):
                yield full[: -len(relative) - 1]


def _paths(chat: Chat) -> Iterator[str]:
    for message in chat.messages.values():
        for call in objects(message, "toolCalls"):
            for value in mapping(call, "args").values():
                if isinstance(value, str) and _ABSOLUTE.fullmatch(value):
                    yield value
