"""What waits for a verdict: items found in the history, and candidates that people made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from beacon_index.grouping import grouped
from beacon_index.history import History
from beacon_index.lessons import LessonStore
from beacon_index.model import Content, Draft, Event, Evidence, Failure, Lesson, Project, clip
from beacon_index.model.lessons import Upkeep
from beacon_index.model.times import day_of
from beacon_tui.analysis.causes.inbox import Item, key_of, rank
from beacon_tui.analysis.causes.scores import WORTH_COUNTING
from beacon_tui.analysis.drafts.drafting import draft_from_events, draft_from_failure, essentials
from beacon_tui.lessons.review.changes import inbox_order, reason_for
from beacon_tui.workspace import Workspace

_OCCURRENCES_SHOWN = 3
_MOST_EVIDENCE = 20
_EVIDENCE_TEXT = 8000


@dataclass(frozen=True)
class Entry:
    """Something to review or edit. It has a stored `lesson` once anyone has acted on it."""

    id: str
    project: Project
    draft: Draft
    reason: str = ""
    item: Item | None = None
    lesson: Lesson | None = None
    edited: bool = False
    later: bool = False

    @property
    def content(self) -> Content:
        return self.draft.content

    @property
    def score(self) -> float:
        """A person's own draft ranks above everything found in the history."""
        return self.item.score if self.item else 0.0 if inbox_order(self.lesson) else 100.0

    @property
    def upkeep(self) -> Upkeep | None:
        return self.lesson.upkeep if self.lesson else None

    @property
    def sightings(self) -> list[tuple[str, int]]:
        """The harness and the time of each occurrence."""
        if self.item:
            return [(f.trace_id.split(":")[1], f.timestamp) for f in self.item.occurrences]
        assert self.lesson is not None
        harnesses = [cited.trace_id.split(":")[1] for cited in self.lesson.evidence] or [""]
        return [(harness, self.lesson.created_at) for harness in harnesses]


class Filter(NamedTuple):
    """Narrows the inbox. A field that is left at its default matches everything."""

    first_day: date = date.min
    last_day: date = date.max
    projects: frozenset[str] = frozenset()
    harness: str = ""

    def admits(self, entry: Entry) -> bool:
        return (not self.projects or entry.project.id in self.projects) and any(
            self.harness in ("", harness) and self.first_day <= day_of(moment) <= self.last_day
            for harness, moment in entry.sightings
        )


def queue(
    workspace: Workspace, *, everything: bool = False, newest: int | None = None
) -> list[Entry]:
    """People's own drafts, the found items by rank, notes, upkeep, and what was put off.

    `everything` adds ordinary test failures, typos, and what only running sessions have.
    `newest` looks at only that many sessions.
    """
    store, history, now = workspace.lessons, workspace.history, workspace.clock()
    drafts, covering = store.drafts(), store.covering()
    candidates = {lesson.id: lesson for lesson in store.select(["candidate"])}
    found = []
    least = 0.01 if everything else WORTH_COUNTING
    for item in _ranked(history, history.failures(min_score=least, kinds=None, newest=newest)):
        made = _made_from(item, covering)
        if made - candidates.keys():
            continue
        lesson = candidates.pop(min(made)) if made else None
        key = next((key for key in sorted(item.keys) if key in drafts), item.id)
        key = lesson.item_id or lesson.id if lesson else key
        running = all(trace.is_live(now) for trace in item.traces)
        is_wanted = everything or key in drafts or (item.is_promising and not running)
        if lesson or (is_wanted and not _said_by(store, item)):
            found.append(_entry(workspace, key, lesson, item, drafts.get(key)))
    own = [entry_for(workspace, lesson) for lesson in candidates.values()]
    return sorted(own + found, key=lambda entry: (entry.later, inbox_order(entry.lesson)))


def join_occurrences(workspace: Workspace, trace_ids: Sequence[str]) -> None:
    """Add each of these sessions in which a lesson's failure happened to its evidence."""
    history, store = workspace.history, workspace.lessons
    if not store.count("approved"):
        return
    failures = [
        failure
        for trace_id in trace_ids
        for failure in history.failures(trace_id, min_score=WORTH_COUNTING, kinds=None)
    ]
    covering = store.covering() if failures else {}
    for item in _ranked(history, failures):
        made = map(store.find, sorted(_made_from(item, covering)))
        lesson = next((one for one in made if one and one.is_live), None)
        if lesson := lesson or store.find(_said_by(store, item) or ""):
            cited = {one.trace_id for one in lesson.evidence}
            new = {f.trace_id: f for f in reversed(item.occurrences) if f.trace_id not in cited}
            chosen = list(new.values())[: max(_MOST_EVIDENCE - len(cited), 0)]
            if more := [copy_evidence(history, f.trace_id, story(f)) for f in chosen]:
                store.add_evidence(lesson.id, more)


