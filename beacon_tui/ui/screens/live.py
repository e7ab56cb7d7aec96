from beacon_index.model import SECOND, Trace
from beacon_tui.ui.screens.traces import TracesScreen

_RECENT = 1800 * SECOND


class LiveScreen(TracesScreen):
    NAME = "live"
    PURPOSE = "The sessions of the last half hour, following the most recently active one."
    EMPTY = "No session has been active in the last half hour. New ones appear here at once."

    def listed(self) -> list[Trace]:
        workspace = self.state.workspace
        return workspace.history.traces(since=workspace.clock() - _RECENT)
