"""Finds lessons that could become one: duplicates, conflicts, and copies across projects."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from beacon_index.grouping import grouped
from beacon_index.model import Content, Failure, Lesson, Project, one_line
from beacon_tui.analysis.causes.scores import WORTH_COUNTING
from beacon_tui.lessons.review.changes import can_replace
from beacon_tui.lessons.similarity import Profile, disagreements, duplicates, error_key
from beacon_tui.lessons.upkeep.proposal import Proposal
from beacon_tui.lessons.upkeep.usage import LessonUsage
from beacon_tui.workspace import Workspace

_SESSIONS_ELSEWHERE = 2


class Overlaps:
    """Compares a fixed set of lessons once, and keeps the result, since that is slow."""

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        self.lessons = lessons
        # Of two duplicates, the earlier here is kept: personal, then shared, longer, older.
        self._profiles = sorted(
            map(Profile, lessons),
            key=lambda x: (
                not x.lesson.content.personal,
                not x.lesson.is_shared,
                -len(x.terms),
                x.lesson.approved_at,
                x.lesson.id,
            ),
        )

    @cached_property
    def _duplicates(self) -> list[tuple[Lesson, Lesson]]:
        # Each project is also searched alone, or copies elsewhere could hide a local duplicate.
        groups = grouped((profile.lesson.project.id, profile) for profile in self._profiles)
        searched = [*groups.values(), *([self._profiles] if len(groups) > 1 else [])]
        pairs = (pair for group in searched for pair in duplicates(group))
        return list({(a.lesson.id, b.lesson.id): (a.lesson, b.lesson) for a, b in pairs}.values())

    @cached_property
    def _disagreements(self) -> list[tuple[Profile, Profile, str]]:
        return list(disagreements(self._profiles))

    def merges(self) -> Iterator[Proposal]:
        for kept, other in self._duplicates:
            if _stands_for(kept, other):
                why = f"says the same as “{other.content.title}”"
                yield Proposal("merge", kept, _joined(kept, [other]), why, [other])

    def conflicts(self, usage: LessonUsage) -> Iterator[Proposal]:
        for one, two, error in self._disagreements:
            pair = sorted((one.lesson, two.lesson), key=usage.standing, reverse=True)
            kept, other = pair
            # A project's own fix may rightly differ from the general one.
            if _stands_for(kept, other):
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
        met = _errors_met(workspace) if any(profile.errors for profile in self._profiles) else {}
        personal = {key for x in self._profiles if x.lesson.content.personal for key in x.errors}
        spoken_for: set[str] = set()
        for profile in self._profiles:
            lesson = profile.lesson
            if lesson.id in spoken_for or not _could_be_personal(lesson):
                continue
            others = [other for other in copies[lesson.id] if other.id not in spoken_for]
            spoken_for |= {other.id for other in others}
            own_ids = workspace.lessons.project_map.ids_of(lesson.project.id)
            elsewhere = {
                failure.trace_id: (project, failure)
                for key in profile.errors.keys() - personal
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
    projects = {trace.id: trace.project for trace in workspace.history.traces()}
    failures = workspace.history.failures(min_score=WORTH_COUNTING)
    return grouped(
        (error_key(f.error), (projects[f.trace_id], f)) for f in failures if f.trace_id in projects
    )


def _listed(projects: set[Project]) -> str:
    names = sorted({project.name for project in projects})
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
