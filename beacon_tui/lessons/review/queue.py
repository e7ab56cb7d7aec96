"""What waits for a verdict: items found in the history, and candidates that people made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

from beacon_index.grouping import grouped
from beacon_index.history import History, successes
from beacon_index.lessons import LessonStore
from beacon_index.model import (
    Content,
    Draft,
    Event,
    Evidence,
    Failure,
    Lesson,
    Project,
    Trace,
    clip,
)
from beacon_index.model.lessons import ORIGINS, Upkeep, candidate_id
from beacon_index.model.times import day_of
from beacon_index.model.traces import LIVE_FOR
from beacon_tui.analysis.causes.clues import clues_of
from beacon_tui.analysis.causes.grouping import Occurrence
from beacon_tui.analysis.causes.guarding import Successes
from beacon_tui.analysis.causes.items import Item
from beacon_tui.analysis.causes.ranking import causes, ranked
from beacon_tui.analysis.drafts.drafting import draft_from_events, draft_from_item, essentials
from beacon_tui.analysis.drafts.titles import PLACEHOLDER
from beacon_tui.lessons.review.causes import causes_in, regrouping_of
from beacon_tui.lessons.review.changes import inbox_order, reason_for
from beacon_tui.lessons.review.judged import Judged
from beacon_tui.lessons.review.twins import FROM_ELSEWHERE, Twins
from beacon_tui.workspace import Workspace

_OCCURRENCES_SHOWN = 3
_ATTEMPTS_SHOWN = 4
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
    is_held: bool = False
    """Only running sessions have it, and they may yet find a better fix."""

    @property
    def content(self) -> Content:
        return self.draft.content

    @property
    def score(self) -> float:
        """What a person drafted outranks whatever was merely found."""
        if self.upkeep:
            return self.upkeep.score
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
    workspace: Workspace,
    *,
    everything: bool = False,
    newest: int | None = None,
    only: str = "",
    held: bool = False,
) -> list[Entry]:
    """People's own drafts, the found items by rank, notes, upkeep, and what was put off.

    `everything` adds ordinary test failures, typos, and what only running sessions have; `held`
    adds only the last of these. `newest` looks at only that many sessions. With `only`, no item
    but that one is drafted.
    """
    store, now = workspace.lessons, workspace.clock()
    known, judged, drafts = causes_in(workspace, newest), Judged(workspace), store.drafts()
    candidates = {lesson.id: lesson for lesson in store.select(["candidate"])}
    items = known.items(regrouping_of(workspace))
    if not (everything or drafts or candidates):
        items = [item for item in items if item.is_promising or item.traces[1:]]
    has_lessons = store.count("approved") > 0
    found, twins = [], Twins(store, list(candidates.values()))
    for item in ranked(filter(None, map(judged.still_open, items))):
        waiting = (subject.id for subject in judged.lessons(item) if subject.id in candidates)
        is_untouched = candidates and _draft_key(item, drafts, judged) not in drafts
        own_id = next(waiting, "") or (twins.claim(item, known.draft) if is_untouched else "")
        lesson = candidates.pop(own_id, None)
        key = lesson.item_id or lesson.id if lesson else _draft_key(item, drafts, judged)
        if only and only not in (key, candidate_id(key)):
            continue
        running = all(trace.is_live(now) for trace in item.traces)
        is_wanted = everything or key in drafts or (item.is_promising and (held or not running))
        if lesson:
            found.append(_stored(workspace, key, lesson, item, drafts.get(key)))
        elif is_wanted and not (has_lessons and _said_by(store, item)):
            draft = drafts.pop(key, None)
            is_edited, draft = draft is not None, draft or Draft(content=known.draft(item))
            # One slip with nothing to advise is not worth a reviewer's time.
            if everything or is_edited or item.found[1:] or PLACEHOLDER not in draft.content.body:
                entry = Entry(key, item.project, draft, item.reason, item, edited=is_edited)
                found.append(replace(entry, is_held=running and not (everything or is_edited)))
    known.save()
    judged_already = (lesson for lesson in store.awaiting() if lesson.state != "candidate")
    own = [entry_for(workspace, lesson) for lesson in (*judged_already, *candidates.values())]
    return sorted(own + found, key=lambda e: (e.later, inbox_order(e.lesson), -e.score))


def changes_by_the_clock(workspace: Workspace, entries: Sequence[Entry], since: int) -> list[int]:
    """When a session stops counting as running, or what was put off comes back."""
    active = (trace.updated_at for trace in workspace.history.traces(since=since - LIVE_FOR))
    moments = [at + offset for at in active for offset in (-LIVE_FOR, LIVE_FOR)]
    moments += [entry.lesson.later_until for entry in entries if entry.lesson]
    return [moment for moment in moments if moment >= since]


def _draft_key(item: Item, drafts: Mapping[str, Draft], judged: Judged) -> str:
    """The id under which edits to the item were saved, which it keeps as it grows."""
    if not drafts:
        return item.id
    earlier = sorted(item.possible_ids | judged.old_keys(item))
    return next((key for key in earlier if key in drafts), item.id)


def join_occurrences(workspace: Workspace, trace_ids: Sequence[str]) -> None:
    """Add each of these sessions in which a lesson's failure happened to its evidence."""
    history, store = workspace.history, workspace.lessons
    if not store.count("approved"):
        return
    failures = [f for trace_id in trace_ids for f in history.failures(trace_id, kinds=None)]
    if not failures:
        return
    judged, names = Judged(workspace), {failure.trace_id for failure in failures}
    traces = {name: trace for name in names if (trace := history.find_trace(name))}
    for item in causes(failures, traces):
        live = (subject.id for subject in judged.lessons(item) if subject.state == "approved")
        if lesson := store.find(next(live, None) or _said_by(store, item) or ""):
            cited = {one.trace_id for one in lesson.evidence}
            new = {f.trace_id: f for f in reversed(item.occurrences) if f.trace_id not in cited}
            chosen = list(new.values())[: max(_MOST_EVIDENCE - len(cited), 0)]
            if more := [copy_evidence(history, f.trace_id, story(f)) for f in chosen]:
                store.add_evidence(lesson.id, more)


