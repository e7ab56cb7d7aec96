"""Finds, inserts and removes our lessons in a file that also holds the user's own text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from beacon_adapters.textfiles import BOM, Unusable

BEGIN = "<!-- beacon-tui:begin (edit these lessons in beacon-tui, and your own text outside) -->"
END = "<!-- beacon-tui:end -->"
_MARKER = re.compile(r"(?<![^\r\n])[ \t]*<!-- beacon-tui:(begin|end)\b[^\r\n]*?-->")
_ENTRY = re.compile(r"^[-*] \*\*.+\*\*.*(?:\n(?:[ \t].*|$))*", re.MULTILINE)


class Layout(Protocol):
    """Texts are as in the file, less its byte order mark."""

    def ours(self, text: str) -> str: ...

    def holding(self, text: str, entries: Sequence[str]) -> str:
        """The text with these entries as our part. With none, our part is removed."""


@dataclass(frozen=True)
class Block:
    heading: str = ""

    def ours(self, text: str) -> str:
        markers = _markers(text)
        return text[markers[0].end() : markers[1].start()] if markers else ""

    def entries(self, text: str) -> tuple[list[str], bool]:
        """The lessons in our part, and whether it has any other text."""
        part = "\n".join(self.ours(text.removeprefix(BOM)).splitlines())
        rest = _ENTRY.sub("", part).replace(self.heading, "", 1)
        return [entry.rstrip() for entry in _ENTRY.findall(part)], bool(rest.strip())

    def holding(self, text: str, entries: Sequence[str]) -> str:
        newline, markers = _newline(text), _markers(text)
        lines = [BEGIN, *([self.heading, ""] if self.heading else []), *entries, END]
        block = "\n".join(lines).replace("\n", newline)
        if markers:
            before, after = text[: markers[0].start()], text[markers[1].end() :]
            return before + block + after if entries else _closed_up(before, after)
        if not entries:
            return text
        if not text or text.endswith("\n"):
            return text + newline * bool(text) + block + newline
        # A file with no final line end gets none, so that removal can restore it exactly.
        return text + newline * 2 + block


@dataclass(frozen=True)
class Entries:
    """Entries joined by a separator line. Ours are those that start with the label."""

    separator: str
    label: str

    def ours(self, text: str) -> str:
        return "\n".join(entry for entry in self._split(text) if self._is_ours(entry))

    def holding(self, text: str, entries: Sequence[str]) -> str:
        if not (entries or self.ours(text)):
            return text
        newline = _newline(text)
        theirs = [entry for entry in self._split(text) if not self._is_ours(entry)]
        own = [self.label + entry.replace("\n", newline) for entry in entries]
        joined = f"{newline}{self.separator}{newline}".join(theirs + own)
        return joined + text[len(text.rstrip()) :]

    def _split(self, text: str) -> list[str]:
        return re.split(rf"\r?\n{self.separator}\r?\n", text.rstrip()) if text.strip() else []

    def _is_ours(self, entry: str) -> bool:
        return entry.lstrip().startswith(self.label)


def _newline(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def _markers(text: str) -> list[re.Match[str]]:
    found = list(_MARKER.finditer(text))
    if found and [marker[1] for marker in found] != ["begin", "end"]:
        raise Unusable(
            "should have one beacon-tui:begin line and then one beacon-tui:end line; "
            "mend them, or delete the block"
        )
    return found


def _closed_up(before: str, after: str) -> str:
    """Join the text around a removed block, less the line ends that were added with it."""
    if not after:
        return re.sub(r"(?:\r?\n){1,2}\Z", "", before)
    return re.sub(r"(?<=\n)\r?\n\Z", "", before) + re.sub(r"\A\r?\n", "", after)
