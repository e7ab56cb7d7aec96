"""What a scrub removes from a text: whatever today's rules find, and values known to be secret."""

import json
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any
from urllib.parse import quote, quote_plus

import re2

from beacon_tui.redaction import MASK, Redactor
from beacon_tui.redaction.values import Look, judge_value

SHORTEST_VALUE = 6
_SHORTEST_PART = 4
_SHORTEST_LEARNED, _LONGEST_LEARNED, _MOST_LEARNED = 8, 400, 5000
# Masking these would part a row from what refers to it.
_REFERENCE = re.compile(
    r"(?:\w+_)?(?:ids?|key)|covers|basis|replaces|superseded_by|reverted_by|theirs|ours|awaits"
    r"|project|project_path|subject|fingerprint|digest|identity|cursor|stamp|origins|sighting"
)
_PROSE = re.compile(
    r"text|\w*command|output|diff|note|title|body|applicability|tags|summary|reason|errors?"
    r"|error_lines|prompt|name|guard|\w*part|\w*line"
)
_ARGUMENTS = ("arguments", "fix_arguments", "call")
"""A tool's own JSON, in which no field is ours."""
_KEYWORD = re.compile(r"[a-z_.]+")
_SLUG_END = re.compile(r"(?:-[\da-f]{8})?$")


class Eraser:
    """The values are held only in memory."""

    def __init__(self, redactor: Redactor, named: Iterable[str] = ()) -> None:
        self._redactor = redactor
        self._values = tuple(named)
        self.learned: set[str] = set()
        """Secrets that the rules found. They may stand elsewhere with no name beside them."""

    def with_learned(self) -> "Eraser":
        return Eraser(self._redactor, (*self._values, *sorted(self.learned)))

    def text(self, text: str) -> str:
        masked = self._redactor.text(text)
        if masked != text and len(self.learned) < _MOST_LEARNED:
            self.learned.update(filter(_is_distinctive, self._redactor.secrets_in(text)))
        return self._without_values(masked) if self._values else masked

    def field(self, name: str, value: Any) -> Any:
        """A column or a JSON field of ours, with its structure left as it is."""
        if _REFERENCE.fullmatch(name):
            return value
        if name in _ARGUMENTS:
            return self._redactor.value(self._in_any_json(value))
        if name == "link" and isinstance(value, dict) and value.get("in_repository"):
            return value | {"key": self.slug(value["key"])}
        if isinstance(value, dict):
            return {key: self.field(key, item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.field(name, item) for item in value]
        # A state or a kind stays, even if someone's password was `approved`.
        if not isinstance(value, str) or (_KEYWORD.fullmatch(value) and not _PROSE.fullmatch(name)):
            return value
        return self.text(value)

    def stored(self, name: str, text: str) -> str:
        """A column's text, which may be JSON. Unless it holds a secret, it comes back as it was."""
        try:
            document = json.loads(text) if text.startswith(("{", "[")) else None
        except (ValueError, RecursionError):
            document = None
        if document is None:
            return str(self.field(name, text))
        erased = self.field(name, document)
        if erased == document:
            return text
        return json.dumps(erased, ensure_ascii=False, separators=(",", ":"))

    def slug(self, slug: str) -> str:
        """A file's name that was made from a title, and perhaps cut short."""
        ending = _SLUG_END.search(slug)
        stem, suffix = slug[: ending.start()] if ending else slug, ending[0] if ending else ""
        for value in self._values:
            spelled = "-".join(re.findall(r"[a-z0-9]+", value.lower()))
            if len(spelled) >= SHORTEST_VALUE:
                stem = stem.replace(spelled, "redacted")
                if cut := _overlap(stem, spelled):
                    stem = f"{stem[:-cut]}redacted"
        return stem + suffix

    def is_in(self, data: bytes) -> bool:
        """Whether one of the known values is."""
        return bool(self._values and self._spellings.search(data))

    @cached_property
    def _spellings(self) -> Any:
        found = set()
        for value in self._values:
            escaped = json.dumps(value, ensure_ascii=False)[1:-1]
            found |= {value, escaped, json.dumps(value)[1:-1], json.dumps(escaped)[1:-1]}
            found |= {quote(value, safe=""), quote_plus(value), re.sub(r"(\W)", r"\\\1", value)}
        options = re2.Options()
        # Errors' signatures and the lessons' index keep text in lower case.
        options.case_sensitive, options.longest_match = False, True
        options.max_mem, options.log_errors = 1 << 30, False
        return re2.compile(b"|".join(re2.escape(one.encode()) for one in found), options)

    @cached_property
    def _by_beginning(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for value in self._values:
            found.setdefault(value[:_SHORTEST_PART], []).append(value)
        return found

    def _without_values(self, text: str) -> str:
        if self.is_in(data := text.encode(errors="replace")):
            # Between the masks, so that a value which is part of one does not nest them.
            parts = (self._spellings.sub(MASK.encode(), part) for part in data.split(MASK.encode()))
            text = MASK.encode().join(parts).decode(errors="replace")
        if "…" not in text:
            return text
        *cut, last = text.split("…")
        return "…".join([*map(self._without_beginning, cut), last])

    def _without_beginning(self, text: str) -> str:
        """A title that was cut short can end in the first part of a value."""
        for start in range(max(len(text) - _LONGEST_LEARNED, 0), len(text) - _SHORTEST_PART + 1):
            values = self._by_beginning.get(text[start : start + _SHORTEST_PART], ())
            if any(value.startswith(text[start:]) for value in values):
                return text[:start] + MASK
        return text

    def _in_any_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self._named(key, item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._in_any_json(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def _named(self, key: str, item: Any) -> Any:
        is_candidate = isinstance(item, str) and _is_distinctive(item)
        if is_candidate and MASK in self._redactor.value({key: item}).values():
            self.learned.add(item)
        return self._in_any_json(item)


def _is_distinctive(secret: str) -> bool:
    """So that masking it wherever it stands harms no other text."""
    if not _SHORTEST_LEARNED <= len(secret) <= _LONGEST_LEARNED or re.search(r"\s", secret):
        return False
    return judge_value(secret) >= Look.MIXED and not secret.isdigit()


def _overlap(text: str, value: str) -> int:
    """The length of the longest beginning of `value` that is the last words of a slug."""
    sizes = range(len(value), _SHORTEST_PART - 1, -1)
    return next((size for size in sizes if text.endswith(f"-{value[:size]}")), 0)
