"""Connecting agents from the workstation."""

from functools import partial

from rich.console import Group, RenderableType
from rich.text import Text
from textual.binding import Binding

from beacon_index.model.text import counted
from beacon_tui.delivery.connect.plan import ConnectPlan
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import TextDialog


class ConnectScreen(TextDialog[None]):
    PURPOSE = (
        "What would change in each agent's own files, so that it gets your lessons. Nothing is "
        "written until you agree, and `beacon-tui disconnect` takes it all back."
    )
    BINDINGS = [
        bind("connect-agree", "y", "make these changes", "agree", footer=True),
        Binding("n,q", "dismiss", "close", show=False),
    ]

    _plan: ConnectPlan | None = None
    _is_pending = False

    def on_mount(self) -> None:
        places = self.state.workspace.places
        self.label("Connect agents")
        self.load("connect", lambda: ConnectPlan(places), self._propose)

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
        self._show(plan, proposal if plan.changes else plan.why_idle, pending=bool(plan.changes))

    def _show(self, plan: ConnectPlan, headline: str, *, pending: bool) -> None:
        self._is_pending = pending
        self.label(
            "Connect agents", f"{self.key('connect-agree')} make these changes · ↓ more" * pending
        )
        short = partial(draw.with_tilde, home=self.state.workspace.places.home.path)
        notes = [*plan.side_effects, *plan.notes]
        rows: list[RenderableType] = [draw.plain(headline, "bold")]
        rows += [draw.hanging(Text("✗", "failed"), short(error)) for error in plan.errors]
        rows += [draw.hanging(Text("!", "warning"), short(note)) for note in notes]
        rows.append(draw.BLANK)
        for change in plan.changes:
            mark = Text("✓", "ok") if change.written else Text(change.action.ljust(6), "accent")
            about = Text.assemble(short(change.path), "  ", (change.purpose, "muted"))
            rows.append(draw.hanging(mark, about))
        for change in plan.changes if pending else ():
            rows += [draw.BLANK, short(change.path, style="heading"), *draw.diff_lines(change.diff)]
        self.pane.show(Group(*rows), pending)
