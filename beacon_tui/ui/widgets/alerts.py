from collections.abc import Sequence

from rich.text import Text
from textual.strip import Strip

from beacon_tui.ui.widgets.pane import Pane


class Alerts(Pane, can_focus=False):
    """A line for each thing worth a look. With none, it takes no room."""

    def __init__(self) -> None:
        super().__init__(id="alerts")
        self._alerts: Sequence[Text] = []
        self.display = False

    def show(self, alerts: Sequence[Text]) -> None:
        if alerts != self._alerts:
            self._alerts = alerts
            self.display, self.styles.height = bool(alerts), len(alerts)
            self.refresh()

    def render_line(self, y: int) -> Strip:
        line = Text.assemble(" ", *self._alerts[y : y + 1], no_wrap=True, overflow="ellipsis")
        return self.strips(line)[0]
