"""The user's destinations: adding, removing and updating them, one process at a time."""

import asyncio
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from beacon_adapters.destinations.base import (
    Destination,
    Recipient,
)
from beacon_adapters.destinations.files import KINDS, LessonFile
from beacon_adapters.destinations.mcp_oauth import Account
from beacon_adapters.destinations.mcp_server import McpServer
from beacon_index.checkout import projects
from beacon_index.lessons.outbox import NOTHING
from beacon_index.model import UserError
from beacon_index.text.characters import readable
from beacon_tui import settings
from beacon_tui.delivery.export_plans import (
    NO_ROOM,
    REFUSED,
    ExportPlan,
    plan_files,
    remember_checkouts,
    scope_of,
)
from beacon_tui.delivery.export_reports import DestinationState, ExportReport, status_of
from beacon_tui.delivery.export_sending import Sender
from beacon_tui.delivery.servers import NewServer, server_kinds, table_for
from beacon_tui.lessons.citations.staleness import stale_notes
from beacon_tui.workspace import Workspace

_LOCK_SECONDS = 30


class Exporter:
    def __init__(self, workspace: Workspace, *, inside_harness: bool = False) -> None:
        self._workspace, self._inside_harness = workspace, inside_harness
        self._outbox = workspace.lessons.outbox
        self._sender = Sender(workspace)
        self._settings_read = self._settings_now()

    @property
    def destinations(self) -> list[Recipient]:
        """Follows the settings file, or a running process would refill a file just removed."""
        workspace, places = self._workspace, self._workspace.places
        if (now := self._settings_now()) != self._settings_read:
            with suppress(UserError):  # Half-edited; the next start names the mistake.
                fresh = settings.load_settings(places.settings, places.home.path)
                workspace.settings.export = fresh.export
            self._settings_read = now
        every = workspace.settings.export.destinations
        if not self._inside_harness:
            return every
        home = places.home.path
        usable = (d.inside_harness(home) if isinstance(d, Destination) else d for d in every)
        return [destination for destination in usable if destination]

    @property
    def files(self) -> list[LessonFile]:
        return [d for d in self.destinations if isinstance(d, LessonFile)]

    @property
    def _servers(self) -> list[Destination]:
        return [d for d in self.destinations if isinstance(d, Destination)]

    def named(self, name: str) -> Recipient:
        known = {destination.name: destination for destination in self.destinations}
        if name not in known:
            remedy = f"use one of {', '.join(known)}" if known else "none is turned on"
            raise UserError(f"No destination is named {name}; {remedy}.")
        return known[name]

    def states(self) -> list[DestinationState]:
        return [
            DestinationState(d.name, self._outbox.held(d.name), self._sender.owed(d))
            for d in self.destinations
        ]

    def left_out(self, name: str) -> int:
        """How many lessons were left out when the file was last written."""
        return sum(note.startswith((NO_ROOM, REFUSED)) for note in self._outbox.notes(name))

    def reports(self) -> list[ExportReport]:
        """Each lesson's state at each destination, with the files as they are now."""
        plans = {plan.destination.name: plan for plan in plan_files(self._workspace, self.files)}
        stale = stale_notes(self._workspace)
        return [self._report(d, plans.get(d.name), stale) for d in self.destinations]

    async def drain(self, stop: threading.Event | None = None, *, wait: bool = False) -> None:
        """Send what is due. Once `stop` is set, no further lesson is begun.

        If another process is sending to the servers, leave them to it, or `wait` for it first.
        """
        if any(map(self._sender.due, self.files)):
            self.write_files()
        if any(map(self._sender.due, self._servers)):
            with suppress(Timeout), self._lock("export", _LOCK_SECONDS if wait else 0):
                # Asked again under the lock, since its last holder may have sent or removed some.
                await asyncio.gather(
                    *(self._sender.serve(d, self._sender.due(d), stop) for d in self._servers)
                )

    async def check_hosted(self, *, overwrite: str = "") -> None:
        """Compare each lesson with its hosted records, which finds the edited and deleted ones.

        `overwrite` names a destination whose edits may be lost.
        """
        if not (stores := [d for d in self._servers if d.notices_edits]):
            return
        with self._turn("export"):
            for store in stores:
                self._outbox.owe_again(store.name)
            await asyncio.gather(
                *(
                    self._sender.serve(d, self._sender.owed(d), overwrite=d.name == overwrite)
                    for d in stores
                )
            )

    def write_files(self, *, overwrite: str = "") -> list[ExportPlan]:
        """Bring every file up to date. `overwrite` names one whose edits may be lost."""
        with self._turn("files"):
            with self._workspace.lessons.db.transaction():
                remember_checkouts(self._workspace, self.files)
            plans = plan_files(self._workspace, self.files, overwrite=overwrite)
            for plan in plans:
                self._sender.write(plan)
            return plans

    def proposal(self, kind: str, directory: str | None, name: str = "") -> ExportReport:
        """What a new file destination would get. No directory means the personal lessons."""
        if directory and not Path(directory).is_dir():
            raise UserError(f"{directory} is not a folder; name the project's folder.")
        if directory and readable(real := os.path.realpath(directory)) != real:
            raise UserError(
                f"The settings cannot hold {readable(real)}, which is not UTF-8; rename it."
            )
        project = projects.project_at(os.path.realpath(directory)) if directory else None
        try:
            file = LessonFile(
                name=name or kind or "?",
                kind=kind,
                project=project.path if project else "",
                personal=project is None,
            )
        except ValidationError as error:
            reason = error.errors()[0]["msg"].removeprefix("Value error, ")
            servers = f"; or a server: {', '.join(server_kinds())}" * (kind not in KINDS)
            raise UserError(f"Cannot export to {kind}: {reason}{servers}.") from error
        for other in self.files:
            if (other.kind, other.project) == (file.kind, file.project):
                raise UserError(f"That file is turned on already, as {other.name}.")
        file.name = self._free_name(name, f"{file.kind}-{project.name if project else 'personal'}")
        plans = plan_files(self._workspace, [*self.files, file])
        plan = next(plan for plan in plans if plan.destination is file)
        if plan.error:
            raise UserError(plan.error)
        return self._report(file, plan, stale_notes(self._workspace))

    def server_proposal(
        self,
        kind: str,
        typed: Iterable[tuple[str, str]],
        name: str = "",
        *,
        project: str = "",
        personal: bool = False,
    ) -> NewServer:
        """Checks the settings, and contacts nothing. With no scope it gets every lesson."""
        of_kind, places = server_kinds()[kind], self._workspace.places
        own, redactor = table_for(of_kind, typed), self._workspace.redactor
        scope = {"project": project, "personal": personal}
        table = {
            "name": self._free_name(name, kind),
            **{k: v for k, v in scope.items() if v},
            **own,
        }
        try:
            context = (places.home.path, places.settings.parent)
            destination = of_kind.model.model_validate(table, context=context)
        except ValidationError as error:
            reason = settings.explained(error, of_kind.model).removeprefix("`` is wrong: ")
            raise UserError(f"Cannot export to {kind}: {reason}.") from error
        server = NewServer(destination, of_kind.section, table)
        for key, value in server.facts:
            if key in own and key != "key_env" and redactor.text(value) != value:
                raise UserError(f"`{key}` holds a secret; name its variable in `key_env` instead.")
        for other in self.destinations:
            if other.model_dump(exclude={"name"}) == destination.model_dump(exclude={"name"}):
                raise UserError(f"That server is turned on already, as {other.name}.")
        return server

    def report_on(self, server: Recipient) -> ExportReport:
        return self._report(server, None, stale_notes(self._workspace))

    def add(self, new: LessonFile | NewServer) -> None:
        """A file is written at once, and a server gets its lessons at the next `drain`."""
        if isinstance(new, NewServer):
            section, table = new.section, new.table
        else:
            section, table = "files", new.model_dump(exclude_defaults=True)
        with self._turn("files"):
            self._outbox.forget(table["name"])
            settings.save_destination(self._workspace.places.settings, section, table)
        self.write_files()

    def account(self, name: str) -> Account | None:
        """Its sign-in, if it is a server that uses OAuth."""
        server = self.named(name)
        return server.account(self._sender.tokens) if isinstance(server, McpServer) else None

    async def sign_in(self, name: str) -> None:
        """Opens a browser, and waits for the user."""
        if not (account := self.account(name)):
            raise UserError(f"{name} has no sign-in; an MCP server gets one with `oauth = true`.")
        await account.sign_in()
        self._outbox.retry_now()

    def _free_name(self, given: str, stem: str) -> str:
        taken = {destination.name for destination in self.destinations}
        if given in taken:
            raise UserError(f"A destination is named {given} already; choose another name.")
        numbered = (f"{stem}-{number}" for number in range(2, len(taken) + 2))
        return given or next(free for free in (stem, *numbered) if free not in taken)

    def removal(self, name: str, *, overwrite: bool = False) -> ExportPlan | None:
        """The change that would take our part out of a file. A server has none."""
        self.named(name)
        plans = plan_files(self._workspace, self.files, leaving=name, overwrite=name * overwrite)
        return next((plan for plan in plans if plan.destination.name == name), None)

    async def remove(self, name: str, *, overwrite: bool = False, keep: bool = False) -> None:
        """Withdraw its lessons, unless told to `keep` them there, and turn it off."""
        destination = self.named(name)
        with ExitStack() as locks:
            if isinstance(destination, Destination) and not keep:
                # Held until it is turned off, or another process would send its lessons back.
                locks.enter_context(self._turn("export", 0))
                await self._sender.serve(
                    destination, self._outbox.owed(name, NOTHING), overwrite=overwrite
                )
                if left := self._outbox.owed(name, NOTHING):
                    raise UserError(
                        f"{name} still has lessons ({left[0].error}); retry, or use --keep."
                    )
            if account := self.account(name):
                await account.sign_out()
            locks.enter_context(self._turn("files"))
            if not keep and (plan := self.removal(name, overwrite=overwrite)):
                if plan.edited:
                    raise UserError(
                        f"Someone has edited our part of {plan.edited}, or it was written from "
                        "another data directory; use --overwrite to take it out all the same, "
                        "or --keep to leave it."
                    )
                self._sender.write(plan)
                if plan.error:
                    raise UserError(f"{plan.error[:-1]}, or use --keep to leave it as it is.")
            settings.drop_destination(self._workspace.places.settings, name)
            self._outbox.forget(name)
        self.write_files()

    def _settings_now(self) -> bytes:
        try:
            return self._workspace.places.settings.read_bytes()
        except OSError:
            return b""

    def _lock(self, name: str, seconds: float) -> FileLock:
        return FileLock(self._workspace.places.data / f"{name}.lock", timeout=seconds)

    @contextmanager
    def _turn(self, name: str, seconds: float = _LOCK_SECONDS) -> Iterator[None]:
        try:
            with self._lock(name, seconds):
                yield
        except Timeout as error:
            raise UserError("An export is under way; try again in a moment.") from error

    def _report(
        self, destination: Recipient, plan: ExportPlan | None, stale: dict[str, str]
    ) -> ExportReport:
        deliveries = (
            plan.deliveries
            if plan
            else self._outbox.standing(destination.name, scope_of(self._workspace, destination))
        )
        lessons = [
            status_of(d, plan)._replace(stale=stale.get(d.lesson.id, "")) for d in deliveries
        ]
        return ExportReport(destination, lessons, plan)
