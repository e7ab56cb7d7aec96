"""Our hook, among the others in a harness's settings."""

import json
import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from beacon_adapters.harnesses.jsonc import Address, Document
from beacon_adapters.harnesses.registrations.base import (
    HOOKS,
    Command,
    Receipt,
    Registration,
    json_document,
    launcher_in,
    put,
    tidied,
    with_comments_kept,
    with_toml_table,
    without_toml_table,
)

_NEVER_FAILING = ["||", "true"]
_FIRST_MATCHERS = ("Bash", "Shell")
"""The first release, which had no guards, limited its hook for failures to the shell."""


@dataclass(frozen=True)
class Hooks(Registration):
    what = HOOKS
    harness: str
    events: Mapping[str, str]
    """Each event, with the tools that it is limited to, if any."""
    timeout: int = 5
    flat: bool = False
    """Cursor's and Copilot's shape: no groups, and a version."""
    extras: Mapping[str, str] = field(default_factory=lambda: {"type": "command"})
    fails_closed: bool = False
    """Whether the harness refuses a call when the hook cannot start, as after an uninstall."""
    trusts_by_position: bool = False

    def found(self, text: str) -> list[Command | None]:
        document = self._read(text)
        return [next((run for _, run in self._ours(document, e)), None) for e in self.events]

    def add(self, text: str, launcher: Command, receipt: Receipt) -> str:
        document, is_upgrade = json_document(text), None in self.found(text)
        if self.flat and "version" not in document.get(()):
            put(document, (), "version", 1, receipt)
            receipt.added.append(("version",))
        for event, tools in self.events.items():
            ours = list(self._ours(document, event))
            for address, run in ours:
                command = document.get((*address, "command"))
                if run != launcher or (self.fails_closed and "||" not in command):
                    document.replace((*address, "command"), self._command(launcher))
                matcher = (*address[:3], "matcher")
                is_narrow = not tools and document.get(matcher) in _FIRST_MATCHERS
                # A group's matcher also governs any hook that the user has put beside ours.
                if is_upgrade and is_narrow and self._entry_of(document, address) == address[:3]:
                    document.remove(matcher)
            if not ours:
                put(document, ("hooks", event), None, self._entry(event, launcher), receipt)
        return document.text

    def remove(self, text: str, receipt: Receipt) -> str:
        if not any(self.found(text)):
            return text
        document = json_document(text)
        for event in self.events:
            for address, _ in reversed(list(self._ours(document, event))):
                document.remove(self._entry_of(document, address))
        return tidied(document, receipt)

    def side_effects(self, before: str, after: str) -> list[str]:
        if not self.trusts_by_position:
            return []
        old, new = self._others(self._read(before)), self._others(self._read(after))
        moved = [event for event in self.events if old[event] != new[event]]
        return [
            f"Your own {event} hooks move up. Codex trusts a hook by its position, "
            "so it skips them until you trust them again in /hooks."
            for event in moved
        ]

    def _read(self, text: str) -> Document:
        return json_document(text)

    def _command(self, launcher: Command) -> str:
        command = shlex.join([*launcher, "hook", self.harness])
        return " ".join([command, *_NEVER_FAILING]) if self.fails_closed else command

    def _entry(self, event: str, launcher: Command) -> dict[str, object]:
        hook = {**self.extras, "command": self._command(launcher), "timeout": self.timeout}
        matcher = {"matcher": tools} if (tools := self.events[event]) else {}
        return {**matcher, **(hook if self.flat else {"hooks": [hook]})}

    def _entry_of(self, document: Document, hook: Address) -> Address:
        """The hook's group if it is alone there, else the hook."""
        return hook[:3] if len(document.get(hook[:-1])) == 1 else hook

    def _all(self, document: Document, event: str) -> Iterator[tuple[Address, Command | None]]:
        """Each hook of an event, and how it launches us if it is ours."""

        def elements(*address: str | int) -> list[Address]:
            held = document.get(address)
            return [(*address, n) for n in range(len(held) if isinstance(held, list) else 0)]

        for group in elements("hooks", event):
            for hook in [group] if self.flat else elements(*group, "hooks"):
                words = []
                with suppress(ValueError):  # Another program's hook need not be for this shell.
                    words = shlex.split(str(document.get((*hook, "command"))))
                words = words[:-2] if words[-2:] == _NEVER_FAILING else words
                yield hook, launcher_in(words, ["hook", self.harness])

    def _ours(self, document: Document, event: str) -> Iterator[tuple[Address, Command]]:
        return ((hook, run) for hook, run in self._all(document, event) if run)

    def _others(self, document: Document) -> dict[str, list[Address]]:
        return {
            event: [hook for hook, run in self._all(document, event) if not run]
            for event in self.events
        }


