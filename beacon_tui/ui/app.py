import asyncio
import os
from collections.abc import Callable, Iterable
from functools import partial
from multiprocessing import resource_tracker
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.command import CommandPalette
from textual.events import Event, Key, MouseDown, Paste
from textual.screen import Screen

from beacon_index.model import UserError
from beacon_index.text.visible import visible
from beacon_themes import DEFAULT, bundled
from beacon_tui.settings import load_theme, own_themes
from beacon_tui.ui import keymap
from beacon_tui.ui.connect_offer import ConnectOffer
from beacon_tui.ui.hang_up import on_hang_up
from beacon_tui.ui.keys import described_keys
from beacon_tui.ui.last_position import Whereabouts, recall, remember
from beacon_tui.ui.render.lessons import PAST_TENSE
from beacon_tui.ui.render.notices import tally
from beacon_tui.ui.screens import Deferred
from beacon_tui.ui.screens.base import View
from beacon_tui.ui.screens.inbox.view import InboxScreen
from beacon_tui.ui.state import State
from beacon_tui.ui.theme import COLOURLESS, install
from beacon_tui.ui.type_ahead import TypeAhead
from beacon_tui.workspace import Workspace

if TYPE_CHECKING:
    from beacon_tui.ui.screens.sessions.traces import TracesScreen

_ANYWHERE = ("quit", "help", "command_palette", "focus_next", "focus_previous")
Opening = Callable[[], Screen[Any]]


