from collections.abc import Iterator
from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen

from beacon_tui.ui.draw.events import BLANK, section
from beacon_tui.ui.screens.base import Dialog
from beacon_tui.ui.widgets.pane import Detail

_LEGEND = (
    "✓ succeeded   ✗ failed   ⊘ denied or cancelled   … no result yet   ? not recorded\n"
    "╭╰ a failure and its fix   ↳ by a sub-agent   * marked   ● live\n"
    "! exit 0, but the output shows a failure"
)


def described_keys(screen: Screen[Any]) -> Iterator[tuple[str, Binding, DOMNode]]:
    """Each action that can be taken now, with its keys. Help and the palette both list these."""
    actions: dict[tuple[str, DOMNode], list[Binding]] = {}
    for node, binding, enabled, _ in screen.active_bindings.values():
        if enabled and (binding.id or binding.action == "command_palette"):
            actions.setdefault((binding.action, node), []).append(binding)
    for (_, node), bindings in actions.items():
        keys = (screen.app.get_key_display(b).replace("^", "ctrl+") for b in bindings)
        yield " ".join(dict.fromkeys(keys)), bindings[0], node


class HelpScreen(Dialog[None]):
    AUTO_FOCUS = "Detail"
    BINDINGS = [Binding("question_mark,q,f1", "dismiss", "close", show=False)]

    def __init__(self, about: Screen[Any]) -> None:
        super().__init__()
        groups: dict[str, Table] = {}
        for keys, binding, node in described_keys(about):
            where = "Here" if node is about else "Everywhere" if node is about.app else "Moving"
            table = groups.setdefault(where, _key_table())
            table.add_row(Text(keys, "accent"), Text(binding.tooltip or binding.description))
        groups.setdefault("Moving", _key_table()).add_row(Text("tab", "accent"), Text("next pane"))
        parts = [
            part
            for name in ("Here", "Moving", "Everywhere")
            if name in groups
            for part in (BLANK, section(name), groups[name])
        ]
        purpose = Text(getattr(about, "PURPOSE", ""))
        self._text = Group(purpose, *parts, BLANK, section("Signs"), Text(_LEGEND, "muted"))

    def compose(self) -> ComposeResult:
        yield Detail(id="help")

    def on_mount(self) -> None:
        self.query_one(Detail).label("Help", "↑↓ scroll · esc close")
        self.query_one(Detail).show(self._text)


def _key_table() -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(width=8)
    return table