class TomlHooks(Hooks):
    """The same entries in Codex's `config.toml`."""

    def has_any(self, text: str) -> bool:
        """Whether the file has anybody's hooks. Codex keeps its trust under `hooks` too."""
        events = self._read(text).get(("hooks",))
        return isinstance(events, dict) and any(
            isinstance(groups, list) and groups for groups in events.values()
        )

    def add(self, text: str, launcher: Command, receipt: Receipt) -> str:
        import tomlkit

        for event in self.events:
            ours = list(self._ours(self._read(text), event))
            entry = self._entry(event, launcher)
            if not ours and (longer := with_toml_table(text, _table(event, entry))):
                text = longer
            elif [run for _, run in ours] != [launcher]:
                document: Any = tomlkit.parse(text)
                for address, _ in ours:
                    _at(document, address)["command"] = self._command(launcher)
                if not ours:
                    _append_inline(document, event, entry, receipt)
                text = tomlkit.dumps(document)
        return text

    def remove(self, text: str, receipt: Receipt) -> str:
        for event in self.events:
            for address, _ in reversed(list(self._ours(self._read(text), event))):
                text = self._without(text, self._entry_of(self._read(text), address), receipt)
        return text

    def _without(self, text: str, address: Address, receipt: Receipt) -> str:
        import tomlkit

        event, wanted = str(address[1]), tomllib.loads(text)
        entry = _at(wanted, address[:-1]).pop(address[-1])
        shorter = without_toml_table(text, _table(event, entry))
        with suppress(ValueError):
            if (self._read(shorter).get(address[:2]) or []) == wanted["hooks"][event]:
                return shorter
        document: Any = tomlkit.parse(text)
        if address[:2] in receipt.added and not wanted["hooks"][event]:
            # tomlkit would leave the space before a member of an inline table.
            member = re.escape(f"{event} = {document['hooks'][event].as_string()}")
            shorter, cuts = re.subn(rf", ?{member}", "", text)
            if cuts == 1:
                return shorter
            del document["hooks"][event]
        else:
            del _at(document, address[:-1])[address[-1]]
        return with_comments_kept(text, tomlkit.dumps(document))

    def _read(self, text: str) -> Document:
        return Document(json.dumps({"hooks": tomllib.loads(text).get("hooks")}, default=str))


def _table(event: str, entry: Mapping[str, object]) -> str:
    import tomlkit

    return tomlkit.dumps({"hooks": {event: [entry]}}).strip()


def _at(document: Any, address: Address) -> Any:
    for key in address:
        document = document[key]
    return document


def _append_inline(
    document: Any, event: str, entry: Mapping[str, object], receipt: Receipt
) -> None:
    import tomlkit

    if not isinstance(document["hooks"], dict):
        raise ValueError("`hooks` is not a table")
    if event not in document["hooks"]:
        document["hooks"][event] = tomlkit.array()
        receipt.added.append(("hooks", event))
    if not isinstance(groups := document["hooks"][event], list):
        raise ValueError(f"`hooks.{event}` is not a list")
    groups.append(entry)
