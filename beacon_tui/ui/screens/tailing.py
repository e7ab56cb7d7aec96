from beacon_tui.ui.screens.base import View
from beacon_tui.ui.widgets.status_bar import StatusBar


class Tailing(View):
    """A view whose keys do not depend on what is stored.

    Rebuilding the footer at each commit would cost more than showing the new line.
    """

    def _changed(self, _: None) -> None:
        if self.app.current_mode == self.NAME:
            self.query_one(StatusBar).refresh()
            self.reload()
