"""Guards that the history now supports for approved lessons, and guards that it contradicts."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

from beacon_index.lessons.records import Stop
from beacon_index.model import Lesson, trace_id
from beacon_index.model.text import counted
from beacon_tui.analysis.causes.guarding import Successes, is_foreseeable, learn_guards, record_of
from beacon_tui.analysis.causes.items import Item
from beacon_tui.analysis.failures.outputs import shows_failure
from beacon_tui.analysis.shell.guards import MOST_GUARDS, read_guards
from beacon_tui.lessons.review.causes import causes_in, regrouping_of
from beacon_tui.lessons.review.judged import Judged
from beacon_tui.lessons.upkeep.proposal import Proposal
from beacon_tui.workspace import Workspace

_FIRST = 50
"""A wrong guard hinders every session, so it is reviewed before any cause."""


def missing_guards(workspace: Workspace, lessons: Sequence[Lesson]) -> Iterator[Proposal]:
    """For a lesson that has no guard, or whose guard lets its cause through."""
    known, judged = causes_in(workspace), Judged(workspace)
    live = {lesson.id: lesson for lesson in lessons}
    taught = [
        (item, lesson)
        for item in known.items(regrouping_of(workspace))
        if (lesson := next((live[x.id] for x in judged.lessons(item) if x.id in live), None))
    ]
    for item, lesson in sorted(taught, key=lambda pair: -pair[0].score):
        if item.cautions or not is_foreseeable(item):
            continue
        content = lesson.content
        scope = None if content.personal else item.project.id, content.harness
        work = partial(_better_guard, item, content.guard)
        better = known.learned("guard", item, scope, work, content.guard)
        if better and (read_guards(content.guard) or not _was_taken_off(workspace, lesson)):
            yield _guarded(lesson, item, *better)


def _better_guard(item: Item, guard: str, successes: Successes) -> tuple[str, str] | None:
    """With its record, if it stops more of the item's failures than `guard` does."""
    present = read_guards(guard)
    guards = list(dict.fromkeys([*present, *learn_guards(item, successes)]))[:MOST_GUARDS]
    record = record_of(guards, item.occurrences, successes)
    gain = record.failures - record_of(present, item.occurrences, successes).failures
    return ("\n".join(map(str, guards)), str(record)) if gain > bool(present) else None


def _was_taken_off(workspace: Workspace, lesson: Lesson) -> bool:
    """Whoever left a guard off at approval, or removed it later, has already said no."""
    return any(
        before.lesson.content.guard and after.decision.action != "undo"
        for before, after in pairwise(workspace.lessons.revisions(lesson.id))
        if not after.lesson.content.guard
    )


def _guarded(lesson: Lesson, item: Item, guard: str, why: str) -> Proposal:
    content = lesson.content.model_copy(update={"guard": guard})
    return Proposal("guard", lesson, content, why, failures=item.occurrences, score=item.score)


def outdated_guards(workspace: Workspace, lessons: Sequence[Lesson]) -> Iterator[Proposal]:
    """A call that was stopped, made again and then worked. The user's own rules stay."""
    for lesson in lessons:
        if not lesson.content.guard or lesson.content.is_rule:
            continue
        since = workspace.lessons.guarded_since(lesson)
        stops = (stop for stop in workspace.lessons.records.stops(lesson.id) if stop.at >= since)
        if worked := sum(_then_worked(workspace, stop) for stop in stops):
            content = lesson.content.model_copy(update={"guard": ""})
            why = f"{counted(worked, 'call')} that it stopped worked when made again"
            # A rejected proposal returns once the count has doubled.
            yield Proposal(
                "unguard", lesson, content, why, facts=[str(worked.bit_length())], score=_FIRST
            )
        elif lesson.covers:
            yield from _contradicted(workspace, lesson)


def _contradicted(workspace: Workspace, lesson: Lesson) -> Iterator[Proposal]:
    """A learned guard whose calls have since worked, in sessions that had no hook."""
    known, content = causes_in(workspace), lesson.content
    project = None if content.personal else workspace.lessons.project_map.current(lesson.project.id)
    scope = project, content.harness
    records = {guard: known.record([guard], scope) for guard in read_guards(content.guard)}
    if wrong := [guard for guard, record in records.items() if record.is_contradicted]:
        kept = "\n".join(str(guard) for guard in records if guard not in wrong)
        why, facts = (
            f"{wrong[0]}: {records[wrong[0]]}",
            [str(records[wrong[0]].successes.bit_length())],
        )
        unguarded = content.model_copy(update={"guard": kept})
        yield Proposal("unguard", lesson, unguarded, why, facts=facts, score=_FIRST)


def _then_worked(workspace: Workspace, stop: Stop) -> bool:
    session = trace_id(stop.harness, stop.session_id)
    event = workspace.history.call(session, stop.overriding_call_id)
    if event is None or event.outcome != "ok":
        return False
    return not (event.command and shows_failure(event.command, event.output))
