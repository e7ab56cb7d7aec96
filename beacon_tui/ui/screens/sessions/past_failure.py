from beacon_tui.ui.screens.sessions.traces import TracesScreen


class PastFailureScreen(TracesScreen):
    """The timeline on top of the editor, which waits beneath it just as it was left."""

    NAME = "sessions"
    DEFAULT_CLASSES = "past-failure"
    AUTO_FOCUS = "#timeline"
    PURPOSE = "A past failure, in its session. Esc leads back to your draft."

    @property
    def is_showing(self) -> bool:
        return self in self.app.screen_stack

    def on_mount(self) -> None:
        self._timeline.returns_to = "the draft"

    async def action_back(self) -> None:
        if not self.session.step_back():
            await self.app.pop_screen()
