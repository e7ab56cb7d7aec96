from beacon_tui.ui.keys import key_for
from beacon_tui.ui.screens.sessions.traces import TracesScreen


class DetourScreen(TracesScreen):
    """The timeline on top of the editor, which waits beneath it just as it was left."""

    NAME = "sessions"
    DEFAULT_CLASSES = "detour"
    AUTO_FOCUS = "#timeline"
    PURPOSE = "A past failure, in its session. Esc leads back to your draft."

    @property
    def is_in_sight(self) -> bool:
        return self in self.app.screen_stack

    def remarks(self) -> list[str]:
        return [*super().remarks(), f"{key_for(self.app, 'back', 'esc')} back to the draft"]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "draft" and super().check_action(action, parameters)

    async def action_back(self) -> None:
        if not self.step_back():
            await self.app.pop_screen()
