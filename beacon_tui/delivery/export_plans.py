"""What each file should hold: the most valuable lessons that fit and that no other file gives."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from beacon_adapters.destinations import hermes_filter
from beacon_adapters.destinations.base import Recipient
from beacon_adapters.destinations.changes import Change
from beacon_adapters.destinations.files import KINDS, LessonFile
from beacon_adapters.harnesses.folders import hermes_folder
from beacon_adapters.textfiles import Unusable, unified_diff
from beacon_index.checkout import projects
from beacon_index.lessons.outbox import NOTHING, Delivery, Scope
from beacon_index.model import SECOND, Lesson, one_line
from beacon_tui.delivery.export_merging import Merge, marks_of, merge_of
from beacon_tui.workspace import Workspace

if TYPE_CHECKING:
    from beacon_tui.redaction import Redactor

_HALF_LIFE = 90 * 86_400 * SECOND
NO_ROOM, REFUSED = "no room", "Hermes would block"


@dataclass
class ExportPlan:
    destination: LessonFile
    deliveries: list[Delivery]
    redactor: "Redactor" = field(compare=False)
    changes: list[Change] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    """Why a lesson is left out, by its id."""
    readers: set[str] = field(default_factory=set)
    edited: Path | None = None
    """A file in which our part is not as we wrote it."""
    error: str = ""
    warning: str = ""
    merge: Merge = field(default_factory=Merge)
    ours: list[str] = field(default_factory=list)
    """The entries that we put in the first file."""
    hermes_reads_as: str = ""

    def fingerprints(self, change: Change) -> list[str]:
        """What to know as our own from now on. A part with a teammate's lessons is not."""
        entries = self.ours if self.destination.variant.is_committed else []
        return [*marks_of(entries), "" if self.merge.theirs else change.wanted]

    @property
    def is_due(self) -> bool:
        return any(change.after != change.before for change in self.changes)

    @property
    def diffs(self) -> dict[Path, str]:
        """Of each file that would change, redacted."""
        return {
            change.path: self.redactor.text(unified_diff(change.path, change.before, change.after))
            for change in self.changes
            if change.after != change.before
        }

    @property
    def diff(self) -> str:
        return "\n".join(self.diffs.values())

    @property
    def trouble(self) -> str:
        """Why the file cannot be written without the user's help."""
        if self.edited and not self.error:
            return (
                f"Someone has edited our part of {self.edited}, or it was written from another "
                "data directory; move the edit out of it, "
                f"or run `beacon-tui export --overwrite {self.destination.name}`."
            )
        return self.error

    @property
    def given(self) -> set[str]:
        """The ids of the lessons that the file will hold."""
        if self.trouble:
            return {d.lesson.id for d in self.deliveries if not (d.is_owed or d.note)}
        return {d.lesson.id for d in self.deliveries if d.lesson.is_live} - set(self.notes)


def scope_of(workspace: Workspace, destination: Recipient) -> Scope:
    if not destination.project:
        return Scope(() if destination.personal else None)
    project_map = workspace.lessons.project_map
    if not isinstance(destination, LessonFile):
        return Scope(project_map.scope(destination.project), destination.personal)
    # Stricter than recall: a folder does not inherit from a project around it.
    return Scope(project_map.scope_at(destination.project, inherit=False), personal=False)


def remember_checkouts(workspace: Workspace, files: Sequence[LessonFile]) -> None:
    """A checkout with an id that we have never met, but with our file, is still that project's."""
    project_map = workspace.lessons.project_map
    for destination in files:
        if not projects.is_checked_out(destination.project):
            continue
        held: set[str] = set()
        if not project_map.knows(projects.locate(destination.project).id):
            plan = ExportPlan(destination, [], workspace.redactor)
            with suppress(Unusable):
                _read(workspace, plan)
            if any(change.found for change in plan.changes):
                held = workspace.lessons.outbox.held_projects(destination.name)
        project_map.remember(
            destination.project, *held - project_map.scope_at(destination.project, inherit=False)
        )


def plan_files(
    workspace: Workspace, files: Sequence[LessonFile], *, leaving: str = "", overwrite: str = ""
) -> list[ExportPlan]:
    """Writes nothing. The destination named `leaving` is to hold no lesson."""
    outbox, plans = workspace.lessons.outbox, list[ExportPlan]()
    uses, now = outbox.uses(), workspace.clock()
    for destination in sorted(files, key=lambda file: list(KINDS).index(file.kind)):
        scope = NOTHING if destination.name == leaving else scope_of(workspace, destination)
        plan = ExportPlan(destination, outbox.standing(destination.name, scope), workspace.redactor)
        lessons = [delivery.lesson for delivery in plan.deliveries if delivery.lesson.is_live]
        lessons.sort(key=lambda lesson: _value(lesson, uses, now), reverse=True)
        try:
            _read(workspace, plan)
            if destination.name == overwrite == leaving:
                plan.merge = Merge()
            _choose(plan, lessons, [p for p in plans if p.destination.name != leaving])
        except Unusable as error:
            plan.error, plan.changes = f"{error}.", []
        if destination.name == overwrite:
            plan.edited = None
        plans.append(plan)
    return plans


