from typing import Any

from rich.console import Group
from rich.table import Column, Table
from rich.text import Text
from textual.binding import Binding
from textual.events import Resize
from textual.screen import Screen

from beacon_tui.ui.keys import described_keys
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import TextDialog

_TWO_COLUMNS_FROM = 140
_LEGEND = (
    "✓ succeeded   ✗ failed   ⊘ denied or cancelled   … no result yet\n"
    "╭╰ a failure and its fix   ↳ by a sub-agent   * marked   ● live\n"
    "! exit 0, but the output shows a failure   ? not recorded"
)


class HelpScreen(TextDialog[None]):
    BINDINGS = [Binding("question_mark,q,f1", "dismiss", "close", show=False)]

    def __init__(self, about: Screen[Any]) -> None:
        super().__init__()
        groups: dict[str, Table] = {}
        for keys, binding, node in described_keys(about):
            where = (
                "Everywhere" if node is about.app else "Moving" if node is about.focused else "Here"
            )
            table = groups.setdefault(where, _key_table())
            words = Text(binding.tooltip or binding.description)
            table.add_row(Text(keys, "accent"), words, Text(binding.id or "", "muted"))
        if "tab" not in about.active_bindings or not about.active_bindings["tab"].binding.id:
            moving = groups.setdefault("Moving", _key_table())
            moving.add_row(Text("tab", "accent"), Text("next pane"))
        parts = {name: [draw.BLANK, draw.section(name), table] for name, table in groups.items()}
        remapping = Text("To change a key, give its id under [keys] in the settings.", "muted")
        self._purpose = Text(getattr(about, "PURPOSE", ""))
        self._halves = (
            Group(*parts.get("Here", ())),
            Group(
                *parts.get("Moving", ()),
                *parts.get("Everywhere", ()),
                *(draw.BLANK, draw.section("Signs"), Text(_LEGEND, "muted"), draw.BLANK, remapping),
            ),
        )

    def on_mount(self) -> None:
        self.label("Help", "↑↓ scroll")

    def on_resize(self, resized: Resize) -> None:
        is_roomy = resized.size.width >= _TWO_COLUMNS_FROM
        self.set_class(is_roomy, "-two-columns")
        columns = Table.grid(Column(ratio=1), Column(ratio=1), padding=(0, 4), expand=True)
        columns.add_row(*self._halves)
        self.pane.show(Group(self._purpose, *([columns] if is_roomy else self._halves)))


def _key_table() -> Table:
    table = Table.grid(padding=(0, 2), expand=True)
    table.add_column(width=9)
    table.add_column(ratio=1)
    table.add_column(justify="right")
    return table
