"""The inbox as an agent may see it: the items and the evidence of the sessions that it may read."""

from beacon_index.model import Event, Evidence, UserError, one_line
from beacon_tui.lessons.retrieval.documents import Document, present, served_document
from beacon_tui.lessons.review.queue import Entry, evidence_for, queue
from beacon_tui.lessons.review.rewording import Rewordings
from beacon_tui.lessons.review.warnings import cautions
from beacon_tui.mcp.transcripts import Transcripts, fitting_a_page
from beacon_tui.workspace import Workspace

_MOST_SESSIONS = 3
_MOST_EVENTS = 8


class Inbox:
    def __init__(self, workspace: Workspace, sessions: Transcripts) -> None:
        self._workspace, self._sessions = workspace, sessions
        self._rewordings = Rewordings(workspace)

    def listing(self, offset: int, limit: int) -> Document:
        entries = [entry for entry in self._entries(everything=False) if not entry.later]
        items = [
            {"id": entry.id, "title": entry.content.title} | self._about(entry)
            for entry in entries[offset : offset + limit]
        ]
        more = present(next_offset=offset + limit < len(entries) and offset + limit)
        return {"items": items, "total": len(entries), **more}

    def find(self, item_id: str) -> Entry:
        for entry in self._entries(everything=True):
            if item_id in (entry.id, entry.lesson and entry.lesson.id):
                return entry
        raise UserError(f"item not found: {one_line(item_id)}; get_inbox has the ids.")

    def whole(self, entry: Entry) -> Document:
        cited = evidence_for(self._workspace.history, entry)
        readable = [one for one in cited if self._may_read(one, entry)][:_MOST_SESSIONS]
        evidence = [
            {"trace_id": one.trace_id, "events": fitting_a_page(_ends(one), len(readable))}
            for one in readable
        ]
        return {
            "id": entry.id,
            "draft": served_document(entry.content),
            **self._about(entry),
            **present(cautions=cautions(self._workspace, entry)),
            "evidence": evidence,
        }

    def _entries(self, *, everything: bool) -> list[Entry]:
        """A change to a served lesson is upkeep, not a draft."""
        return [
            entry
            for entry in queue(self._workspace, everything=everything)
            if self._sessions.covers(entry.project) and not (entry.lesson and entry.lesson.replaces)
        ]

    def _may_read(self, cited: Evidence, entry: Entry) -> bool:
        """A cause of the machine has sessions of other projects, and copies outlive a session."""
        trace = self._workspace.history.find_trace(cited.trace_id)
        if trace is None:
            return not (entry.content.personal or entry.content.harness)
        return self._sessions.covers(trace.project)

    def _about(self, entry: Entry) -> Document:
        return present(
            reason=entry.reason,
            edited=entry.edited,
            has_proposal=self._rewordings.for_entry(entry) is not None,
        )


def _ends(cited: Evidence) -> list[Event]:
    """The failure comes first and the fix last."""
    half = _MOST_EVENTS // 2
    return cited.events[:half] + cited.events[half:][-half:]
