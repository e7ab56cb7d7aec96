from collections.abc import Sequence

from rich.console import Group
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Grid, VerticalScroll
from textual.widgets import Input, Label, Select

from beacon_index.model import Project, UserError
from beacon_index.model.text import counted
from beacon_tui.delivery.servers import NewServer, server_kinds
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import Dialog, footer
from beacon_tui.ui.widgets.pane import Detail

_PREVIEWED = 20
_Scope = tuple[str, bool]
"""A project's folder, and whether the personal lessons go too."""


class AddServerScreen(Dialog[NewServer]):
    PURPOSE = (
        "A server gets a copy of each approved lesson. Nothing is started or sent until you turn "
        "it on. Name the variable that holds a key, and never type the key itself."
    )
    AUTO_FOCUS = "Input"
    BINDINGS = [
        bind("turn-on", "enter", "turn it on", "choose", footer=True, priority=True),
        Binding("tab", "app.focus_next", "next field"),
    ]

    def __init__(self, kind: str, projects: Sequence[Project]) -> None:
        super().__init__()
        self._name_of_kind, self._kind = kind, server_kinds()[kind]
        self._fields = {
            key: Input(placeholder=hint, compact=True, select_on_focus=False)
            for key, hint in self._kind.asked.items()
        }
        scopes = [("every lesson", ("", False)), ("personal lessons", ("", True))]
        scopes += [(f"those of {project.name}", (project.path, False)) for project in projects]
        self._scope: Select[_Scope] = Select(
            [(draw.flat(label), scope) for label, scope in scopes], allow_blank=False, compact=True
        )

    def compose(self) -> ComposeResult:
        fields = {**self._fields, "gets": self._scope}
        with VerticalScroll(classes="pane", can_focus=False) as form:
            form.border_title = draw.flat(f"Export lessons to: {self._kind.label}")
            yield Grid(
                *(x for key, field in fields.items() for x in (Label(draw.flat(key)), field))
            )
        yield Detail(id="preview")
        yield footer()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """In the list of scopes, the same key opens it and chooses."""
        return action != "choose" or not self._scope.has_focus_within

    def action_choose(self) -> None:
        with self.refusals():
            self.dismiss(self._proposal())

    def _proposal(self) -> NewServer:
        project, personal = self._scope.selection or ("", False)
        typed = [(key, field.value) for key, field in self._fields.items()]
        return self.state.exporter.server_proposal(
            self._name_of_kind, typed, project=project, personal=personal
        )

    @on(Input.Changed)
    @on(Select.Changed)
    def _preview(self) -> None:
        pane, home = self.query_one(Detail), self.state.workspace.places.home.path
        pane.label("Preview")
        try:
            server = self._proposal()
        except UserError as error:
            pane.show(draw.plain(str(error), "warning"))
            return
        lessons = self.state.exporter.report_on(server.destination).lessons
        facts = (draw.with_tilde(f"{key}: {value}", home) for key, value in server.facts)
        sent = draw.plain(f"It gets {counted(len(lessons), 'lesson')} now, and later ones.", "bold")
        texts = server.texts(one.delivery.lesson for one in lessons[:_PREVIEWED])
        samples = (draw.plain(f"\n{text}", "muted") for text in texts)
        pane.show(Group(sent, draw.BLANK, *facts, *samples))
