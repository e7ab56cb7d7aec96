"""The key reference, from the bindings. `make docs` writes it to docs/keys.md."""

import re
import sys
from pathlib import Path

from textual.binding import Binding
from textual.containers import Container
from textual.screen import Screen

from beacon_tui.ui.app import Workstation
from beacon_tui.ui.keymap import Node, declared, nodes, widgets_of
from beacon_tui.ui.keys import spelled

_INTRODUCTION = """\
# Keys

<!-- Generated from the bindings by `make docs`. -->

`?` lists the keys of the screen that you are on, as you have bound them. To change a key, give its
id under `[keys]` in the [settings](settings.md#keys). `tab` and `shift+tab` move between panes.
"""
_HEADER = "| Key | Does | Id |\n|---|---|---|\n"
_TITLES = {
    "Workstation": "Every view",
    "Rows": "Lists",
    "Detail": "Text panes",
    "Dialog": "Dialogs",
    "Finder": "Finders",
    "View": "Panes",
    "SessionPane": "Timelines",
}


def reference() -> str:
    sections = [_INTRODUCTION]
    for node in sorted(nodes(), key=_rank):
        if rows := _rows(node):
            held = [x for x in widgets_of(node) if issubclass(x, Container) and x is not node]
            bases = [x for x in (*node.__mro__[1:], *held) if x in nodes() and _rows(x)]
            also = f"Also the keys under {' and '.join(map(_title, bases))}.\n\n" * bool(bases)
            table = _HEADER + "".join(f"| {row} |\n" for row in rows)
            sections.append(f"## {_title(node)}\n\n{also}{table}")
    return "\n".join(sections)


def _rows(node: Node) -> list[str]:
    actions: dict[tuple[str | None, str], list[Binding]] = {}
    for binding in declared(node):
        if binding.id:
            actions.setdefault((binding.id, binding.action), []).append(binding)
    rows = []
    for (name, _), same in actions.items():
        keys = " ".join(f"`{spelled(binding.key)}`" for binding in same)
        cells = (keys, same[0].tooltip or same[0].description, f"`{name}`")
        rows.append(" | ".join(cell.replace("|", "\\|") for cell in cells))
    return rows


def _title(node: Node) -> str:
    words = re.findall("[A-Z][a-z]*", node.__name__.removesuffix("Screen"))
    return _TITLES.get(node.__name__) or " ".join(words).capitalize()


def _rank(node: Node) -> tuple[bool, bool, str]:
    return node is not Workstation, not issubclass(node, Screen), _title(node)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(), "utf-8")
