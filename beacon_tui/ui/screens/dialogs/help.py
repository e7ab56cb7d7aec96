from typing import Any

from rich.console import Group
from rich.table import Column, Table
from rich.text import Text
from textual.binding import Binding
from textual.dom import DOMNode
from textual.events import Resize
from textual.screen import Screen

from beacon_tui.ui.keys import described_keys
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import TextDialog

_TWO_COLUMNS_FROM = 140
_GROUPS = ("Start with these", "Also here", "Moving", "Everywhere")
_ALWAYS_FIRST = ("search", "new-lesson", "connect", "palette", "quit")
_LEGEND = (
    "✓ succeeded   ✗ failed   ⊘ denied or cancelled   … no result yet\n"
    "╭╰ a failure and its fix   ↳ by a sub-agent   * marked   ● live\n"
    "! a caution, or a failure that exit 0 hides\n? not recorded   ✎ edited by you"
)


class HelpScreen(TextDialog[None]):
    BINDINGS = [Binding("question_mark,q,f1", "dismiss", "close", show=False)]

    def __init__(self, about: Screen[Any]) -> None:
        super().__init__()
        groups = {name: _key_table() for name in _GROUPS}
        for keys, binding, node in described_keys(about):
            words = Text(binding.tooltip or binding.description)
            groups[_group(binding, node, about)].add_row(Text(keys, "accent"), words)
        if "tab" not in about.active_bindings or not about.active_bindings["tab"].binding.id:
            groups["Moving"].add_row(Text("tab", "accent"), Text("next pane"))
        first, more, moving, everywhere = (
            [Group(draw.BLANK, draw.section(name), table)] * bool(table.rows)
            for name, table in groups.items()
        )
        remapping = Text("You can change any key in the settings; see docs/keys.md.", "muted")
        signs = (draw.BLANK, draw.section("Signs"), Text(_LEGEND, "muted"), draw.BLANK, remapping)
        self._purpose = Text(getattr(about, "PURPOSE", ""))
        self._halves = Group(*first, *more), Group(*moving, *everywhere, *signs)

    def on_mount(self) -> None:
        self.label("Help", "↑↓ scroll")

    def on_resize(self, resized: Resize) -> None:
        is_roomy = resized.size.width >= _TWO_COLUMNS_FROM
        self.set_class(is_roomy, "-two-columns")
        columns = Table.grid(Column(ratio=1), Column(ratio=1), padding=(0, 4), expand=True)
        columns.add_row(*self._halves)
        self.pane.show(Group(self._purpose, *([columns] if is_roomy else self._halves)))


def _group(binding: Binding, node: DOMNode, about: Screen[Any]) -> str:
    """The keys that matter most are the footer's, and a few that work everywhere."""
    is_main = binding.show and binding.id != "help"
    if is_main or binding.id in _ALWAYS_FIRST:
        return "Start with these"
    return "Everywhere" if node is about.app else "Moving" if node is about.focused else "Also here"


def _key_table() -> Table:
    table = Table.grid(padding=(0, 2), expand=True)
    table.add_column(width=9)
    table.add_column(ratio=1)
    return table
