"""Finds lessons that keep failing, cite files that are gone, or are no longer used."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cache, cached_property
from itertools import pairwise

from beacon_index.lessons.records import Check
from beacon_index.model import Lesson
from beacon_index.model.times import day_of
from beacon_tui.lessons.impact.worth import ImpactLedger
from beacon_tui.lessons.retrieval.installed_skills import installed_skills
from beacon_tui.lessons.upkeep.proposal import Proposal
from beacon_tui.workspace import Workspace

UNUSED_DAYS = 28
FAILING_SESSIONS = 3


class LessonUsage:
    def __init__(
        self, workspace: Workspace, ledger: ImpactLedger, lessons: Sequence[Lesson]
    ) -> None:
        self._workspace, self._ledger, self._lessons = workspace, ledger, lessons
        self._calls, self._uses = ledger.calls(), workspace.lessons.outbox.uses()
        self._current = cache(workspace.lessons.project_map.current)

    def standing(self, lesson: Lesson) -> tuple[int, int, str]:
        """A sort key: the lesson that has helped more is greater, and then the newer one."""
        visits = self._ledger.worth(lesson).visits if self._deliveries(lesson) else []
        balance = sum((x.run is not None) - (x.outcome == "despite_delivery") for x in visits)
        return balance, lesson.approved_at, lesson.id

    def failing(self) -> Iterator[Proposal]:
        for lesson in self._lessons:
            if self._deliveries(lesson) < FAILING_SESSIONS:
                continue
            visits = self._ledger.worth(lesson).visits
            failed = [x for x in visits if x.outcome == "despite_delivery"]
            since = self._worded_at(lesson) if len(failed) >= FAILING_SESSIONS else 0
            failed = sorted((x for x in failed if x.at >= since), key=lambda x: -x.at)
            followed = sum(x.run is not None and x.at >= since for x in visits)
            if len(failed) < FAILING_SESSIONS or len(failed) <= followed:
                continue
            failures, content = [visit.failures[-1] for visit in failed], lesson.content
            why = f"failed in {len(failed)} sessions although delivered, and helped in {followed}"
            fixes = (f.fix_part for f in failures if f.verdict == "corrected")
            if fix := next((x for x in fixes if _is_quotable(x) and x not in content.body), ""):
                body = f"{content.body}\n\nIf it still fails, run `{fix}`, which worked since."
                content = content.model_copy(update={"body": body})
            # If the user rejects this, it is proposed again only when the failures have doubled.
            facts = [str((len(failed) // FAILING_SESSIONS).bit_length())]
            yield Proposal("revise", lesson, content, why, facts=facts, failures=failures)

    def stale(self, flagged: Mapping[str, Check]) -> Iterator[Proposal]:
        for lesson in self._lessons:
            if check := flagged.get(lesson.id):
                why = f"stale in {check.checkout}: {'; '.join(check.gone.splitlines())}"
                yield Proposal("retire", lesson, lesson.content, why, facts=[check.gone])

    def unused(self) -> Iterator[Proposal]:
        """Skips exported, shared and always-given lessons, since we cannot see their use."""
        records = self._ledger.records
        skills = {x.lesson_id for x in installed_skills(self._workspace.places.data) if x.present}
        unseen, last_uses = skills | set(records.exports()), records.last_uses()
        for lesson in sorted(self._lessons, key=lambda lesson: (lesson.approved_at, lesson.id)):
            if lesson.id in unseen or lesson.content.always_applies or lesson.is_shared:
                continue
            calls = (call.at for call in self._calls.get(lesson.memory_id, {}).values())
            used = max([last_uses.get(lesson.id, 0), *calls])
            since = max(used, lesson.approved_at)
            if self._active_days(lesson, since) < UNUSED_DAYS:
                continue
            days = self._active_days(lesson, max(since, self._worded_at(lesson)))
            if days >= UNUSED_DAYS:
                where = "any project" if lesson.content.personal else lesson.project.name
                last = f"last delivered {day_of(used)}" if used else "never delivered"
                why = f"unused on {days} days with sessions in {where}; {last}"
                yield Proposal("retire", lesson, lesson.content, why, facts=[str(used)])

    def _deliveries(self, lesson: Lesson) -> int:
        return self._uses.get(lesson.id, 0) + len(self._calls.get(lesson.memory_id, ()))

    def _worded_at(self, lesson: Lesson) -> int:
        """When its current text was written, or 0 if never edited. An undo does not count."""
        revisions = self._workspace.lessons.revisions(lesson.id)
        edits = (
            after.decision.at
            for before, after in pairwise(revisions)
            if after.lesson.content == lesson.content != before.lesson.content
            if after.decision.action != "undo"
        )
        return max(edits, default=0)

    def _active_days(self, lesson: Lesson, since: int) -> int:
        project = lesson.project
        current = self._current(project.id)
        names = [None] if lesson.content.personal else [current, project.path or current]
        days = max((self._days.get(name, []) for name in names), key=len)
        return len(days) - bisect_right(days, day_of(since))

    @cached_property
    def _days(self) -> dict[str | None, list[date]]:
        """The days on which an agent was used, by project id and path. The key None has all."""
        days: defaultdict[str | None, set[date]] = defaultdict(set)
        for project_id, path, *moments in self._workspace.history.activity():
            for name in (project_id, path, None):
                days[name].update(day_of(moment) for moment in moments if moment)
        return {name: sorted(found) for name, found in days.items()}


def _is_quotable(command: str) -> bool:
    return 0 < len(command) <= 300 and not {"`", "\n"} & set(command)
