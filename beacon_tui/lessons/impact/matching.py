"""Finds the past failures that a lesson or a draft is about."""

import sys
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

from beacon_index.history import History
from beacon_index.lessons.store import searched_text
from beacon_index.model import Content, Failure, Trace
from beacon_index.recall.cards import Card, RecallQuery
from beacon_index.recall.failures import failure_score
from beacon_index.text.symptoms import sure_word, symptom, with_path
from beacon_index.text.words import weigh, words, worth
from beacon_tui.analysis.causes.clues import keys_of
from beacon_tui.lessons.review.causes import failures_of

_SEEN_BY_HOOKS = ("command", "hidden", "call")
_PROMISING = 1.2
"""The least estimate from quotes and error words at which a failure could still match."""


class Match(NamedTuple):
    failure: Failure
    trace: Trace
    covered: bool
    """It is one of the failures that the lesson was made from, or has the same goal and error."""
    fires: bool
    """The hook would give the lesson after this failure."""


def matching_failures(
    history: History,
    content: Content,
    errors: Sequence[str],
    covers: Collection[str],
    projects: Collection[str] | None,
) -> list[Match]:
    """Oldest first. `projects` are project ids; None, or a personal lesson, means all.

    The first call for a project reads its failures' output, so call from a worker thread. Later
    calls read only the sessions that have changed.
    """
    card = Card(*searched_text(content, errors))
    with _LOCK:
        past = _INDEXES.setdefault(history, _FailureIndex())
        groups = past.of(history, None if content.personal else projects)
        found = [match for group in groups for match in group.matching(card, covers)]
    return sorted(found, key=lambda match: (match.failure.timestamp, match.failure.event_id))


class _Known(NamedTuple):
    failure: Failure
    keys: tuple[str, ...]
    question: RecallQuery | None


class _ProjectFailures:
    """An index of one project's failures by their words. Identical outputs are scored once."""

    def __init__(self) -> None:
        self.traces: dict[str, Trace] = {}
        self.unread: set[str] = set()
        self._known: dict[str, dict[str, _Known]] = {}
        self._questions: dict[tuple[str, str], RecallQuery] = {}
        self._with_word: defaultdict[str, list[RecallQuery]] = defaultdict(list)
        self._complaining: defaultdict[str, list[RecallQuery]] = defaultdict(list)
        self._under: defaultdict[str | RecallQuery | None, list[_Known]] = defaultdict(list)

    def catch_up(self, history: History) -> None:
        if not self.unread:
            return
        for trace_id in self.unread:
            before = self._known.pop(trace_id, {})
            if trace := self.traces.get(trace_id):
                self._known[trace_id] = self._read(history, trace, before)
        self._under.clear()
        for known in chain.from_iterable(map(dict.values, self._known.values())):
            for name in (*known.keys, known.question):
                self._under[name].append(known)
        self.unread.clear()

    def matching(self, card: Card, covers: Collection[str]) -> list[Match]:
        firing = {q for q in self._candidates(card) if failure_score(card, q) >= 1}
        names: list[str | RecallQuery] = [*covers, *firing]
        found = {id(x): x for name in names for x in self._under.get(name, ())}
        return [
            Match(
                failure,
                self.traces[failure.trace_id],
                any(key in covers for key in keys),
                question in firing,
            )
            for failure, keys, question in found.values()
        ]

    def _candidates(self, card: Card) -> list[RecallQuery]:
        """The failures that share enough words with the lesson to be worth scoring in full.

        This guesses generously at what `failure_score` would give, leaving out the order of words.
        """
        promise: defaultdict[RecallQuery, float] = defaultdict(float)
        for quote in card.quotes:
            if quote.is_code and len(set(quote.words)) == 1:
                continue
            weights = [weigh([word]) for word in quote.words]
            whole, held = sum(weights), defaultdict[RecallQuery, float](float)
            for word, weight in zip(quote.words, weights, strict=True):
                for question in self._with_word.get(word, ()):
                    held[question] += weight / whole
            for question, share in held.items():
                if share > 0.5 and not (quote.is_code and question.command_words >= {*quote.words}):
                    promise[question] = max(promise[question], (whole + 1) * share**3)
        for known in map(symptom, card.errors):
            for question in self._with_word.get(sure_word(known), ()):
                promise[question] += _PROMISING
        for word in {*card.all_words, *card.names}:
            weight = 0.8 * worth(word) ** 2
            for question in self._complaining.get(word, ()) if weight else ():
                promise[question] += weight
        return [question for question, hope in promise.items() if hope >= _PROMISING]

    def _read(self, history: History, trace: Trace, before: dict[str, _Known]) -> dict[str, _Known]:
        failures = failures_of(history, trace.id)
        questions = {event_id: known.question for event_id, known in before.items()}
        new = [
            f.event_id for f in failures if f.kind in _SEEN_BY_HOOKS and f.event_id not in before
        ]
        for event in history.events(trace.id, new) if new else ():
            questions[event.id] = self._question(
                with_path(event.output, event.path), event.command or event.tool
            )
        return {
            f.event_id: _Known(
                f, tuple(map(sys.intern, keys_of(f, [trace.project.id]))), questions.get(f.event_id)
            )
            for f in failures
        }

    def _question(self, output: str, command: str) -> RecallQuery:
        asked = RecallQuery(output, command)
        question = self._questions.setdefault((asked.command, asked.text), asked)
        if question is asked:
            for word in {"", *words(question.text)}:
                self._with_word[word].append(question)
            for word in (question.complaint_words - question.command_words) | question.names:
                self._complaining[word].append(question)
        return question


class _FailureIndex:
    def __init__(self) -> None:
        self._revision = -1
        self._projects: defaultdict[str, _ProjectFailures] = defaultdict(_ProjectFailures)

    def of(self, history: History, projects: Iterable[str] | None) -> list[_ProjectFailures]:
        with history.db.snapshot():
            if (revision := history.revision) != self._revision:
                self._note_changes(history)
                self._revision = revision
            names = self._projects.keys() if projects is None else set(projects)
            groups = [self._projects[name] for name in names if name in self._projects]
            for group in groups:
                group.catch_up(history)
        return groups

    def _note_changes(self, history: History) -> None:
        changed = set(history.changed_traces(self._revision))
        unchanged = set(history.changed_traces(-1)) - changed
        for group in self._projects.values():
            for trace_id in group.traces.keys() - unchanged:
                del group.traces[trace_id]
                group.unread.add(trace_id)
        for trace in filter(None, map(history.find_trace, changed)):
            group = self._projects[trace.project.id]
            group.traces[trace.id] = trace
            group.unread.add(trace.id)


_LOCK = threading.Lock()
_INDEXES: WeakKeyDictionary[History, _FailureIndex] = WeakKeyDictionary()
