"""What waits for a verdict: items found in the history, and candidates that people made."""

from collections.abc import Sequence
from dataclasses import dataclass

from beacon_index.history import History
from beacon_index.model import Content, Draft, Event, Evidence, Failure, Lesson, Project, clip
from beacon_tui.insight.drafts import draft_from_events, draft_from_failure
from beacon_tui.insight.inbox import WORTH_REVIEW, Item, rank
from beacon_tui.workspace import Workspace

_OCCURRENCES_KEPT = 3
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
        """What a person drafted outranks whatever was merely found."""
        return self.item.score if self.item else 100.0


def queue(workspace: Workspace) -> list[Entry]:
    """People's own drafts, then the found items by rank; those put off until later come last."""
    history, lessons = workspace.history, workspace.lessons
    failures = history.failures(min_score=WORTH_REVIEW)
    traces = {id_: t for id_ in {f.trace_id for f in failures} if (t := history.find_trace(id_))}
    settled, drafts = lessons.settled_items(), lessons.drafts()
    candidates = {lesson.item_id or lesson.id: lesson for lesson in lessons.select(["candidate"])}
    found = []
    for item in rank(failures, traces):
        if item.id not in settled:
            lesson = candidates.pop(item.id, None)
            found.append(_entry(workspace, item.id, lesson, item, drafts.get(item.id)))
    own = [_entry(workspace, key, c, None, drafts.get(key)) for key, c in candidates.items()]
    return sorted(own + found, key=lambda entry: entry.later)


def entry_for(workspace: Workspace, lesson: Lesson) -> Entry:
    key = lesson.item_id or lesson.id
    return _entry(workspace, key, lesson, None, workspace.lessons.draft(key))


def evidence_for(history: History, entry: Entry) -> list[Evidence]:
    if entry.lesson:
        return entry.lesson.evidence
    occurrences = entry.item.occurrences[:_OCCURRENCES_KEPT] if entry.item else []
    return [copy_evidence(history, f.trace_id, story(f)) for f in occurrences]


def story(failure: Failure) -> list[str]:
    """The ids of a failure, the steps that mattered, and the fix."""
    return list(filter(None, [failure.event_id, *failure.steps[-8:], failure.fix_event_id]))


def copy_evidence(history: History, trace_id: str, event_ids: Sequence[str]) -> Evidence:
    events = [_abridged(event) for event in history.events(trace_id, event_ids)]
    return Evidence(trace_id=trace_id, summary=history.trace(trace_id).title, events=events)


def draft_for(
    history: History, trace_id: str, event_ids: Sequence[str]
) -> tuple[Content, Evidence]:
    """A draft from chosen events. A failure and its fix are drafted as the inbox would."""
    for failure in history.failures(trace_id):
        if failure.event_id in event_ids and set(event_ids) <= set(story(failure)):
            return _drafted(history, failure), copy_evidence(history, trace_id, story(failure))
        if list(event_ids) == [failure.fix_event_id]:
            return draft_for(history, trace_id, [failure.event_id])
    evidence = copy_evidence(history, trace_id, event_ids)
    return draft_from_events(evidence.events), evidence


def _entry(
    workspace: Workspace, key: str, lesson: Lesson | None, item: Item | None, saved: Draft | None
) -> Entry:
    reason = item.reason if item else "drafted by hand"
    if lesson:
        draft = saved or Draft(content=lesson.content, revision=lesson.revision)
        later = lesson.later_until > workspace.clock()
        return Entry(key, lesson.project, draft, reason, item, lesson, saved is not None, later)
    assert item is not None
    draft = saved or Draft(content=_drafted(workspace.history, item.occurrences[0]))
    return Entry(key, item.project, draft, reason, item, None, saved is not None)


def _drafted(history: History, failure: Failure) -> Content:
    between = history.events(failure.trace_id, failure.steps) if failure.steps else []
    return draft_from_failure(failure, between)


def _abridged(event: Event) -> Event:
    short = {
        name: clip(getattr(event, name), _EVIDENCE_TEXT) for name in ("text", "output", "diff")
    }
    cut = any(short[name] != getattr(event, name) for name in short)
    return event.model_copy(update={**short, "truncated": event.truncated or cut, "origins": ()})
