import asyncio
import os
from collections.abc import Callable, Iterable
from functools import partial
from multiprocessing import resource_tracker
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from textual.app import App, SystemCommand
from textual.command import CommandPalette
from textual.events import Event, Key, MouseDown, Paste
from textual.screen import Screen

from beacon_index.model import UserError
from beacon_themes import DEFAULT, bundled
from beacon_tui.lessons.impact.stops import are_paused, set_paused
from beacon_tui.settings import load_theme, own_themes
from beacon_tui.ui import keymap
from beacon_tui.ui.connect_offer import ConnectOffer
from beacon_tui.ui.first_import import FirstImport
from beacon_tui.ui.hang_up import on_hang_up
from beacon_tui.ui.keys import bind, described_keys
from beacon_tui.ui.last_position import LastPosition, recall, remember
from beacon_tui.ui.render.lessons import PAST_TENSE
from beacon_tui.ui.render.notices import tally
from beacon_tui.ui.screens.base import View
from beacon_tui.ui.screens.inbox.view import InboxScreen
from beacon_tui.ui.state import State
from beacon_tui.ui.theme import COLOURLESS, install
from beacon_tui.ui.toast import toast
from beacon_tui.ui.type_ahead import TypeAhead
from beacon_tui.workspace import Workspace

if TYPE_CHECKING:
    from beacon_tui.ui.screens.sessions.fleet import Visit
    from beacon_tui.ui.screens.sessions.traces import TracesScreen

_ANYWHERE = ("quit", "help", "command_palette", "focus_next", "focus_previous")
Opening = Callable[[], Screen[Any]]


# Screens are imported when they are first needed, so that the inbox opens sooner.
def _traces_view() -> View:
    from beacon_tui.ui.screens.sessions.traces import TracesScreen

    return TracesScreen()


def _live_view() -> View:
    from beacon_tui.ui.screens.sessions.live import LiveScreen

    return LiveScreen()


def _lessons_view() -> View:
    from beacon_tui.ui.screens.lessons.view import LessonsScreen

    return LessonsScreen()


def _digest_view() -> View:
    from beacon_tui.ui.screens.digest.view import DigestScreen

    return DigestScreen()


