"""Every binding of the workstation, and the user's own keys checked against them."""

import difflib
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any

from textual.app import App
from textual.binding import Binding
from textual.containers import Container
from textual.dom import DOMNode
from textual.keys import Keys, key_to_character
from textual.screen import ModalScreen, Screen

from beacon_index.model import UserError
from beacon_tui.ui.keys import spelled
from beacon_tui.ui.screens import import_screens

Node = type[DOMNode]
OwnKeys = Mapping[str, Sequence[str]]
_PACKAGE = __name__.rpartition(".")[0]
_MODIFIERS = ("alt", "ctrl", "shift")
_NAMED = {key.value for key in Keys if key.value.isalnum()} | {"space"}
_ALIASES = {"esc": "escape", "return": "enter", "pgup": "pageup", "pgdn": "pagedown"}
_RESERVED = {"ctrl+c": "copying", "ctrl+q": "quitting", "tab": "the next pane"}
_RESERVED["shift+tab"] = "the previous pane"
_GIVE_WAY = {
    "alternatives",
    "evidence",
    "fleet",
    "new-lesson",
    "approve-unguarded",
    "merge-causes",
    "split-cause",
    "pause-guards",
    "reword",
}
"""Newer than the first release, whose settings may give their keys to something else."""
_GIVE_WAY |= {"digest"} | {
    f"digest-{name}" for name in "approve inbox resume walk length earlier later filter".split()
}
_INDISTINCT = {"ctrl+i": "tab", "ctrl+m": "enter", "ctrl+h": "backspace"}


@cache
def nodes() -> list[Node]:
    """The app, and each of our screens and widgets."""
    import_screens()
    found: list[Node] = [DOMNode]
    for node in found:
        found += [subclass for subclass in node.__subclasses__() if subclass not in found]
    return [node for node in found if node.__module__.startswith(_PACKAGE)]


def declared(node: Node) -> list[Binding]:
    """A class's own bindings, one for each key."""
    return list(Binding.make_bindings(vars(node).get("BINDINGS", ())))


@cache
def bindings(node: Node) -> list[Binding]:
    """Its own, and those that it inherits from classes of ours."""
    ours = [base for base in reversed(node.__mro__) if base.__module__.startswith(_PACKAGE)]
    return list({binding.key: binding for base in ours for binding in declared(base)}.values())


def keymap_for(own: OwnKeys, *active: Node) -> dict[str, str]:
    """A key that works while the user is typing must not become a letter."""
    while_typing = {b.id for node in active for b in bindings(node) if b.priority}
    keymap = {
        name: ",".join(key for key in keys if not (name in while_typing and _is_typed(key)))
        for name, keys in own.items()
    }
    return {name: keys for name, keys in keymap.items() if keys}


def key_name(own: OwnKeys, binding_id: str, *active: Node) -> str:
    """What a message calls the key with this id, as the first of `active` that has it binds it."""
    node, default = next((n, b.key) for n in active for b in bindings(n) if b.id == binding_id)
    return spelled(keymap_for(own, node).get(binding_id, default).split(",")[0])


def checked(written: Mapping[str, str | list[str]]) -> dict[str, list[str]]:
    """The `[keys]` table with Textual's names for the keys, or a `UserError`."""
    if not written:
        return {}
    known = {b.id for node in nodes() for b in bindings(node) if b.id}
    own = {}
    for given, keys in written.items():
        name = given.strip().lower().replace("_", "-")
        if name not in known:
            alike = difflib.get_close_matches(name, known, n=1)
            remedy = f"write `{alike[0]}`" if alike else "docs/keys.md gives each key's id"
            raise UserError(f"`keys.{given}` is not the id of a key; {remedy}")
        listed = keys if isinstance(keys, list) else [keys] if len(keys) == 1 else keys.split(",")
        own[name] = [_key(key, given) for key in listed or [""]]
        if not any(name in keymap_for(own, n) for n in nodes() if name in _ids(n)):
            raise UserError(f"`keys.{given}` works while you type; give it a key such as ctrl+g")
    for first, second in _together():
        _refuse_clashes(own, first, second)
    return own


def _key(written: str, owner: str) -> str:
    text = written.strip() or written
    *modifiers, name = [text] if len(text) == 1 else (part.strip() for part in text.split("+"))
    modifiers = sorted({modifier.lower() for modifier in modifiers})
    if len(name) > 1 or modifiers:
        name = _ALIASES.get(name.lower(), name.lower())
    if modifiers == ["shift"] and len(name) == 1 and name.isalpha():
        modifiers, name = [], name.upper()
    character = None if name in _NAMED else key_to_character(name)
    if character and character.isprintable():
        name = "comma" if character == "," else _textual_name(character)
    elif name not in _NAMED:
        name = ""
    if not name or not set(modifiers) <= set(_MODIFIERS):
        raise UserError(
            f'`keys.{owner}`: "{written}" is not a key; write one such as x, X, ctrl+x, f2 or enter'
        )
    key = "+".join([*modifiers, name])
    if key in _INDISTINCT:
        raise UserError(f"`keys.{owner}`: terminals send {key} as {_INDISTINCT[key]}; pick another")
    return key


def _textual_name(character: str) -> str:
    if character == " ":
        return "space"
    return next(iter(Binding.make_bindings([Binding(character, "")]))).key


def _is_typed(key: str) -> bool:
    character = key_to_character(key)
    return character is not None and character.isprintable()


def _ids(node: Node) -> set[str | None]:
    return {binding.id for binding in bindings(node)}


def _together() -> Iterator[tuple[Node, Node]]:
    """Pairs whose keys can be in force at once."""
    apps = [node for node in nodes() if issubclass(node, App)]
    for screen in (node for node in nodes() if issubclass(node, Screen)):
        beneath = [] if issubclass(screen, ModalScreen) else apps
        widgets = widgets_of(screen)
        containers = [widget for widget in widgets if issubclass(widget, Container)]
        for widget in [screen, *widgets]:
            yield from ((widget, other) for other in (widget, *containers, screen, *beneath))
    yield from product(apps, apps)


def widgets_of(screen: Node) -> list[Node]:
    """The widgets that the screen may hold: those that its modules import or define."""
    named: list[Any] = [
        value for base in screen.__mro__ for value in vars(sys.modules[base.__module__]).values()
    ]
    widgets = [node for node in nodes() if not issubclass(node, Screen | App)]
    return [node for node in widgets if any(node is value for value in named)]


def _refuse_clashes(own: OwnKeys, first: Node, second: Node) -> None:
    keymap = keymap_for(own, first, second)
    pool = bindings(first) + bindings(second)
    defaults = {(binding.id, binding.key) for binding in pool}
    bound = [
        (key, binding)
        for binding in pool
        for key in keymap.get(binding.id or "", binding.key).split(",")
    ]
    for key, one in bound:
        if (one.id, key) in defaults:
            continue
        said = f"`keys.{one.id}`: {spelled(key)}"
        if key in _RESERVED:
            raise UserError(f"{said} is kept for {_RESERVED[key]}; pick another")
        for other in (b for k, b in bound if k == key and b.id != one.id):
            if other.id in _GIVE_WAY and (other.id, key) in defaults:
                continue
            if other.id:
                raise UserError(
                    f"{said} is also the key of `{other.id}` ({other.description}); "
                    "give one of them another key"
                )
            if other.action != one.action and other.description != one.description:
                raise UserError(f"{said} is kept for “{other.description}”; pick another")
