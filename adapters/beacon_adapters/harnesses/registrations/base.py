"""What every kind of registration shares."""

import os
import re
import tomllib
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import PurePath
from typing import ClassVar

from pydantic import BaseModel

from beacon_adapters.harnesses import yaml_text
from beacon_adapters.harnesses.jsonc import Address, Document, newline_of

NAME = "beacon-tui"
HOOKS = "hooks"
Command = list[str]


class Receipt(BaseModel):
    """What a file was like before we came, as far as its text no longer says."""

    created: bool = False
    blank: str | None = None
    """Its text, if that was only white space."""
    supplied: str = ""
    """What was put after its text, if that was only comments."""
    added: list[Address] = []
    """What was added only to hold our entries."""
    filled: list[tuple[Address, str]] = []
    """Containers that were empty, each with the white space between its brackets."""
    digest: str = ""


class Foreign(Exception):
    """Something of the user's own is where ours would go. The message says what."""


def launcher_in(words: object, verb: list[str]) -> Command | None:
    """The words before the verb, if this command is of the shape that we write."""
    if not (isinstance(words, list) and all(isinstance(word, str) for word in words)):
        return None
    launcher = words[: -len(verb)]
    if not launcher or words[-len(verb) :] != verb:
        return None
    program = PurePath(launcher[0])
    is_ours = program.stem == NAME or launcher[1:3] == ["-m", "beacon_tui"]
    return launcher if is_ours and program.is_absolute() else None


class Registration(ABC):
    """The methods raise `ValueError` for a text that they cannot understand."""

    what: ClassVar[str]

    @abstractmethod
    def found(self, text: str) -> list[Command | None]:
        """For each thing that should be there, how it launches us, or None if it is missing."""

    @abstractmethod
    def add(self, text: str, launcher: Command, receipt: Receipt) -> str: ...

    @abstractmethod
    def remove(self, text: str, receipt: Receipt) -> str: ...

    def side_effects(self, before: str, after: str) -> list[str]:
        """What the user should know of a change to the file, beyond what its diff shows."""
        return []


def json_document(text: str, *, json5: bool = False) -> Document:
    document = Document(text if text.strip() else "{}" + newline_of(text), json5=json5)
    if not isinstance(document.get(()), dict):
        raise ValueError("it does not hold a JSON object")
    return document


def put(
    document: Document, parent: Address, key: str | None, value: object, receipt: Receipt
) -> None:
    """Append to a container, which is made if need be."""
    kind = dict if key else list
    receipt.supplied = document.supplied or receipt.supplied
    if (held := document.get(parent)) is None:
        above = document.get(parent[:-1])
        if isinstance(above, dict) and parent[-1] in above:
            raise ValueError(f"`{parent[-1]}` is null")
        put(document, parent[:-1], str(parent[-1]), {key: value} if key else [value], receipt)
        receipt.added = list(dict.fromkeys([*receipt.added, parent]))
        return
    if not isinstance(held, kind):
        raise ValueError(f"`{parent[-1]}` is not {'an object' if key else 'a list'}")
    if not (held or (inside := document.inside(parent)).strip()):
        receipt.filled = list({**dict(receipt.filled), parent: inside}.items())
    document.append(parent, key, value)


def tidied(document: Document, receipt: Receipt) -> str:
    def is_empty(address: Address) -> bool:
        return document.get(address) in ({}, []) and not document.inside(address).strip()

    for address in sorted(receipt.added, key=len, reverse=True):
        if is_empty(address):
            document.remove(address)
    # Hooks that the user has added since to an empty file may rely on our version.
    had_no_hooks = (HOOKS,) in (*receipt.added, *dict(receipt.filled))
    is_relied_on = had_no_hooks and document.get((HOOKS,))
    if ("version",) in receipt.added and document.get(("version",)) == 1 and not is_relied_on:
        document.remove(("version",))
    for address, inside in receipt.filled:
        if is_empty(address):
            document.set_inside(address, inside)
    was_blank = receipt.created or receipt.blank is not None
    if was_blank and document.text.strip() == "{}":
        return ""
    return document.text if document.get(()) else document.text.removesuffix(receipt.supplied)


def with_toml_table(text: str, table: str) -> str | None:
    """At the very end, where it parts no table from the comment above it.

    None if TOML does not allow it there, as when it would continue an inline table.
    """
    newline = newline_of(text)
    table, body = table.replace("\n", newline), text.removesuffix(newline)
    longer = f"{body}{newline * 2}{table}{text[len(body) :]}" if text else table + newline
    with suppress(tomllib.TOMLDecodeError):
        tomllib.loads(longer)
        return longer
    return None


def without_toml_table(text: str, table: str) -> str:
    """The reverse of `with_toml_table`, if the table is still as it was written."""
    table = re.escape(table.replace("\n", newline_of(text)))
    return re.sub(rf"(?:\r?\n){{2}}{table}(?![^\r\n])|\A{table}\r?\n", "", text, count=1)


def with_comments_kept(text: str, shorter: str) -> str:
    """tomlkit takes the comments above the next table to be part of the one that it deletes."""
    start = os.path.commonprefix([text, shorter]).rfind("\n") + 1  # noqa: RUF071
    cut = text[start : start + len(text) - len(shorter)]
    comments = re.search(r"(?m)(?:^[ \t]*#.*\n\s*)+\Z", cut)
    return shorter[:start] + (comments[0] if comments else "") + shorter[start:]


def yaml_added(
    text: str, keys: yaml_text.Keys, key: str | None, value: object, receipt: Receipt
) -> str:
    receipt.added = list(dict.fromkeys([*receipt.added, *yaml_text.missing(text, keys)]))
    return yaml_text.added(text, keys, key, value)


def yaml_tidied(text: str, keys: yaml_text.Keys, receipt: Receipt) -> str:
    """Without the containers on the way to `keys` that were made for us and are now empty."""
    for outer in (keys[:depth] for depth in range(len(keys), 0, -1)):
        if outer in receipt.added and not yaml_text.get(text, outer):
            text = yaml_text.removed(text, outer)
    return text