class Workstation(App[str]):
    """Wires the screens together. Exits with "demo" if the user asks for the demo."""

    TITLE = "beacon-tui"
    CSS_PATH = ["app.tcss", *sorted((Path(__file__).parent / "screens").rglob("*.tcss"))]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]
    ALLOW_SELECT = False
    MODES = {
        "inbox": InboxScreen,
        "traces": _traces_view,
        "live": _live_view,
        "lessons": _lessons_view,
        "digest": _digest_view,
    }
    DEFAULT_MODE = "inbox"
    BINDINGS = [
        bind("inbox", "1", "inbox", "view('inbox')"),
        bind("traces", "2", "traces", "view('traces')"),
        bind("live", "3", "live sessions", "view('live')"),
        bind("lessons", "4", "lessons", "view('lessons')"),
        bind("digest", "5", "digest", "view('digest')"),
        bind("search", "/", "search all sessions"),
        bind("fleet", "@", "search everyone's sessions, in the shared index"),
        bind("undo", "u", "undo the last verdict"),
        bind("new-lesson", "n,ctrl+n", "write a new lesson"),
        bind("status", "!", "doctor: sources and exports"),
        bind("connect", "C", "connect agents"),
        bind("pause-guards", "ctrl+g", "pause or resume all guards"),
        bind("theme", "t", "next theme", "next_theme"),
        bind("demo", "d,D", "try the demo"),
        bind("help", "?,f1", "help", footer=True),
        bind("quit", "q", "quit", "leave"),
        bind("palette", "ctrl+p", "command palette", "command_palette", priority=True),
    ]

    def __init__(
        self,
        workspace: Workspace,
        *,
        demo: bool = False,
        opening: Opening | None = None,
        visiting: "Visit | None" = None,
    ) -> None:
        """`opening` makes a screen to start on, above the first view."""
        # Textual turns colours into greys, unless it is told to leave them to the terminal.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        places, settings = workspace.places, workspace.settings
        self._opening, self._visiting = opening, visiting
        self.was_hung_up = False
        self.visit: Visit | None = None
        """A teammate's session, to be shown by another workstation once this one has ended."""
        self._type_ahead = TypeAhead(self, super().on_event)
        try:
            self.own_keys = keymap.checked(settings.keys)
        except UserError as error:
            raise UserError(f"{places.settings}: {error}.") from error
        self.state = State(self, workspace, demo=demo)
        self._position_file = None if demo or places.opened else places.data / "workstation.json"
        self._last = recall(self._position_file) if self._position_file else LastPosition()
        self._traces: TracesScreen | None = None
        self._may_switch_to_inbox = self._position_file is not None and opening is None
        self._inbox = self._last.inbox
        self.connect_offer = ConnectOffer(self)
        self._themes = dict(bundled())
        self._broken_themes: list[str] = []
        self._load_themes()

    def _load_themes(self) -> None:
        workspace, last = self.state.workspace, self._last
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
        still_chosen = last.theme in self._themes and last.instead_of == configured
        self.theme = last.theme if still_chosen else configured

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return bundled()[DEFAULT].roles

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        for key, binding, node in described_keys(screen):
            if binding.id not in ("up", "down", "page-up", "page-down", "palette"):
                words = binding.tooltip or binding.description
                run = partial(self.run_action, binding.action, node)
                yield SystemCommand(words[0].upper() + words[1:], key, run)

    @property
    def can_connect(self) -> bool:
        """Not in the demo, nor on opened files."""
        return self._position_file is not None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in _ANYWHERE:
            return True
        if action == "demo" and (self.state.overview.traces or self.state.is_demo):
            return False
        if action == "connect" and not self.can_connect:
            return False
        # The palette offers what can be done on the screen beneath it.
        screens = [screen for screen in self.screen_stack if not isinstance(screen, CommandPalette)]
        return isinstance(screens[-1], View)

    def on_mount(self) -> None:
        self.state.start()
        if os.name == "posix" and not self.is_headless:
            on_hang_up(partial(asyncio.get_running_loop().call_soon_threadsafe, self._hang_up))
        if self.own_keys:
            self._bind_keys(self.screen)
            self.screen_change_signal.subscribe(self, self._bind_keys, immediate=True)
        for problem in self._broken_themes:
            toast(self, problem, "Theme left out", "warning")
        self.state.changed.subscribe(self, self._switch_to_new_items)
        if self._position_file:
            self.state.changed.subscribe(self, self.connect_offer.consider)
            self.connect_offer.check_guards()
            if not self._position_file.exists():
                self.state.changed.subscribe(self, FirstImport(self).consider)
        view = "traces" if self.state.workspace.places.opened else self._last.view
        if view != self.DEFAULT_MODE and view in self.MODES:
            self.call_later(self.action_view, view)
        if self._visiting:
            self.call_later(self._show_visit, self._visiting)
        if opening := self._opening:
            self.call_later(lambda: self.push_screen(opening()))

    async def _show_visit(self, visit: "Visit") -> None:
        trace, _, remarks = visit.session
        await self.open_event(trace.id, visit.event_id)
        back = f"{keymap.key_name(self.own_keys, 'quit', type(self))} leads back."
        toast(self, " ".join([*remarks, back]), f"From {trace.machine}", seconds=8)

    def _hang_up(self) -> None:
        self.was_hung_up, self.visit = True, None
        self.exit()

    def _bind_keys(self, screen: Screen[Any]) -> None:
        self.set_keymap(keymap.keymap_for(self.own_keys, type(self), type(screen)))

    async def on_event(self, event: Event) -> None:
        if isinstance(event, Key | MouseDown):
            self._may_switch_to_inbox = False
        if isinstance(event, Key | Paste) and not event.is_forwarded:
            await self._type_ahead.take(event)
        else:
            await super().on_event(event)

    def _switch_to_new_items(self, _: None) -> None:
        """Show the inbox if the first import adds to it, unless the user has pressed a key."""
        overview = self.state.overview
        if overview.is_partial:
            return
        self._inbox = [entry.id for entry in overview.queue]
        if self._may_switch_to_inbox and not set(self._inbox) <= set(self._last.inbox):
            self._may_switch_to_inbox = False
            self.call_later(self.action_view, "inbox")
        self._may_switch_to_inbox &= overview.role == "importing"

    async def on_unmount(self) -> None:
        if self._position_file:
            remember(self._position_file, self._position())
        await self.state.stop()

    def _position(self) -> LastPosition:
        place = (self._traces and self._traces.session.place) or self._last.place
        now = {"view": self.current_mode, "place": place, "inbox": self._inbox}
        if not self.no_color:
            now |= {"theme": self.theme, "instead_of": self.state.workspace.settings.theme}
        return self._last.model_copy(update=now)

    async def action_view(self, view: str) -> None:
        if self._shows_past_failure:
            while len(self.screen_stack) > 1:
                await self.pop_screen()
        await self.switch_mode(view)
        if view == "traces" and self._traces is None:
            self._traces, place = cast("TracesScreen", self.screen_stack[0]), self._last.place
            if place and self.state.workspace.history.find_trace(place[0]):
                self._traces.go_to(*place)

    async def action_search(self) -> None:
        from beacon_tui.ui.screens.sessions.search import SearchScreen

        await self.push_screen(SearchScreen())

    async def action_fleet(self) -> None:
        from beacon_tui.ui.screens.sessions.fleet import FleetScreen

        if self._visiting:
            self.exit()
        else:
            await self.push_screen(FleetScreen())

    def action_new_lesson(self) -> None:
        from beacon_tui.ui.screens.inbox.new_lesson import write_lesson

        write_lesson(cast("View", self.screen))

    def action_status(self) -> None:
        from beacon_tui.ui.screens.dialogs.status import StatusScreen

        self.push_screen(StatusScreen())

    def action_connect(self) -> None:
        from beacon_tui.ui.screens.dialogs.connect import ConnectScreen

        self.connect_offer.withdraw()
        self.push_screen(ConnectScreen())

    def action_help(self) -> None:
        from beacon_tui.ui.screens.dialogs.help import HelpScreen

        if not isinstance(self.screen, HelpScreen):
            self.push_screen(HelpScreen(self.screen))

    def action_pause_guards(self) -> None:
        workspace = self.state.workspace
        try:
            toast(self, set_paused(workspace, not are_paused(workspace)), "Guards")
            self.state.changed.publish(None)
        except UserError as error:
            toast(self, str(error), "Guards")

    def action_next_theme(self) -> None:
        names = list(self._themes)
        self.theme = names[(names.index(self.theme) + 1) % len(names)]
        self.clear_notifications()
        toast(self, "NO_COLOR is set." if self.no_color else self.theme, "Theme", seconds=2)

    def action_demo(self) -> None:
        self.exit("demo")

    def action_leave(self) -> None:
        """Unlike Textual's `quit`, this is not offered in a dialog."""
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
        while len(self.screen_stack) > 1 and not self._shows_past_failure:
            await self.pop_screen()
        if self._shows_past_failure:
            cast("TracesScreen", self.screen).go_to(trace_id, event_id, "sessions")
            return
        origin = self.current_mode
        await self.switch_mode("traces")
        self._traces = cast("TracesScreen", self.screen)
        self._traces.go_to(trace_id, event_id, origin)

    async def open_entry(self, entry_id: str) -> None:
        await self.switch_mode("inbox")
        cast("InboxScreen", self.screen).go_to(entry_id)

    async def open_past_failure(self, trace_id: str, event_id: str) -> None:
        """Show an event in a timeline on top of the current screen, which Esc uncovers again."""
        from beacon_tui.ui.screens.sessions.past_failure import PastFailureScreen

        await self.push_screen(PastFailureScreen())
        await self.open_event(trace_id, event_id)

    @property
    def _shows_past_failure(self) -> bool:
        return self.screen.has_class("past-failure")


