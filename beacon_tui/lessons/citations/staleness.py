"""The live lessons that a check has found stale, and what a person is told of them."""

import os
from functools import cache
from pathlib import Path

from beacon_index.checkout.citations.checks import examine
from beacon_index.checkout.citations.tree import Tree
from beacon_index.lessons.records import Check, Records
from beacon_tui.workspace import Workspace

_LOOK_SECONDS = 3


def still_stale(workspace: Workspace) -> dict[str, Check]:
    """By lesson id: the checks that found something gone, where a second look agrees.

    Other worktrees may be on other branches, so only the lesson's own counts while it exists.
    """
    found, tree_at = {}, cache(lambda checkout: Tree(Path(checkout), _LOOK_SECONDS))
    for lesson_id, checks in Records(workspace.lessons.db).stale().items():
        lesson = workspace.lessons.find(lesson_id)
        if not (lesson and lesson.is_live and lesson.content.citations):
            continue
        if os.path.isdir(own := lesson.project.path):  # noqa: PTH112
            checks = [one for one in checks if Path(one.checkout).resolve() == Path(own).resolve()]
        for check in checks:
            is_there = Path(check.checkout).is_dir()
            if is_there and examine(tree_at(check.checkout), lesson.content.citations).gone:
                found[lesson_id] = check
    return found


def stale_notes(workspace: Workspace) -> dict[str, str]:
    """By lesson id: what is gone, and what to do about it."""
    return {
        lesson_id: f"{check.loss} from {check.checkout}. Hooks and MCP withhold the lesson there, "
        "but exported files keep it; edit or retire it in the Lessons view."
        for lesson_id, check in still_stale(workspace).items()
    }


def stale_warnings(workspace: Workspace) -> list[str]:
    return [
        f"“{lesson.content.title}” is stale: {note}"
        for lesson_id, note in stale_notes(workspace).items()
        if (lesson := workspace.lessons.find(lesson_id))
    ]
