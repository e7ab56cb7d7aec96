from typing import TYPE_CHECKING

from beacon_tui.ui.keymap import key_name
from beacon_tui.ui.toast import toast

if TYPE_CHECKING:
    from beacon_tui.ui.app import Workstation

_NOTICE_SECONDS = 12
_LEAST_SESSIONS = 10
"""With fewer, the inbox tells the whole story at a glance."""


class FirstImport:
    """Says once, when the first import ends, what the history has already paid for."""

    def __init__(self, app: "Workstation") -> None:
        self._app, self._is_over = app, False

    def consider(self, _: None) -> None:
        overview = self._app.state.overview
        if self._is_over or overview.is_partial or overview.role == "importing":
            return
        self._is_over = True
        if overview.lessons or overview.traces < _LEAST_SESSIONS:
            return
        from beacon_tui.sessions.digest.paid_for import paid_for

        if (paid := paid_for(overview.queue)) and paid.sessions >= _LEAST_SESSIONS:
            key = key_name(self._app.own_keys, "digest", type(self._app))
            told = f"{paid} Press {key} to read and approve their lessons."
            toast(self._app, told, "Mistakes that keep coming back", seconds=_NOTICE_SECONDS)