def _value(lesson: Lesson, uses: dict[str, int], now: int) -> float:
    """Each doubling of evidence or of use adds 1, as does being new or applying always."""
    used = uses.get(lesson.id, 0) + uses.get(lesson.memory_id, 0)
    recency: float = 0.5 ** (max(now - lesson.updated_at, 0) / _HALF_LIFE)
    backing = math.log2(1 + len(lesson.evidence)) + math.log2(1 + used)
    return backing + recency + lesson.content.always_applies


def _read(workspace: Workspace, plan: ExportPlan) -> None:
    destination, home = plan.destination, workspace.places.home
    root = Path(destination.project)
    if root.is_absolute() and root.is_dir():
        root = Path(projects.project_at(destination.project).path)
    paths, variant = destination.paths(home, root), destination.variant
    for file, path in zip(variant.files, paths, strict=True):
        written = workspace.lessons.outbox.written(os.path.realpath(path))
        change = Change.read(file, path, Path(written.made) if written.made else None)
        plan.changes.append(change)
        if change.found and change.found not in written.fingerprints:
            if variant.is_committed:
                plan.merge = merge_of(change, written.fingerprints, plan.deliveries)
            if plan.merge.is_edited or not variant.is_committed:
                plan.edited = path
    if variant.hermes_reads_as == "memory" or hermes_folder(home).is_dir():
        plan.hermes_reads_as = variant.hermes_reads_as
    plan.readers = destination.readers(paths[0])
    if variant.hidden_by and paths[0].with_name(variant.hidden_by).exists():
        plan.warning = f"Codex reads {variant.hidden_by} instead of this file."


def _choose(plan: ExportPlan, lessons: list[Lesson], earlier: list[ExportPlan]) -> None:
    destination, kind = plan.destination, KINDS[plan.destination.kind]
    elsewhere: dict[str, str] = {}
    for other in (other for other in earlier if other.changes):
        name, path = other.destination.name, plan.changes[0].path
        if os.path.realpath(other.changes[0].path) == os.path.realpath(path):
            if other.destination.project != destination.project:
                raise Unusable(f"{path} is also the file of {name}; remove one of the two")
            plan.notes = {lesson.id: f"its file is that of {name}" for lesson in lessons}
            plan.changes, plan.edited = [], None
            return
        # Two clones of one project have the same lessons, but not the same sessions.
        if kind.harness in other.readers and other.destination.project == destination.project:
            elsewhere |= dict.fromkeys(other.given, f"already given by {name}")
    most = destination.max_chars or kind.max_chars
    room, chosen = most - sum(map(len, plan.merge.theirs)), list[tuple[int, str, list[str]]]()

    def filled(entries: list[tuple[int, str, list[str]]]) -> list[Change]:
        # Oldest first, so that a new lesson is a small diff.
        return [
            change.holding(plan.merge.with_ours([entry[2][n] for entry in sorted(entries)]))
            for n, change in enumerate(plan.changes)
        ]

    for lesson in lessons:
        if lesson.id in elsewhere:
            plan.notes[lesson.id] = elsewhere[lesson.id]
            continue
        texts = [change.file.entry(lesson.exported) for change in plan.changes]
        if plan.hermes_reads_as:
            texts = list(map(hermes_filter.without_joiners, texts))
        entry = (lesson.created_at, lesson.id, texts)
        if len(texts[0]) > room:
            plan.notes[lesson.id] = f"{NO_ROOM} within max_chars, {most:,}"
        elif refusal := _refusal(plan, texts[0]):
            plan.notes[lesson.id] = refusal
        elif passed := _limit_passed(filled([*chosen, entry])):
            plan.notes[lesson.id] = f"{NO_ROOM} within {passed}"
        else:
            chosen.append(entry)
            room -= len(texts[0])
    plan.changes, plan.ours = filled(chosen), [entry[2][0] for entry in chosen]
    if not plan.is_due:
        plan.edited = None


def _refusal(plan: ExportPlan, text: str) -> str:
    is_memory = plan.hermes_reads_as == "memory"
    if not (words := plan.hermes_reads_as and hermes_filter.refused(text, is_memory=is_memory)):
        return ""
    what = "it" if is_memory else "the whole file"
    return f"{REFUSED} {what} because of “{one_line(words, 60)}”; reword that"


def _limit_passed(changes: list[Change]) -> str:
    passed = (
        f"the {limit} of {change.path.name} that are loaded"
        for change in changes
        for limit in change.file.limits
        if not limit.allows(change.after or "")
    )
    return next(passed, "")
