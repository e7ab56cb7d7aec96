import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, ClassVar, TypeVar, cast

from textual.app import ComposeResult
from textual.binding import Binding
from textual.events import DescendantFocus
from textual.screen import ModalScreen, Screen
from textual.widget import Widget
from textual.widgets import Footer

from beacon_index.model import Evidence, UserError
from beacon_index.sqlite.errors import StorageError
from beacon_tui.ui.keymap import key_name
from beacon_tui.ui.keys import bind
from beacon_tui.ui.state import State
from beacon_tui.ui.toast import toast
from beacon_tui.ui.widgets.pane import Detail, Pane
from beacon_tui.ui.widgets.status_bar import StatusBar

if TYPE_CHECKING:
    from beacon_tui.ui.app import Workstation

T = TypeVar("T")
WIDE = 110


class AppWidget(Widget):
    """A screen or widget that reads the shared state and talks to the user."""

    @property
    def workstation(self) -> "Workstation":
        return cast("Workstation", self.app)

    @property
    def state(self) -> State:
        return self.workstation.state

    def key(self, binding_id: str) -> str:
        """What to call a key in a message, as the user has bound it here."""
        around = map(type, (*self.ancestors_with_self, self.app))
        return key_name(self.workstation.own_keys, binding_id, *around)

    def load(
        self,
        name: str,
        read: Callable[[], T],
        show: Callable[[T], object],
        *,
        exclusive: bool = False,
        refused: Callable[[str], object] | None = None,
        after: float = 0,
    ) -> None:
        """See `BackgroundReads.start`."""
        self.state.reads.start(
            self, name, read, show, exclusive=exclusive, refused=refused, after=after
        )

    def tell_done(self, verdict: str, subject: str) -> None:
        self.tell(subject, title=f"{verdict} · {self.key('undo')} undoes")

    def tell(self, message: str, *, title: str = "", trouble: bool = False) -> None:
        self.app.clear_notifications()
        toast(self.app, message, title, "error" if trouble else "information", 6 if trouble else 3)

    @contextmanager
    def refusals(self) -> Iterator[None]:
        """Say why something could not be done, and carry on."""
        try:
            yield
        except (UserError, StorageError) as error:
            self.tell(str(error), trouble=True)
        except sqlite3.Error as error:
            self.tell(f"Could not save: {error}.", trouble=True)


class Dialog(ModalScreen[T], AppWidget):
    BINDINGS = [
        bind("close", "escape", "close", "dismiss", footer=True),
        Binding("f1", "app.help", "help", show=False),
    ]


class TextDialog(Dialog[T]):
    """A dialog that is one pane of text."""

    AUTO_FOCUS = "Detail"

    def __init__(self) -> None:
        super().__init__()
        self.pane = Detail(id="text")

    def compose(self) -> ComposeResult:
        yield self.pane

    def label(self, title: str, *hints: str, close: str = "close") -> None:
        """The lower border has the `hints` that are not empty, then the key that closes."""
        self.pane.label(title, " · ".join(filter(None, [*hints, f"{self.key('close')} {close}"])))


class View(Screen[None], AppWidget):
    """One of the numbered views."""

    NAME: ClassVar[str]
    PURPOSE: ClassVar[str]
    """What help says of the screen."""
    ALLOW_IN_MAXIMIZED_VIEW = "StatusBar, Footer, #find"
    BINDINGS = [bind("zoom", "Z", "zoom the focused pane, or back")]

    def compose(self) -> ComposeResult:
        yield StatusBar(self.state, self.NAME)
        yield from self.panes()
        yield footer()

    def panes(self) -> ComposeResult:
        raise NotImplementedError

    def reload(self) -> None:
        """Show what is stored now."""
        raise NotImplementedError

    def action_zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused:
            self.maximize(self.focused, container=False)

    def on_descendant_focus(self, focus: DescendantFocus) -> None:
        """The zoom goes where the focus goes."""
        if self.maximized and isinstance(focus.widget, Pane):
            self.maximize(focus.widget, container=False)

    def undone(self, title: str) -> None:
        """A verdict on the lesson with this title has been taken back."""

    async def open_evidence(self, evidence: Sequence[Evidence]) -> None:
        history = self.state.workspace.history
        for one in evidence:
            if history.find_trace(one.trace_id):
                event_id = one.events[0].id if one.events else ""
                await self.workstation.open_event(one.trace_id, event_id)
                return
        self.tell(
            "The session is no longer in the history." if evidence else "No session is cited."
        )

    @property
    def is_showing(self) -> bool:
        return self.app.current_mode == self.NAME

    @property
    def row_height(self) -> int:
        return 2 if self.size.width >= WIDE else 1

    def on_mount(self) -> None:
        self.state.changed.subscribe(self, self._changed, immediate=True)
        self.state.progressed.subscribe(self, lambda _: self.query_one(StatusBar).refresh())

    def on_screen_resume(self) -> None:
        self._changed(None)

    def _changed(self, _: None) -> None:
        if self.is_showing:
            self.query_one(StatusBar).refresh()
            self.reload()
            self.refresh_bindings()


class _SteadyFooter(Footer):
    """Rebuilt only when its keys change. Textual's is rebuilt at each change of focus."""

    _drawn: object = None

    def compose(self) -> ComposeResult:
        self._drawn = self._offered()
        yield from super().compose()

    def bindings_changed(self, screen: Screen[object]) -> None:
        if self.is_attached and not (self.children and self._offered() == self._drawn):
            super().bindings_changed(screen)

    def _offered(self) -> list[tuple[Binding, bool]]:
        active = self.screen.active_bindings.values()
        return [(one.binding, one.enabled) for one in active if one.binding.show]


def footer() -> Footer:
    return _SteadyFooter(show_command_palette=False, compact=True)
