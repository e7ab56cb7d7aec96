"""The two sides of a match: a lesson's words, and what an agent asked or met."""

import re
from functools import cached_property
from typing import NamedTuple

from beacon_index.text.characters import strip_escapes
from beacon_index.text.code import code_lines, quotations
from beacon_index.text.symptoms import reads_as_error
from beacon_index.text.words import is_volatile, sentences, words, worth

_READ = 12_000
"""Characters read from each end of a long question."""
_LINE = 600
_PLACEHOLDER = re.compile(r"<[\w -]+>|(?<![\w.~-])(?:[\w.~-]*+/)+")
_OUTPUT = re.compile(
    r"(?m)\A\s*\$ |^Traceback|^[^\S\n]+at \S|(?:Error|Exception)(?:\[\w+\])?:|^npm (?:ERR|error)"
    r"|(?i:(?:^|: |fatal )\W{0,4}(?:error|fatal|panic|failed)(?:\W?\w{0,8}\d\W?)?:|^exit code \d)"
    r"|: (?:command not found|[Pp]ermission denied|[Nn]o such file)"
)
_MESSAGE = re.compile(r"[\w.]{0,80}(?:Error|Exception): (.+)")
_NAME = re.compile(r"[A-Za-z][\w.]{7,60}")
_COMPOUND = re.compile(r"[a-z][A-Z]|[A-Za-z]_[A-Za-z]|[a-z]\.[a-z]+\.[a-z]|^[A-Z]+\d*$")


def steady(text: str) -> list[str]:
    """The words that stay the same from one occurrence of an error to the next."""
    return [word for word in words(_PLACEHOLDER.sub(" ", text)) if not is_volatile(word)]


def _names(text: str) -> set[str]:
    """Identifiers, settings and codes, which mean one thing wherever they stand."""
    found = (name.rstrip(".") for name in _NAME.findall(_PLACEHOLDER.sub(" ", text)))
    return {name for name in found if _COMPOUND.search(name) and worth(name.lower()) == 1}


class Quote(NamedTuple):
    words: list[str]
    is_code: bool
    """Code may as well be a command or a name as an error."""


class Card:
    """`errors` are lines from the lesson's evidence, which its text need not quote."""

    def __init__(
        self, title: str, applicability: str = "", body: str = "", tags: str = "", errors: str = ""
    ) -> None:
        self.heading = f"{title}\n{applicability}\n{tags}"
        self.body = body
        self._errors = errors

    @cached_property
    def quotes(self) -> list[Quote]:
        text = f"{self.heading}\n{self.body}"
        spans = [(line, True) for line in code_lines(text)]
        spans += [(quoted, False) for quoted in quotations(text)]
        spans += [(line, False) for line in self._errors.splitlines()]
        # The same message comes under other classes' names, and is often pasted without any.
        spans += [(found[1], False) for span, _ in spans if (found := _MESSAGE.match(span))]
        return [Quote(said, code) for span, code in spans if (said := steady(span[:_LINE]))]

    @property
    def was_learned(self) -> bool:
        """It was made from failures, so its errors are known and need no guessing."""
        return bool(self._errors)

    @cached_property
    def errors(self) -> list[str]:
        """Those that its text quotes, then those of its evidence."""
        return [*self.quoted_errors, *self._errors.splitlines()]

    @cached_property
    def quoted_errors(self) -> list[str]:
        text = f"{self.heading}\n{self.body}"
        quoted = (line[:_LINE] for line in (*code_lines(text), *quotations(text)))
        return list(filter(reads_as_error, quoted))

    @cached_property
    def commands(self) -> list[set[str]]:
        """The words of each piece of code that says when it applies."""
        return [found for line in code_lines(self.heading) if (found := set(words(line)))]

    @cached_property
    def names(self) -> set[str]:
        return _names(f"{self.heading}\n{self.body}\n{self._errors}")

    @cached_property
    def heading_words(self) -> set[str]:
        return set(words(self.heading))

    @cached_property
    def all_words(self) -> list[str]:
        return words(f"{self.heading}\n{self.body}\n{self._errors}")


class RecallQuery:
    """A task in words, or a failed command with its output."""

    def __init__(self, text: str, command: str | None = None) -> None:
        """Without `command`, the text itself has to show whether it is output."""
        if len(text) > 2 * _READ:
            text = f"{text[:_READ]}\n{text[-_READ:]}"
        text = strip_escapes(text).strip()
        self.is_failure = command is not None or _OUTPUT.search(text) is not None
        if command is None and text.startswith("$ "):
            command, _, text = text[2:].partition("\n")
        self.command = (command or "")[:_LINE]
        self.text = text

    @cached_property
    def complaints(self) -> list[list[str]]:
        """The steady words of each line that reads as an error, or else of the last lines."""
        return [steady(line) for line in self._complaining]

    @cached_property
    def names(self) -> set[str]:
        return _names("\n".join(self._complaining)) - _names(self.command)

    @cached_property
    def lines(self) -> list[list[str]]:
        return [steady(line) for line in self.distinct_lines]

    @cached_property
    def complaint_words(self) -> set[str]:
        return {word for line in self.complaints for word in line}

    @cached_property
    def output_words(self) -> set[str]:
        return {word for line in self.lines for word in line}

    @cached_property
    def _complaining(self) -> list[str]:
        return list(filter(reads_as_error, self.distinct_lines)) or self.distinct_lines[-5:]

    @cached_property
    def distinct_lines(self) -> list[str]:
        return list(dict.fromkeys(line.strip()[:_LINE] for line in self.text.splitlines()))

    @cached_property
    def command_words(self) -> set[str]:
        return set(words(self.command))

    @cached_property
    def sentences(self) -> list[str]:
        return sentences(self.text)
