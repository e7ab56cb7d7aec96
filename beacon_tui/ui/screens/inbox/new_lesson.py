"""A lesson written from nothing, for a project that the user chooses."""

import os
from uuid import uuid4

from rich.text import Text
from textual import on
from textual.widgets import Input

from beacon_index.checkout.projects import is_checked_out, project_at
from beacon_index.model import Content, Project
from beacon_index.model.lessons import candidate_id, new_candidate
from beacon_tui.lessons.review.queue import entry_for
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import View
from beacon_tui.ui.screens.dialogs.finder import Finder
from beacon_tui.ui.screens.inbox.editor import EditorScreen
from beacon_tui.ui.widgets.rows import Rows


def write_lesson(view: View) -> None:
    """Nothing is stored until the user types."""
    workspace, here = view.state.workspace, os.path.realpath(os.curdir)
    found = [trace.project for trace in workspace.history.traces()]
    if not view.state.is_demo and is_checked_out(here):
        found.insert(0, workspace.lessons.project_map.as_now(project_at(here)))
    projects: dict[str, Project] = {}
    for project in found:
        projects.setdefault(project.id, project)

    def edit(project: Project | None) -> None:
        if project:
            blank, name = Content(personal=not projects), candidate_id(uuid4().hex)
            lesson = new_candidate(name, blank, project, workspace.clock(), [])
            view.app.push_screen(EditorScreen(entry_for(workspace, lesson)))

    if len(projects) > 1:
        view.app.push_screen(NewLessonScreen(list(projects.values())), edit)
    else:
        edit(found[0] if found else project_at(here))


class NewLessonScreen(Finder[Project]):
    PURPOSE = "The project that the lesson is for. In the editor you can widen it to all projects."
    BINDINGS = [bind("open", "enter", "write the lesson", "choose", footer=True, priority=True)]

    def __init__(self, projects: list[Project]) -> None:
        rows: Rows[Project] = Rows(lambda project: project.id, _draw_project, id="projects")
        super().__init__("A new lesson, for which project?", rows, Input(placeholder="A project"))
        self._projects = projects
        self.preview.display = False

    def on_mount(self) -> None:
        self.rows.label("Projects")
        self._narrow()

    @on(Input.Changed)
    def _narrow(self) -> None:
        self.narrow(self._projects, lambda project: f"{project.name} {project.id}")

    def action_choose(self) -> None:
        if self.rows.current:
            self.dismiss(self.rows.current)


def _draw_project(project: Project, width: int, _: int) -> list[Text]:
    return [Text.assemble(draw.flat(project.name), "  ", draw.flat(project.id, "muted"))]
