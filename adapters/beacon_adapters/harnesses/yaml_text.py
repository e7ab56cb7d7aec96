"""Edits to YAML that leave every other character of the text as it was.

What is added is written as JSON on one line, which YAML reads in any place.
"""

import json
import re
from typing import Any

import yaml

from beacon_adapters.harnesses.jsonc import newline_of

Keys = tuple[str, ...]


def get(text: str, keys: Keys) -> Any:
    """None if there is nothing there. Raises `ValueError` for a text that is not a YAML mapping."""
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split("\n")[:2]).split(", column")[0]) from None
    if not isinstance(value, dict | None):
        raise ValueError("it does not hold a YAML mapping")
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def missing(text: str, keys: Keys) -> list[Keys]:
    """The containers on the way to `keys` that `added` would have to make."""
    present = len(_path(text, keys)[1])
    return [keys[: depth + 1] for depth in range(present, len(keys))]


def added(text: str, keys: Keys, key: str | None, value: object) -> str:
    """With a new member in the mapping at `keys` or, without a key, a new element in the list."""
    root, entries = _path(text, keys)
    name, held = entries[-1] if entries else (None, root)
    to_make = keys[len(entries) :]
    kind = yaml.MappingNode if to_make or key else yaml.SequenceNode
    if isinstance(held, kind) and held.flow_style:
        new: object = {key: value} if key else [value]
        for outer in reversed(to_make):
            new = {outer: new}
        at = text.index("{" if kind is yaml.MappingNode else "[", held.start_mark.index) + 1
        longer = text[:at] + _json(new)[1:-1] + ", " * bool(held.value) + text[at:]
    elif held is None or isinstance(held, kind) or _is_blank(held):
        lines = [f"{outer}:" for outer in to_make]
        lines.append(f"{key}: {_json(value)}" if key else f"- {_json(value)}")
        longer = _with_lines(text, name, held, lines)
    else:
        wanted = "a mapping" if kind is yaml.MappingNode else "a list"
        raise ValueError(f"`{name.value if name else ''}` is not {wanted}")
    now = get(longer, keys)
    if not now or not (now.get(key) == value if key else value in now):
        raise ValueError(f"`{keys[0]}` is written in a way that cannot be added to")
    return longer


def removed(text: str, keys: Keys, element: str | None = None) -> str:
    """Without the member at `keys` or, given an element, without that one in the list there."""
    root, entries = _path(text, keys)
    if len(entries) < len(keys):
        raise ValueError(f"`{keys[-1]}` comes from an alias")
    first, last = entries[-1]
    parent = entries[-2][1] if entries[1:] else root
    if element is not None:
        parent = last
        first = last = next(node for node in parent.value if node.value == element)
    start, end = first.start_mark.index, _end(last)
    if parent.flow_style:
        if following := re.compile(r"\s*, ?").match(text, end):
            return text[:start] + text[following.end() :]
        return re.sub(r",\s*\Z", "", text[:start]) + text[end:]
    start, end = text.rfind("\n", 0, start) + 1, _line_end(text, end)
    if start:
        return _without_last_newline(text[:start]) + text[end:]
    return text[end:].removeprefix("\r").removeprefix("\n")


def _without_last_newline(text: str) -> str:
    return text.removesuffix("\n").removesuffix("\r")


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _path(text: str, keys: Keys) -> tuple[Any, list[tuple[Any, Any]]]:
    """The root's node, and the key's and value's nodes for as many of `keys` as are there."""
    get(text, ())
    node = root = yaml.compose(text, yaml.SafeLoader)
    entries = []
    for key in keys:
        members = node.value if isinstance(node, yaml.MappingNode) else []
        entry = next((member for member in reversed(members) if member[0].value == key), None)
        if entry is None:
            break
        node = entry[1]
        if node.start_mark.index < entry[0].start_mark.index:
            raise ValueError(f"`{key}` is an alias")
        entries.append(entry)
    return root, entries


def _is_blank(node: Any) -> bool:
    return bool(node.start_mark.index == node.end_mark.index)


def _with_lines(text: str, name: Any, held: Any, lines: list[str]) -> str:
    """The lines go first under their key, or last in the file, so no comment loses its place."""
    newline = newline_of(text)
    if held is None or _is_blank(held):
        margin = name.start_mark.column + 2 if name else 0
    else:
        first = held.value[0][0] if isinstance(held, yaml.MappingNode) else held.value[0]
        line = text[text.rfind("\n", 0, first.start_mark.index) + 1 :]
        margin = len(line) - len(line.lstrip(" "))
    block = "".join(f"{newline}{' ' * (margin + 2 * n)}{line}" for n, line in enumerate(lines))
    if not text:
        return block.removeprefix(newline) + newline
    at = _line_end(text, name.end_mark.index) if name else len(_without_last_newline(text))
    return text[:at] + block + text[at:]


def _end(node: Any) -> int:
    """Where a value's own text ends. A block's mark lies past the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index)


def _line_end(text: str, at: int) -> int:
    found = re.compile(r"\r?\n").search(text, at)
    return found.start() if found else len(text)
