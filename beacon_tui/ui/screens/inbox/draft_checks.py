"""Finds the warnings about the draft under the inbox's cursor, off the main thread."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from beacon_index.model import Content, UserError
from beacon_tui.delivery.forwarding import is_set_up
from beacon_tui.lessons.review.checks import near_duplicate
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.lessons.review.rewording import Rewordings
from beacon_tui.lessons.review.warnings import cautions, guard_record
from beacon_tui.ui.render.drafts import Warnings
from beacon_tui.ui.screens.base import View
from beacon_tui.workspace import Workspace

if TYPE_CHECKING:
    from beacon_tui.sessions.fleet.index import SharedIndex

_COUNTS_KEPT_SECONDS, _PATIENCE_SECONDS = 300, 3
_PAUSE_SECONDS = 0.12
"""Longer than a held key takes to repeat, so that no slow check competes with a moving cursor."""
_Check = Callable[[Workspace, Entry], dict[str, Any]]


@dataclass
class _Known:
    """About one wording of a draft."""

    content: Content
    warnings: Warnings = field(default_factory=Warnings)
    revisions: dict[_Check, int] = field(default_factory=dict)
    """The state of the history that each check last saw."""


class DraftChecks:
    def __init__(self, view: View, changed: Callable[[str], None]) -> None:
        """`changed` gets the id of an entry that has new warnings."""
        self._view, self._changed = view, changed
        self._known: dict[str, _Known] = {}
        self._elsewhere = _OtherMachines()

    def warnings(self, entry: Entry) -> Warnings:
        return self._about(entry).warnings

    def start(self, entry: Entry, *, after_a_pause: bool) -> None:
        state = self._view.state
        self._run(entry, _against_the_lessons, 0)
        is_whole = not (state.overview.is_partial or state.overview.role == "importing")
        for check in (_of_the_guard, _backtest) if is_whole else ():
            if self._about(entry).revisions.get(check) != state.workspace.history.revision:
                self._run(entry, check, _PAUSE_SECONDS * after_a_pause)
        if entry.item and is_set_up(state.workspace.places):
            self._run(entry, self._elsewhere.count, _PAUSE_SECONDS * after_a_pause)

    def _about(self, entry: Entry) -> _Known:
        known = self._known.get(entry.id)
        if known is None or known.content != entry.content:
            known = self._known[entry.id] = _Known(entry.content)
        return known

    def _run(self, entry: Entry, check: _Check, after: float) -> None:
        workspace, known = self._view.state.workspace, self._about(entry)
        revision = workspace.history.revision

        def keep(found: dict[str, Any]) -> None:
            before, known.revisions[check] = known.warnings, revision
            known.warnings = before._replace(**found)
            if known.warnings != before:
                self._changed(entry.id)

        # Approval says what is wrong with a draft that cannot be checked.
        read = partial(check, workspace, entry)
        self._view.load(check.__name__, read, keep, refused=lambda _: keep({}), after=after)


class _OtherMachines:
    """Asks the shared index about each error once in a while, and leaves a failing one alone."""

    def __init__(self) -> None:
        self._since = time.monotonic()
        self._counts: dict[tuple[str, ...], int] = {}
        self._index: SharedIndex | None = None
        self._has_failed = False

    def count(self, workspace: Workspace, entry: Entry) -> dict[str, Any]:
        from beacon_tui.sessions.fleet.index import shared_index

        if time.monotonic() - self._since > _COUNTS_KEPT_SECONDS:
            self._since, self._counts, self._has_failed = time.monotonic(), {}, False
        errors = tuple(entry.item.errors if entry.item else ())
        if errors not in self._counts and not self._has_failed:
            try:
                self._index = self._index or shared_index(workspace, _PATIENCE_SECONDS)
                self._counts[errors] = self._index.other_machines(errors)
            except UserError:  # The forwarder reports what is wrong with the server.
                self._has_failed = True
        return {"other_machines": self._counts.get(errors, 0)}


def _against_the_lessons(workspace: Workspace, entry: Entry) -> dict[str, Any]:
    own_id = entry.lesson.id if entry.lesson else ""
    return {
        "cautions": tuple(cautions(workspace, entry)),
        "similar": near_duplicate(workspace, entry.content, entry.project, own_id),
        "has_other_wording": Rewordings(workspace).for_entry(entry) is not None,
    }


def _of_the_guard(workspace: Workspace, entry: Entry) -> dict[str, Any]:
    return {"guard_record": guard_record(workspace, entry)}


def _backtest(workspace: Workspace, entry: Entry) -> dict[str, Any]:
    from beacon_tui.lessons.impact.backtest import Backtester

    return {"doubt": Backtester(workspace, entry).run(entry.content).doubt}
