"""Guards that the history now supports for approved lessons, and guards that it contradicts."""

from collections.abc import Iterator, Sequence

from beacon_index.lessons.records import Stop
from beacon_index.model import Lesson, trace_id
from beacon_index.model.text import counted
from beacon_tui.analysis.causes.guarding import is_foreseeable, learn_guards, record_of
from beacon_tui.analysis.causes.items import Item
from beacon_tui.analysis.failures.outputs import shows_failure
from beacon_tui.analysis.shell.guards import MOST_GUARDS, read_guards
from beacon_tui.lessons.review.causes import causes_in, regrouping_of
from beacon_tui.lessons.review.judged import Judged
from beacon_tui.lessons.upkeep.proposal import Proposal
from beacon_tui.workspace import Workspace


def missing_guards(workspace: Workspace, lessons: Sequence[Lesson]) -> Iterator[Proposal]:
    """For a lesson that has no guard, or whose guard lets its cause through."""
    known, judged = causes_in(workspace), Judged(workspace)
    live = {lesson.id: lesson for lesson in lessons}
    for item in sorted(known.items(regrouping_of(workspace)), key=lambda item: -item.score):
        lesson = next((live[x.id] for x in judged.lessons(item) if x.id in live), None)
        if lesson is None or item.cautions or not is_foreseeable(item):
            continue
        content = lesson.content
        successes = known.successes(None if content.personal else item.project.id, content.harness)
        present = read_guards(content.guard)
        guards = list(dict.fromkeys([*present, *learn_guards(item, successes)]))[:MOST_GUARDS]
        record = record_of(guards, item.occurrences, successes)
        gain = record.failures - record_of(present, item.occurrences, successes).failures
        # Whoever left the guard off at approval has already said no to it.
        was_declined = lesson.proposed.guard and not content.guard
        if gain > bool(present) and not was_declined:
            yield _guarded(lesson, item, "\n".join(map(str, guards)), str(record))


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
            yield Proposal("unguard", lesson, content, why, facts=[str(worked.bit_length())])


def _then_worked(workspace: Workspace, stop: Stop) -> bool:
    session = trace_id(stop.harness, stop.session_id)
    event = workspace.history.call(session, stop.overriding_call_id)
    if event is None or event.outcome != "ok":
        return False
    return not (event.command and shows_failure(event.command, event.output))
