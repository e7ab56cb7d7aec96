from abc import abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager

from pydantic import BaseModel, Field

from beacon_index.model import Lesson

Send = Callable[[Lesson], Awaitable[None]]
"""Delivers a live lesson, or withdraws one that is no longer live. Raises if it could not."""


class Destination(BaseModel, extra="forbid"):
    """A place that lessons go. Its fields are its settings."""

    name: str = Field(min_length=1)

    @abstractmethod
    def connect(self) -> AbstractAsyncContextManager[Send]: ...
