"""Adds upkeep proposals to the inbox, and withdraws those that no longer apply."""

from collections.abc import Iterator, Mapping

from beacon_index.lessons.records import Check
from beacon_index.lessons.stamps import Stamp, Stamps
from beacon_index.model import Lesson, digest
from beacon_index.model.lessons import ORIGINS, Upkeep
from beacon_tui.lessons.citations.staleness import still_stale
from beacon_tui.lessons.impact.worth import ImpactLedger
from beacon_tui.lessons.review.queue import copy_evidence, story
from beacon_tui.lessons.upkeep.overlaps import Overlaps
from beacon_tui.lessons.upkeep.proposal import Finding
from beacon_tui.lessons.upkeep.usage import Signs
from beacon_tui.workspace import Workspace

MOST_WAITING = 20
"""The limit for each kind of proposal. More appear as these are reviewed."""
_FAILURES_SHOWN = 3


class Keeper:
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
        findings = list(self._findings(stale))
        with store.db.transaction():
            # If a lesson changed meanwhile, the findings may be stale: leave it to the next run.
            if store.revision == revision:
                self._settle(findings)
                stamps.save("upkeep", Stamp(f"{store.revision} {facts}", []))

    def _findings(self, stale: Mapping[str, Check]) -> Iterator[Finding]:
        """Each lesson is in at most one proposal, so approving one never invalidates another."""
        if not (live := self._ledger.records.live_marks()):
            return
        if self._overlaps is None or live != self._compared:
            self._overlaps, self._compared = Overlaps(self._store.select(["approved"])), live
        overlaps = self._overlaps
        signs = Signs(self._workspace, self._ledger, overlaps.lessons)
        taken = {change.replaces for change in self._store.changes() if not change.upkeep}
        for cause in (
            signs.stale(stale),
            overlaps.conflicts(signs),
            signs.failing(),
            overlaps.merges(),
            overlaps.recurring(self._workspace),
            signs.unused(),
        ):
            room = MOST_WAITING
            for finding in cause:
                ids = {lesson.id for lesson in (finding.lesson, *finding.others)}
                if taken.isdisjoint(ids) and not self._was_refused(finding):
                    taken |= ids
                    yield finding
                    if not (room := room - 1):
                        break

    def _was_refused(self, finding: Finding) -> bool:
        known = self._store.find(finding.id)
        return known is not None and known.state in ("rejected", "superseded")

    def _settle(self, findings: list[Finding]) -> None:
        store, now = self._store, self._workspace.clock()
        waiting = {change.id: change for change in store.changes() if change.upkeep}
        new = []
        for finding in findings:
            upkeep = Upkeep(kind=finding.kind, why=finding.why, basis=finding.basis)
            known = waiting.pop(finding.id, None)
            if not known or (known.replaces, known.content) != (finding.lesson.id, finding.content):
                new.append(self._proposal(finding, upkeep, now))
            elif known.upkeep != upkeep:
                store.amend(known.id, upkeep=upkeep)
        ended = {"state": "retired", "closed_at": now}
        over = [change.model_copy(update=ended) for change in waiting.values()]
        for action, changes in (("create", new), ("retire", over)):
            if changes:
                store.record(action, changes, now, undoable=False)

    def _proposal(self, finding: Finding, upkeep: Upkeep, now: int) -> Lesson:
        history, earlier = self._workspace.history, self._store.find(finding.id)
        shown = finding.failures[:_FAILURES_SHOWN]
        return Lesson(
            id=finding.id,
            revision=earlier.revision if earlier else 0,
            origin="upkeep",
            reason=ORIGINS["upkeep"],
            project=finding.lesson.project,
            content=finding.content,
            proposed=finding.content,
            evidence=[
                copy_evidence(history, failure.trace_id, story(failure)) for failure in shown
            ],
            created_at=now,
            replaces=finding.lesson.id,
            withdraws=finding.kind == "retire",
            upkeep=upkeep,
        )
