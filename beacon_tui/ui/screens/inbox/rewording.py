"""Other words for the inbox's drafts. Those that the user accepts are saved, still as drafts."""

from collections.abc import Sequence

from rich.console import Group

from beacon_index.model import Content
from beacon_index.model.text import counted
from beacon_tui.lessons.assist.improving import Improvement
from beacon_tui.lessons.review.queue import Entry
from beacon_tui.lessons.review.rewording import Rewordings, keep
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import lessons
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import TextDialog, View
from beacon_tui.ui.screens.inbox.assist import ImproveScreen


class AgentWordingScreen(TextDialog[bool]):
    """Returns whether to take the wording or to drop it. Closing it leaves it waiting."""

    PURPOSE = "Words that an agent proposes for this draft. If you take them, it is still a draft."
    BINDINGS = [
        bind("accept", "a", "accept the difference", "decide(True)", footer=True),
        bind("drop-wording", "r", "drop the agent's wording", "decide(False)", footer=True),
    ]

    def __init__(self, entry: Entry, proposed: Content) -> None:
        super().__init__()
        self._entry, self._proposed = entry, proposed

    def on_mount(self) -> None:
        keys = (f"{self.key('accept')} accept", f"{self.key('drop-wording')} drop")
        self.label("Proposed by an agent", *keys, close="decide later")
        warning = [draw.flat("Accepting replaces your own edits.", "warning"), draw.BLANK]
        difference = lessons.difference(self._entry.content, self._proposed)
        self.pane.show(Group(*warning * self._entry.edited, difference), self._entry.id)

    def action_decide(self, is_taken: bool) -> None:
        self.dismiss(is_taken)


def show_proposal(inbox: View, entry: Entry) -> None:
    rewordings = Rewordings(inbox.state.workspace)
    if (proposed := rewordings.for_entry(entry)) is None:
        inbox.tell("No agent has proposed wording for this. Ask yours to reword the inbox.")
        return

    def decide(is_taken: bool | None) -> None:
        with inbox.refusals():
            if is_taken:
                rewordings.accept(entry, proposed)
            elif is_taken is not None:
                rewordings.discard(entry)
        inbox.state.reload()

    inbox.app.push_screen(AgentWordingScreen(entry, proposed), decide)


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
