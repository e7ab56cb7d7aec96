"""The dialogs that export a trace and resume it."""

import os
from functools import partial
from pathlib import Path

from rich.console import Group, RenderableType
from rich.text import Text
from textual.widgets import Input

from beacon_adapters.harnesses.resume import LAUNCHERS
from beacon_index.checkout.projects import absolute
from beacon_index.model import Trace, UserError, one_line
from beacon_tui.sessions import export, resume
from beacon_tui.ui.external_programs import suspended
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import TextDialog
from beacon_tui.ui.screens.dialogs.prompts import FieldDialog


class ExportScreen(FieldDialog[None]):
    PURPOSE = (
        "Writes this session alone, redacted. The file's ending chooses the format: "
        ".html is one page, .md is Markdown, and .jsonl is read back by `beacon-tui open`."
    )
    BINDINGS = [
        bind("export-format", "tab", "next format", "next_format", footer=True, priority=True)
    ]

    def __init__(self, trace: Trace) -> None:
        field = Input(f"{export.suggested_name(trace)}.html", select_on_focus=False)
        super().__init__(f"Export “{one_line(trace.title, 50)}” to", field)
        self._trace = trace
        self._may_replace = False

    @property
    def _format(self) -> str:
        return export.choose_format(None, Path(self.field.value.strip()))

    def on_input_changed(self) -> None:
        self._may_replace = False
        self.hint(f"enter save as {self._format} · {self.key('export-format')} format")

    def action_next_format(self) -> None:
        forms = list(export.SUFFIXES)
        following = forms[(forms.index(self._format) + 1) % len(forms)]
        stem = self.field.value.strip().removesuffix(export.SUFFIXES[self._format])
        self.field.value = stem + export.SUFFIXES[following]
        self.field.action_end()

    def on_input_submitted(self) -> None:
        name, form, workspace = self.field.value.strip(), self._format, self.state.workspace
        if os.path.isfile(absolute(name)) and not self._may_replace:  # noqa: PTH113
            self._may_replace = True
            self.hint("that file exists: enter replace it")
            return
        save = partial(export.save, workspace, self._trace.id, form, Path(name))
        self.load("export", save, self._saved, refused=partial(self.tell, trouble=True))

    def _saved(self, path: Path) -> None:
        if self.is_active:
            self.tell(str(path), title="Exported")
            self.dismiss()


class ResumeScreen(TextDialog[None]):
    PURPOSE = (
        "Continues the session in its own harness, or starts another from a hand-off brief. "
        "The workstation comes back when the harness ends."
    )
    BINDINGS = [
        bind("resume-run", "enter", "run the command", "run", footer=True),
        bind("resume-harness", "tab", "another harness", "harness(1)", footer=True, priority=True),
    ]

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self._trace = trace
        self._choices = [None, *(one.name for one in LAUNCHERS if one.start is not None)]
        self._choice = 0
        self._plan: resume.ResumePlan | None = None

    def on_mount(self) -> None:
        title = f"Resume “{one_line(self._trace.title, 50)}”"
        run, other = self.key("resume-run"), self.key("resume-harness")
        self.label(title, f"{run} run", f"{other} another harness", close="cancel")
        self.action_harness(0)

    def action_harness(self, step: int) -> None:
        self._choice = (self._choice + step) % len(self._choices)
        self._plan = None
        read = partial(
            resume.plan, self.state.workspace, self._trace.id, self._choices[self._choice]
        )
        self.load("resume", read, self._show, exclusive=True, refused=self._refuse)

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

    def _refuse(self, reason: str) -> None:
        self.remove_class("-brief")
        advice = f"{self.key('resume-harness')} chooses another harness."
        self.pane.show(draw.flat(f"{reason.partition(';')[0]}; {advice}"))

    def _show(self, plan: resume.ResumePlan) -> None:
        self.set_class(bool(plan.brief), "-brief")
        self._plan = plan
        parts: list[RenderableType] = [
            Text.assemble(("$ ", "accent"), draw.plain(plan.command, "bold")),
            draw.with_tilde(
                f"in {plan.directory}/", self.state.workspace.places.home.path, "muted"
            ),
        ]
        try:
            resume.program_for(plan)
        except UserError as error:
            parts.append(draw.flat(str(error), "warning"))
        if plan.brief:
            parts += [draw.flat(plan.reason), draw.section("BRIEF"), draw.plain(plan.brief)]
        self.pane.show(Group(*parts), plan.harness)
