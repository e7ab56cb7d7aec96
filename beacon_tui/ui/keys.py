"""Declaring keys, and listing them as they are bound now for help and the palette."""

from collections.abc import Iterator
from typing import Any

from textual.binding import ActiveBinding, Binding
from textual.dom import DOMNode
from textual.keys import format_key
from textual.screen import Screen


def bind(
    id: str,
    keys: str,
    does: str,
    action: str = "",
    *,
    footer: bool | str = False,
    priority: bool = False,
) -> Binding:
    """A key that the settings can change by its `id`, which is also its action unless one is given.

    `footer` shows it there, perhaps under a shorter label. A `priority` key works while typing.
    """
    action = action or id.replace("-", "_")
    label, tooltip = (footer, does) if isinstance(footer, str) else (does, "")
    in_full = keys if priority and keys.startswith("ctrl+") else None
    return Binding(keys, action, label, bool(footer), in_full, priority, tooltip, id)


def spelled(key: str) -> str:
    """`?` for question_mark, and ctrl+s as it is."""
    modifiers, plus, name = key.rpartition("+")
    return modifiers + plus + (name if name in ("enter", "tab") else format_key(name))


def described_keys(screen: Screen[Any]) -> Iterator[tuple[str, Binding, DOMNode]]:
    """Each action that can be taken now, with its keys. Help and the palette both list these."""
    actions: dict[tuple[str, DOMNode], list[Binding]] = {}
    for node, binding, enabled, _ in sorted(screen.active_bindings.values(), key=_generality):
        if enabled and binding.id:
            actions.setdefault((binding.action, node), []).append(binding)
    for (_, node), bindings in actions.items():
        yield " ".join(dict.fromkeys(spelled(b.key) for b in bindings)), bindings[0], node


def _generality(active: ActiveBinding) -> tuple[bool, int]:
    """A screen's own keys come first, then those that it inherits, then its widgets' keys."""
    owners = (vars(base).get("BINDINGS", ()) for base in type(active.node).__mro__)
    has_it = (any(getattr(b, "id", "") == active.binding.id for b in own) for own in owners)
    depth = next((depth for depth, found in enumerate(has_it) if found), 0)
    return not isinstance(active.node, Screen), depth