def entry_for(workspace: Workspace, lesson: Lesson) -> Entry:
    key = lesson.item_id or lesson.id
    return _stored(workspace, key, lesson, None, workspace.lessons.draft(key))


def evidence_for(history: History, entry: Entry) -> list[Evidence]:
    """Failures that one command fixed are joined into one piece of evidence."""
    if entry.lesson or not entry.item:
        return entry.lesson.evidence if entry.lesson else []
    return [_attempts(history, best, others) for best, *others in shown_stories(entry.item)]


def shown_stories(item: Item) -> list[list[Failure]]:
    """The attempts at each of the first few fixes. The best occurrence comes first."""
    stories = grouped(((f.trace_id, f.fix_event_id), f) for f in item.occurrences)
    return [some[:_ATTEMPTS_SHOWN] for some in list(stories.values())[:_OCCURRENCES_SHOWN]]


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
            item = Item([Occurrence(failure, clues_of(failure))], {trace.id: trace})
            worked = Successes(
                lambda: successes.calls_in(history, _sessions_beside(history, trace))
            )
            return draft_from_item(item, worked), evidence, sorted(item.keys)
    evidence = copy_evidence(history, trace_id, event_ids)
    return draft_from_events(evidence.events), evidence, []


def _sessions_beside(history: History, trace: Trace) -> list[str]:
    return [other.id for other in history.traces() if other.project.id == trace.project.id]


def _said_by(store: LessonStore, item: Item) -> str | None:
    """A live lesson that was not made from the item, but already says it."""
    marks = essentials(item.best) if item.best.kind != "workflow" else []
    return store.saying(marks, item.project.id) if marks else None


def _stored(
    workspace: Workspace, key: str, lesson: Lesson, item: Item | None, saved: Draft | None
) -> Entry:
    reason = (
        item.reason if item and not lesson.unconfirmed else reason_for(workspace.lessons, lesson)
    )
    if item and lesson.origin in FROM_ELSEWHERE and not lesson.unconfirmed:
        reason = f"{ORIGINS[lesson.origin]}; {reason}"
    draft = saved or Draft(content=lesson.content, revision=lesson.revision)
    later = lesson.later_until > workspace.clock()
    return Entry(key, lesson.project, draft, reason, item, lesson, saved is not None, later)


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
