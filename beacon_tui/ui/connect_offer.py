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
    """A notice after the first approval, if there are agents here and none is connected.

    Those who connected before there were guards get one at the start instead.
    """

    def __init__(self, app: "Workstation") -> None:
        self._app, self._state = app, app.state
        self._marker = app.state.workspace.places.data / "connect-offered"
        self._is_made = self._marker.exists()
        self._verdicts = 0
        self._until = 0.0

    def check_guards(self) -> None:
        places = self._state.workspace.places
        marker = places.data / "guards-offered"
        if marker.exists() or not (places.data / "connections.json").exists():
            return

        def lacking() -> list[str]:
            from beacon_tui.delivery.connect.checks import connections

            return [agent.label for agent in connections(places) if agent.lacks_guards]

        def tell(labels: list[str]) -> None:
            with suppress(OSError):
                marker.touch()
            if labels:
                advice = f"They cannot stop a call in {', '.join(labels)} yet. {self._advice}"
                toast(self._app, advice, "Connect again for guards", seconds=_OFFER_SECONDS)

        self._state.reads.start(self._app, "guards-offer", lacking, tell)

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
        seconds = self._until - monotonic()
        toast(self._app, self._advice, "No agent gets your lessons yet", seconds=seconds)

    @property
    def _advice(self) -> str:
        key = key_name(self._app.own_keys, "connect", type(self._app))
        return f"{key} shows what connecting would change."
