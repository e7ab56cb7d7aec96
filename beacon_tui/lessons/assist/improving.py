"""Asks a model for better words for drafts: one consent, then one request for each."""

from collections.abc import Sequence
from typing import NamedTuple

from beacon_adapters.http import ServiceError, UnusableError
from beacon_adapters.llm.service import Report
from beacon_index.model import UserError
from beacon_tui.lessons.assist import drafting
from beacon_tui.lessons.assist.consent import Disclosure
from beacon_tui.lessons.assist.drafting import DraftRequest, Suggestion, Writer
from beacon_tui.lessons.review.queue import Entry, evidence_for
from beacon_tui.workspace import Workspace


class Improvement(NamedTuple):
    entry: Entry
    suggestion: Suggestion


class Improving:
    """Nothing is sent before `run`, and nothing is stored."""

    def __init__(self, workspace: Workspace, entries: Sequence[Entry], writer: Writer) -> None:
        self._workspace, self._is_one = workspace, len(entries) == 1
        self._requests: list[tuple[Entry, DraftRequest]] = []
        self.left_out: list[str] = []
        """Why, for each draft that will not be sent."""
        for entry in entries:
            evidence = evidence_for(workspace.history, entry)
            try:
                if entry.lesson and entry.lesson.withdraws:
                    raise UserError("A retirement has no text to improve.")
                about = (entry.content, evidence, entry.project)
                self._requests.append((entry, drafting.ask_to_improve(workspace, *about, writer)))
            except UserError as error:
                self.left_out.append(self._about(entry, error))
        if not self._requests:
            raise UserError(" ".join(self.left_out))

    @property
    def disclosure(self) -> Disclosure:
        return drafting.disclosure_of(self._workspace, [request for _, request in self._requests])

    async def run(self, report: Report) -> tuple[list[Improvement], list[str]]:
        """The replies, and what went wrong with the others. Raises if there is no good reply."""
        improved, problems = [], []
        for number, (entry, request) in enumerate(self._requests, start=1):
            if not self._is_one:
                report(f"Asking for {number} of {len(self._requests)}…")
            try:
                better = await drafting.improve(self._workspace, request, entry.content, report)
                improved.append(Improvement(entry, better))
            except UnusableError as error:
                problems.append(self._about(entry, error))
            except ServiceError as error:
                rest = " The rest were not sent." * (number < len(self._requests))
                problems.append(self._about(entry, error) + rest)
                break
        if not improved:
            raise UserError(" ".join(problems))
        return improved, problems

    def _about(self, entry: Entry, error: UserError) -> str:
        return str(error) if self._is_one else f"“{entry.content.title}”: {error}"
