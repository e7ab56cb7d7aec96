"""Connecting agents from the workstation, and the one offer to do so."""

import re
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from beacon_index.model.text import counted
from beacon_tui.delivery.connect.plan import ConnectPlan
from beacon_tui.ui.keys import key_for
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.render.events import BLANK
from beacon_tui.ui.screens.base import Dialog
from beacon_tui.ui.widgets.pane import Detail


class ConnectScreen(Dialog[None]):
    AUTO_FOCUS = "Detail"
    PURPOSE = (
        "What would change in each agent's own files, so that it gets your lessons. Nothing is "
        "written until you agree, and `beacon-tui disconnect` takes it all back."
    )
    BINDINGS = [
        Binding("y", "agree", "make these changes", id="connect-agree"),
        Binding("n,q", "dismiss", "close", show=False),
    ]

    _plan: ConnectPlan | None = None
    _is_pending = False

    def compose(self) -> ComposeResult:
        yield Detail(id="connect")

    def on_mount(self) -> None:
        places = self.state.workspace.places
        self.query_one(Detail).label("Connect agents", "esc close")
        self.state.loader("connect").request(lambda: ConnectPlan(places), self._propose)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "agree" or self._is_pending

    def action_agree(self) -> None:
        if plan := self._plan:
            with self.refusals():
                plan.apply()
                self._show(plan, plan.outcome, pending=False)

    def _propose(self, plan: ConnectPlan) -> None:
        self._plan = plan
        files = counted(len(plan.changes), "file")
        proposal = f"This changes {files}; `beacon-tui disconnect` takes it back."
        if self.is_attached:
            self._show(
                plan, proposal if plan.changes else plan.why_idle, pending=bool(plan.changes)
            )

    def _show(self, plan: ConnectPlan, headline: str, *, pending: bool) -> None:
        self._is_pending = pending
        pane = self.query_one(Detail)
        agree = f"{key_for(self.app, 'connect-agree', 'y')} make these changes · ↓ more · "
        pane.label("Connect agents", agree * pending + "esc close")
        rows: list[RenderableType] = [draw.plain(headline, "bold")]
        rows += [draw.hanging(Text("✗", "failed"), self._told(error)) for error in plan.errors]
        rows += [draw.hanging(Text("!", "warning"), self._told(note)) for note in plan.notes]
        rows.append(BLANK)
        for change in plan.changes:
            mark = Text("✓", "ok") if change.written else Text(change.action.ljust(6), "accent")
            about = Text.assemble(self._told(change.path), "  ", (change.purpose, "muted"))
            rows.append(draw.hanging(mark, about))
        pane.show(Group(*rows, *(self._diffs(plan) if pending else ())), pending)

    def _diffs(self, plan: ConnectPlan) -> Iterator[RenderableType]:
        for change in plan.changes:
            yield BLANK
            yield self._told(change.path, "heading")
            yield from draw.diff_lines(change.diff)

    def _told(self, thing: object, style: str = "") -> Text:
        home = re.escape(str(self.state.workspace.places.home.path))
        return draw.plain(re.sub(rf"^{home}(?=[/\\])", "~", str(thing)), style)
