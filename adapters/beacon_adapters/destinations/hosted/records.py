"""Keeps one record for each lesson in a store where other people and agents write too.

A record is ours if it has the lesson's mark or the id that we were given, and holds a text that we
wrote. Each text is noted before it is sent, so a lost reply or a kill leaves nothing unknown.
"""

import secrets
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, ClassVar, NamedTuple

from pydantic import BaseModel, Field

from beacon_adapters import http
from beacon_adapters.destinations.base import Destination, Ledger, PermanentError, Send
from beacon_adapters.destinations.wording import record_text
from beacon_index.grouping import grouped
from beacon_index.model import SECOND, Lesson, UserError, one_line

SETTLING_SECONDS = 60
"""How long a record whose creation went unanswered is given to show up in the list."""


class Record(NamedTuple):
    id: str
    mark: str
    """The id of the lesson that it claims to hold, if any."""
    fingerprint: str
    fields: Mapping[str, Any]
    """As the service gave them."""


class Creation(BaseModel, defer_build=True):
    """A request for a new record, whose outcome we have not heard."""

    token: str
    fingerprint: str
    began_at: int
    tried_at: int = 0


class Remote(BaseModel, defer_build=True):
    """What the ledger keeps for a lesson."""

    id: str = ""
    fingerprints: set[str] = set()
    """Of each text of ours that the record may hold now."""
    creation: Creation | None = None


Page = tuple[list[Record], str | None]
"""Records, and the cursor of the next page if there is one."""


class Store(ABC):
    """A service's calls."""

    ignores_repeats: ClassVar[bool]
    """Whether sending the same creation twice is sure to make one record."""

    @abstractmethod
    def fingerprint(self, lesson: Lesson) -> str:
        """That of a record which holds this lesson."""

    @abstractmethod
    async def page(self, cursor: str | None) -> Page: ...

    @abstractmethod
    async def get(self, record_id: str) -> Record | None: ...

    @abstractmethod
    async def create(self, lesson: Lesson, creation: Creation) -> str:
        """Returns the new record's id."""

    @abstractmethod
    async def update(self, record: Record, lesson: Lesson) -> None: ...

    @abstractmethod
    async def delete(self, record: Record) -> None: ...


class HostedMemory(Destination):
    label: ClassVar[str]
    asked: ClassVar[Mapping[str, str]]
    """The settings that a form offers, each with what to type there."""
    notices_edits = True

    timeout: float = Field(default=30, gt=0)

    @abstractmethod
    def store(self) -> AbstractAsyncContextManager[Store]: ...

    def preview(self, lesson: Lesson) -> str:
        return record_text(lesson)

    def connect(self) -> AbstractAsyncContextManager[Send]:
        return self.connect_with(Ledger())

    @asynccontextmanager
    async def connect_with(self, ledger: Ledger) -> AsyncIterator[Send]:
        async with self.store() as store:
            listed = await _all_records(store.page)
            yield _Keeper(self.name, store, ledger, listed).send


class AccessError(http.ServiceError):
    """The service turned us away before it did anything."""


class NotCreatedError(UserError):
    """The service says that it failed to make the record, for a reason that may pass."""


def refusal(host: str, reply: http.Reply, said: str, remedy: str) -> UserError:
    """The error for a status that is no success. `remedy` is for a refusal of access."""
    status = reply.status
    told = f"{host} answered {status}" + f" ({one_line(said, 160).rstrip('.')})" * bool(said)
    if status in http.BUSY:
        return http.BusyError(host, status, http.retry_wait(1, reply.retry_after))
    if status in http.PASSING:
        return UserError(f"{told}; it will be tried again.")
    if status in (400, 413, 422):
        return PermanentError(f"{told}; correct that, then run `beacon-tui export`.")
    remedies = {401: remedy, 402: "check the account's quota and billing", 403: remedy}
    return AccessError(f"{told}; {remedies.get(status, 'check the ids in the settings')}.")


async def _all_records(page: Callable[[str | None], Awaitable[Page]]) -> list[Record]:
    """A list that is cut short would hide a record of ours, and lead to a second one."""
    records, cursor = await page(None)
    seen = set()
    while cursor:
        if cursor in seen:
            raise http.ServiceError("The service lists the same page again and again.")
        seen.add(cursor)
        more, cursor = await page(cursor)
        records += more
    return records