def entry_for(workspace: Workspace, lesson: Lesson) -> Entry:
    key = lesson.item_id or lesson.id
    return _entry(workspace, key, lesson, None, workspace.lessons.draft(key))


def evidence_for(history: History, entry: Entry) -> list[Evidence]:
    """Failures that one command fixed are joined into one piece of evidence."""
    if entry.lesson or not entry.item:
        return entry.lesson.evidence if entry.lesson else []
    stories = grouped(((f.trace_id, f.fix_event_id), f) for f in entry.item.occurrences)
    return [
        _attempts(history, best, others[:3])
        for best, *others in list(stories.values())[:_OCCURRENCES_SHOWN]
    ]


def _attempts(history: History, best: Failure, others: Sequence[Failure]) -> Evidence:
    """The failure that the draft is about comes first, even if it was not the first attempt."""
    ids = [*story(best), *(failure.event_id for failure in others)]
    told = copy_evidence(history, best.trace_id, ids, best.error)
    if others and not best.is_the_users:
        told.events.sort(key=lambda event: event.id != best.event_id)
    return told


def story(failure: Failure) -> list[str]:
    """The ids of a failure, the words and steps that mattered, and the fix."""
    ids = [failure.event_id, failure.cause_event_id, *failure.steps[-8:], failure.fix_event_id]
    return list(filter(None, [*ids, failure.reverted_by]))


def copy_evidence(
    history: History, trace_id: str, event_ids: Sequence[str], error: str = ""
) -> Evidence:
    """A long output is cut, but not where it has the `error`."""
    events = [_abridged(event, error) for event in history.events(trace_id, event_ids)]
    return Evidence(trace_id=trace_id, summary=history.trace(trace_id).title, events=events)


def draft_for(
    history: History, trace_id: str, event_ids: Sequence[str]
) -> tuple[Content, Evidence, list[str]]:
    """A draft from chosen events, its evidence, and the keys of the failure that it is about.

    A failure and its fix are drafted as the inbox would.
    """
    trace = history.trace(trace_id)
    for failure in history.failures(trace_id, kinds=None):
        is_fix = list(event_ids) == [failure.fix_event_id] and not failure.is_the_users
        if is_fix or (failure.event_id in event_ids and set(event_ids) <= set(story(failure))):
            evidence = copy_evidence(history, trace_id, story(failure))
            return draft_from_failure(failure, trace), evidence, [key_of(failure, trace.project)]
    evidence = copy_evidence(history, trace_id, event_ids)
    return draft_from_events(evidence.events), evidence, []


def _ranked(history: History, failures: Sequence[Failure]) -> list[Item]:
    traces = {id_: t for id_ in {f.trace_id for f in failures} if (t := history.find_trace(id_))}
    return rank(failures, traces)


def _made_from(item: Item, covering: Mapping[str, str]) -> set[str]:
    return {covering[key] for key in item.keys if key in covering}


def _said_by(store: LessonStore, item: Item) -> str | None:
    """A live lesson that was not made from the item, but already says it."""
    marks = essentials(item.best)
    return store.saying(marks, item.project.id) if marks else None


def _entry(
    workspace: Workspace, key: str, lesson: Lesson | None, item: Item | None, saved: Draft | None
) -> Entry:
    if lesson:
        reason = item.reason if item else reason_for(workspace.lessons, lesson)
        draft = saved or Draft(content=lesson.content, revision=lesson.revision)
        later = lesson.later_until > workspace.clock()
        return Entry(key, lesson.project, draft, reason, item, lesson, saved is not None, later)
    assert item is not None
    draft = saved or Draft(content=draft_from_failure(item.best, item.traces[0]))
    return Entry(key, item.project, draft, item.reason, item, None, saved is not None)


def _abridged(event: Event, error: str) -> Event:
    short = {
        name: clip(getattr(event, name), _EVIDENCE_TEXT) for name in ("text", "output", "diff")
    }
    if error not in short["output"] and (at := event.output.find(error)) > 0:
        # Cut between lines, since the rest of a line can read as an error of its own.
        half, start = _EVIDENCE_TEXT // 2, event.output.rfind("\n", 0, at) + 1
        head = event.output[: min(start, half)].rpartition("\n")[0]
        short["output"] = f"{head}\n…\n{clip(event.output[start:], half)}"
    cut = any(short[name] != getattr(event, name) for name in short)
    return event.model_copy(update={**short, "truncated": event.truncated or cut, "origins": ()})
