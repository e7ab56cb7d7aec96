"""Drafts and guards' records from earlier runs. They are most of what the inbox costs."""

import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from beacon_index.history import History
from beacon_tui.results import files

_MOST_KEPT = 4000


class _Result(NamedTuple):
    inputs: str
    """A digest of all that it was worked out from."""
    quoted: dict[str, int]
    """The revision of each session whose text it may hold."""
    value: Any


class StoredResults:
    """Those that hold for one state of the history, given as each session's revision."""

    def __init__(
        self,
        history: History,
        name: str,
        revisions: Mapping[str, int],
        before: "StoredResults | None",
    ) -> None:
        self._history, self._name, self._revisions = history, name, revisions
        self._folder, self._identity = history.db.path.parent, history.identity
        self._lock, self._is_saved = threading.Lock(), True
        earlier = before._results.copy() if before else self._load()
        self._results: dict[str, _Result] = {
            name: result
            for name, result in earlier.items()
            if result.quoted.items() <= revisions.items()
        }

    def get(self, name: str, inputs: str, quoted: Iterable[str], work: Callable[[], Any]) -> Any:
        known = self._results.get(name)
        if known is None or known.inputs != inputs:
            known = _Result(inputs, {one: self._revisions[one] for one in quoted}, work())
            with self._lock:
                self._results.pop(name, None)
                self._results[name], self._is_saved = known, False
        return known.value

    def save(self) -> None:
        with self._lock:
            if self._is_saved:
                return
            newest, self._is_saved = dict(list(self._results.items())[-_MOST_KEPT:]), True
            files.save(self._folder, self._name, [self._identity, newest], self._still_holds)

    def _still_holds(self) -> bool:
        is_same_history = self._history.identity == self._identity
        return is_same_history and self._revisions.keys() <= self._history.revisions().keys()

    def _load(self) -> dict[str, _Result]:
        identity, results = files.load(self._folder, self._name) or ("", {})
        if identity != self._identity:
            return {}
        return {name: _Result(*result) for name, result in results.items()}
