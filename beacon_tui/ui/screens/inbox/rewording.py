"""Other words for the inbox's drafts. Those that the user accepts are saved, still as drafts."""

from collections.abc import Sequence

from beacon_index.model.text import counted
from beacon_tui.lessons.assist.improving import Improvement
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.lessons.review.rewording import keep
from beacon_tui.ui.screens.base import View
from beacon_tui.ui.screens.inbox.assist import ImproveScreen


def improve(inbox: View, entries: Sequence[Entry]) -> None:
    def save(improved: list[Improvement] | None) -> None:
        if not improved:
            return
        with inbox.refusals():
            workspace = inbox.state.workspace
            refusals = [keep(workspace, entry, better.content) for entry, better in improved]
            kept = f"{counted(refusals.count(''), 'draft')} reworded, still to be approved."
            inbox.tell(" ".join([kept, *filter(None, refusals)]), trouble=any(refusals))
            inbox.state.reload()

    inbox.app.push_screen(ImproveScreen(entries), save)
