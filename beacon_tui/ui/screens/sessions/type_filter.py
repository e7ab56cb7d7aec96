from collections.abc import Collection

from rich.text import Text
from textual import on
from textual.app import ComposeResult

from beacon_tui.ui.keys import bind
from beacon_tui.ui.outline.catalogue import KINDS
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import Dialog
from beacon_tui.ui.widgets.rows import Rows

_ALL = "all types"


class TypeFilterScreen(Dialog[frozenset[str]]):
    """Returns the types to show. None chosen means all."""

    AUTO_FOCUS = "Rows"
    PURPOSE = "Show only some types of event: the marked ones, or else the one under the cursor."
    BINDINGS = [
        bind("open", "enter", "apply", "choose", footer=True),
        bind("mark", "m,space", "mark, to show several types", footer=True),
    ]

    def __init__(self, codes: bytes, chosen: Collection[str]) -> None:
        super().__init__()
        self._counts = {kind: sum(map(codes.count, its)) for kind, its in KINDS.items()}
        self._chosen = chosen
        self._rows: Rows[str] = Rows(str, self._draw, id="types")

    def compose(self) -> ComposeResult:
        yield self._rows

    def on_mount(self) -> None:
        kinds = [_ALL, *(kind for kind in KINDS if self._counts[kind] or kind in self._chosen)]
        self._rows.label("Show only", f"space several · {self.key('open')} apply")
        self._rows.styles.height = len(kinds) + 2
        self._rows.fill(kinds)

    def action_mark(self) -> None:
        self._rows.toggle_mark()
        self._rows.marked.discard(_ALL)

    @on(Rows.DoubleClicked)
    def action_choose(self) -> None:
        self.dismiss(frozenset(self._rows.marked or {self._rows.current or _ALL}) - {_ALL})

    def _draw(self, kind: str, width: int, _: int) -> list[Text]:
        name = Text.assemble(
            ("* " if kind in self._rows.marked else "  ", "heading"),
            (kind, "accent" if kind in self._chosen else ""),
        )
        count = f"{self._counts[kind]:,}" if kind in KINDS else ""
        return [draw.spread(name, Text(count, "muted"), width)]