class Workstation(App[str]):
    """Wires the screens together. Exits with "demo" if the user asks for the demo."""

    TITLE = "beacon-tui"
    CSS_PATH = ["app.tcss", *sorted((Path(__file__).parent / "screens").rglob("*.tcss"))]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]
    ALLOW_SELECT = False
    MODES = {
        "inbox": InboxScreen,
        "traces": Deferred("sessions.traces", "TracesScreen"),
        "live": Deferred("sessions.live", "LiveScreen"),
        "lessons": Deferred("lessons.view", "LessonsScreen"),
    }
    DEFAULT_MODE = "inbox"
    SCREENS = {"detour": Deferred("sessions.past_failure", "DetourScreen")}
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
        Binding("C", "connect", "connect agents", show=False, id="connect"),
        Binding("t", "next_theme", "next theme", show=False, id="theme"),
        Binding("d,D", "demo", "try the demo", show=False, id="demo"),
        Binding("question_mark,f1", "help", "help", id="help"),
        Binding("q", "leave", "quit", show=False, id="quit"),
        Binding(
            "ctrl+p", "command_palette", "command palette", show=False, priority=True, id="palette"
        ),
    ]

    def __init__(
        self, workspace: Workspace, *, demo: bool = False, opening: Opening | None = None
    ) -> None:
        """`opening` makes a screen to start on, above the first view."""
        # Textual turns colours into greys, unless it is told to leave them to the terminal.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        places, settings = workspace.places, workspace.settings
        self._opening = opening
        self._type_ahead = TypeAhead(self, super().on_event)
        try:
            self.own_keys = keymap.checked(settings.keys)
        except UserError as error:
            raise UserError(f"{places.settings}: {error}.") from error
        self.state = State(self, workspace, demo=demo)
        self._record = None if demo or places.opened else places.data / "workstation.json"
        self._left = recall(self._record) if self._record else Whereabouts()
        self._traces: TracesScreen | None = None
        self._may_turn_to_inbox = self._record is not None and opening is None
        self._inbox = self._left.inbox
        self._offer = ConnectOffer(self, self.state)
        self._themes = dict(bundled())
        self._broken_themes: list[str] = []
        self._load_themes()

    def _load_themes(self) -> None:
        workspace, left = self.state.workspace, self._left
        configured = workspace.settings.theme
        for name, path in own_themes(workspace.places.settings.parent).items():
            try:
                self._themes[name] = load_theme(name, path)
            except UserError as error:
                if name == configured:
                    raise
                self._broken_themes.append(str(error))
        if self.no_color:
            self._themes = {COLOURLESS: bundled()[DEFAULT]._replace(name=COLOURLESS)}
            configured = COLOURLESS
        for colours in self._themes.values():
            self.register_theme(install(colours))
        still_chosen = left.theme in self._themes and left.instead_of == configured
        self.theme = left.theme if still_chosen else configured

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return bundled()[DEFAULT].roles

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        for key, binding, node in described_keys(screen):
            if binding.id not in ("up", "down", "page-up", "page-down", "palette"):
                words = binding.tooltip or binding.description
                run = partial(self.run_action, binding.action, node)
                yield SystemCommand(words[0].upper() + words[1:], key, run)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in _ANYWHERE:
            return True
        if action == "demo" and (self.state.overview.traces or self.state.is_demo):
            return False
        if action == "connect" and self._record is None:
            return False
        # The palette offers what can be done on the screen beneath it.
        screens = [screen for screen in self.screen_stack if not isinstance(screen, CommandPalette)]
        return isinstance(screens[-1], View)

    def on_mount(self) -> None:
        self.state.start()
        if os.name == "posix" and not self.is_headless:
            on_hang_up(partial(asyncio.get_running_loop().call_soon_threadsafe, self.exit))
        if self.own_keys:
            self._bind_keys(self.screen)
            self.screen_change_signal.subscribe(self, self._bind_keys, immediate=True)
        for problem in self._broken_themes:
            self.notify(visible(problem), title="Theme left out", severity="warning", markup=False)
        self.state.changed.subscribe(self, self._look_at_inbox)
        if self._record:
            self.state.changed.subscribe(self, self._offer.consider)
        view = "traces" if self.state.workspace.places.opened else self._left.view
        if view != self.DEFAULT_MODE and view in self.MODES:
            self.call_later(self.action_view, view)
        if opening := self._opening:
            self.call_later(lambda: self.push_screen(opening()))

    def _bind_keys(self, screen: Screen[Any]) -> None:
        self.set_keymap(keymap.keymap_for(self.own_keys, type(self), type(screen)))

    async def on_event(self, event: Event) -> None:
        if isinstance(event, Key | MouseDown):
            self._may_turn_to_inbox = False
        if isinstance(event, Key | Paste) and not event.is_forwarded:
            await self._type_ahead.take(event)
        else:
            await super().on_event(event)

    def _look_at_inbox(self, _: None) -> None:
        """What is new may only turn up as the sources are read. A key pressed settles the view."""
        overview = self.state.overview
        if overview.is_partial:
            return
        self._inbox = [entry.id for entry in overview.queue]
        if self._may_turn_to_inbox and not set(self._inbox) <= set(self._left.inbox):
            self._may_turn_to_inbox = False
            self.call_later(self.action_view, "inbox")
        self._may_turn_to_inbox &= overview.role == "importing"

    async def on_unmount(self) -> None:
        if self._record:
            remember(self._record, self._whereabouts())
        await self.state.stop()

    def _whereabouts(self) -> Whereabouts:
        place = (self._traces and self._traces.place) or self._left.place
        now = {"view": self.current_mode, "place": place, "inbox": self._inbox}
        if not self.no_color:
            now |= {"theme": self.theme, "instead_of": self.state.workspace.settings.theme}
        return self._left.model_copy(update=now)

    async def action_view(self, view: str) -> None:
        if self._is_on_a_detour:
            await self._close_screens(keep_detour=False)
        await self.switch_mode(view)
        if view == "traces" and self._traces is None:
            self._traces, place = cast("TracesScreen", self.screen_stack[0]), self._left.place
            if place and self.state.workspace.history.find_trace(place[0]):
                self._traces.go_to(*place)

    async def action_search(self) -> None:
        await self.push_screen(Deferred("sessions.search", "SearchScreen")())

    def action_status(self) -> None:
        self.push_screen(Deferred("dialogs.status", "StatusScreen")())

    def action_connect(self) -> None:
        self._offer.withdraw()
        self.push_screen(Deferred("dialogs.connect", "ConnectScreen")())

    def action_help(self) -> None:
        from beacon_tui.ui.screens.dialogs.help import HelpScreen

        if not isinstance(self.screen, HelpScreen):
            self.push_screen(HelpScreen(self.screen))

    def action_next_theme(self) -> None:
        names = list(self._themes)
        self.theme = names[(names.index(self.theme) + 1) % len(names)]
        self.clear_notifications()
        said = "NO_COLOR is set." if self.no_color else visible(self.theme)
        self.notify(said, title="Theme", timeout=2, markup=False)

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
        await self._close_screens(keep_detour=True)
        if self._is_on_a_detour:
            detour = cast("TracesScreen", self.screen)
            detour.go_to(trace_id, event_id, detour.NAME)
            return
        origin = self.current_mode
        await self.switch_mode("traces")
        self._traces = cast("TracesScreen", self.screen)
        self._traces.go_to(trace_id, event_id, origin)

    async def detour_to(self, trace_id: str, event_id: str) -> None:
        """Show an event in a timeline on top of the current screen, which Esc uncovers again."""
        await self.push_screen("detour")
        await self.open_event(trace_id, event_id)

    @property
    def _is_on_a_detour(self) -> bool:
        return self.screen.has_class("detour")

    async def _close_screens(self, *, keep_detour: bool) -> None:
        while len(self.screen_stack) > 1 and not (keep_detour and self._is_on_a_detour):
            await self.pop_screen()


def run_workstation(
    workspace: Workspace, *, demo: bool = False, opening: Opening | None = None
) -> str | None:
    if os.name == "posix":
        # Worker processes need it, and it cannot start once Textual has taken over stderr.
        resource_tracker.ensure_running()
    if os.environ.get("NO_COLOR") == "":
        del os.environ["NO_COLOR"]  # By that convention, empty is unset; Textual takes it as set.
    app = Workstation(workspace, demo=demo, opening=opening)
    result = app.run()
    if verdicts := app.state.verdicts():
        print(f"This review: {tally(verdicts)}.")
    if app.return_code:
        raise SystemExit(app.return_code)
    return result