def run_workstation(
    workspace: Workspace, *, demo: bool = False, opening: Opening | None = None
) -> str | None:
    if os.name == "posix":
        # Worker processes need it, and it cannot start once Textual has taken over stderr.
        resource_tracker.ensure_running()
    if os.environ.get("NO_COLOR") == "":
        del os.environ["NO_COLOR"]  # By that convention, empty is unset; Textual takes it as set.
    app = Workstation(workspace, demo=demo, opening=opening)
    first_decision, result = workspace.lessons.revision, app.run()
    while (visit := app.visit) and not app.return_code:
        from beacon_tui.sessions.fleet.opening import teammate_workspace
        from beacon_tui.ui.screens.sessions.fleet import FleetScreen

        # Every view reads the app's one workspace, so a teammate's session gets an app of its own.
        with teammate_workspace(workspace.places, visit.session) as theirs:
            app = Workstation(theirs, visiting=visit)
            app.run()
        if not (app.return_code or app.was_hung_up):
            app = Workstation(workspace, demo=demo, opening=partial(FleetScreen, visit.query))
            result = app.run()
    if verdicts := workspace.lessons.standing_since(first_decision):
        print(f"This review: {tally(verdicts)}.")
    if app.return_code:
        raise SystemExit(app.return_code)
    return result
