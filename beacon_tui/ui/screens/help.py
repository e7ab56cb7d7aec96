from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from beacon_tui.ui.draw.events import BLANK, section
from beacon_tui.ui.keys import described_keys
from beacon_tui.ui.screens.base import Dialog
from beacon_tui.ui.widgets.pane import Detail

_LEGEND = (
    "✓ succeeded   ✗ failed   ⊘ denied or cancelled   … no result yet   ? not recorded\n"
    "╭╰ a failure and its fix   ↳ by a sub-agent   * marked   ● live\n"
    "! exit 0, but the output shows a failure"
)


class HelpScreen(Dialog[None]):
    AUTO_FOCUS = "Detail"
    BINDINGS = [Binding("question_mark,q,f1", "dismiss", "close", show=False)]

    def __init__(self, about: Screen[Any]) -> None:
        super().__init__()
        groups: dict[str, Table] = {}
        for keys, binding, node in described_keys(about):
            where = "Here" if node is about else "Everywhere" if node is about.app else "Moving"
            table = groups.setdefault(where, _key_table())
            words = Text(binding.tooltip or binding.description)
            table.add_row(Text(keys, "accent"), words, Text(binding.id or "", "muted"))
        if "tab" not in about.active_bindings or not about.active_bindings["tab"].binding.id:
            moving = groups.setdefault("Moving", _key_table())
            moving.add_row(Text("tab", "accent"), Text("next pane"))
        parts = [
            part
            for name in ("Here", "Moving", "Everywhere")
            if name in groups
            for part in (BLANK, section(name), groups[name])
        ]
        purpose = Text(getattr(about, "PURPOSE", ""))
        remapping = Text("To change a key, give its id under [keys] in the settings.", "muted")
        signs = (section("Signs"), Text(_LEGEND, "muted"))
        self._text = Group(purpose, *parts, BLANK, *signs, BLANK, remapping)

    def compose(self) -> ComposeResult:
        yield Detail(id="help")

    def on_mount(self) -> None:
        self.query_one(Detail).label("Help", "↑↓ scroll · esc close")
        self.query_one(Detail).show(self._text)


def _key_table() -> Table:
    table = Table.grid(padding=(0, 2), expand=True)
    table.add_column(width=9)
    table.add_column(ratio=1)
    table.add_column(justify="right")
    return table
