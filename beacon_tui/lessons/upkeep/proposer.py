"""Adds upkeep proposals to the inbox, and withdraws those that no longer apply."""

from collections.abc import Iterator, Mapping
from functools import cache

from beacon_index.lessons.records import Check
from beacon_index.lessons.stamps import Stamp, Stamps
from beacon_index.model import Lesson, digest
from beacon_index.model.lessons import ORIGINS, Upkeep
from beacon_tui.lessons.citations.staleness import still_stale
from beacon_tui.lessons.impact.worth import ImpactLedger
from beacon_tui.lessons.review.causes import save_results
from beacon_tui.lessons.review.queue import copy_evidence, story
from beacon_tui.lessons.upkeep.guards import missing_guards, outdated_guards
from beacon_tui.lessons.upkeep.overlaps import Overlaps
from beacon_tui.lessons.upkeep.proposal import Proposal
from beacon_tui.lessons.upkeep.usage import LessonUsage
from beacon_tui.workspace import Workspace

MOST_WAITING = 20
"""The limit for each kind of proposal. More appear as these are reviewed."""
_FAILURES_SHOWN = 3


class Proposer:
    """Keep one for as long as the process runs: it compares lessons again only once they change."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._store = workspace, workspace.lessons
        self._ledger = ImpactLedger(workspace)
        self._overlaps: Overlaps | None = None
        self._compared: list[tuple[str, int, int]] = []

    def run(self) -> None:
        store, stamps = self._store, Stamps(self._store.db)
        revision, stale = store.revision, still_stale(self._workspace)
        history, records = self._workspace.history, self._ledger.records.delivery_mark
        facts = digest(repr((history.identity, history.revision, records, stale)))
        if stamps.of("upkeep").mark == f"{revision} {facts}":
            return
        proposals = list(self._proposals(stale))
        save_results(self._workspace)
        with store.db.transaction():
            # If a lesson changed meanwhile, the proposals may be stale: leave it to the next run.
            if store.revision == revision:
                self._settle(proposals)
                stamps.save("upkeep", Stamp(f"{store.revision} {facts}", []))

    def _proposals(self, stale: Mapping[str, Check]) -> Iterator[Proposal]:
        """Each lesson is in at most one proposal, so approving one never invalidates another."""
        if not (live := self._ledger.records.live_marks()):
            return
        if self._overlaps is None or live != self._compared:
            as_now, lessons = (
                cache(self._store.project_map.as_now),
                self._store.select(["approved"]),
            )
            for lesson in lessons:
                lesson.project = as_now(lesson.project)
            self._overlaps, self._compared = Overlaps(lessons, self._workspace.places.data), live
        overlaps = self._overlaps
        usage = LessonUsage(self._workspace, self._ledger, overlaps.lessons)
        taken = {change.replaces for change in self._store.changes() if not change.upkeep}
        taken |= {lesson.id for lesson in self._store.awaiting()}
        for cause in (
            usage.stale(stale),
            outdated_guards(self._workspace, overlaps.lessons),
            overlaps.conflicts(usage),
            missing_guards(self._workspace, overlaps.lessons),
            usage.failing(),
            overlaps.merges(),
            overlaps.recurring(self._workspace),
            usage.unused(),
        ):
            room = MOST_WAITING
            for proposal in cause:
                ids = {lesson.id for lesson in (proposal.lesson, *proposal.others)}
                if taken.isdisjoint(ids) and not self._was_refused(proposal):
                    taken |= ids
                    yield proposal
                    if not (room := room - 1):
                        break

    def _was_refused(self, proposal: Proposal) -> bool:
        known = self._store.find(proposal.id)
        return known is not None and known.state in ("rejected", "superseded")

    def _settle(self, proposals: list[Proposal]) -> None:
        store, now = self._store, self._workspace.clock()
        waiting = {change.id: change for change in store.changes() if change.upkeep}
        new = []
        for proposal in proposals:
            upkeep = Upkeep(
                kind=proposal.kind, why=proposal.why, basis=proposal.basis, score=proposal.score
            )
            known = waiting.pop(proposal.id, None)
            if not known or (known.replaces, known.content) != (
                proposal.lesson.id,
                proposal.content,
            ):
                new.append(self._candidate(proposal, upkeep, now))
            elif known.upkeep != upkeep:
                store.amend(known.id, upkeep=upkeep)
        ended = {"state": "retired", "closed_at": now}
        over = [change.model_copy(update=ended) for change in waiting.values()]
        for action, changes in (("create", new), ("retire", over)):
            if changes:
                store.record(action, changes, now, undoable=False)

    def _candidate(self, proposal: Proposal, upkeep: Upkeep, now: int) -> Lesson:
        history, earlier = self._workspace.history, self._store.find(proposal.id)
        shown = proposal.failures[:_FAILURES_SHOWN]
        return Lesson(
            id=proposal.id,
            revision=earlier.revision if earlier else 0,
            origin="upkeep",
            reason=ORIGINS["upkeep"],
            project=proposal.lesson.project,
            content=proposal.content,
            proposed=proposal.content,
            evidence=[
                copy_evidence(history, failure.trace_id, story(failure)) for failure in shown
            ],
            created_at=now,
            replaces=proposal.lesson.id,
            withdraws=proposal.kind == "retire",
            upkeep=upkeep,
        )
