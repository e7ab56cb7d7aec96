from collections.abc import Sequence

from rich.console import Group, RenderableType

from beacon_index.model import Event, Evidence
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import events
from beacon_tui.ui.widgets.pane import Detail


class EvidencePane(Detail):
    """Evidence in which one event is selected, to be quoted."""

    BINDINGS = [
        bind("down", "down,j", "select the next event", "select(1)"),
        bind("up", "up,k", "select the previous event", "select(-1)"),
    ]

    def __init__(self) -> None:
        super().__init__(id="evidence")
        self._evidence: Sequence[Evidence] = ()
        self._events: list[Event] = []
        self._above: Sequence[RenderableType] = ()
        self._index = 0

    @property
    def selected(self) -> Event | None:
        return self._events[self._index] if self._events else None

    def present(self, evidence: Sequence[Evidence], *above: RenderableType) -> None:
        self._evidence, self._above = evidence, above
        firsts = (group[0] for group in events.grouped(evidence))
        self._events = [event for one in firsts for event in events.in_review_order(one)]
        self._draw()

    def action_select(self, step: int) -> None:
        self._index = max(min(self._index + step, len(self._events) - 1), 0)
        self._draw()
        self.reveal([events.SELECTED])

    def _draw(self) -> None:
        shown = events.evidence(self._evidence, self.selected)
        self.show(Group(*self._above, shown), len(self._above))
