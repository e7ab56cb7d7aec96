"""Finds lessons that could become one: duplicates, conflicts, and copies across projects."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from beacon_index.grouping import grouped
from beacon_index.model import Content, Failure, Lesson, Project, digest, one_line
from beacon_tui.analysis.causes.scores import WORTH_COUNTING
from beacon_tui.lessons.review.causes import causes_in
from beacon_tui.lessons.review.changes import can_replace
from beacon_tui.lessons.similarity import Profile, disagreements, duplicates, error_key
from beacon_tui.lessons.upkeep.proposal import Proposal
from beacon_tui.lessons.upkeep.usage import LessonUsage
from beacon_tui.results import files
from beacon_tui.workspace import Workspace

_SESSIONS_ELSEWHERE = 2


class _Comparison(NamedTuple):
    """Lessons go by their ids and errors by digests, so that no text is stored."""

    errors: dict[str, list[str]]
    """Each lesson's. Of two duplicates, the earlier here is kept."""
    duplicates: list[tuple[str, str]]
    disagreements: list[tuple[str, str, int]]
    """With the place of their error among the second one's."""

    @classmethod
    def of(cls, lessons: Sequence[Lesson]) -> "_Comparison":
        profiles = sorted(
            map(Profile, lessons),
            key=lambda x: (
                not x.lesson.content.personal,
                not x.lesson.is_shared,
                -len(x.terms),
                x.lesson.approved_at,
                x.lesson.id,
            ),
        )
        # Each project is also searched alone, or copies elsewhere could hide a local duplicate.
        groups = grouped((profile.lesson.project.id, profile) for profile in profiles)
        searched = [*groups.values(), *([profiles] if len(groups) > 1 else [])]
        pairs = (pair for group in searched for pair in duplicates(group))
        return cls(
            {one.lesson.id: list(map(digest, one.errors)) for one in profiles},
            list(dict.fromkeys((one.lesson.id, two.lesson.id) for one, two in pairs)),
            [
                (one.lesson.id, two.lesson.id, list(two.errors.values()).index(line))
                for one, two, line in disagreements(profiles)
            ],
        )


class Overlaps:
    """Comparing lessons is slow, so the result is stored until one of them changes."""

    def __init__(self, lessons: Sequence[Lesson], data: Path) -> None:
        self.lessons = lessons
        self._by_id = {lesson.id: lesson for lesson in lessons}
        inputs = digest(*sorted(map(_what_is_compared, lessons)))
        stored_inputs, stored = files.load(data, "overlaps") or ("", ())
        if stored_inputs == inputs:
            self._compared = _Comparison(*stored)
        else:
            self._compared = _Comparison.of(lessons)
            files.save(data, "overlaps", [inputs, self._compared])
        self._duplicates = [(self._by_id[a], self._by_id[b]) for a, b in self._compared.duplicates]

    def merges(self) -> Iterator[Proposal]:
        for kept, other in self._duplicates:
            if _stands_for(kept, other):
                why = f"says the same as “{other.content.title}”"
                yield Proposal("merge", kept, _joined(kept, [other]), why, [other])

    def conflicts(self, usage: LessonUsage) -> Iterator[Proposal]:
        for first, second, place in self._compared.disagreements:
            one, two = self._by_id[first], self._by_id[second]
            kept, other = sorted((one, two), key=usage.standing, reverse=True)
            # A project's own fix may rightly differ from the general one.
            if _stands_for(kept, other):
                error = list(Profile(two).errors.values())[place]
                is_proven = usage.standing(kept)[0] > usage.standing(other)[0]
                is_newer = kept.approved_at > other.approved_at
                edge = "has worked better" if is_proven else "is newer" if is_newer else "ties"
                why = (
                    f"“{other.content.title}” gives another fix for `{one_line(error, 80)}`; "
                    f"this one {edge}"
                )
                yield Proposal("resolve", kept, kept.content, why, [other])

    def recurring(self, workspace: Workspace) -> Iterator[Proposal]:
        """The same lesson in another project, or its error in other projects' sessions."""
        copies: defaultdict[str, list[Lesson]] = defaultdict(list)
        for kept, other in self._duplicates:
            if _could_be_personal(other) and not _stands_for(kept, other):
                copies[kept.id].append(other)
        errors = self._compared.errors
        met = _errors_met(workspace) if any(errors.values()) else {}
        personal = {key for x in self.lessons if x.content.personal for key in errors[x.id]}
        ids_of = cache(workspace.lessons.project_map.ids_of)
        spoken_for: set[str] = set()
        for lesson in map(self._by_id.__getitem__, errors):
            if lesson.id in spoken_for or not _could_be_personal(lesson):
                continue
            others = [other for other in copies[lesson.id] if other.id not in spoken_for]
            spoken_for |= {other.id for other in others}
            own_ids = ids_of(lesson.project.id)
            elsewhere = {
                failure.trace_id: (project, failure)
                for key in errors[lesson.id]
                if key not in personal
                for project, failure in met.get(key, ())
                if project.id not in own_ids and project.path != lesson.project.path
            }
            if others:
                projects = {other.project for other in others}
                why = f"also a lesson in {_listed(projects)}"
            elif len(elsewhere) >= _SESSIONS_ELSEWHERE:
                projects = {project for project, _ in elsewhere.values()}
                why = f"its error also came in {len(elsewhere)} sessions in {_listed(projects)}"
            else:
                continue
            # What it cites is in one project's checkout, and would withhold it in the others.
            wider = {"personal": True, "citations": None}
            content = _joined(lesson, others).model_copy(update=wider)
            facts = sorted({project.id for project in projects})
            failures = [failure for _, failure in elsewhere.values()]
            yield Proposal("make_personal", lesson, content, why, others, facts, failures)


def _what_is_compared(lesson: Lesson) -> str:
    text = lesson.content
    words = text.title, text.applicability, text.body, lesson.errors
    standing = text.personal, lesson.is_shared, lesson.approved_at
    return ascii((lesson.id, lesson.project.id, words, standing))


def _stands_for(kept: Lesson, other: Lesson) -> bool:
    """Whether `kept` may replace `other`. Only a shared lesson may replace a shared one."""
    reaches = can_replace(kept.content, kept.project, other.content, other.project)
    return reaches and (kept.is_shared or not other.is_shared)


def _could_be_personal(lesson: Lesson) -> bool:
    return not (lesson.content.personal or lesson.is_shared)


def _joined(kept: Lesson, others: Sequence[Lesson]) -> Content:
    tags = dict.fromkeys(tag for lesson in (kept, *others) for tag in lesson.content.tags)
    return kept.content.model_copy(update={"tags": list(tags)})


def _errors_met(workspace: Workspace) -> dict[str, list[tuple[Project, Failure]]]:
    met, key_of = causes_in(workspace).failed_commands(WORTH_COUNTING), cache(error_key)
    return grouped((digest(key_of(failure.error)), (project, failure)) for project, failure in met)


def _listed(projects: set[Project]) -> str:
    names = sorted({project.name for project in projects})
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
