"""Each lesson's state at each destination, and turning destinations on and off."""

import asyncio
import os
import sqlite3
from collections.abc import Callable
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import Input

from beacon_adapters.destinations.files import KINDS, LessonFile
from beacon_index.checkout.projects import is_checked_out, project_at
from beacon_index.model import Project, UserError
from beacon_tui.delivery.export_reports import ExportReport, LessonStatus
from beacon_tui.delivery.servers import NewServer, server_kinds
from beacon_tui.ui.keys import bind
from beacon_tui.ui.render import delivery
from beacon_tui.ui.render import text as draw
from beacon_tui.ui.screens.base import Dialog, TextDialog, footer
from beacon_tui.ui.screens.dialogs.finder import Finder
from beacon_tui.ui.screens.lessons.add_server import AddServerScreen
from beacon_tui.ui.widgets.pane import Detail
from beacon_tui.ui.widgets.rows import Rows

OPEN_DESTINATIONS = bind(
    "destinations", "E", "export: each lesson's state at each destination", footer="export"
)


class Row(NamedTuple):
    report: ExportReport
    lesson: LessonStatus | None = None

    @property
    def key(self) -> str:
        lesson_id = self.lesson.delivery.lesson.id if self.lesson else ""
        return f"{self.report.destination.name}\n{lesson_id}"


class Offer(NamedTuple):
    kind: str
    label: str
    project: Project | None = None
    is_server: bool = False

    @property
    def scope(self) -> str:
        return "server" if self.is_server else self.project.name if self.project else "personal"


