import asyncio
import os
import signal
from collections.abc import Callable, Iterable
from functools import partial
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.command import CommandPalette
from textual.screen import Screen

from beacon_tui.ui.draw.lessons import PAST_TENSE
from beacon_tui.ui.draw.notices import tally
from beacon_tui.ui.screens.base import View
from beacon_tui.ui.screens.help import HelpScreen, described_keys
from beacon_tui.ui.screens.inbox import InboxScreen
from beacon_tui.ui.screens.lessons import LessonsScreen
from beacon_tui.ui.screens.search import SearchScreen
from beacon_tui.ui.screens.status import StatusScreen
from beacon_tui.ui.screens.traces import LiveScreen, TracesScreen
from beacon_tui.ui.state import State
from beacon_tui.ui.theme import DEFAULT_THEME, THEMES, textual_theme
from beacon_tui.workspace import Workspace

_ANYWHERE = ("quit", "help", "command_palette", "focus_next", "focus_previous")
Opening = Callable[[], Screen[Any]]


class Workstation(App[str]):
    """Wires the screens together. Exits with "demo" if the user asks for the demo."""

    TITLE = "beacon-tui"
    CSS_PATH = ["app.tcss", *sorted((Path(__file__).parent / "screens").glob("*.tcss"))]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]
    ALLOW_SELECT = False
    MODES = {
        "inbox": InboxScreen,
        "traces": TracesScreen,
        "live": LiveScreen,
        "lessons": LessonsScreen,
    }
    DEFAULT_MODE = "inbox"
    BINDINGS = [
        Binding("1", "view('inbox')", "inbox", show=False, id="inbox"),
        Binding("2", "view('traces')", "traces", show=False, id="traces"),
        Binding("3", "view('live')", "live sessions", show=False, id="live"),
        Binding("4", "view('lessons')", "lessons", show=False, id="lessons"),
        Binding("slash", "search", "search all sessions", show=False, id="search"),
        Binding("u", "undo", "undo the last verdict", show=False, id="undo"),
        Binding(
            "exclamation_mark", "status", "doctor: sources and exports", show=False, id="status"
        ),
        Binding("t", "next_theme", "next theme", show=False, id="theme"),
        Binding("d,D", "demo", "try the demo", show=False, id="demo"),
        Binding("question_mark,f1", "help", "help", id="help"),
        Binding("q", "leave", "quit", show=False, id="quit"),
        Binding("ctrl+p", "command_palette", "command palette", show=False, priority=True),
    ]

    def __init__(
        self, workspace: Workspace, *, demo: bool = False, opening: Opening | None = None
    ) -> None:
        """`opening` makes a screen to start on, above the first view."""
        super().__init__()
        self._opening = opening
        for colours in THEMES.values():
            self.register_theme(textual_theme(colours))
        self.theme = workspace.settings.theme
        self.state = State(self, workspace, demo=demo)

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return THEMES[DEFAULT_THEME].roles

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        for key, binding, node in described_keys(screen):
            if binding.id not in ("up", "down", "page-up", "page-down", None):
                words = binding.tooltip or binding.description
                run = partial(self.run_action, binding.action, node)
                yield SystemCommand(words[0].upper() + words[1:], key, run)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in _ANYWHERE:
            return True
        if action == "demo" and (self.state.overview.traces or self.state.is_demo):
            return False
        # The palette offers what can be done on the screen beneath it.
        screens = [screen for screen in self.screen_stack if not isinstance(screen, CommandPalette)]
        return isinstance(screens[-1], View)

    def on_mount(self) -> None:
        self.state.start()
        if os.name == "posix" and not self.is_headless:
            # A closed terminal must still let temporary histories be removed.
            for hung_up in (signal.SIGHUP, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(hung_up, self._hang_up)
        if self.state.workspace.places.opened:
            self.call_later(self.switch_mode, "traces")
        if opening := self._opening:
            self.call_later(lambda: self.push_screen(opening()))

    def _hang_up(self) -> None:
        # Textual still writes on its way out, and stalls if the terminal has gone.
        if not os.isatty(2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        self.exit()

    async def on_unmount(self) -> None:
        await self.state.stop()

    async def action_view(self, view: str) -> None:
        await self.switch_mode(view)

    def action_search(self) -> None:
        self.push_screen(SearchScreen())

    def action_status(self) -> None:
        self.push_screen(StatusScreen())

    def action_help(self) -> None:
        if not isinstance(self.screen, HelpScreen):
            self.push_screen(HelpScreen(self.screen))

    def action_next_theme(self) -> None:
        names = list(THEMES)
        self.theme = names[(names.index(self.theme) + 1) % len(names)]

    def action_demo(self) -> None:
        self.exit("demo")

    def action_leave(self) -> None:
        self.exit()

    def action_undo(self) -> None:
        view = self.screen
        assert isinstance(view, View)
        with view.refusals():
            undone = self.state.review.undo()
            view.tell(f"No longer {PAST_TENSE[undone.action]}: {undone.title}", title="Undone")
            view.undone(undone.title)
            self.state.decided()

    async def open_event(self, trace_id: str, event_id: str) -> None:
        """Show an event in the timeline. Esc then leads back to the view that asked."""
        while len(self.screen_stack) > 1:
            await self.pop_screen()
        origin = self.current_mode
        await self.switch_mode("traces")
        assert isinstance(self.screen, TracesScreen)
        self.screen.go_to(trace_id, event_id, origin)


def run_workstation(
    workspace: Workspace, *, demo: bool = False, opening: Opening | None = None
) -> str | None:
    if os.name == "posix":
        # Worker processes need it, and it cannot start once Textual has taken over stderr.
        resource_tracker.ensure_running()
    app = Workstation(workspace, demo=demo, opening=opening)
    result = app.run()
    if verdicts := app.state.verdicts():
        print(f"This review: {tally(verdicts)}.")
    if app.return_code:
        raise SystemExit(app.return_code)
    return result
