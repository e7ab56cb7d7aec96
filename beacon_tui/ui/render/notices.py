"""What the inbox says when it has nothing to review."""

from collections import Counter
from collections.abc import Callable, Sequence

from rich.text import Text

from beacon_adapters.sources import all_sources
from beacon_index.model.text import counted
from beacon_tui.lessons.impact.stops import are_paused
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.render.lessons import PAST_TENSE
from beacon_tui.ui.state import State


def tally(verdicts: Sequence[tuple[str, str]]) -> str:
    counts = Counter(action for action, _ in verdicts)
    return ", ".join(
        f"{counts[action]} {told}" for action, told in PAST_TENSE.items() if counts[action]
    )


def empty_inbox(state: State, key: Callable[[str], str], *, filtered: bool) -> Text:
    """`key` names a key, given its binding's id."""
    overview = state.overview
    if filtered:
        advice = f"Press {key('filter')} to change it, or {key('back')} to clear it."
        lines = ["Nothing matches the filter", advice]
    elif overview.role == "importing":
        lines = ["Reading your sessions…", "The newest come first, and appear as they are read."]
    elif not overview.traces:
        names = ", ".join(dict.fromkeys(source.label for source in all_sources()))
        home = state.workspace.places.home.path
        lines = [
            "No sessions found yet",
            f"Watching {home} for:\n{names}.",
            f"Press {key('demo')} to try the demo.",
        ]
    elif overview.held:
        lines = [
            f"{counted(overview.held, 'item')} on the way",
            "An item arrives when its session has been quiet for two minutes.",
            f"Press {key('all')} to review running sessions now.",
        ]
    else:
        lines = ["Inbox clear", "Commands that fail and are then put right arrive here."]
        lines.append(f"Press {key('all')} for ordinary test failures, typos and running sessions.")
    title, *rest = (draw.plain(line) for line in lines)
    title.style = "heading"
    if verdicts := state.verdicts():
        approved = [draw.flat(name) for action, name in verdicts if action == "approve"]
        marked = [Text.assemble(("✓ ", "ok"), name) for name in approved[-6:]]
        rest[: not filtered] = [
            Text("\n").join([Text(f"This review: {tally(verdicts)}", "bold"), *marked])
        ]
    if are_paused(state.workspace):
        rest.append(Text(f"Guards are paused; {key('pause-guards')} resumes them.", "muted"))
    if overview.problems.unreadable:
        advice = f"A source cannot be read. Press {key('status')} to see why."
        rest.append(Text(advice, "warning"))
    return Text("\n\n", justify="center").join([title, *rest])