class DestinationsScreen(Dialog[None]):
    AUTO_FOCUS = "Rows"
    PURPOSE = (
        "The files and servers that approved lessons are kept in, and how each lesson stands "
        "there. Edits, retirements and undos follow by themselves."
    )
    BINDINGS = [
        bind("add-destination", "a", "add a file or a server", "add", footer="add"),
        bind("drop-destination", "x", "remove this destination", "remove", footer="remove"),
        bind("retry", "R", "retry exports now", footer="retry"),
        bind("overwrite", "o", "overwrite an edited file", footer="overwrite"),
        bind("help", "?", "help", "app.help", footer=True),
        Binding("q", "dismiss", "close", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._rows: Rows[Row] = Rows(
            lambda row: row.key, lambda row, width, _: [delivery.row(*row, width)], id="standings"
        )

    def compose(self) -> ComposeResult:
        yield Container(self._rows, Detail(id="standing"), classes="split")
        yield footer()

    def on_mount(self) -> None:
        add = self.key("add-destination")
        self._rows.placeholder = f"None yet. Press {add} to keep lessons in AGENTS.md or the like."
        self.state.progressed.subscribe(self, lambda _: self._reload())
        self._reload()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        row = self._rows.current
        if action == "overwrite":
            return bool(row and row.report.plan and row.report.plan.edited)
        return row is not None or action not in ("remove", "retry")

    def action_add(self) -> None:
        def chosen(new: LessonFile | NewServer | None) -> None:
            if new:
                name = new.destination.name if isinstance(new, NewServer) else new.name
                self._do(lambda: self.state.exporter.add(new), f"Added {name}.")

        self.app.push_screen(AddDestinationScreen(), chosen)

    def action_remove(self) -> None:
        assert self._rows.current is not None
        exporter, name = self.state.exporter, self._rows.current.report.destination.name

        def answered(keep: bool | None) -> None:
            if keep is not None:
                removal = exporter.remove(name, overwrite=plan is not None, keep=keep)
                self._do(lambda: asyncio.run(removal), f"Removed {name}.")

        with self.refusals():
            plan = exporter.removal(name)
            if plan is None:
                told = "Its lessons are withdrawn, as far as the server allows."
            elif plan.edited:
                told = (
                    "Our part was edited, or written from another data directory; all of it goes."
                )
            else:
                told = plan.error or "Our part is taken out, and the rest stays as it is."
            body = Group(draw.plain(told), draw.BLANK, *delivery.diff(plan))
            self.app.push_screen(RemoveDestinationScreen(name, body), answered)

    def action_retry(self) -> None:
        self._do(self.state.exporter.write_files)

    def action_overwrite(self) -> None:
        assert self._rows.current is not None
        name = self._rows.current.report.destination.name
        if self._rows.current.lesson:
            self._rows.select(Row(self._rows.current.report).key)
            self.tell(f"This is what would change. {self.key('overwrite')} again overwrites.")
        else:
            self._do(lambda: self.state.exporter.write_files(overwrite=name), f"Overwrote {name}.")

    def _do(self, work: Callable[[], object], done: str = "") -> None:
        async def run() -> None:
            try:
                await asyncio.to_thread(work)
            except (UserError, OSError, sqlite3.Error) as error:
                self.tell(str(error), trouble=True)
            else:
                if done:
                    self.tell(done)
            self.state.retry_exports()
            self._reload()

        self.app.run_worker(run())

    def _reload(self) -> None:
        self.load("destinations", self.state.exporter.reports, self._list)

    def _list(self, reports: list[ExportReport]) -> None:
        self._rows.label(f"Destinations {len(reports)}")
        rows = []
        for report in reports:
            # What needs attention comes first.
            ordered = sorted(
                report.lessons, key=lambda one: (one.state == "delivered", not one.stale)
            )
            rows += [Row(report), *(Row(report, one) for one in ordered)]
        self._rows.fill(rows)

    @on(Rows.Highlighted)
    def _show(self) -> None:
        row, pane = self._rows.current, self.query_one(Detail)
        pane.label(row.report.destination.name if row else "")
        if row is None:
            pane.show("")
        elif row.lesson:
            pane.show(delivery.standing(row.lesson), row.key)
        else:
            home = self.state.workspace.places.home.path
            pane.show(delivery.destination(row.report, home), row.key)
        self.refresh_bindings()


class AddDestinationScreen(Finder[LessonFile | NewServer]):
    PURPOSE = (
        "A project's file gets that project's lessons, and a personal file your personal ones. "
        "Nothing is written until you accept the preview."
    )
    BINDINGS = [bind("turn-on", "enter", "turn it on", "choose", footer=True, priority=True)]

    def __init__(self) -> None:
        rows: Rows[Offer] = Rows(str, _draw_offer, id="offers")
        super().__init__("Export lessons to", rows, Input(placeholder="A file, server or project"))
        self._offers: list[Offer] = []
        self._previewed: LessonFile | None = None

    def on_mount(self) -> None:
        state = self.state
        folders = [lesson.project.path for lesson in state.workspace.lessons.select(["approved"])]
        if not state.is_demo and is_checked_out(here := os.path.realpath(os.curdir)):
            folders.insert(0, here)
        found = dict.fromkeys(map(project_at, filter(os.path.isdir, dict.fromkeys(folders))))
        self._offers = [
            Offer(name, kind.label, project)
            for project in (*found, None)
            for name, kind in KINDS.items()
            if (kind.project if project else kind.personal)
        ]
        self._offers += [Offer(name, k.label, is_server=True) for name, k in server_kinds().items()]
        self._projects = list(found)
        self.rows.label("Files and servers")
        self.rows.fill(self._offers)

    def action_choose(self) -> None:
        def filled_in(server: NewServer | None) -> None:
            if server:
                self.dismiss(server)

        if (offer := self.rows.current) and offer.is_server:
            self.app.push_screen(AddServerScreen(offer.kind, self._projects), filled_in)
        elif self._previewed:
            self.dismiss(self._previewed)

    @on(Input.Changed)
    def _filter(self) -> None:
        self.narrow(self._offers, lambda offer: f"{offer.kind} {offer.label} {offer.scope}")

    @on(Rows.Highlighted)
    def _preview(self) -> None:
        offer, self._previewed = self.rows.current, None
        shown: RenderableType = ""
        if offer and offer.is_server:
            shown = Text(f"{self.key('turn-on')} asks for its settings.", "muted")
        elif offer:
            directory = offer.project.path if offer.project else None
            try:
                report = self.state.exporter.proposal(offer.kind, directory)
            except UserError as error:
                shown = draw.plain(str(error), "warning")
            else:
                self._previewed = report.plan.destination if report.plan else None
                shown = delivery.destination(report, self.state.workspace.places.home.path)
        hint = f"{self.key('turn-on')} turns it on · {self.key('close')} cancel"
        self.preview.label("Preview", hint * bool(self._previewed))
        self.preview.show(shown, offer)


class RemoveDestinationScreen(TextDialog[bool]):
    """Returns whether the lessons stay there, or None if the user cancels."""

    PURPOSE = "The destination is turned off, and taken out of the settings."
    BINDINGS = [
        bind("withdraw", "enter", "remove it and its lessons", "dismiss(False)", footer=True),
        bind(
            "leave-lessons",
            "K",
            "remove it, leaving its lessons there",
            "dismiss(True)",
            footer=True,
        ),
    ]

    def __init__(self, name: str, body: RenderableType) -> None:
        super().__init__()
        self._destination, self._body = name, body

    def on_mount(self) -> None:
        remove = f"{self.key('withdraw')} remove"
        keep = f"{self.key('leave-lessons')} remove, leaving the lessons"
        self.label(f"Remove {self._destination}", remove, keep, close="cancel")
        self.pane.show(self._body)


def _draw_offer(offer: Offer, width: int, _: int) -> list[Text]:
    return [draw.spread(draw.flat(offer.label), draw.flat(offer.scope, "muted"), width)]
