"""What a kind of forwarder provides. Cursors, batches, retries and privacy are not its job."""

import json
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from pydantic import BaseModel

from beacon_adapters.http import ServiceError
from beacon_index.model import Event, Trace, UserError, digest


class Record(NamedTuple):
    """An event, a verdict or a stop. It holds text only if the user has allowed content."""

    id: str
    """The same whenever it is sent again, changed or not."""
    at: int
    envelope: dict[str, Any]
    trace: Trace | None = None
    event: Event | None = None
    """With `trace`, set for an event of a session."""
    place: tuple[int, int, int] = (0, 0, 0)
    """For a mirror: what orders the event in its session."""


class Session(NamedTuple):
    """A session's summary. It comes before its events, in each batch that has any."""

    trace: Trace
    errors: Sequence[str] = ()
    """The error lines of its failures, if content is allowed."""

    @property
    def id(self) -> str:
        return session_key(self.trace.id)


class RemovedEvent(NamedTuple):
    id: str


class RemovedSession(NamedTuple):
    """It was forgotten, excluded, aged out, or found to be part of another."""

    id: str
    """Its `session_key`."""


Item = Record | Session | RemovedEvent | RemovedSession


class Refusal(NamedTuple):
    """One item that the receiver will never take."""

    place: int | None
    """In the batch, from 0. None if the receiver does not say which it was."""
    reason: str


Send = Callable[[Sequence[str]], Awaitable[list[Refusal]]]
"""Delivers a batch of encoded items. When it returns, all but the refused are safe there."""


class UnavailableError(ServiceError):
    """It may pass by itself. After any other error the batch waits too, for the user to act."""

    def __init__(self, message: str, retry_after: str = "") -> None:
        super().__init__(message)
        self.retry_after = retry_after


class BatchRefusedError(UserError):
    """Something in the batch is too large or malformed. It is split until that stands alone."""

    def __init__(self, message: str, suspect: int | None = None) -> None:
        super().__init__(message)
        self.suspect = suspect


class Forwarder(BaseModel, extra="forbid", defer_build=True):
    """Its fields are the options of `forward add`. They are stored and shown, so none is a key."""

    is_mirror: ClassVar[bool] = False
    """A mirror replaces and deletes by id. It gets every kind of `Item`; a log only records."""
    batch_items: ClassVar[int] = 500
    batch_bytes: ClassVar[int] = 900_000

    content: bool = False

    @property
    @abstractmethod
    def target(self) -> str:
        """Where it sends, in words that may be shown."""

    @property
    def mirror_id(self) -> str:
        """For a mirror: the same for every forwarder that would write the same documents."""
        return self.target

    @property
    def own_file(self) -> Path | None:
        """A file that it writes, which nothing else may write or take sessions from."""
        return None

    @abstractmethod
    def encode(self, item: Item) -> str:
        """The item as it travels, or "" to leave it out."""

    @abstractmethod
    def connect(self, environment: Mapping[str, str]) -> AbstractAsyncContextManager[Send]:
        """No error or refusal may quote a key."""

    def check(self, environment: Mapping[str, str]) -> None:
        """Raises `UserError` if this process lacks what it takes to send, such as a key."""

    def cautions(self, environment: Mapping[str, str]) -> list[str]:
        """What the user should know before agreeing. Raises `UserError` to refuse the target."""
        return []


class Log(Forwarder):
    """A receiver that only appends."""

    def encode(self, item: Item) -> str:
        return compact(self.wrap(item)) if isinstance(item, Record) else ""

    def wrap(self, record: Record) -> dict[str, Any]:
        return record.envelope


def session_key(trace_id: str) -> str:
    """It gives away nothing of a session that is forgotten."""
    return digest(trace_id, length=32)


compact = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
"""One line of ASCII."""
