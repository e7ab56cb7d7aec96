import os
from abc import abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, Field, ValidationInfo, field_validator

from beacon_index.model import Lesson, UserError, now

Send = Callable[[Lesson], Awaitable[None]]
"""Delivers a live lesson, or withdraws one that is no longer live. Raises if it could not."""


class PermanentError(UserError):
    """Trying again is no use until the lesson changes, or the user has put something right."""


@dataclass
class Ledger:
    """What a destination remembers from one connection to the next."""

    remotes: dict[str, str] = field(default_factory=dict)
    """By lesson id, the destination's own note on its copy, such as the id that it has there."""
    save: Callable[[str, str], None] | None = None
    tokens: Path | None = None
    """The folder of the OAuth tokens."""
    overwrite: bool = False
    """Whether the user has agreed to lose other people's edits of our copies."""
    clock: Callable[[], int] = now

    def keep(self, lesson_id: str, remote: str) -> None:
        """It is on disk when this returns."""
        self.remotes[lesson_id] = remote
        if self.save:
            self.save(lesson_id, remote)


class Recipient(BaseModel, extra="forbid", defer_build=True):
    """A place that lessons go, and which ones. Naming no scope means every lesson."""

    name: str = Field(min_length=1)
    project: str = ""
    """The project whose lessons it gets: a directory, an id or a name."""
    personal: bool = False
    """Whether it gets the personal lessons."""

    @field_validator("project")
    @classmethod
    def _located(cls, project: str, info: ValidationInfo) -> str:
        """`~` is the home directory being read, and `.` the settings file's folder."""
        home, folder = info.context or (Path.home(), Path.cwd())
        if project == "~" or project.startswith("~/"):
            return str(home / project[2:])
        return os.path.normpath(folder / project) if project.startswith(".") else project


class Destination(Recipient):
    """Takes lessons one at a time. Its fields are its settings."""

    notices_edits: ClassVar[bool] = False
    """Whether sending a lesson again is a cheap way to find that its copy was edited or deleted."""

    @abstractmethod
    def connect(self) -> AbstractAsyncContextManager[Send]: ...

    def connect_with(self, ledger: Ledger) -> AbstractAsyncContextManager[Send]:
        """What the exporter calls. Override it if the destination has something to remember."""
        return self.connect()

    def preview(self, lesson: Lesson) -> str:
        """The text that would be sent, to show before the destination is turned on."""
        return ""

    def inside_harness(self, home: Path) -> Self | None:
        """The destination as `mcp serve` should use it, or None to leave it to other processes.

        A harness starts that server in any repository, and may withhold environment variables.
        """
        return self


def root_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
