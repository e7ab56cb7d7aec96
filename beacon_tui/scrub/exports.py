"""Brings the lessons' copies in other folders and on servers into line with scrubbed lessons."""

import asyncio
from pathlib import Path

from beacon_index.model import Lesson, UserError
from beacon_index.model.lessons import STATES
from beacon_index.model.text import counted
from beacon_tui.delivery.export import Exporter
from beacon_tui.delivery.skills import Skills
from beacon_tui.lessons.exchange import sharing
from beacon_tui.lessons.retrieval.installed_skills import editing_skills
from beacon_tui.scrub.eraser import Eraser
from beacon_tui.workspace import Workspace


def rename_shared_files(workspace: Workspace, eraser: Eraser) -> list[str]:
    """They are named after their titles. Do this while the lessons still know the old names."""
    problems = []
    for lesson in _with_files(workspace):
        try:
            if path := sharing.file_of(workspace, lesson):
                renamed = path.with_stem(eraser.slug(path.stem))
                if renamed != path:
                    path.rename(renamed)
        except (OSError, ValueError) as error:
            problems.append(f"A shared lesson's file was not renamed: {error}.")
    return problems


def update_exports(workspace: Workspace, eraser: Eraser) -> list[str]:
    """Returns a sentence for each copy that could not be changed."""
    problems = [*_update_skills(workspace, eraser), *_update_shared(workspace, eraser)]
    exporter = Exporter(workspace)
    for plan in exporter.write_files():
        if plan.trouble:
            problems.append(f"{plan.destination.name}: {plan.trouble}")
    asyncio.run(exporter.drain(wait=True))
    files = {file.name for file in exporter.files}
    return problems + [
        f"{state.name} has yet to take {counted(len(state.owed), 'change')}; "
        "`beacon-tui export` tries again."
        for state in exporter.states()
        if state.owed and state.name not in files
    ]


def _update_skills(workspace: Workspace, eraser: Eraser) -> list[str]:
    """A skill's folder is named after its lesson's title."""
    problems = []
    with editing_skills(workspace.places.data) as installed:
        for skill in installed:
            lesson, slug = workspace.lessons.find(skill.lesson_id), eraser.slug(skill.slug)
            if lesson is None or slug == skill.slug:
                continue
            try:
                if skill.present and skill.folder.holds(lesson):
                    skill.model_copy(update={"slug": slug}).folder.write(lesson)
                    skill.folder.remove(lesson)
                skill.slug = slug
            except UserError as error:
                problems.append(str(error))
    return problems + [skill.error for skill in Skills(workspace).follow()]


def _update_shared(workspace: Workspace, eraser: Eraser) -> list[str]:
    problems = []
    for lesson in _with_files(workspace):
        try:
            problems += sharing.publish(workspace, [lesson.id])
            if (path := sharing.file_of(workspace, lesson)) and _holds_a_secret(path, eraser):
                problems += _share_again(workspace, lesson, path, eraser)
        except (UserError, OSError, ValueError) as error:
            problems.append(str(error))
    return problems


def _with_files(workspace: Workspace) -> list[Lesson]:
    return [one for one in workspace.lessons.select(STATES) if one.link and one.link.in_repository]


def _share_again(workspace: Workspace, lesson: Lesson, path: Path, eraser: Eraser) -> list[str]:
    """An edit leaves the file's evidence as it was."""
    if lesson.is_live and lesson.is_shared:
        sharing.share(workspace, lesson.id, here=str(path.parent), evidence=True)
    return [f"{path} still holds a secret; edit it by hand."] * _holds_a_secret(path, eraser)


def _holds_a_secret(path: Path, eraser: Eraser) -> bool:
    text = path.read_text(encoding="utf-8", errors="replace")
    return eraser.text(text) != text
