"""The dialogs that export a trace and resume it."""

import os
from pathlib import Path
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Input

from beacon_adapters.harnesses.resume import LAUNCHERS
from beacon_index.checkout.projects import absolute
from beacon_index.model import Trace, UserError, one_line
from beacon_index.text.visible import visible
from beacon_tui.sessions import export, resume
from beacon_tui.ui.external_programs import suspended
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.render.events import section
from beacon_tui.ui.screens.base import Dialog, Page
from beacon_tui.ui.widgets.pane import Detail


def export_trace(page: Page[Any], trace: Trace) -> None:
    page.app.push_screen(ExportScreen(trace))


def resume_trace(page: Page[Any], trace: Trace) -> None:
    page.app.push_screen(ResumeScreen(trace))


class ExportScreen(Dialog[None]):
    AUTO_FOCUS = "Input"
    PURPOSE = (
        "Writes this session alone, redacted. The file's ending chooses the format: "
        ".html is one page, .md is Markdown, and .jsonl is read back by `beacon-tui open`."
    )
    BINDINGS = [Binding("tab", "next_format", "next format", priority=True, id="export-format")]

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self._trace = trace
        self._field = Input(
            f"{export.suggested_name(trace)}.html", classes="field", select_on_focus=False
        )
        self._may_replace = False

    @property
    def _format(self) -> str:
        return export.choose_format(None, Path(self._field.value.strip()))

    def compose(self) -> ComposeResult:
        title = f"Export “{one_line(self._trace.title, 50)}” to"
        self._field.border_title = Content(visible(title))
        yield self._field

    def on_input_changed(self) -> None:
        self._may_replace = False
        self._field.border_subtitle = f"enter save as {self._format} · tab format · esc cancel"

    def action_next_format(self) -> None:
        forms = list(export.SUFFIXES)
        following = forms[(forms.index(self._format) + 1) % len(forms)]
        stem = self._field.value.strip().removesuffix(export.SUFFIXES[self._format])
        self._field.value = stem + export.SUFFIXES[following]
        self._field.action_end()

    def on_input_submitted(self) -> None:
        name, form, workspace = self._field.value.strip(), self._format, self.state.workspace
        if os.path.isfile(absolute(name)) and not self._may_replace:  # noqa: PTH113
            self._may_replace = True
            self._field.border_subtitle = "that file exists: enter replace it · esc cancel"
            return

        def save() -> Path | UserError:
            try:
                return export.save(workspace, self._trace.id, form, Path(name))
            except UserError as error:
                return error

        self.state.loader("export trace").request(save, self._saved)

    def _saved(self, result: Path | UserError) -> None:
        if not self.is_active:
            return
        if isinstance(result, UserError):
            self.tell(str(result), trouble=True)
        else:
            self.tell(str(result), title="Exported")
            self.dismiss()


class ResumeScreen(Dialog[None]):
    AUTO_FOCUS = "Detail"
    PURPOSE = (
        "Continues the session in its own harness, or starts another from a hand-off brief. "
        "The workstation comes back when the harness ends."
    )
    BINDINGS = [
        Binding("enter", "run", "run the command", id="resume-run"),
        Binding("tab", "harness(1)", "another harness", priority=True, id="resume-harness"),
    ]

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self._trace = trace
        self._choices = [None, *(one.name for one in LAUNCHERS if one.start is not None)]
        self._choice = 0
        self._plan: resume.ResumePlan | None = None

    def compose(self) -> ComposeResult:
        yield Detail(id="plan")

    def on_mount(self) -> None:
        title = f"Resume “{one_line(self._trace.title, 50)}”"
        self.query_one(Detail).label(title, "enter run · tab another harness · esc cancel")
        self.action_harness(0)

    def action_harness(self, step: int) -> None:
        self._choice = (self._choice + step) % len(self._choices)
        self._plan = None
        workspace, to = self.state.workspace, self._choices[self._choice]

        def read() -> resume.ResumePlan | UserError:
            try:
                return resume.plan(workspace, self._trace.id, to)
            except UserError as error:
                return error

        self.state.loader("resume").request(read, self._show, only=True)

    def action_run(self) -> None:
        if (plan := self._plan) is None:
            return
        with self.refusals():
            resume.program_for(plan)
            with suspended(self.app):
                status = resume.run(plan)
            if status:
                raise UserError(f"{plan.argv[0]} ended with status {status}.")
            self.dismiss()

    def _show(self, plan: resume.ResumePlan | UserError) -> None:
        if not self.is_attached:
            return
        detail = self.query_one(Detail)
        self.set_class(isinstance(plan, resume.ResumePlan) and bool(plan.brief), "-brief")
        if isinstance(plan, UserError):
            detail.show(draw.flat(f"{str(plan).partition(';')[0]}; tab chooses another harness."))
            return
        self._plan = plan
        parts = [
            Text.assemble(("$ ", "accent"), draw.plain(plan.command, "bold")),
            draw.flat(f"in {plan.directory}", "muted"),
        ]
        try:
            resume.program_for(plan)
        except UserError as error:
            parts.append(draw.flat(str(error), "warning"))
        brief: list[RenderableType] = [
            draw.flat(plan.reason),
            section("BRIEF"),
            draw.plain(plan.brief),
        ]
        detail.show(Group(*parts, *brief * bool(plan.brief)), plan.harness)
