from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING

from beacon_tui.ui.keymap import key_name
from beacon_tui.ui.toast import toast

if TYPE_CHECKING:
    from beacon_tui.delivery.connect.checks import Connection
    from beacon_tui.ui.app import Workstation

_OFFER_SECONDS = 10


class ConnectOffer:
    """A notice after the first approval, if there are agents here and none is connected."""

    def __init__(self, app: "Workstation") -> None:
        self._app, self._state = app, app.state
        self._marker = app.state.workspace.places.data / "connect-offered"
        self._is_made = self._marker.exists()
        self._verdicts = 0
        self._until = 0.0

    def consider(self, _: None) -> None:
        if self._is_made and monotonic() > self._until:
            return
        actions = [action for action, _ in self._state.verdicts()]
        if len(actions) == self._verdicts:
            return
        self._verdicts = len(actions)
        if self._is_made:
            self._show()  # The notice of a further verdict has cleared this one away.
        elif "approve" in actions:
            from beacon_tui.delivery.connect.checks import connections

            places = self._state.workspace.places
            self._state.reads.start(self._app, "offer", lambda: connections(places), self._make)

    def withdraw(self) -> None:
        self._is_made, self._until = True, 0.0
        self._app.clear_notifications()

    def _make(self, agents: "list[Connection]") -> None:
        if agents and not self._is_made:
            self._is_made = True
            with suppress(OSError):  # At worst it is offered again.
                self._marker.touch()
            if not any(agent.connected for agent in agents):
                self._until = monotonic() + _OFFER_SECONDS
                self._show()

    def _show(self) -> None:
        key = key_name(self._app.own_keys, "connect", type(self._app))
        advice, seconds = f"{key} shows what connecting would change.", self._until - monotonic()
        toast(self._app, advice, "No agent gets your lessons yet", seconds=seconds)
