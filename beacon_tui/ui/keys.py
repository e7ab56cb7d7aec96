"""Keys as they are bound now, for help, the palette and messages that name one."""

from collections.abc import Iterator
from typing import Any

from textual.app import App
from textual.binding import ActiveBinding, Binding
from textual.dom import DOMNode
from textual.keys import format_key
from textual.screen import Screen


def spelled(key: str) -> str:
    """`?` for question_mark, and ctrl+s as it is."""
    modifiers, plus, name = key.rpartition("+")
    return modifiers + plus + (name if name in ("enter", "tab") else format_key(name))


def key_for(app: App[Any], binding_id: str, default: str) -> str:
    """What to call a key in a message: the user's own for that binding id, else `default`."""
    own = getattr(app, "own_keys", {}).get(binding_id)
    return spelled(own[0]) if own else default


def described_keys(screen: Screen[Any]) -> Iterator[tuple[str, Binding, DOMNode]]:
    """Each action that can be taken now, with its keys. Help and the palette both list these."""
    actions: dict[tuple[str, DOMNode], list[Binding]] = {}
    for node, binding, enabled, _ in sorted(screen.active_bindings.values(), key=_generality):
        if enabled and binding.id:
            actions.setdefault((binding.action, node), []).append(binding)
    for (_, node), bindings in actions.items():
        yield " ".join(dict.fromkeys(spelled(b.key) for b in bindings)), bindings[0], node


def _generality(active: ActiveBinding) -> int:
    """A screen's own keys come before those that it inherits."""
    for depth, base in enumerate(type(active.node).__mro__):
        if any(getattr(b, "id", "") == active.binding.id for b in vars(base).get("BINDINGS", ())):
            return depth
    return 0