class _Keeper:
    def __init__(self, name: str, store: Store, ledger: Ledger, listed: list[Record]) -> None:
        self._name, self._store, self._ledger = name, store, ledger
        self._listed = {record.id: record for record in listed}
        self._marked = grouped((record.mark, record.id) for record in self._listed.values())

    async def send(self, lesson: Lesson) -> None:
        remote = Remote.model_validate_json(self._ledger.remotes.get(lesson.id) or "{}")
        wanted = self._store.fingerprint(lesson) if lesson.is_live else ""
        if not (wanted or remote.fingerprints) or self._is_settled(lesson, remote, wanted):
            return
        ours = await self._ours(lesson, remote, wanted)
        record = ours[0] if ours else None
        for spare in ours[1:]:
            await self._store.delete(spare)
        if record is None:
            self._wait_for_creation(remote, wanted)
        if not wanted:
            if record:
                await self._store.delete(record)
            self._ledger.keep(lesson.id, "")
            return
        if record and record.fingerprint != wanted:
            self._keep(lesson, Remote(id=record.id, fingerprints={*remote.fingerprints, wanted}))
            await self._store.update(record, lesson)
        record_id = record.id if record else await self._create(lesson, remote, wanted)
        self._keep(lesson, Remote(id=record_id, fingerprints={wanted}))

    def _is_settled(self, lesson: Lesson, remote: Remote, wanted: str) -> bool:
        """The list and the ledger agree that there is nothing to do, which saves a request."""
        listed = self._listed.get(remote.id)
        is_alone = set(self._marked.get(lesson.memory_id, ())) <= {remote.id}
        return bool(listed and {listed.fingerprint} == {wanted} == remote.fingerprints and is_alone)

    async def _ours(self, lesson: Lesson, remote: Remote, wanted: str) -> list[Record]:
        """The lesson's record, then any spare copies. Each is read afresh, as a list can lag."""
        ids = dict.fromkeys(filter(None, [remote.id, *self._marked.get(lesson.memory_id, ())]))
        found = [record for id_ in ids if (record := await self._store.get(id_))]
        known = {wanted, *remote.fingerprints}
        ours = [record for record in found if record.fingerprint in known]
        edited = [record for record in found if record.fingerprint not in known]
        if ours or remote.id:
            # Ours is accounted for, so another with its mark is somebody's copy.
            edited = [record for record in edited if record.id == remote.id]
        if edited and not self._ledger.overwrite:
            raise PermanentError(
                f"Someone has edited {edited[0].id}, or it was written from another data "
                f"directory; it is left alone until `beacon-tui export --overwrite {self._name}`."
            )
        return edited[:1] + ours

    def _wait_for_creation(self, remote: Remote, wanted: str) -> None:
        if not (creation := remote.creation):
            return
        can_repeat = self._store.ignores_repeats and creation.fingerprint == wanted
        waited = (self._ledger.clock() - creation.tried_at) / SECOND
        if not can_repeat and 0 <= waited < SETTLING_SECONDS:
            raise UserError(
                "An earlier request for this lesson went unanswered; waiting up to "
                f"{SETTLING_SECONDS - waited:.0f} s to see whether it made a record."
            )

    async def _create(self, lesson: Lesson, remote: Remote, wanted: str) -> str:
        now, creation = self._ledger.clock(), remote.creation
        if not creation or creation.fingerprint != wanted:
            creation = Creation(token=secrets.token_hex(20), fingerprint=wanted, began_at=now)
        creation = creation.model_copy(update={"tried_at": now})
        self._keep(lesson, Remote(fingerprints={*remote.fingerprints, wanted}, creation=creation))
        try:
            return await self._store.create(lesson, creation)
        except (PermanentError, AccessError, http.BusyError, NotCreatedError):
            self._keep(lesson, remote)  # A plain refusal made nothing.
            raise

    def _keep(self, lesson: Lesson, remote: Remote) -> None:
        self._ledger.keep(lesson.id, remote.model_dump_json(exclude_defaults=True))
