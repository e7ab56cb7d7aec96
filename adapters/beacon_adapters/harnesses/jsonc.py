"""Edits to JSON with comments that leave every other character of the text as it was."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

Address = tuple[str | int, ...]

# What is never closed is passed over whole, and left for the standard parser to refuse.
_STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
_TOKEN = re.compile(rf"{_STRING}|[\[\]{{}}]|[^\s,:\[\]{{}}]+")
_JSON5_ONLY = re.compile(rf"{_STRING}|(?<![\w$])[\w$]++(?=\s*:)")
_COMMENT = re.compile(rf"({_STRING}|/\*(?!.*?\*/).*)|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(rf"({_STRING}|[\[{{]\s*,)|,(?=\s*[\]}}])")
_BETWEEN = re.compile(r"[\s,:]*")
_COMMA = re.compile(r"\s*,")
_SPACE = " \t\r\n"
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    """A member of an object or an element of an array."""

    key: str | int
    start: int
    value: int
    end: int


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def _quoted(token: str) -> str:
    """JSON's spelling of a string or a bare key of JSON5."""
    if token[0] == "'":
        swapped = {'"': '\\"', "\\'": "'"}
        inside = re.sub(r'\\.|"', lambda found: swapped.get(found[0], found[0]), token[1:-1])
        return f'"{inside}"'
    return token if token[0] == '"' else f'"{token}"'


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _is_only_comments(text: str) -> bool:
    return text.lstrip()[:1] == "/" and not _blanked(_COMMENT, text).strip()


class Document:
    """Raises `ValueError` for a text that is not JSON, comments and trailing commas apart.

    With `json5`, it also takes bare keys and single quotes.
    """

    def __init__(self, text: str, *, json5: bool = False) -> None:
        self._json5 = json5
        self.supplied = ""
        """The empty object that was put after a text of comments alone."""
        if _is_only_comments(text):
            newline = newline_of(text)
            self.supplied = f"{{}}{newline}" if text.endswith("\n") else f"{newline}{{}}"
        try:
            self._take(text + self.supplied)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None

    def _take(self, text: str) -> None:
        self.text = self._bare = self._strict = text
        with suppress(ValueError):  # Plain JSON, as the largest files are, needs no blanking.
            self._value = json.loads(text)
            return
        # Blanking keeps every offset, so the standard parser can say where each value is.
        self._bare = _blanked(_COMMENT, text)
        self._strict = _blanked(_LAST_COMMA, self._bare)
        self._value = self._decoded(self._strict)

    def _decoded(self, strict: str) -> Any:
        if self._json5:
            strict = _JSON5_ONLY.sub(lambda found: _quoted(found[0]), strict)
        return json.loads(strict)

    def _end(self, at: int) -> int:
        """Where the key or value that starts here ends."""
        if not self._json5:
            return _DECODER.raw_decode(self._strict, at)[1]
        depth = 0
        for token in _TOKEN.finditer(self._strict, at):
            depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
            if not depth:
                return token.end()
        return len(self._strict)

    def get(self, address: Address) -> Any:
        """None if there is nothing at the address."""
        value = self._value
        for key in address:
            if isinstance(value, dict):
                value = value.get(key)
            else:
                value = value[key] if isinstance(value, list) and isinstance(key, int) else None
        return value

    def inside(self, address: Address) -> str:
        """The text between a container's brackets."""
        item = self._find(address)
        return self.text[item.value + 1 : item.end - 1]

    def set_inside(self, address: Address, text: str) -> None:
        item = self._find(address)
        self._splice((item.value + 1, item.end - 1, text))

    def replace(self, address: Address, value: object) -> None:
        item = self._find(address)
        self._splice((item.value, item.end, self._written(value, self._margin(item.start))))

    def append(self, address: Address, key: str | None, value: object) -> None:
        """Add a last member to an object or, without a key, a last element to an array."""
        parent = self._find(address)
        items, close = self._items(parent), parent.end - 1
        label = f"{json.dumps(key)}: " if key else ""
        at = len(self.text[:close].rstrip(_SPACE))
        newline, outer = newline_of(self.text), self._margin(parent.start)
        if items and not re.search("[\r\n]", self.text[parent.value : close]):
            added = f" {label}{json.dumps(value, ensure_ascii=False)}"
        else:
            on_own_line = items and "\n" in self.text[parent.value : items[-1].start]
            margin = self._margin(items[-1].start) if on_own_line else outer + self._step()
            added = f"{newline}{margin}{label}{self._written(value, margin)}"
        if not items:
            closing = "" if "\n" in self.text[at:close] else newline + outer
            self._splice((at, at, added + closing))
        elif _COMMA.match(self._bare, items[-1].end):
            self._splice((at, at, added + ","))
        else:
            self._splice((items[-1].end, items[-1].end, ","), (at, at, added))

    def remove(self, address: Address) -> None:
        """The reverse of `append`. Comments around the item stay."""
        items, item = self._items(self._find(address[:-1])), self._find(address)
        start = len(self.text[: item.start].rstrip(_SPACE))
        rest_of_line = self.text[item.end :].partition("\n")[0].strip(" \t\r,")
        comments = (found for found in _COMMENT.finditer(self.text) if found[0].startswith("//"))
        if rest_of_line and any(found.start() < start <= found.end() for found in comments):
            start = item.start  # What follows must not slide up into a line comment.
        cuts = [(start, item.end, "")]
        comma = _COMMA.match(self._bare, item.end)
        if not comma and items[1:]:
            comma = _COMMA.match(self._bare, items[-2].end)
        if comma:
            cuts.append((comma.end() - 1, comma.end(), ""))
        self._splice(*sorted(cuts))

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in reversed(edits):
            text = text[:start] + new + text[end:]
        self._take(text)

    def _find(self, address: Address) -> _Item:
        start = len(self._strict) - len(self._strict.lstrip())
        item = _Item("", start, start, len(self._strict.rstrip()))
        for key in address:
            item = {child.key: child for child in self._items(item)}[key]
        return item

    def _items(self, parent: _Item) -> list[_Item]:
        items: list[_Item] = []
        at = self._next(parent.value + 1)
        while at < parent.end - 1:
            key, value = len(items), at
            if self._strict[parent.value] == "{":
                value = self._end(at)
                key, value = json.loads(_quoted(self._strict[at:value])), self._next(value)
            items.append(_Item(key, at, value, self._end(value)))
            at = self._next(items[-1].end)
        return items

    def _next(self, at: int) -> int:
        between = _BETWEEN.match(self._strict, at)
        return between.end() if between else at

    def _margin(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _step(self) -> str:
        first = re.search(r'^([ \t]+)"', self.text, re.MULTILINE)
        return first[1] if first else "  "

    def _written(self, value: object, margin: str) -> str:
        text = json.dumps(value, indent=self._step(), ensure_ascii=False)
        return text.replace("\n", newline_of(self.text) + margin)
