"""One pass of RE2 says which rules could apply to a text. For most texts, none does."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import re2

from beacon_index.model.text import MASK
from beacon_tui.redaction import commands, pairs, suspects
from beacon_tui.redaction.engine import OPTIONS, compiled
from beacon_tui.redaction.pairs import Span
from beacon_tui.redaction.shapes import SHAPES

_DEEPEST = 30
_SHORT, _MOST_REMEMBERED = 400, 20_000
_COLOUR = r"(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))\[[\d;]*[mK]"
_COLOURS = re.compile(_COLOUR.encode())
_NAME_FIELDS = ("name", "Name", "key", "Key")

Finder = Callable[[bytes], Iterable[Span]]
_BY_CONTEXT = ((suspects.HINT, pairs.find), (commands.SUSPECT, commands.find))
_IS_COLOURED = len(_BY_CONTEXT) + len(SHAPES)


class Redactor:
    def __init__(self, own_patterns: Sequence[str] = ()) -> None:
        """Whatever one of the user's own patterns matches is a secret, whole."""
        self.own_patterns = tuple(own_patterns)
        self._own: list[Finder] = [
            partial(_matches, re2.compile(own.encode())) for own in own_patterns
        ]
        self._harmless: set[str] = {""}
        """Short texts, such as keys and folders, come again and again."""

    def text(self, text: str) -> str:
        is_short = len(text) <= _SHORT
        if is_short and text in self._harmless:
            return text
        data = text.encode(errors="replace")
        hinted = _gate().Match(data)
        spans = (hinted or self._own) and sorted(self._secrets(data, hinted or []))
        if not spans:
            if is_short:
                if len(self._harmless) > _MOST_REMEMBERED:
                    self._harmless.clear()
                self._harmless.add(text)
            return text
        pieces, at = [], 0
        for start, end in spans:
            if start >= at:
                pieces += [data[at:start], MASK.encode()]
            at = max(at, end)
        return b"".join([*pieces, data[at:]]).decode(errors="replace")

    def secrets_in(self, text: str) -> list[str]:
        data = text.encode(errors="replace")
        spans = self._secrets(data, _gate().Match(data) or [])
        return [data[start:end].decode(errors="replace") for start, end in spans]

    def value(self, value: Any, depth: int = 0) -> Any:
        """Redact any JSON value. What is nested absurdly deep comes back as text."""
        if isinstance(value, str):
            return self.text(value)
        if not isinstance(value, dict | list):
            return value
        if depth >= _DEEPEST:
            return self.text(json.dumps(value))
        if isinstance(value, list):
            return [
                self._field(_option(before), item, depth)
                for before, item in zip([None, *value], value, strict=False)
            ]
        return {
            self.text(key): self._field(_name_of(key, value), item, depth)
            for key, item in value.items()
        }

    def _field(self, name: str, item: Any, depth: int) -> Any:
        if name and isinstance(item, str) and pairs.is_secret_field(name, item):
            return MASK
        return self.value(item, depth + 1)

    def _secrets(self, data: bytes, hinted: list[int]) -> Iterator[Span]:
        if _IS_COLOURED in hinted:
            # Colours, as `grep` prints them, can fall inside a name or a value. They can also be
            # all that parts a key from the word before it, so shapes are looked for both ways.
            plain = _Uncoloured(data)
            for find in self._finders(_gate().Match(plain.data) or []):
                yield from map(plain.in_original, find(plain.data))
            for find in self._finders([rule for rule in hinted if rule >= len(_BY_CONTEXT)]):
                yield from (span for span in find(data) if not _COLOURS.search(data, *span))
        else:
            for find in self._finders(hinted):
                yield from find(data)

    def _finders(self, hinted: list[int]) -> list[Finder]:
        return [_finder(rule) for rule in hinted if rule != _IS_COLOURED] + self._own


@cache
def _gate() -> Any:
    gate = re2.Set.SearchSet(OPTIONS)
    hints = [hint for hint, _ in _BY_CONTEXT] + [shape.hint or shape.pattern for shape in SHAPES]
    for hint in (*hints, _COLOUR):
        gate.Add(hint.encode())
    gate.Compile()
    return gate


@cache
def _finder(rule: int) -> Finder:
    if rule < len(_BY_CONTEXT):
        return _BY_CONTEXT[rule][1]
    shape = SHAPES[rule - len(_BY_CONTEXT)]
    return partial(_last_groups, compiled(shape.pattern), shape.confirm)


class _Uncoloured:
    def __init__(self, data: bytes) -> None:
        self.data = _COLOURS.sub(b"", data)
        self._places: list[int] = []
        self._removed = [0]
        for colour in _COLOURS.finditer(data):
            self._places.append(colour.start() - self._removed[-1])
            self._removed.append(self._removed[-1] + len(colour[0]))

    def in_original(self, span: Span) -> Span:
        start, end = span
        return (
            start + self._removed[bisect_right(self._places, start)],
            end + self._removed[bisect_left(self._places, end)],
        )


def _last_groups(pattern: Any, confirm: Callable[..., object], data: bytes) -> Iterator[Span]:
    for match in pattern.finditer(data):
        if confirm(*((group or b"")[:500].decode(errors="replace") for group in match.groups())):
            yield match.span(pattern.groups)


def _matches(pattern: Any, data: bytes) -> Iterator[Span]:
    return (match.span() for match in pattern.finditer(data) if match.end() > match.start())


def _option(argument: object) -> str:
    """In a list of arguments, `--password` names the next."""
    is_option = isinstance(argument, str) and argument.startswith("--") and "=" not in argument
    return str(argument) if is_option else ""


def _name_of(key: str, fields: dict[str, Any]) -> str:
    """In `{"name": "DB_PASSWORD", "value": …}`, the value is named by its neighbour."""
    if key not in ("value", "Value"):
        return key
    return next((name for field in _NAME_FIELDS if isinstance(name := fields.get(field), str)), key)
